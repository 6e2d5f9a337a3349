package pg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/pg"
)

func parseIndex(t *testing.T, definition string) pg.IndexSpec {
	t.Helper()
	spec, ok := pg.ParseIndex(definition)
	require.True(t, ok, definition)
	return spec
}

func TestParseIndex(t *testing.T) {
	t.Parallel()
	spec := parseIndex(t, `CREATE UNIQUE INDEX "a USING b" ON ONLY s.orders USING btree
		("Total" DESC NULLS LAST, lower(email) COLLATE "C" text_pattern_ops, id DESC, due NULLS FIRST)
		INCLUDE (note) WHERE ((gone IS NULL) AND (id > 0))`)
	require.Equal(t, "btree", spec.Method)
	require.True(t, spec.Unique)
	require.Equal(t, []pg.KeySpec{
		{SQL: `"Total"`, Column: "Total", Descending: true, ReversedNulls: true},
		{SQL: "lower(email)", Collation: "C", OpClass: "text_pattern_ops"},
		{SQL: "id", Column: "id", Descending: true},
		{SQL: "due", Column: "due", ReversedNulls: true},
	}, spec.Keys)
	require.Equal(t, []string{"note"}, spec.Include)
	require.Equal(t, []string{"gone IS NULL", "id > 0"}, spec.Predicate)

	for _, bad := range []string{"", "SELECT 1", "CREATE INDEX ON t (", "CREATE INDEX ON t (a); CREATE INDEX ON t (b)"} {
		other, _ := pg.ParseIndex(bad)
		none, ok := pg.ParseIndex(bad)
		require.False(t, ok, bad)
		require.False(t, none.Equal(other) || none.Covers(other) || none.SameLead(other), bad)
	}
}

func TestCompareIndexes(t *testing.T) {
	t.Parallel()
	const unrelated, sameLead, covers, equal = 0, 1, 2, 3 // each implies those before it
	for _, c := range []struct {
		old, now string
		want     int
	}{
		{"(a, b)", "USING btree (a, b)", equal},
		{"(lower(a)) WHERE (b > 0)", "(lower(a)) WHERE b > 0", equal},
		{"(a)", "(a) WITH (fillfactor='70')", covers},
		{"(a)", "(a) NULLS NOT DISTINCT", covers},
		{"(a)", "(a, b)", covers},
		{"(a, b DESC)", "(a DESC, b)", covers},
		{"(a) INCLUDE (b)", "(a, b)", covers},
		{"(a) WHERE b AND c", "(a) WHERE c AND b", covers},
		{"USING gist (a gist_trgm_ops (siglen='32'))", "USING gist (a gist_trgm_ops (siglen='64'))", covers},
		{"(a, b)", "(a)", sameLead},
		{"(a, b)", "(a, b DESC)", sameLead},
		{"(a)", "(a NULLS FIRST)", sameLead},
		{"(a)", "(a text_pattern_ops)", sameLead},
		{"(a)", `(a COLLATE "C")`, sameLead},
		{"(a) INCLUDE (b)", "(a)", sameLead},
		{"(a)", "(a) WHERE b", sameLead},
		{"(a, b)", "(b, a)", unrelated},
		{"(a)", "USING hash (a)", unrelated},
		{"(coalesce(a, b))", "(coalesce(a, c))", unrelated},
	} {
		old := parseIndex(t, "CREATE UNIQUE INDEX was ON ONLY public.orders "+c.old)
		now := parseIndex(t, "CREATE INDEX now ON sales "+c.now)
		assert.Equal(t, c.want >= equal, now.Equal(old), "Equal: %v", c)
		assert.Equal(t, c.want >= covers, now.Covers(old), "Covers: %v", c)
		assert.Equal(t, c.want >= sameLead, now.SameLead(old), "SameLead: %v", c)
	}
}
