package populate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
)

// fill adds generated rows to a table, or records why it cannot.
func (f *filler) fill(ctx context.Context, conn *pgconn.PgConn, t *table) error {
	w := f.newWriter(conn, t)
	spec, err := f.spec(ctx, conn, t, nil)
	if err == nil {
		err = synth.Generate(ctx, conn, spec, t.entry.Rows, func(rows [][]string) error { return w.insert(ctx, rows) })
	}
	if err == nil && w.written == 0 {
		err = w.rejection
	}
	problem := asProblem(t, err)
	if err != nil && problem == nil {
		return err
	}

	e := &t.entry
	e.Generated = e.Generated || w.written > 0 && (e.Source != SourceSeeds || w.written > e.Rows)
	e.Rows += w.written
	e.Problem, e.Fix, e.FailedAttempt = "", "", ""
	t.changed = w.touched
	if w.written > 0 {
		if e.Source != SourceSeeds {
			e.Source = SourceGenerated
		}
		for _, k := range t.keys { // keys whose parent had no rows yet are backfilled later
			for _, name := range k.Columns {
				c := t.Column(name)
				if !c.Generated && (k.mustDrop() || !c.NotNull && (k.postponed || k.parent != nil && k.parent.entry.Rows == 0)) {
					e.Unfilled[c.Number] = name
				}
			}
		}
	}
	// A table whose own rows leave no room for more, such as one limited to a single row, is full.
	if problem != nil && w.written == 0 && (e.Rows == 0 || !problem.Full) {
		e.Problem, e.Fix = pg.Unpin(problem.Reason), f.suggestConfig(t, problem)
	}
	return nil
}

// backfill gives values to the table's unfilled columns that need them now.
func (f *filler) backfill(ctx context.Context, conn *pgconn.PgConn, t *table) error {
	defer func() {
		if t.entry.FailedAttempt = ""; t.needsRows && (!t.entry.Generated || t.entry.Problem != "") || len(f.columnsToBackfill(t)) > 0 {
			t.entry.FailedAttempt = f.attemptHash(t)
		}
	}()
	columns := f.columnsToBackfill(t)
	if len(columns) == 0 {
		return nil
	}
	err := f.backfillColumns(ctx, conn, t, columns)
	if asProblem(t, err) == nil {
		return err
	}
	// Try the columns one by one, so that one for which no value exists does not leave the others empty.
	if len(columns) == 1 {
		return nil
	}
	for _, column := range columns {
		if err := f.backfillColumns(ctx, conn, t, []string{column}); err != nil && asProblem(t, err) == nil {
			return err
		}
	}
	return nil
}

func (f *filler) backfillColumns(ctx context.Context, conn *pgconn.PgConn, t *table, columns []string) error {
	spec, err := f.spec(ctx, conn, t, columns)
	if err != nil {
		return err
	}
	all := synth.Columns(t.Table)
	rows, err := synth.Read(ctx, conn, f.cat, t.Table, append(slices.Clone(all), "tableoid", "ctid"))
	if err != nil {
		return err
	}
	values, err := synth.Complete(ctx, conn, spec, columns, rows)
	if err != nil {
		return err
	}
	differing := map[int]bool{}
	for i, name := range columns {
		if !slices.Equal(synth.Column(values, i), synth.Column(rows, slices.Index(all, name))) {
			differing[t.Column(name).Number] = true
		}
	}
	if len(differing) == 0 {
		return nil
	}
	for i, row := range rows {
		values[i] = append(values[i], row[len(all):]...)
	}
	if t.changed = true; !t.needsRows && !t.derivesValues() && inOrder(rows) {
		t.entry.Backfilled = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.entry.Backfilled, columns))))
	}
	if err := f.newWriter(conn, t).update(ctx, columns, values); err != nil {
		return err
	}
	for number := range differing {
		delete(t.entry.Unfilled, number)
	}
	return nil
}

