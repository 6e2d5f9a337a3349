package judge

import (
	"strings"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
)

// This file says what one measurement, on its own, can be taken to show.

// broken reports whether the server's refusal to execute a query is the fault
// of the query or the schema, rather than of the values that planguard chose.
func broken(m *measure.Measurement) bool {
	switch {
	case m.Refusal == nil:
		return false
	case m.Refusal.Code == pg.NotNullViolation:
		return true // it leaves out a column that is required
	case m.Plan.Root.Type == "ModifyTable" && (len(m.Values) > 0 || m.Concealed):
		return false
	}
	// A failed CHECK, an exception in data or from a function, a subquery of several rows.
	return m.Refusal.Code.In("23514", "22", "P0", "2F", "21")
}

// counted reports whether the measurement's pages are known. A plan captured
// without BUFFERS reads rows and shows no pages.
func counted(m *measure.Measurement) bool {
	return m.Executed && (m.Pages > 0 || m.RowsRead() == 0)
}

// whyInconclusive says why the measurement shows nothing about the query, if so.
func whyInconclusive(m *measure.Measurement) string {
	switch why := emptyTables(m); {
	case why != "":
		return why
	case m.Refusal != nil && m.Refusal.Code == pg.NotNullViolation:
		return "it cannot run: " + m.Estimated
	case m.TimedOut && m.Generated():
		return m.Estimated + " on generated rows; raise --timeout, or set fewer rows for its tables in planguard.yaml"
	case m.Pages == 0 && len(m.Tables) == 0:
		return "the plan reads none of your tables"
	case m.Pages == 0 && counted(m):
		return "the plan did no work"
	case m.Pages == 0 && m.Cost == 0:
		return "the plan shows neither buffers nor costs; capture it with EXPLAIN (ANALYZE, BUFFERS)"
	}
	return ""
}

func emptyTables(m *measure.Measurement) string {
	var empty []string
	for _, a := range m.Tables {
		if a.Planned && a.Empty {
			empty = append(empty, a.Table)
		}
	}
	if len(empty) == 0 {
		return ""
	}
	return "there were no rows in " + strings.Join(empty, ", ")
}
