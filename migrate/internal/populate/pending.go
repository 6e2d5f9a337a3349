package populate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// sparseRatio decides when a table counts as empty: when it has fewer than one
// in this many of the rows that it should have, or had when it was filled.
const sparseRatio = 10

// pending updates each table's entry, and returns the tables that need rows or values.
func (f *filler) pending(ctx context.Context) ([]*table, error) {
	var tables, counted, work []*table
	var queries []string
	for _, t := range f.tables {
		switch {
		case t.Kind == pg.Materialized:
			continue
		case t.hasForeignPartition():
			t.entry.Problem = "it has a foreign table as a partition"
			continue
		case f.touched(t):
			counted, queries = append(counted, t), append(queries, t.countSQL())
		default:
			t.updateEntry(cmp.Or(t.filledCount(), t.entry.Rows))
		}
		tables = append(tables, t)
	}
	counts, err := f.query(ctx, queries...)
	if err != nil {
		return nil, err
	}
	for i, t := range counted {
		count, _ := strconv.Atoi(counts[i])
		t.updateEntry(count)
	}
	if err := f.dropFilledColumns(ctx, tables); err != nil {
		return nil, err
	}
	// A table that could not be filled is tried again only if its hash has changed,
	// or if a parent is about to get rows.
	toTry := map[*table]bool{}
	for more := true; more; {
		more = false
		for _, t := range tables {
			if toTry[t] || !t.needsRows && len(f.columnsToBackfill(t)) == 0 {
				continue
			}
			if t.entry.FailedAttempt == "" || t.entry.FailedAttempt != f.attemptHash(t) || slices.ContainsFunc(t.keys, func(k *foreignKey) bool { return toTry[k.parent] && k.parent.needsRows }) {
				toTry[t], more = true, true
			}
		}
	}
	for _, t := range tables {
		if t.needsRows = t.needsRows && toTry[t]; toTry[t] {
			work = append(work, t)
		}
	}
	return work, nil
}

// touched reports whether the table's rows may differ from what its entry says.
func (f *filler) touched(t *table) bool {
	return !t.known || t.entry.Reseeded || f.cfg.Touched == nil || f.cfg.Touched(t.OID)
}

// filledCount returns how many rows the table must still have to count as filled.
// It is 0 if the table was not filled, so that all its rows must be counted.
func (t *table) filledCount() int {
	if t.entry.Rows == 0 || t.entry.Reseeded || t.entry.Problem != "" {
		return 0
	}
	return (t.entry.Rows + sparseRatio - 1) / sparseRatio
}

// countSQL counts the table's rows, but no further than it takes to see that it is still filled.
func (t *table) countSQL() string {
	limit := "ALL"
	if t.filledCount() > 0 {
		limit = strconv.Itoa(t.filledCount())
	}
	return "SELECT count(*) FROM (SELECT FROM " + synth.From(t.Table) + " LIMIT " + limit + ") r"
}

// updateEntry brings the table's entry up to date with its count and its columns.
func (t *table) updateEntry(count int) {
	e := &t.entry
	intact := t.filledCount() > 0 && count == t.filledCount()
	if intact && t.Rows >= float64(count) {
		e.Rows = int(t.Rows)
	} else if !intact {
		t.changedByOthers = e.Reseeded || e.Rows != count
		e.Rows = count
	}
	switch {
	case e.Source == SourceSeeds:
		// A few rows from a development seed show nothing, unless the config says that there are no more.
		t.needsRows = e.Rows*sparseRatio < t.wantRows || t.config.Rows != nil && e.Rows < t.wantRows
	case e.Source == SourceGenerated && intact:
	default:
		if e.Source = SourceMigrations; count == 0 {
			e.Source = ""
		}
		t.needsRows, e.Generated = e.Rows*sparseRatio < t.wantRows, false
	}
	if !t.needsRows {
		e.Problem, e.Fix = "", ""
	}

	unfilled := map[int]string{}
	for _, c := range t.Columns {
		_, lacking := e.Unfilled[c.Number]
		if (lacking || c.Number > e.LastColumn) && intact && !t.needsRows && t.wantRows > 0 && (e.Source != SourceSeeds || e.Generated) && !c.Generated {
			unfilled[c.Number] = c.Name
		}
	}
	e.Unfilled = unfilled
}

// dropFilledColumns takes a column off the unfilled ones if a migration gave it more than one value.
func (f *filler) dropFilledColumns(ctx context.Context, tables []*table) error {
	var queries []string
	var markFilled []func()
	for _, t := range tables {
		due := f.columnsToBackfill(t)
		for _, c := range t.Columns {
			if name, lacking := t.entry.Unfilled[c.Number]; lacking && (c.Number > t.entry.LastColumn || slices.Contains(due, name) && (t.entry.FailedAttempt == "" || f.touched(t))) {
				queries = append(queries, fmt.Sprintf("SELECT EXISTS (SELECT FROM %[1]s WHERE %[2]s::text IS DISTINCT FROM (SELECT %[2]s::text FROM %[1]s LIMIT 1))",
					synth.From(t.Table), sqltext.Ident(name)))
				markFilled = append(markFilled, func() { delete(t.entry.Unfilled, c.Number) })
			}
			t.entry.LastColumn = max(t.entry.LastColumn, c.Number)
		}
	}
	answers, err := f.query(ctx, queries...)
	for i, varied := range answers {
		if varied == "t" {
			markFilled[i]()
		}
	}
	return err
}

// columnsToBackfill returns the unfilled columns that should get values now.
func (f *filler) columnsToBackfill(t *table) []string {
	var names []string
	for _, number := range slices.Sorted(maps.Keys(t.entry.Unfilled)) {
		name := t.entry.Unfilled[number]
		if f.wanted != nil && f.wanted(name) || t.indexed(name) || slices.ContainsFunc(t.keys, func(k *foreignKey) bool { return slices.Contains(k.Columns, name) }) {
			names = append(names, name)
		}
	}
	return names
}

// indexed reports whether a key or the predicate of an index mentions the column.
func (t *table) indexed(column string) bool {
	for _, ix := range t.Indexes {
		if mentions(ix.Predicate, column) || slices.ContainsFunc(ix.Keys, func(k pg.Key) bool {
			return k.Column == column || k.Column == "" && mentions(k.Expression, column)
		}) {
			return true
		}
	}
	return false
}

func mentions(expression, column string) bool {
	tokens, _ := sqltext.Code(expression) // the server wrote it
	return slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Word() == column })
}

// attemptHash hashes all that decides whether the table can be filled. A failed
// attempt is not repeated until the hash changes.
func (f *filler) attemptHash(t *table) string {
	h := sha256.New()
	fmt.Fprintln(h, t.entry.Name, t.entry.Rows, t.wantRows, t.config.Columns, f.columnsToBackfill(t))
	for _, part := range append([]*pg.Table{t.Table}, t.partitions...) {
		fmt.Fprintln(h, part.Bound, part.Columns, part.Constraints)
		for _, ix := range part.Indexes {
			fmt.Fprintln(h, ix.Definition)
		}
	}
	for _, c := range t.Columns {
		for typ := f.cat.Types[c.Type]; typ != nil; typ = f.cat.Types[typ.Element] {
			fmt.Fprintln(h, *typ)
		}
	}
	for _, k := range t.keys {
		if k.parent != nil {
			fmt.Fprintln(h, k.parent.entry.Rows)
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:12])
}
