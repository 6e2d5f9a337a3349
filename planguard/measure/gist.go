package measure

import (
	"slices"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

// GiST and SP-GiST choose at random among equally good places for an entry, from
// a generator that cannot be seeded. The same rows give another tree each time,
// and one search of it 35 pages or 74. On a scratch database such an index is
// therefore charged by a model, from the counts that do repeat: searches, entries
// found and rows written.
const (
	entriesPerPage = 100
	// treeLevels is the number of pages on the way to an entry.
	treeLevels = 3
)

// signatureClasses summarize a subtree in a few bits, which soon match
// everything. A search reads about half of such an index, however little it finds.
var signatureClasses = []string{"tsvector_ops", "gist_trgm_ops", "gist__int_ops", "gist__intbig_ops", "gist_hstore_ops", "gist__ltree_ops"}

// modelled reports whether the index is charged by the model.
func (d *Database) modelled(index pg.Index) bool {
	return d.opts.Scratch && (index.Method == "gist" || index.Method == "spgist")
}

// sized returns the index with the size that it is taken to have.
func (d *Database) sized(t *pg.Table, index pg.Index) pg.Index {
	if d.modelled(index) {
		index.Pages = 1 + int64(max(t.Rows, 0))/entriesPerPage
	}
	return index
}

// searchPages is the model's charge for some searches that found that many entries in all.
func searchPages(index pg.Index, searches, entries int64) int64 {
	each := min(treeLevels, index.Pages)
	if slices.Contains(signatureClasses, index.Keys[0].OpClass) {
		each = max(each, index.Pages/2)
	}
	return searches*each + entries/entriesPerPage
}

// model puts the model's figures in place of those in an executed query's
// measurement that depend on the shape of such an index.
func (d *Database) model(m *Measurement, work counters) {
	byName := map[string]pg.Index{}
	for oid, c := range work {
		t := d.Catalog().ByOID(c.Table)
		if t == nil || c.Pages == 0 {
			continue
		}
		i := slices.IndexFunc(t.Indexes, func(index pg.Index) bool { return index.OID == oid })
		if i < 0 || !d.modelled(t.Indexes[i]) {
			continue
		}
		index, heap := d.sized(t, t.Indexes[i]), work[t.OID]
		byName[index.Name] = index
		if c.Pages = searchPages(index, c.Scans, c.Rows); heap.Written > 0 {
			c.Pages += treeLevels * heap.Written
		}
		work[oid] = c
		// Neighbouring entries may share a page of the heap, and their order is the tree's.
		if c.Fetched > 0 {
			heap.Pages = c.Fetched + heap.Fetched + heap.Scans*t.Pages + heap.Written
			work[t.OID] = heap
		}
	}
	if len(byName) == 0 {
		return
	}
	m.Tables = d.accesses(work, m.Plan)
	m.Pages, m.Cost = totalPages(m.Tables), 0
	setPages(m.Plan.Root, func(n *plan.Node) int64 {
		n.StartupCost, n.TotalCost = 0, 0 // they follow from the real size of the index
		if index, ok := byName[n.Index]; ok {
			return indexScanPages(n, index)
		} else if n.Relation == "" && n.Index == "" || n.Type == "ModifyTable" {
			return 0
		}
		return n.OwnPages()
	})
	m.Plan.Root.SharedHit = max(m.Plan.Root.SharedHit, m.Pages)
}
