package advice

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

// UnindexedKeys returns the foreign keys without an index that the statement
// pays for: those that point at a table it deletes from or updates, directly or
// through cascades, and whose own table is among its hidden scans. A DELETE
// that was only estimated is taken to pay for all such keys of large tables.
// It needs the catalog.
func UnindexedKeys(in Input) []ForeignKey {
	ad := newAdviser(in, nil)
	if ad.in.Catalog == nil || ad.in.Plan == nil || ad.in.Plan.Root == nil || ad.in.Plan.Analyzed() && len(ad.in.Hidden) == 0 {
		return nil
	}
	var queue []write
	for node := range ad.in.Plan.Nodes() {
		if node.Type != "ModifyTable" {
			continue
		}
		if table := ad.in.Catalog.Find(node.Schema, node.Relation); table != nil {
			queue = append(queue, write{ad.in.Catalog.Root(table), node.Operation == "Delete"})
		}
	}
	var keys []ForeignKey
	for i := 0; i < len(queue); i++ {
		w := queue[i]
		for table, fk := range ad.checkedKeys(w) {
			next := write{table, fk.OnDelete == "c" && (w.deletes || ad.in.Plan.Root.Operation == "Merge")}
			if (next.deletes || !w.deletes) && !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
			key := ForeignKey{Table: table.String(), Constraint: fk.Name, Columns: fk.Columns}
			known := slices.ContainsFunc(keys, func(k ForeignKey) bool { return k.Table == key.Table && k.Constraint == key.Constraint })
			if !known && ad.paysFor(table) && !ad.indexed(key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// A write says that a statement, or a cascade, updates or deletes rows of a table.
type write struct {
	table   *pg.Table
	deletes bool
}

// checkedKeys yields the foreign keys that a write makes the server check, each
// with its referencing table.
func (ad *adviser) checkedKeys(w write) iter.Seq2[*pg.Table, pg.Constraint] {
	return func(yield func(*pg.Table, pg.Constraint) bool) {
		for _, table := range ad.in.Catalog.Tables {
			for _, fk := range table.Constraints {
				to := ad.in.Catalog.ByOID(fk.References)
				if fk.Kind != pg.ForeignKey || table.Parent != 0 || to == nil || ad.in.Catalog.Root(to) != w.table {
					continue
				}
				// An update is checked only if it changes the key, which its trigger shows.
				if (w.deletes || ad.fired(fk.Name)) && !yield(table, fk) {
					return
				}
			}
		}
	}
}

// fired reports whether a foreign key's trigger on the referenced table ran.
func (ad *adviser) fired(constraint string) bool {
	return slices.ContainsFunc(ad.in.Plan.Triggers, func(t plan.Trigger) bool {
		return t.Constraint == constraint && !strings.HasPrefix(t.Name, "RI_ConstraintTrigger_c_")
	})
}

func (ad *adviser) generated(label string) bool {
	return ad.in.Generated != nil && ad.in.Generated(label)
}

func (ad *adviser) paysFor(table *pg.Table) bool {
	label := table.String()
	if !ad.in.Plan.Analyzed() {
		return breakdown.Large(table.Rows, ad.generated(label))
	}
	return slices.ContainsFunc(ad.in.Hidden, func(h HiddenScan) bool { return h.Table == label })
}

func (k ForeignKey) need() need {
	var n need
	for _, column := range k.Columns {
		n.equal = append(n.equal, condition{role: equality, key: key{Column: column, SQL: sqltext.Ident(column)}})
	}
	n.conds = n.equal
	return n
}

// indexed reports whether an index serves the lookups of a foreign key. Without
// a measured scan to prove otherwise, one on part of its columns is trusted.
func (ad *adviser) indexed(k ForeignKey) bool {
	n := k.need()
	return slices.ContainsFunc(ad.indexesOf(ad.labelled(k.Table)), func(ix index) bool {
		return ix.meets(n) || !ad.in.Plan.Analyzed() && ix.holdsAllRows(n.conds) && slices.Contains(k.Columns, ix.keys[0].Column)
	})
}

// adviseHiddenScans advises on the scans that are not in the plan.
func (ad *adviser) adviseHiddenScans() {
	if len(ad.in.Hidden) == 0 && ad.breakdown.Executed {
		return
	}
	// Indexes that were suggested above must not make a key look indexed.
	keys := UnindexedKeys(ad.in)
	matters := func(h HiddenScan) bool {
		return breakdown.Large(float64(h.Rows), ad.generated(h.Table)) || ad.in.Regressed && h.Rows >= minRegressedRows
	}
	for _, k := range keys {
		small := slices.ContainsFunc(ad.in.Hidden, func(h HiddenScan) bool { return h.Table == k.Table && !matters(h) })
		if t := ad.labelled(k.Table); !small && t.acceptsIndex() && !ad.indexed(k) {
			ad.create(t, k.need(), fmt.Sprintf("foreign key %s has no index, so %s is scanned for each row deleted or changed", k.Constraint, t))
		}
	}
	for _, h := range ad.in.Hidden {
		explained := slices.ContainsFunc(keys, func(k ForeignKey) bool { return k.Table == h.Table }) ||
			slices.ContainsFunc(ad.in.Removed, func(r Removed) bool { return r.Table == h.Table })
		if !explained && matters(h) && h.Rows >= minRegressedRows*h.Scans {
			ad.add(Suggestion{Reason: fmt.Sprintf("a trigger or function scans %s, reading %s: index the columns that it looks up there, "+
				"and compare them without casts", h.Table, breakdown.Rows(float64(h.Rows)))})
		}
	}
}