// inOrder reports whether rows, each of which ends in its ctid, are listed as they are stored.
// If so, writing them again in that order leaves every other column's correlation as it is.
func inOrder(rows [][]string) bool {
	place := func(row []string) (page, item int) {
		before, after, _ := strings.Cut(strings.Trim(row[len(row)-1], "()"), ",")
		page, _ = strconv.Atoi(before) // the server's own text
		item, _ = strconv.Atoi(after)
		return page, item
	}
	return slices.IsSortedFunc(rows, func(a, b []string) int {
		pageA, itemA := place(a)
		pageB, itemB := place(b)
		return cmp.Or(pageA-pageB, itemA-itemB)
	})
}

// spec gathers what the generator needs to make whole rows, or only the given columns.
func (f *filler) spec(ctx context.Context, conn *pgconn.PgConn, t *table, columns []string) (spec synth.Spec, err error) {
	if t.configProblem != nil {
		return spec, t.configProblem
	}
	spec = synth.Spec{
		Catalog: f.cat, Table: t.constrainedBy(f.cfg.Ahead), Rows: t.wantRows, Exact: t.config.Rows != nil || t.inCycle, Configured: t.configured,
		Filters: f.filters[t.OID], Constants: f.constants[t.OID], Distributions: f.cfg.Distributions[t.String()],
	}
	for _, k := range t.keys {
		if columns == nil && k.mustDrop() {
			spec.Forward = append(spec.Forward, k.Columns...)
			continue
		}
		if columns != nil && !slices.ContainsFunc(k.Columns, func(name string) bool { return slices.Contains(columns, name) }) {
			continue
		}
		key := synth.ForeignKey{
			Columns: k.Columns, RefColumns: k.RefColumns, Parent: k.target.String(),
			Self: k.target == t.Table, Full: strings.Contains(k.Definition, ") MATCH FULL"),
		}
		if columns != nil || !k.postponed {
			if key.Keys, err = f.parentKeys(ctx, conn, k); err != nil {
				return spec, err
			}
		}
		spec.ForeignKeys = append(spec.ForeignKeys, key)
	}
	if t.Kind == pg.Partitioned {
		spec.Partitions, spec.Preferred, err = partitionConditions(ctx, conn, t)
	}
	return spec, err
}

// parentKeys holds a parent's keys, which are read once for all the children that are about to be filled.
type parentKeys struct {
	once sync.Once
	rows [][]string
	err  error
}

func shareParents(work []*table) {
	shared := map[string]*parentKeys{}
	for _, t := range work {
		for _, k := range t.keys {
			if id := fmt.Sprintf("%d %q", k.References, k.RefColumns); !k.postponed && k.parent != t {
				k.shared = cmp.Or(shared[id], &parentKeys{})
				shared[id] = k.shared
			}
		}
	}
}

func (f *filler) parentKeys(ctx context.Context, conn *pgconn.PgConn, k *foreignKey) ([][]string, error) {
	keys := cmp.Or(k.shared, &parentKeys{})
	k.shared = nil // the last child's use frees the memory
	keys.once.Do(func() { keys.rows, keys.err = synth.Read(ctx, conn, f.cat, k.target, k.RefColumns) })
	return keys.rows, keys.err
}

// evaluateConfig computes the columns that the config gives expressions for.
func evaluateConfig(ctx context.Context, conn *pgconn.PgConn, clock pg.Clock, work []*table) error {
	for _, t := range work {
		t.configured = map[string][]string{}
		for _, c := range t.Columns {
			expression, ok := t.config.Columns[c.Name]
			if !ok || c.Generated || !t.needsRows && t.entry.Unfilled[c.Number] == "" {
				continue
			}
			if err := pg.Exec(ctx, conn, resetRandom); err != nil {
				return err
			}
			// The extended protocol takes one statement only.
			sql := fmt.Sprintf("SELECT (%s\n)::%s::text FROM generate_series(1, %d) n", clock.Pin(expression), c.TypeName, max(t.wantRows, t.entry.Rows))
			result := conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
			if refusal := synth.Refusal(result.Err); refusal != nil {
				t.configProblem = &synth.Problem{Reason: "the configured expression for column " + c.Name + " fails: " + refusal.Message, Columns: []string{c.Name}}
			} else if result.Err != nil {
				return result.Err
			}
			for _, row := range result.Rows {
				t.configured[c.Name] = append(t.configured[c.Name], synth.Texts(row)[0])
			}
		}
	}
	return nil
}
