package populate

import (
	"cmp"
	"slices"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
)

// A partition gets a tenth of a table's rows, so that losing its index shows, until
// the table has four times the usual number.
const partitionShare, mostPartitionGrowth = 10, 4

// table is a root table or a materialized view during one call of [Fill].
type table struct {
	*pg.Table
	entry      entry
	known      bool // an earlier call recorded its entry
	config     TableConfig
	wantRows   int         // the rows it should have
	partitions []*pg.Table // at every level
	keys       []*foreignKey

	needsRows       bool
	inCycle         bool                // of foreign keys that cannot be NULL
	after           []*table            // the parents to fill first
	configured      map[string][]string // by column, the values of the expressions in its config
	configProblem   *synth.Problem      // a fault in its config
	changed         bool                // this call wrote to it
	changedByOthers bool                // migrations or seeds changed its rows since the last call
}

// foreignKey is a foreign key of a table or of one of its partitions.
type foreignKey struct {
	pg.Constraint
	owner     *pg.Table
	target    *pg.Table
	parent    *table      // the target's root; nil if that is left alone
	postponed bool        // its table does not wait for the parent, which breaks a cycle
	shared    *parentKeys // the parent's keys, read once for all its children
}

// listTables sets up the tables that Fill looks after.
func (f *filler) listTables(state *State) {
	f.byOID = map[uint32]*table{}
	old, small := state.Clone().Entries, crossJoined(f.cat)
	for _, t := range f.cat.Tables {
		if t.Parent != 0 || t.Extension || t.Kind == pg.View || t.Kind == pg.Foreign || slices.Contains(f.cfg.Ignore, t.String()) {
			continue
		}
		item := &table{Table: t, entry: old[t.OID], config: f.cfg.Tables[t.String()], wantRows: cmp.Or(f.cfg.Rows, DefaultRows)}
		item.known = item.entry.Name != ""
		item.entry.OID, item.entry.Name, item.entry.Backfilled = t.OID, t.String(), nil
		if item.config.Rows != nil {
			item.wantRows = *item.config.Rows
		} else if small[t.OID] {
			item.wantRows = min(item.wantRows, crossJoinedRows)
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
				if rows := cmp.Or(f.cfg.Rows, DefaultRows); root.config.Rows == nil {
					root.wantRows = max(root.wantRows, min(len(root.partitions)*rows/partitionShare, rows*mostPartitionGrowth, MaxRows))
				}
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

// constrainedBy returns the table with the checks, unique indexes and NOT NULLs
// that its namesake in a later schema puts on the same columns. Ahead may be nil.
func (t *table) constrainedBy(ahead *pg.Catalog) *pg.Table {
	if ahead == nil || ahead.Find(t.Schema, t.Name) == nil {
		return t.Table
	}
	later, merged := ahead.Find(t.Schema, t.Name), *t.Table
	merged.Columns, merged.Constraints, merged.Indexes = slices.Clone(t.Columns), slices.Clone(t.Constraints), slices.Clone(t.Indexes)
	var changed []string
	for _, c := range later.Columns {
		if now := merged.Column(c.Name); now != nil && now.TypeName == c.TypeName {
			now.NotNull = now.NotNull || c.NotNull
		} else {
			changed = append(changed, c.Name)
		}
	}
	applies := func(definition string) bool {
		return !slices.ContainsFunc(changed, func(column string) bool { return mentions(definition, column) })
	}
	for _, c := range later.Constraints {
		if c.Kind == pg.Check && applies(c.Expression) && !slices.ContainsFunc(t.Constraints, func(have pg.Constraint) bool { return have.Expression == c.Expression }) {
			merged.Constraints = append(merged.Constraints, c)
		}
	}
	for _, ix := range later.Indexes {
		if ix.Unique && applies(ix.Definition) && !slices.ContainsFunc(t.Indexes, func(have pg.Index) bool { return have.Definition == ix.Definition }) {
			merged.Indexes = append(merged.Indexes, ix)
		}
	}
	return &merged
}

// derivesValues reports whether the table has generated columns or indexes on expressions, or partitions that may.
func (t *table) derivesValues() bool {
	return slices.ContainsFunc(t.Columns, func(c pg.Column) bool { return c.Generated }) || len(t.partitions) > 0 ||
		slices.ContainsFunc(t.Indexes, func(index pg.Index) bool {
			return slices.ContainsFunc(index.Keys, func(k pg.Key) bool { return k.Column == "" })
		})
}

// hasForeignPartition reports whether some of the table's rows live on another server.
func (t *table) hasForeignPartition() bool {
	return slices.ContainsFunc(t.partitions, func(p *pg.Table) bool { return p.Kind == pg.Foreign })
}

// oids returns the OIDs of the table and its partitions.
func (t *table) oids() []uint32 {
	oids := []uint32{t.OID}
	for _, p := range t.partitions {
		oids = append(oids, p.OID)
	}
	return oids
}
