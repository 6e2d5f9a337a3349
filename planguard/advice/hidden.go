package advice

import (
	"fmt"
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
	return newAdviser(in, nil).unindexedKeys()
}

func (ad *adviser) unindexedKeys() []ForeignKey {
	if ad.Catalog == nil || ad.Plan == nil || ad.Plan.Root == nil || ad.Plan.Analyzed() && len(ad.Hidden) == 0 {
		return nil
	}
	var queue []change
	for node := range ad.Plan.Nodes() {
		if node.Type != "ModifyTable" {
			continue
		}
		if table := ad.Catalog.Find(node.Schema, node.Relation); table != nil {
			queue = append(queue, change{ad.Catalog.Root(table), node.Operation == "Delete"})
		}
	}
	var keys []ForeignKey
	for i := 0; i < len(queue); i++ {
		for _, ref := range ad.references(queue[i]) {
			next := change{ref.table, ref.OnDelete == "c" && (queue[i].deletes || ad.merges())}
			if (next.deletes || !queue[i].deletes) && !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
			key := ForeignKey{Table: ref.table.String(), Constraint: ref.Name, Columns: ref.Columns}
			known := slices.ContainsFunc(keys, func(k ForeignKey) bool { return k.Table == key.Table && k.Constraint == key.Constraint })
			if !known && ad.paysFor(ref.table) && !ad.indexed(key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// change says that a statement updates or deletes rows of a table.
type change struct {
	table   *pg.Table
	deletes bool
}

type reference struct {
	table *pg.Table
	*pg.Constraint
}

func (ad *adviser) merges() bool { return ad.Plan.Root.Operation == "Merge" }

// references returns the foreign keys that a change makes the server check.
func (ad *adviser) references(c change) []reference {
	var refs []reference
	for _, table := range ad.Catalog.Tables {
		for i := range table.Constraints {
			key := &table.Constraints[i]
			if key.Kind != pg.ForeignKey || table.Parent != 0 {
				continue
			}
			to := ad.Catalog.ByOID(key.References)
			// An update is checked only if it changes the key, which its trigger shows.
			if to != nil && ad.Catalog.Root(to) == c.table && (c.deletes || ad.fired(key.Name)) {
				refs = append(refs, reference{table, key})
			}
		}
	}
	return refs
}

// fired reports whether a foreign key's trigger on the referenced table ran.
func (ad *adviser) fired(constraint string) bool {
	return slices.ContainsFunc(ad.Plan.Triggers, func(t plan.Trigger) bool {
		return t.Constraint == constraint && !strings.HasPrefix(t.Name, "RI_ConstraintTrigger_c_")
	})
}

func (ad *adviser) generated(label string) bool { return ad.Generated != nil && ad.Generated(label) }

func (ad *adviser) paysFor(table *pg.Table) bool {
	label := table.String()
	if !ad.Plan.Analyzed() {
		return breakdown.Large(table.Rows, ad.generated(label))
	}
	return slices.ContainsFunc(ad.Hidden, func(h HiddenScan) bool { return h.Table == label })
}

func (k ForeignKey) need() need {
	var n need
	for _, column := range k.Columns {
		n.equal = append(n.equal, term{role: equality, key: key{Column: column, SQL: sqltext.Ident(column)}})
	}
	n.terms = n.equal
	return n
}

// indexed reports whether an index serves the lookups of a foreign key. Without
// a measured scan to prove otherwise, one on part of its columns is trusted.
func (ad *adviser) indexed(k ForeignKey) bool {
	n := k.need()
	return slices.ContainsFunc(ad.indexesOf(ad.labelled(k.Table)), func(ix index) bool {
		return ix.meets(n) || !ad.Plan.Analyzed() && ix.applies(n.terms) && slices.Contains(k.Columns, ix.keys[0].Column)
	})
}

// hidden advises on the scans that are not in the plan.
func (ad *adviser) hidden() {
	if len(ad.Hidden) == 0 && ad.breakdown.Executed {
		return
	}
	// Indexes that were suggested above must not make a key look indexed.
	keys := UnindexedKeys(ad.Input)
	matters := func(h HiddenScan) bool {
		return breakdown.Large(float64(h.Rows), ad.generated(h.Table)) || ad.Regressed && h.Rows >= minRegressedRows
	}
	for _, k := range keys {
		small := slices.ContainsFunc(ad.Hidden, func(h HiddenScan) bool { return h.Table == k.Table && !matters(h) })
		if t := ad.labelled(k.Table); !small && t.ours() && !ad.indexed(k) {
			ad.create(t, k.need(), fmt.Sprintf("foreign key %s has no index, so %s is scanned for each row deleted or changed", k.Constraint, t))
		}
	}
	for _, h := range ad.Hidden {
		explained := slices.ContainsFunc(keys, func(k ForeignKey) bool { return k.Table == h.Table }) ||
			slices.ContainsFunc(ad.Removed, func(r Removed) bool { return r.Table == h.Table })
		if !explained && matters(h) && h.Rows >= minRegressedRows*h.Scans {
			ad.add(Suggestion{Reason: fmt.Sprintf("a trigger or function scans %s, reading %s: index the columns that it looks up there, "+
				"and compare them without casts", h.Table, breakdown.Rows(float64(h.Rows)))})
		}
	}
}
