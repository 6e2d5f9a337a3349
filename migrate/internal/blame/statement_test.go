package blame

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

func TestTheCulpritStatement(t *testing.T) {
	probe := &query.Probe{Query: query.Query{SQL: "SELECT total FROM orders WHERE number = $1"}}
	measured := func(a measure.Access) *measure.Measurement {
		a.Table = "orders"
		return &measure.Measurement{Tables: []measure.Access{a}, Plan: &plan.Plan{Root: &plan.Node{}}}
	}
	before := measured(measure.Access{IndexPages: 3, Indexes: []measure.Index{{Name: "by_number", Definition: "CREATE INDEX by_number ON orders USING btree (number, branch)"}}})
	scan := measured(measure.Access{HeapPages: 90, SeqScans: 1})
	for name, c := range map[string]struct {
		statements []string
		after      *measure.Measurement
		refusal    *measure.QueryError
		line       int
	}{
		"the dropped index":    {[]string{"CREATE INDEX ON orders (total)", "DROP INDEX other", "DROP INDEX by_number"}, scan, nil, 3},
		"a dropped key column": {[]string{"ALTER TABLE orders ADD note text", "ALTER TABLE orders DROP branch"}, scan, nil, 2},
		"the missing column":   {[]string{"ALTER TABLE orders DROP note", "ALTER TABLE orders DROP total"}, nil, &measure.QueryError{Objects: []string{"total"}}, 2},
		"the added constraint": {[]string{"ALTER TABLE orders DROP CONSTRAINT c", "ALTER TABLE orders ADD CONSTRAINT c CHECK (false)"}, before, &measure.QueryError{Objects: []string{"c"}, Constraint: "c"}, 2},
		"nothing fits":         {[]string{"CREATE TABLE a ()", "CREATE TABLE b ()"}, scan, nil, 0},
	} {
		m := &history.Migration{Text: strings.Join(c.statements, ";\n") + ";"}
		statement, found := suspect(m, cluesOf(probe, before, c.after, c.refusal, judge.DefaultLimits()))
		require.Equal(t, c.line > 0, found, name)
		require.Equal(t, c.line, statement.Line, name)
	}
}
