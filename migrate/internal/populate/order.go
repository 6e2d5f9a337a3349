package populate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// orderByForeignKeys decides which parents each table waits for. Where foreign keys form a
// cycle, it postpones the one that is easiest to do without.
func orderByForeignKeys(work []*table) {
	for _, level := range []int{required, checked, optional} {
		for _, t := range work {
			for _, k := range t.keys {
				if !t.needsRows || k.parent == nil || k.parent == t || !k.parent.needsRows || k.optionality() != level {
					continue
				}
				if k.postponed = k.parent.waitsFor(t, map[*table]bool{}); !k.postponed {
					t.after = append(t.after, k.parent)
				} else if k.mustDrop() {
					t.inCycle, k.parent.inCycle = true, true
				}
			}
		}
	}
}

func (t *table) waitsFor(other *table, seen map[*table]bool) bool {
	if t == other || seen[t] {
		return t == other
	}
	seen[t] = true
	return slices.ContainsFunc(t.after, func(parent *table) bool { return parent.waitsFor(other, seen) })
}

// How easily a row does without a foreign key's value.
const (
	required = iota // every column is NOT NULL
	checked         // a column may be NULL, but a CHECK mentions it
	optional
)

func (k *foreignKey) optionality() int {
	nullable := func(name string) bool { return slices.Contains(k.Columns, name) && !k.owner.Column(name).NotNull }
	switch {
	case !slices.ContainsFunc(k.Columns, nullable):
		return required
	case slices.ContainsFunc(k.owner.Constraints, func(c pg.Constraint) bool { return c.Kind == pg.Check && slices.ContainsFunc(c.Columns, nullable) }):
		return checked
	}
	return optional
}

// mustDrop reports whether the constraint is taken away while its cycle is
// filled, because its columns cannot wait as NULLs.
func (k *foreignKey) mustDrop() bool { return k.postponed && k.optionality() == required }

// dropCycleKeys drops the foreign keys that would refuse the first rows of a cycle.
func dropCycleKeys(ctx context.Context, conn *pgconn.PgConn, work []*table) error {
	var statements []string
	for _, t := range work {
		for _, k := range t.keys {
			if k.mustDrop() {
				statements = append(statements, "ALTER TABLE "+k.owner.SQL()+" DROP CONSTRAINT "+sqltext.Ident(k.Name))
			}
		}
	}
	return pg.Exec(ctx, conn, statements...)
}

// restoreCycleKeys puts back what dropCycleKeys dropped. If the rows do not allow
// that, the table and all that depend on it are emptied.
func (f *filler) restoreCycleKeys(ctx context.Context, conn *pgconn.PgConn, work []*table) error {
	for _, t := range work {
		for _, k := range t.keys {
			if !k.mustDrop() {
				continue
			}
			add := "ALTER TABLE " + k.owner.SQL() + " ADD CONSTRAINT " + sqltext.Ident(k.Name) + " " + k.Definition
			err := pg.Exec(ctx, conn, add)
			if synth.Refusal(err) != nil {
				var names []string
				f.markEmptied(t, fmt.Sprintf("no rows were found that close the cycle of foreign key %s on %s", k.Name, t), &names)
				err = pg.Exec(ctx, conn, "TRUNCATE "+strings.Join(names, ", ")+" CASCADE", add)
			}
			if err != nil {
				return err
			}
			for _, name := range k.Columns {
				delete(t.entry.Unfilled, t.Column(name).Number)
			}
		}
	}
	return nil
}

// markEmptied records that t and the tables that refer to it are about to be emptied, and collects their names.
func (f *filler) markEmptied(t *table, reason string, names *[]string) {
	if slices.Contains(*names, t.SQL()) {
		return
	}
	*names = append(*names, t.SQL())
	t.changed, t.entry.Rows, t.entry.Source, t.entry.Unfilled, t.entry.Backfilled = true, 0, "", nil, nil
	if t.entry.Problem == "" {
		t.entry.Problem = reason
	}
	for _, child := range f.tables {
		if slices.ContainsFunc(child.keys, func(k *foreignKey) bool { return k.parent == t }) {
			f.markEmptied(child, reason, names)
		}
	}
	t.entry.FailedAttempt = f.attemptHash(t)
}
