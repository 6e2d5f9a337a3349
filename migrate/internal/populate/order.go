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

// order decides which parents each table waits for. Where foreign keys form a
// cycle, it postpones the one that is easiest to do without.
func order(work []*table) {
	for ease := range 3 {
		for _, t := range work {
			for _, k := range t.keys {
				if !t.needsRows || k.parent == nil || k.parent == t || !k.parent.needsRows || k.ease() != ease {
					continue
				}
				if k.postponed = k.parent.waitsFor(t, map[*table]bool{}); !k.postponed {
					t.after = append(t.after, k.parent)
				} else if k.dropped() {
					t.ringed, k.parent.ringed = true, true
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

// ease is 0 for a key that must be set, 1 if a CHECK has a say in that, and 2 otherwise.
func (k *foreignKey) ease() int {
	optional := k.optionalColumns()
	switch {
	case len(optional) == 0:
		return 0
	case slices.ContainsFunc(k.owner.Constraints, func(c pg.Constraint) bool {
		return c.Kind == pg.Check && slices.ContainsFunc(c.Columns, func(name string) bool { return slices.Contains(optional, name) })
	}):
		return 1
	}
	return 2
}

func (k *foreignKey) optionalColumns() []string {
	return slices.DeleteFunc(slices.Clone(k.Columns), func(name string) bool { return k.owner.Column(name).NotNull })
}

// dropped reports whether the constraint is taken away while its cycle is
// filled, because its columns cannot wait as NULLs.
func (k *foreignKey) dropped() bool { return k.postponed && k.ease() == 0 }

func openCycles(ctx context.Context, conn *pgconn.PgConn, work []*table) error {
	var statements []string
	for _, t := range work {
		for _, k := range t.keys {
			if k.dropped() {
				statements = append(statements, "ALTER TABLE "+k.owner.SQL()+" DROP CONSTRAINT "+sqltext.Ident(k.Name))
			}
		}
	}
	return pg.Exec(ctx, conn, statements...)
}

// closeCycles puts back what openCycles dropped. If the rows do not allow
// that, the table and all that depend on it are emptied.
func (f *filler) closeCycles(ctx context.Context, conn *pgconn.PgConn, work []*table) error {
	for _, t := range work {
		for _, k := range t.keys {
			if !k.dropped() {
				continue
			}
			add := "ALTER TABLE " + k.owner.SQL() + " ADD CONSTRAINT " + sqltext.Ident(k.Name) + " " + k.Definition
			err := pg.Exec(ctx, conn, add)
			if synth.Refusal(err) != nil {
				var names []string
				f.abandon(t, fmt.Sprintf("no rows were found that close the cycle of foreign key %s on %s", k.Name, t), &names)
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

// abandon records that t and the tables that refer to it are about to be emptied, and collects their names.
func (f *filler) abandon(t *table, reason string, names *[]string) {
	if slices.Contains(*names, t.SQL()) {
		return
	}
	*names = append(*names, t.SQL())
	t.changed, t.entry.Rows, t.entry.Source, t.entry.Unfilled = true, 0, "", nil
	if t.entry.Problem == "" {
		t.entry.Problem = reason
	}
	for _, child := range f.tables {
		if slices.ContainsFunc(child.keys, func(k *foreignKey) bool { return k.parent == t }) {
			f.abandon(child, reason, names)
		}
	}
	t.entry.Tried = f.circumstances(t)
}
