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

// handful is the fraction of its due below which a table counts as empty.
const handful = 10

// table is a root table or a materialized view during one call of [Fill].
type table struct {
	*pg.Table
	entry      entry
	known      bool // from an earlier call
	config     TableConfig
	target     int         // the rows it should have
	partitions []*pg.Table // at every level
	keys       []*foreignKey

	needsRows  bool
	ringed     bool     // in a cycle of keys that cannot be NULL
	after      []*table // the parents to fill first
	configured map[string][]string
	broken     *synth.Problem // a fault in its config
	changed    bool           // by this call
	differs    bool           // its rows were changed by others since the last call
}

// foreignKey is a foreign key of a table or of one of its partitions.
type foreignKey struct {
	pg.Constraint
	owner     *pg.Table
	target    *pg.Table
	parent    *table      // the target's root; nil if that is left alone
	postponed bool        // to break a cycle
	shared    *parentKeys // until it has been used
}

// list sets up the tables that Fill looks after.
func (f *filler) list(state *State) {
	f.byOID = map[uint32]*table{}
	old, short := state.Clone().Entries, dimensions(f.cat)
	for _, t := range f.cat.Tables {
		if t.Parent != 0 || t.Extension || t.Kind == pg.View || t.Kind == pg.Foreign || slices.Contains(f.cfg.Ignore, t.String()) {
			continue
		}
		item := &table{Table: t, entry: old[t.OID], config: f.cfg.Tables[t.String()], target: cmp.Or(f.cfg.Rows, DefaultRows)}
		item.known = item.entry.Name != ""
		item.entry.OID, item.entry.Name = t.OID, t.String()
		if item.config.Rows != nil {
			item.target = *item.config.Rows
		} else if short[t.OID] {
			item.target = min(item.target, dimensionRows)
		}
		f.tables, f.byOID[t.OID] = append(f.tables, item), item
	}
	for _, roots := range []bool{true, false} {
		for _, t := range f.cat.Tables {
			root := f.byOID[f.cat.Root(t).OID]
			if root == nil || roots != (t.Parent == 0) {
				continue
			}
			if !roots {
				root.partitions = append(root.partitions, t)
			}
			for _, c := range t.Constraints {
				target := f.cat.ByOID(c.References)
				if target != nil && !slices.ContainsFunc(root.keys, func(k *foreignKey) bool { return !roots && k.Definition == c.Definition }) {
					root.keys = append(root.keys, &foreignKey{Constraint: c, owner: t, target: target, parent: f.byOID[f.cat.Root(target).OID]})
				}
			}
		}
	}
}

// remote reports whether some of the table's rows live on another server.
func (t *table) remote() bool {
	return slices.ContainsFunc(t.partitions, func(p *pg.Table) bool { return p.Kind == pg.Foreign })
}

// survey updates each table's entry, and returns the tables that need rows or values.
func (f *filler) survey(ctx context.Context) ([]*table, error) {
	var tables, counted, work []*table
	var questions []string
	for _, t := range f.tables {
		switch {
		case t.Kind == pg.Materialized:
			continue
		case t.remote():
			t.entry.Problem = "it has a foreign table as a partition"
			continue
		case f.touched(t):
			counted, questions = append(counted, t), append(questions, t.countSQL())
		default:
			t.observe(cmp.Or(t.enough(), t.entry.Rows))
		}
		tables = append(tables, t)
	}
	counts, err := f.ask(ctx, questions...)
	if err != nil {
		return nil, err
	}
	for i, t := range counted {
		count, _ := strconv.Atoi(counts[i])
		t.observe(count)
	}
	if err := f.dropFilledColumns(ctx, tables); err != nil {
		return nil, err
	}
	// A table is tried again if it has changed, or a parent has or may be about to.
	fresh := map[*table]bool{}
	for more := true; more; {
		more = false
		for _, t := range tables {
			if fresh[t] || !t.needsRows && len(f.due(t)) == 0 {
				continue
			}
			if t.entry.Tried == "" || t.entry.Tried != f.circumstances(t) || slices.ContainsFunc(t.keys, func(k *foreignKey) bool { return fresh[k.parent] && k.parent.needsRows }) {
				fresh[t], more = true, true
			}
		}
	}
	for _, t := range tables {
		if t.needsRows = t.needsRows && fresh[t]; fresh[t] {
			work = append(work, t)
		}
	}
	return work, nil
}

