package query_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/query"
)

func TestTrace(t *testing.T) {
	const byEmail = "SELECT id, name, email, created_at FROM users WHERE email = $1"
	type queries = map[string]string
	for name, c := range map[string]struct{ was, now, want queries }{
		"moved and rewritten": {
			queries{"a.sql#Get": byEmail}, queries{"b.sql#Get": "SELECT 1 FROM users u JOIN logins USING (id)"}, queries{"b.sql#Get": "a.sql#Get"}},
		"renamed": {queries{"a.sql#Get": byEmail}, queries{"a.sql#Find": byEmail + " -- the same"}, queries{"a.sql#Find": "a.sql#Get"}},
		"all three": {
			queries{"a.sql#Get": byEmail}, queries{"b.sql#Find": "SELECT id, name, email, created_at FROM users WHERE lower(email) = $1"},
			queries{"b.sql#Find": "a.sql#Get"}},
		"the same name for another table": {queries{"a.sql#Get": byEmail}, queries{"b.sql#Get": "SELECT id FROM orders WHERE email = $1"}, nil},
		"another condition":               {queries{"a.sql#Get": byEmail}, queries{"a.sql#Find": "SELECT id, name, email, created_at FROM users WHERE name = $1"}, nil},
		"a copy":                          {queries{"a.sql#Get": byEmail}, queries{"a.sql#Get": byEmail, "a.sql#Find": byEmail}, nil},
		"two that fit alike":              {queries{"a.sql#Get": byEmail}, queries{"a.sql#One": byEmail, "a.sql#Two": byEmail}, nil},
		"cases keep to themselves": {
			queries{"a.sql#Get/x": byEmail, "a.sql#Get/y": byEmail}, queries{"b.sql#Get/x": byEmail, "b.sql#Get/z": byEmail},
			queries{"b.sql#Get/x": "a.sql#Get/x"}},
	} {
		var probes []*query.Probe
		for id, sql := range c.now {
			probes = append(probes, &query.Probe{Query: query.FromSQL(sql), ID: id})
		}
		dir := t.TempDir()
		got := query.Selection{Dir: dir, Root: dir, Whole: true}.Trace(probes, c.was)
		require.Len(t, got, len(c.want), name)
		require.Subset(t, got, c.want, name)
	}
}
