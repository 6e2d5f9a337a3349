package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

// smallTable is the size in pages below which the planner may scan a table
// whether or not it has an index.
const smallTable = 10

// weighDroppedIndexes keeps a query from passing because a table is too small
// for the loss of its index to change the plan.
func (v *Verdict) weighDroppedIndexes(e Evidence) {
	revalued := func(e *Event) bool { return !e.OldText && e.Outcome.Revalued }
	if v.Status == Failed && slices.ContainsFunc(e.Measured.Events[1:], revalued) {
		v.Notes = append(v.Notes, "its earlier values stopped working, and others were taken")
	}
	if v.Status != Passed && v.Status != New {
		return
	}
	for _, dropped := range e.Dropped {
		a, table := v.Decisive.After.Access(dropped.Table), e.Catalog.Labelled(dropped.Table)
		if a.Planned && a.SeqScans > 0 && a.TablePages < smallTable && table != nil && !table.Replaces(dropped.Index) &&
			filtersOn(v.Decisive.After, e.Catalog, table, query.Words(dropped.Index.Keys[0].Expression)) {
			v.set(Inconclusive, unjudged(fmt.Sprintf(
				"%s removed %s, and the %d rows of %s are too few to show whether that matters; set tables.%[4]s.rows in planguard.yaml",
				dropped.Migration, dropped.Index.Name, a.TableRows, dropped.Table)))
		}
	}
}

// filtersOn reports whether the plan scans a table for all of those words.
func filtersOn(m *measure.Measurement, cat *pg.Catalog, table *pg.Table, words []string) bool {
	for n := range m.Plan.Nodes() {
		scanned := cat.Find("", n.Relation)
		if (n.Relation == table.Name || scanned != nil && cat.Root(scanned) == table) &&
			!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(n.Filter, word) }) {
			return true
		}
	}
	return false
}
