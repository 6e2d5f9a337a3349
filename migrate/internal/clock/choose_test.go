package clock_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/clock"
	"github.com/planguard/planguard/migrate/scratchtest"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

func TestChoose(t *testing.T) {
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	// table has a partition between each two bounds.
	table := func(name, typ string, bounds ...string) string {
		sql := fmt.Sprintf("CREATE TABLE %s (at %s) PARTITION BY RANGE (at); CREATE TABLE %[1]s_rest PARTITION OF %[1]s DEFAULT;", name, typ)
		for i := range len(bounds) - 1 {
			sql += fmt.Sprintf("CREATE TABLE %s_%d PARTITION OF %[1]s FOR VALUES FROM (%[3]s) TO (%s);", name, i, bounds[i], bounds[i+1])
		}
		return sql
	}
	for name, c := range map[string]struct {
		schema, was, want string
		places            map[string]string
	}{
		"no_partitions":    {want: "2026-01-15 12"},
		"not_by_time":      {schema: table("a", "text", "'2030-01-01'", "'2031-01-01'"), want: "2026-01-15 12"},
		"around_the_usual": {schema: table("a", "date", "MINVALUE", "'2026-01-01'", "MAXVALUE"), want: "2026-01-15 12"},
		"later":            {schema: table("a", "timestamptz", "'2026-07-01'", "'infinity'"), want: "2026-07-16 12"},
		"expired":          {schema: table("a", "timestamp", "'2023-01-01'", "'2024-01-01'", "'2025-01-01'"), want: "2024-12-17 12"},
		"hours":            {schema: table("a", "timestamp", "'2027-03-01 02:00'", "'2027-03-01 04:00'"), want: "2027-03-01 03"},
		"shared_by_all_but_an_archive": {
			schema: table("a", "date", "'2027-01-01'", "'2029-01-01'") + table("b", "date", "'2028-03-01'", "'2028-03-02'") + table("c", "date", "'2010-01-01'", "'2011-01-01'"),
			want:   "2028-03-01 12",
		},
		"stays_where_it_fits": {schema: table("a", "date", "'2026-07-01'", "'2030-01-01'"), was: "2029-05-05 12", want: "2029-05-05 12"},
		"computed": {
			schema: table("made", "date", "'2026-01-15'", "'2026-01-16'", "'2026-01-17'", "'2026-01-18'"), want: "2026-01-16 12",
			places: map[string]string{"made_0": "made{-1}", "made_1": "made{+0}", "made_2": "made{+1}"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			const layout = "2006-01-02 15"
			scratchtest.Exec(t, conn, "BEGIN; SET LOCAL TIME ZONE 'UTC'", c.schema)
			defer scratchtest.Exec(t, conn, "ROLLBACK")
			was, _ := time.Parse(layout, c.was)
			state, err := clock.Choose(t.Context(), conn, clock.State{Now: was}, func(name string) bool { return !strings.HasPrefix(name, "made") })
			require.NoError(t, err)
			require.Equal(t, c.want, state.Now.Format(layout))
			require.Equal(t, c.places, state.Places)
		})
	}
}