// touched reports whether the table's rows may differ from what its entry says.
func (f *filler) touched(t *table) bool {
	return !t.known || t.entry.Reseeded || f.cfg.Touched == nil || f.cfg.Touched(t.OID)
}

// enough returns the count that shows a table to be still filled, or 0 if it was not.
func (t *table) enough() int {
	if t.entry.Rows == 0 || t.entry.Reseeded || t.entry.Problem != "" {
		return 0
	}
	return (t.entry.Rows + handful - 1) / handful
}

// countSQL counts the table's rows, but no further than it takes to see that it is still filled.
func (t *table) countSQL() string {
	limit := "ALL"
	if t.enough() > 0 {
		limit = strconv.Itoa(t.enough())
	}
	return "SELECT count(*) FROM (SELECT FROM " + synth.From(t.Table) + " LIMIT " + limit + ") r"
}

// observe brings the table's entry up to date with its count and its columns.
func (t *table) observe(count int) {
	e := &t.entry
	intact := t.enough() > 0 && count == t.enough()
	if intact && t.Rows >= float64(count) {
		e.Rows = int(t.Rows)
	} else if !intact {
		t.differs = e.Reseeded || e.Rows != count
		e.Rows = count
	}
	switch {
	case e.Source == SourceSeeds:
		t.needsRows = t.config.Rows != nil && e.Rows < t.target
	case e.Source == SourceGenerated && intact:
	default:
		if e.Source = SourceMigrations; count == 0 {
			e.Source = ""
		}
		t.needsRows = e.Rows*handful < t.target
	}
	if !t.needsRows {
		e.Problem, e.Fix = "", ""
	}

	unfilled := map[int]string{}
	for _, c := range t.Columns {
		_, lacking := e.Unfilled[c.Number]
		if (lacking || c.Number > e.LastColumn) && intact && !t.needsRows && t.target > 0 && e.Source != SourceSeeds && !c.Generated {
			unfilled[c.Number] = c.Name
		}
	}
	e.Unfilled = unfilled
}

// dropFilledColumns strikes from the unfilled columns those that a migration gave values.
func (f *filler) dropFilledColumns(ctx context.Context, tables []*table) error {
	var questions []string
	var strike []func()
	for _, t := range tables {
		due := f.due(t)
		for _, c := range t.Columns {
			if name, lacking := t.entry.Unfilled[c.Number]; lacking && (c.Number > t.entry.LastColumn || slices.Contains(due, name) && (t.entry.Tried == "" || f.touched(t))) {
				questions = append(questions, fmt.Sprintf("SELECT EXISTS (SELECT FROM %[1]s WHERE %[2]s::text IS DISTINCT FROM (SELECT %[2]s::text FROM %[1]s LIMIT 1))",
					synth.From(t.Table), sqltext.Ident(name)))
				strike = append(strike, func() { delete(t.entry.Unfilled, c.Number) })
			}
			t.entry.LastColumn = max(t.entry.LastColumn, c.Number)
		}
	}
	answers, err := f.ask(ctx, questions...)
	for i, varied := range answers {
		if varied == "t" {
			strike[i]()
		}
	}
	return err
}

// due returns the unfilled columns that should get values now.
func (f *filler) due(t *table) []string {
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

// circumstances digests all that decides whether the table can be filled.
func (f *filler) circumstances(t *table) string {
	h := sha256.New()
	fmt.Fprintln(h, t.entry.Name, t.entry.Rows, t.target, t.config.Columns, f.due(t))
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
