package judge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

// Limits say how much worse a query may get.
type Limits struct {
	// Threshold is the growth, in percent, that pages, temporary files or cost
	// must exceed.
	Threshold float64
	// MinPages is the least growth in pages that counts.
	MinPages int64
	// Strict counts every change of a plan's shape as worse.
	Strict bool
	// IgnoreCost is for plans whose costs cannot be compared, as those of two
	// major versions cannot.
	IgnoreCost bool
}

// DefaultLimits returns the limits that apply unless the user sets others.
func DefaultLimits() Limits { return Limits{Threshold: 10, MinPages: 10} }

// exceeded reports whether after is above before by more than the threshold.
func (l Limits) exceeded(before, after float64) bool {
	return (after-before)*100 > before*l.Threshold
}

// A row misestimate counts once it has grown by qErrorGrowth and reached qErrorFloor.
const (
	qErrorGrowth = 2
	qErrorFloor  = 10
)

// heavyRows is the number of rows whose reading takes seconds.
const heavyRows = 20_000_000

// Comparison is the outcome of comparing two profiles of a query.
type Comparison struct {
	// Before and After are the measurements with the set of values that decided.
	Before, After *measure.Measurement

	Worse bool
	// Broken is set, with Worse, when the server now refuses the query.
	Broken bool
	// Inconclusive is set when the comparison means nothing.
	Inconclusive bool
	// Reasons say why it is worse or inconclusive.
	Reasons []Reason
	Notes   []string

	// replanned is set when the plan changed, and no reason or note says how.
	replanned bool
}

// Compare judges a query's profile against an earlier one, which may be nil. The
// query is worse if it is with any set of values that both have.
func Compare(before, after measure.Profile, limits Limits) Comparison {
	main := compare(before.First(), after[0], limits)
	for _, now := range after[1:] {
		if was := before.With(now.Set); was != nil && !main.Worse {
			if c := compare(was, now, limits); c.Worse {
				c.Reasons = append(c.Reasons, because(KindWhen, "its optional filters are NULL"))
				return c
			}
		}
	}
	return main
}

func compare(before, after *measure.Measurement, limits Limits) Comparison {
	c := Comparison{Before: before, After: after}
	if before != nil {
		if why := emptyTables(before); why != "" && emptyTables(after) == "" {
			c.cannotTell("when the baseline was taken, " + why)
			return c
		}
		c.compareWork(before, after, limits)
	}
	if why := whyInconclusive(after); why != "" && !c.Worse {
		c.cannotTell(why)
		c.Notes, c.replanned = nil, false
	}
	return c
}

func (c *Comparison) fail(kind Kind, text string) {
	c.Worse, c.Reasons = true, append(c.Reasons, because(kind, text))
}

func (c *Comparison) cannotTell(why string) {
	c.Inconclusive, c.Reasons = true, []Reason{unjudged(why)}
}

