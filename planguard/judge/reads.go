package judge

import (
	"fmt"
	"slices"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

// The question is whether a query's work now grows with something that it did
// not grow with before: a table, or the rows of one key. Rows read answer it.
// Pages do not, since they also grow with the width of rows and with upkeep, and
// since a large key already has a row on every page of a small table.

const (
	// severalTimes is the growth in a generated table's rows read that counts. Losing
	// a condition on a flag, which keeps half of the rows, stays below it.
	severalTimes = 2.5
	// beyondChoice is the growth that no choice between two fair plans brings about.
	beyondChoice = 20
	// cheapScan is the number of rows, as in a small partition, below which the planner may scan though an index would serve.
	cheapScan = 500
	// rowsPerPage turns [Limits.MinPages] into the least growth in generated rows that counts.
	rowsPerPage = 5
	// lookupsPerRow is how many look-ups in one table are still bounded work, for each row that a query read or returns.
	lookupsPerRow = 10
	// smallTable is the number of rows below which a scan is as good as a look-up.
	smallTable = 100
)

// grownTables returns the work in the tables where the query now reads clearly more rows.
func grownTables(before, after *measure.Measurement, limits Limits) []measure.Access {
	// A change of join order moves rows from one table to another.
	var saved float64
	for _, b := range before.Tables {
		a := after.Access(b.Table)
		saved += max(expectedRows(b, a)-float64(a.RowsRead()-max(a.JoinedByKey-b.JoinedByKey, 0)), 0)
	}
	pagesGrew, lookups := limits.pagesGrew(before, after), lookupsPerRow*max(before.RowsRead(), after.Rows, 1)
	var grown []measure.Access
	for _, a := range after.Tables {
		b := before.Access(a.Table)
		was, now, gone := expectedRows(b, a), unboundedRows(b, a, lookups)-saved, len(goneIndexes(b, a)) > 0
		floor := float64(rowsPerPage * limits.MinPages)
		lostIndex := a.SeqScans > b.SeqScans && (gone || !a.Generated && a.IndexScans < b.IndexScans)
		if lostIndex {
			floor = min(floor, smallTable/2)
		}
		var counts bool
		// Rows that a migration copied from generated ones are judged like those.
		if a.Generated || b.Generated {
			// Under its usual costs the planner may prefer more rows on fewer pages.
			chosenScan := a.SeqScans > b.SeqScans && a.SeqRows < a.SeqScans*cheapScan
			unwilling := after.Frugal || pagesGrew || gone || now >= beyondChoice*was && !chosenScan
			// In an index that is read many times over, dead entries alone can add a table's worth.
			onceMore := now-was >= 0.9*float64(a.TableRows) && (a.SeqScans > b.SeqScans || now >= 1.5*was)
			counts = unwilling && now-was >= floor && (now >= severalTimes*was || onceMore)
		} else {
			if was > 0 {
				floor = min(floor, float64(limits.MinPages))
			}
			// Both sides have the look-ups that the query made before.
			counts = now+float64(min(a.IndexScans, b.IndexScans))-was >= floor && (pagesGrew || lostIndex && (gone || limits.exceeded(float64(before.Pages), float64(after.Pages))))
		}
		if counts && limits.exceeded(was, max(now, float64(a.RowsRead()))) {
			grown = append(grown, a)
		}
	}
	return grown
}

// expectedRows returns the rows that the earlier work would read now. How many
// rows a migration copies into a generated table is up to the generator.
func expectedRows(b, a measure.Access) float64 {
	if a.Generated && a.TableRows > b.TableRows && b.TableRows > 0 {
		return float64(b.RowsRead()) * float64(a.TableRows) / float64(b.TableRows)
	}
	return float64(b.RowsRead())
}

// unboundedRows returns the rows read in a table beyond one for each look-up, up to that many look-ups.
func unboundedRows(b, a measure.Access, lookups int64) float64 {
	switch {
	case a.TableRows > 0 && a.TableRows < smallTable && a.SeqRows <= a.SeqScans*smallTable:
		return 0
	case stoppedEarly(b, a):
		return float64(a.TableRows)
	}
	// A write is measured after one that was rolled back, and meets that one's dead rows.
	return float64(max(a.RowsRead()-min(a.SeqScans+a.IndexScans, lookups)-a.JoinedByKey-min(a.Written, b.Written), 0))
}

// stoppedEarly reports whether a scan took the place of an index that is gone, and
// read only part of the table because its row happens to lie near the start.
func stoppedEarly(b, a measure.Access) bool {
	return a.SeqScans > b.SeqScans && a.SeqRows < a.TableRows && len(goneIndexes(b, a)) > 0
}

// goneIndexes returns the indexes that were searched in a table and that no index now does the work of.
func goneIndexes(b, a measure.Access) []measure.Index {
	if a.Available == nil {
		return nil // the table is not used any more, or the measurement is a lock's
	}
	return slices.DeleteFunc(slices.Clone(b.Indexes), func(was measure.Index) bool {
		if slices.Contains(a.Available, was) {
			return true
		}
		old, _ := pg.ParseIndex(was.Definition) // what cannot be read is covered by nothing
		return slices.ContainsFunc(a.Available, func(now measure.Index) bool {
			index, _ := pg.ParseIndex(now.Definition)
			return index.Covers(old)
		})
	})
}

// compareReads judges two executions on a database whose tables' sizes are known.
func (c *Comparison) compareReads(before, after *measure.Measurement, limits Limits) {
	grown := grownTables(before, after, limits)
	pages := plan.Growth(float64(before.Pages), float64(after.Pages))
	if len(grown) == 0 {
		if limits.pagesGrew(before, after) {
			c.Notes = append(c.Notes, "pages "+pages+": "+whyMorePages(before, after))
		}
		return
	}
	if limits.exceeded(float64(before.Pages), float64(after.Pages)) && after.Set == measure.Main {
		c.fail(KindPages, pages)
	}
	was, now := before.RowsRead(), after.RowsRead()
	text := plan.Number(float64(was)) + " → " + plan.Number(float64(now))
	if i := slices.IndexFunc(grown, func(a measure.Access) bool { return stoppedEarly(before.Access(a.Table), a) }); i >= 0 {
		a := grown[i]
		text = fmt.Sprintf("%s → up to %s: the scan of %s stopped early only because its row lies near the start",
			plan.Number(float64(was)), plan.Number(float64(now-a.SeqRows+a.TableRows)), a.Table)
	}
	c.fail(KindRead, witnessed(text, after))
	for _, a := range grown {
		switch b := before.Access(a.Table); {
		case a.HiddenRows > b.HiddenRows:
			c.Reasons = append(c.Reasons, Reason{KindTable, a.Table, "Seq Scan of " + plan.Number(float64(a.HiddenRows)) + " rows " + hidden})
		case !a.Planned:
			c.Reasons = append(c.Reasons, Reason{KindTable, a.Table, plan.Number(float64(b.RowsRead())) + " → " + plan.Number(float64(a.RowsRead())) + " rows read " + hidden})
		}
	}
}

const hidden = "inside a trigger, foreign-key check or function"

// witnessed adds to a reason the case in which it holds.
func witnessed(text string, m *measure.Measurement) string {
	if m.When == "" {
		return text
	}
	return text + ", " + m.When
}

// whyMorePages says why a query that is no worse reads more pages.
func whyMorePages(before, after *measure.Measurement) string {
	var lookups, upkeep int64
	for _, a := range after.Tables {
		b := before.Access(a.Table)
		lookups += a.IndexScans - b.IndexScans + a.JoinedByKey - b.JoinedByKey + a.Written - b.Written
		upkeep += a.UpkeepPages - b.UpkeepPages
	}
	switch {
	case before.Shape != after.Shape && after.RowsRead() <= before.RowsRead():
		return "another plan, which reads no more rows"
	case lookups > 0:
		return "bounded work for each row, such as a look-up by key or a row written"
	case upkeep > 0:
		return "the upkeep of indexes"
	case before.Shape != after.Shape:
		return "another plan, which reads about as many rows"
	case after.RowsRead() > before.RowsRead():
		return "the same plan, over a few more rows"
	}
	return whyWider
}

// compareOrder fails a query that must now sort all that it finds, or all that tie for
// first place, where an index stopped it at its limit. Rows read do not show that if
// the limit is as large as our keys, or if the first of our values is a rare one.
func (c *Comparison) compareOrder(before, after *measure.Measurement) {
	scan, sort := before.Plan.BelowLimit(), after.Plan.BelowLimit()
	if scan == nil || scan.Index == "" || sort == nil {
		return
	}
	var sorted string
	switch {
	// Other conditions may happen to pass none of a large key's rows, so those that were read count too.
	case sort.Type == "Sort" && (sort.Outer().Rows() >= smallTable || after.Frugal && after.Access(scan.Relation).Fetched >= smallTable):
		sorted = "that matches"
	case after.Ties != "" && !slices.ContainsFunc(slices.Collect(before.Plan.Nodes()), func(n *plan.Node) bool { return n.Type == "Incremental Sort" }):
		sorted = "with the first " + after.Ties
	default:
		return
	}
	for _, b := range before.Tables {
		a := after.Access(b.Table)
		if a.Generated && slices.ContainsFunc(goneIndexes(b, a), func(index measure.Index) bool { return index.Name == scan.Index }) {
			c.fail(KindOrder, scan.Index+" found its rows in order and no index does now, so every row "+sorted+" is read and sorted, however small the LIMIT")
		}
	}
}

// compareEmptyTables fails a query whose index on an empty table is gone, if its plan
// now searches that table by fewer columns. No rows are there to show what that costs.
func (c *Comparison) compareEmptyTables(before, after *measure.Measurement) {
	for _, b := range before.Tables {
		a := after.Access(b.Table)
		if !a.Empty && !b.Empty {
			continue
		}
		for _, index := range goneIndexes(b, a) {
			if was := searchedBy(before, index); len(was) > 0 && !slices.ContainsFunc(a.Indexes, func(now measure.Index) bool {
				spec, _ := pg.ParseIndex(now.Definition)
				columns := searchedBy(after, now)
				return len(columns) >= len(was) || spec.Unique && len(columns) == len(spec.Keys)
			}) {
				c.fail(KindIndex, fmt.Sprintf("%s is gone, and no index serves its condition; %s has no rows to show what that costs", index.Name, b.Table))
				return
			}
		}
	}
}

// searchedBy returns the columns by which a plan searches an index.
func searchedBy(m *measure.Measurement, index measure.Index) []string {
	for _, scan := range m.Plan.Scans() {
		if slices.Contains(scan.Node.Indexes(), index.Name) {
			return scan.Columns
		}
	}
	return nil
}
