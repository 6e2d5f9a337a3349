package judge

import (
	"slices"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
)

const whyWider = "the same rows, which became wider or moved"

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