func (c *Comparison) compareWork(before, after *measure.Measurement, limits Limits) {
	empty := emptyTables(after) != ""
	switch {
	case after.TimedOut && rowsRead(before) >= heavyRows && before.Shape == after.Shape:
		// A slower machine is enough to push such a query over the limit.
		c.cannotTell(fmt.Sprintf(
			"%s, and it read %d rows before, with the same plan; raise --timeout", after.Estimated, rowsRead(before)))
		return
	case after.TimedOut && !before.TimedOut:
		c.fail(KindTimeout, after.Estimated)
	case before.Executed && broken(after):
		c.fail(KindError, after.Estimated)
		c.Broken = true
	case len(before.Tables)+len(after.Tables) == 0 && len(after.Plan.Scans()) > 0:
		return // it reads the system's catalogs, which every migration changes
	case counted(before) && counted(after) && len(before.Tables)+len(after.Tables) > 0:
		if c.comparePages(before, after, limits); !c.Worse {
			c.compareEarlyStops(before, after, limits)
		}
	case limits.IgnoreCost && before.Shape != after.Shape && !limits.Strict:
		c.cannotTell("its plan changed, it was not executed, and costs cannot be compared across versions")
		return
	case !limits.IgnoreCost && !empty:
		c.compareCost(before, after, limits)
	}
	if !c.Worse && after.Refusal == nil {
		c.compareOrder(before, after)
	}
	if c.Worse {
		c.Reasons = append(c.Reasons, redefinedIndexes(before, after)...)
	}
	if before.Executed && after.Refusal != nil && !c.Worse {
		c.cannotTell("it ran before, and now none of the values tried will do: " + after.Estimated)
		return
	}

	if before.Executed && after.Executed && !empty {
		c.compareTemp(before, after, limits)
		// Estimates on generated rows say nothing about those on real ones.
		ownData := !before.Generated() && !after.Generated()
		if ownData && after.QError >= qErrorFloor && after.QError >= qErrorGrowth*max(before.QError, 1) {
			c.fail(KindEstimate, fmt.Sprintf("worst row misestimate %s× → %s×", figure(before.QError), figure(after.QError)))
		}
	}

	switch {
	case before.Shape == after.Shape || c.Worse:
	case limits.Strict:
		c.fail(KindShape, "the plan changed, which --strict does not allow")
	default:
		c.replanned = len(c.Notes) == 0
	}
}

func (c *Comparison) comparePages(before, after *measure.Measurement, limits Limits) {
	lost := len(lostIndexAccess(before, after)) > 0
	counts := func(pages float64) bool {
		return limits.exceeded(float64(before.Pages), pages) && (lost || pages-float64(before.Pages) >= float64(limits.MinPages))
	}
	if !counts(float64(after.Pages)) {
		return
	}
	figures := plan.Growth(float64(before.Pages), float64(after.Pages))
	if allowed := allow(before, after, limits, lost); !counts(float64(after.Pages) - allowed.pages) {
		c.Notes = append(c.Notes, "pages "+figures+": "+strings.Join(allowed.reasons, "; "))
		return
	}
	c.fail(KindPages, figures)
	for _, a := range after.Tables {
		b := before.Access(a.Table)
		switch {
		case a.HiddenRows > b.HiddenRows:
			c.Reasons = append(c.Reasons, Reason{KindTable, a.Table, fmt.Sprintf("Seq Scan of %d rows %s", a.HiddenRows, hidden)})
		case !a.Planned && 5*(a.Pages()-b.Pages()) >= after.Pages-before.Pages:
			c.Reasons = append(c.Reasons, Reason{KindTable, a.Table, fmt.Sprintf("%d → %d pages %s", b.Pages(), a.Pages(), hidden)})
		}
	}
}

// redefinedIndexes names the indexes that kept their name and changed their
// keys, which a plan does not show.
func redefinedIndexes(before, after *measure.Measurement) []Reason {
	var reasons []Reason
	for _, b := range before.Tables {
		for _, was := range b.Indexes {
			for _, now := range after.Access(b.Table).Indexes {
				if now.Name == was.Name && !was.Is(now.Definition) {
					reasons = append(reasons, because(KindIndex, was.Name+": "+fromMethod(was)+" → "+fromMethod(now)))
				}
			}
		}
	}
	return reasons
}

// fromMethod returns an index's definition without its own name and its table's, for a reader.
func fromMethod(index measure.Index) string {
	_, rest, _ := strings.Cut(index.Definition, " USING ")
	return rest
}

