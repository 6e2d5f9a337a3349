package planguard

import "strings"

// This file says what one measurement, on its own, can be taken to show.

// broken reports whether the server's refusal to execute a query is the fault
// of the query or the schema, rather than of the values that planguard chose.
func (m *Measurement) broken() bool {
	switch {
	case m.Refusal == codeNotNull:
		return true // it leaves out a column that is required
	case m.Plan.Root.Type == "ModifyTable" && len(m.Values) > 0:
		return false
	}
	// A failed CHECK, an exception in data or from a function, a subquery of several rows.
	return hasClass(m.Refusal, "23514", "22", "P0", "2F", "21")
}

// counted reports whether the measurement's pages are known. A plan captured
// without BUFFERS reads rows and shows no pages.
func (m *Measurement) counted() bool {
	return m.Executed && (m.Pages > 0 || m.rowsRead() == 0)
}

func (m *Measurement) rowsRead() int64 {
	var rows int64
	for _, a := range m.Tables {
		rows += a.rowsRead()
	}
	return rows
}

// meaningless says why the measurement shows nothing about the query, if so.
func (m *Measurement) meaningless() string {
	switch why := m.emptyTables(); {
	case why != "":
		return why
	case m.Refusal == codeNotNull:
		return "it cannot run: " + m.Estimated
	case m.TimedOut && m.Generated():
		return m.Estimated + " on generated rows; raise --timeout, or set fewer rows for its tables in planguard.yaml"
	case m.Pages == 0 && len(m.Tables) == 0:
		return "the plan reads none of your tables"
	case m.Pages == 0 && m.counted():
		return "the plan did no work"
	case m.Pages == 0 && m.Cost == 0:
		return "the plan shows neither buffers nor costs; capture it with EXPLAIN (ANALYZE, BUFFERS)"
	}
	return ""
}

func (m *Measurement) emptyTables() string {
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
