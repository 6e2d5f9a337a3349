package judge

import (
	"slices"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

// Some growth in pages is no regression. This file says how much of it is
// explained, table by table, so that a harmless change cannot hide a harmful
// one that came with it.

const (
	whyWider      = "the same rows, which became wider or moved"
	whyMoreRows   = "the same plan, over generated rows that a migration added to"
	whyUpkeep     = "the upkeep of new indexes"
	whyForeignKey = "a new foreign key, which an index serves"
	whyReplanned  = "the planner chose a plan that it rates cheaper, and that reads about as much"

	// costFuzz is the ratio within which the planner takes two costs for equal.
	costFuzz = 1.01

	// descentPages is the most that one search of a B-tree, or one insert into
	// it, is expected to read. leafEntries is the least that a leaf page holds.
	descentPages = 4
	leafEntries  = 50
)

// allowance is the growth in pages that has a harmless explanation.
type allowance struct {
	pages   float64
	reasons []string
}

// grant explains up to limit of the unexplained pages.
func (al *allowance) grant(unexplained *float64, limit float64, reason string) {
	pages := min(*unexplained, limit)
	if pages <= 0 {
		return
	}
	*unexplained -= pages
	al.pages += pages
	if !slices.Contains(al.reasons, reason) {
		al.reasons = append(al.reasons, reason)
	}
}

func allow(before, after *measure.Measurement, limits Limits, lostIndex bool) allowance {
	var al allowance
	grew := func(before, after int64) bool { return limits.exceeded(float64(before), float64(after)) }

	// Offered a new index, the planner may prefer many hits on a few cached
	// pages to one pass and a sort, or take one of two plans that are much alike.
	// When it is misled, it reads more rows and several times the pages.
	if before.Shape != after.Shape && !lostIndex && !limits.IgnoreCost && sized(before, after) &&
		after.Cost <= costFuzz*before.Cost*widening(before, after) &&
		(!grew(rowsRead(before), rowsRead(after)) || 2*after.Pages < 3*before.Pages && !hidesMore(before, after)) {
		return allowance{float64(after.Pages - before.Pages), []string{whyReplanned}}
	}

	newKey := addsForeignKey(before.Plan, after.Plan)
	for _, a := range after.Tables {
		if a.TablePages == 0 {
			continue // a captured plan does not show why pages grew
		}
		b := before.Access(a.Table)
		heap, index, upkeep := float64(a.HeapPages-b.HeapPages), float64(a.IndexPages-b.IndexPages), float64(a.UpkeepPages-b.UpkeepPages)

		sameWork := !grew(b.SeqScans, a.SeqScans) && !grew(b.RowsRead(), a.RowsRead()) &&
			!grew(b.Fetched, a.Fetched) && !grew(b.Written, a.Written)
		if sameWork && before.Shape == after.Shape {
			al.grant(&heap, heap, whyWider)
		} else {
			al.grant(&heap, float64(b.HeapPages)*(heapWidening(b, a)-1), whyWider)
		}
		// How many rows a migration copies from generated tables is up to the generator.
		if more := float64(a.TableRows) / float64(max(b.TableRows, 1)); a.Generated && b.TableRows > 0 && more > 1 && before.Shape == after.Shape {
			al.grant(&heap, float64(b.HeapPages)*heapWidening(b, a)*(more-1), whyMoreRows)
			al.grant(&index, float64(b.IndexPages)*min(more-1, float64(a.IndexRows)/float64(max(b.IndexRows, 1))-1), whyMoreRows)
		}
		if wider := indexWidening(b, a); wider > 1 {
			// A larger index may also be one level deeper.
			al.grant(&index, float64(b.IndexPages)*(wider-1)+float64(b.IndexScans), whyWider)
		}

		if a.Written > 0 && !grew(b.Written, a.Written) && upkeep > 0 {
			al.grant(&upkeep, upkeep, whyUpkeep)
			// An update that a new index makes non-HOT writes to the old ones too.
			al.grant(&index, float64(descentPages*a.Written)*float64(len(a.Indexes)), whyUpkeep)
		}

		if searches := a.IndexScans - b.IndexScans; newKey && searches > 0 && a.SeqScans <= b.SeqScans {
			al.grant(&heap, heap, whyForeignKey)
			al.grant(&upkeep, upkeep, whyForeignKey)
			al.grant(&index, float64(descentPages*(searches+a.Written-b.Written)+(a.IndexRows-b.IndexRows)/leafEntries), whyForeignKey)
		}
	}
	return al
}

// sized reports whether both measurements know their tables' sizes.
func sized(before, after *measure.Measurement) bool {
	known := func(a measure.Access) bool { return a.TablePages > 0 }
	return slices.ContainsFunc(before.Tables, known) && slices.ContainsFunc(after.Tables, known)
}

// widening returns the most that the rows of any table or index have widened, at least 1.
func widening(before, after *measure.Measurement) float64 {
	most := 1.0
	for _, a := range after.Tables {
		b := before.Access(a.Table)
		most = max(most, heapWidening(b, a), indexWidening(b, a))
	}
	return most
}

func heapWidening(b, a measure.Access) float64 {
	return perRowGrowth(b.TablePages, b.TableRows, a.TablePages, a.TableRows)
}

// indexWidening compares the searched indexes, when they are the same ones or
// stand in for them. Having to use an unrelated, larger index is no widening.
func indexWidening(b, a measure.Access) float64 {
	standsIn := func(was, now measure.Index) bool {
		if was.Name == now.Name {
			return true
		}
		old, _ := pg.ParseIndex(was.Definition) // what cannot be read has no lead
		index, _ := pg.ParseIndex(now.Definition)
		return index.SameLead(old) && slices.Equal(index.Predicate, old.Predicate)
	}
	if len(a.Indexes) != len(b.Indexes) || slices.ContainsFunc(a.Indexes, func(now measure.Index) bool {
		return !slices.ContainsFunc(b.Indexes, func(was measure.Index) bool { return standsIn(was, now) })
	}) {
		return 1
	}
	return perRowGrowth(b.IndexSize, b.TableRows, a.IndexSize, a.TableRows)
}

func perRowGrowth(pagesBefore, rowsBefore, pagesAfter, rowsAfter int64) float64 {
	if pagesBefore == 0 || rowsBefore == 0 || rowsAfter == 0 {
		return 1
	}
	return max(float64(pagesAfter)/float64(rowsAfter)*float64(rowsBefore)/float64(pagesBefore), 1)
}

// addsForeignKey reports whether after checks more foreign keys than before,
// and calls no more of the user's triggers.
func addsForeignKey(before, after *plan.Plan) bool {
	count := func(p *plan.Plan) (keys, others int) {
		for _, t := range p.Triggers {
			if t.Constraint != "" {
				keys++
			}
		}
		return keys, len(p.Triggers) - keys
	}
	keysBefore, othersBefore := count(before)
	keysAfter, othersAfter := count(after)
	return keysAfter > keysBefore && othersAfter <= othersBefore
}