// compareEarlyStops looks at the tables that lost their index to a scan which
// stopped early, as under LIMIT 1 or EXISTS. Its pages tell only where the row
// happens to lie, so it is charged what a row at the end, or none, would cost.
func (c *Comparison) compareEarlyStops(before, after *measure.Measurement, limits Limits) {
	for _, a := range lostIndexAccess(before, after) {
		// While the index is there, the planner has chosen the scan because it is sure to stop early.
		removed := !slices.ContainsFunc(before.Access(a.Table).Indexes, func(was measure.Index) bool {
			return slices.ContainsFunc(a.Available, func(now measure.Index) bool { return was.Is(now.Definition) })
		})
		dearer := removed || limits.exceeded(before.Cost, after.Cost) || a.HiddenRows > 0
		worst := after.Pages - a.HeapPages + a.TablePages
		if dearer && a.SeqRows < a.TableRows && limits.exceeded(float64(before.Pages), float64(worst)) && worst-before.Pages >= limits.MinPages {
			c.fail(KindPages, fmt.Sprintf("%d → up to %d: the scan of %s stopped early only because its row lies near the start", before.Pages, worst, a.Table))
			return
		}
	}
}

// Work is a query's work in two measurements: in pages if both were executed,
// and else in estimated cost.
type Work struct {
	Unit          string
	Before, After float64
}

// Grew reports whether a query's work grew past the limits, whatever the reason.
// It is for two measurements of one database that differ in one thing, such as
// an index that is being tried. A timeout is past any limit.
func Grew(before, after *measure.Measurement, limits Limits) (Work, bool) {
	w := Work{"cost", before.Cost, after.Cost}
	if before.Executed && after.Executed {
		w = Work{"pages", float64(before.Pages), float64(after.Pages)}
	}
	return w, after.TimedOut && !before.TimedOut || limits.exceeded(w.Before, w.After) && w.After-w.Before >= float64(limits.MinPages)
}

const hidden = "inside a trigger, foreign-key check or function"

func (c *Comparison) compareTemp(before, after *measure.Measurement, limits Limits) {
	figures := plan.Growth(float64(before.Temp), float64(after.Temp)) + " pages written to temporary files"
	switch {
	case !limits.exceeded(float64(before.Temp), float64(after.Temp)):
	case after.Generated() && before.Shape == after.Shape && before.NodeRows == after.NodeRows && widening(before, after) > 1:
		// Whether wider rows still fit in memory depends on how many were generated.
		c.Notes = append(c.Notes, figures+": "+whyWider)
	default:
		c.fail(KindTemp, figures)
	}
}

func (c *Comparison) compareCost(before, after *measure.Measurement, limits Limits) {
	if before.Cost == 0 && before.Shape == after.Shape || !limits.exceeded(before.Cost, after.Cost) {
		return
	}
	figures := plan.Growth(before.Cost, after.Cost)
	if before.Shape == after.Shape && !limits.exceeded(before.Cost*widening(before, after), after.Cost) {
		c.Notes = append(c.Notes, "estimated cost "+figures+": "+whyWider)
		return
	}
	c.fail(KindCost, figures+", estimated")
}

// lostIndexAccess returns the work in the tables that were reached through an
// index and are now scanned instead. Scanning one small partition of a table is
// the planner's choice between two cheap plans, and no loss.
func lostIndexAccess(before, after *measure.Measurement) []measure.Access {
	var lost []measure.Access
	for _, b := range before.Tables {
		if a := after.Access(b.Table); a.IndexScans < b.IndexScans && a.SeqScans > b.SeqScans && 2*a.TableRows >= b.TableRows {
			lost = append(lost, a)
		}
	}
	return lost
}

func figure(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// compareOrder fails a query that must now sort all that it finds, where an
// index could have stopped it at its limit.
func (c *Comparison) compareOrder(before, after *measure.Measurement) {
	was, sort := before.Order, measure.LimitedNode(after.Plan)
	if was == nil || sort == nil || sort.Type != "Sort" || !after.Generated() || after.Order != nil && after.Order.Keys >= was.Keys {
		return
	}
	// A single row is all that a unique key will ever find.
	if found := sort.Outer(); max(found.Rows(), found.PlanRows) > 1 {
		c.fail(KindOrder, fmt.Sprintf("%s found its rows in order and no index does now, so every row that matches is read and sorted, however small the LIMIT", was.Index.Name))
	}
}
