package project_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/project"
)

func TestRoute(t *testing.T) {
	for name, c := range map[string]struct {
		locked []int64
		update bool
		to     int64
		want   string
	}{
		"no lock":                  {want: "[] then [1 2 3 4]"},
		"new migrations":           {locked: []int64{1, 2}, want: "[1 2] then [3 4], locked"},
		"an older one merged late": {locked: []int64{1, 3, 4}, want: "[1 3 4] then [2], locked"},
		"a locked one was removed": {locked: []int64{1, 9}, want: "[1] then [2 3 4], locked, 1 changed"},
		"update":                   {locked: []int64{1}, update: true, want: "[1 2 3 4] then [], locked"},
		"stopping among the steps": {locked: []int64{1}, to: 3, want: "[1] then [2 3], locked, early"},
		"stopping inside the base": {locked: []int64{1, 2, 3}, to: 2, want: "[] then [1 2], early"},
		"stopping at the late one": {locked: []int64{1, 3, 4}, to: 2, want: "[1 3 4] then [2], locked"},
	} {
		p := &project.Project{History: &history.History{}, Lock: lock.New()}
		for version := range int64(4) {
			p.History.Migrations = append(p.History.Migrations, &history.Migration{Version: version + 1})
		}
		for _, version := range c.locked {
			p.Lock.Migrations = append(p.Lock.Migrations, lock.Migration{Version: version})
		}
		r, err := p.Route(c.update, c.to)
		require.NoError(t, err)
		got := fmt.Sprint(versions(r.Base), " then ", versions(r.Steps))
		for _, remark := range []struct {
			holds bool
			text  string
		}{{r.Locked, "locked"}, {r.Early, "early"}, {len(r.Changed) > 0, fmt.Sprint(len(r.Changed), " changed")}} {
			if remark.holds {
				got += ", " + remark.text
			}
		}
		require.Equal(t, c.want, got, name)

		_, err = p.Route(false, 7)
		require.ErrorContains(t, err, "no migration has that version")
	}
}

func versions(migrations []*history.Migration) (all []int64) {
	for _, m := range migrations {
		all = append(all, m.Version)
	}
	return all
}
