package blame

import (
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Statement returns the statement of a step that harmed a query. It is empty if that cannot
// be told. After is nil if the query no longer ran, and refusal is nil unless it broke.
func Statement(st *stage.Stage, probe *query.Probe, before, after *measure.Measurement, refusal *measure.QueryError, limits judge.Limits) sqltext.Statement {
	clues := cluesOf(probe, before, after, refusal, limits)
	clues.missPlanned(before, st.Lost)
	if statement, ok := suspect(st.Migration(), clues); ok {
		return statement
	}
	return sqltext.Statement{}
}
