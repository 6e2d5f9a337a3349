package measure

import (
	"math"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

// setPages gives a node and those below it the pages that own returns for each, in place of the server's.
func setPages(n *plan.Node, own func(*plan.Node) int64) {
	pages := own(n)
	for _, child := range n.Children {
		setPages(child, own)
		pages += child.SharedHit
	}
	n.SharedHit, n.SharedRead = pages, 0
}

// indexScanPages is the charge for a scan of an index, by the searches that it made and the entries that they found.
func indexScanPages(n *plan.Node, index pg.Index) int64 {
	entries := int64(math.Round((n.ActualRows + n.RemovedByFilter + n.RemovedByRecheck) * n.ActualLoops))
	pages := searchPages(index, int64(n.ActualLoops), entries)
	if n.Type == "Index Scan" {
		pages += entries
	}
	return pages
}

// sharePages divides the pages that a write was counted to read among the nodes of its plan, by
// their rows. The server's own figures for a first run include whichever catalogs the session had yet to read.
func sharePages(m *Measurement, cat *pg.Catalog) {
	setPages(m.Plan.Root, func(n *plan.Node) int64 {
		t := cat.Find("", n.Relation)
		if n.Index != "" {
			var index *pg.Index
			if t, index = cat.Index(n.Index); index != nil {
				return min(indexScanPages(n, *index), m.Access(cat.Root(t).String()).Pages())
			}
		}
		if t != nil && n.Type == "Seq Scan" {
			read := (n.ActualRows + n.RemovedByFilter) * n.ActualLoops
			return int64(math.Ceil(read / max(t.Rows, 1) * float64(t.Pages)))
		}
		return n.ExactHeapBlocks + n.LossyHeapBlocks
	})
	var planned int64
	for _, a := range m.Tables {
		if a.Planned {
			planned += a.Pages() - a.HeapPages*a.HiddenRows/max(a.SeqRows, 1)
		}
	}
	m.Plan.Root.SharedHit = max(m.Plan.Root.SharedHit, planned)
}
