package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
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

func (l Limits) pagesGrew(before, after *measure.Measurement) bool {
	return l.exceeded(float64(before.Pages), float64(after.Pages)) && after.Pages-before.Pages >= l.MinPages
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

	// replanned is set when the plan changed, and no reason or note says how, and
	// noWorse when it was shown to read no more with any set of values.
	replanned, noWorse bool
}

// Compare judges a query's profile against an earlier one, which may be nil. The
// query is worse if it is with any set of values, and the worst of those decides.
func Compare(before, after measure.Profile, limits Limits) Comparison {
	worst := compare(before.First(), after[0], limits)
	if before == nil {
		return worst
	}
	noWorse := readsNoMore(before[0], after[0])
	for _, now := range after[1:] {
		was := counterpart(before, now)
		if was == nil {
			continue
		}
		noWorse = noWorse && readsNoMore(was, now)
		if c := compare(was, now, limits); c.Worse && (!worst.Worse || c.exceeds(worst)) {
			worst = c
		}
	}
	worst.noWorse = noWorse
	return worst
}

// counterpart returns the earlier measurement that one with other than the main values is judged against, or nil.
func counterpart(before measure.Profile, now *measure.Measurement) *measure.Measurement {
	// A renamed table or column changes a set's name and not its values.
	i := slices.IndexFunc(before, func(m *measure.Measurement) bool {
		return m.Set != measure.Main && m.Set != measure.LargeTenant && !m.Concealed && slices.EqualFunc(m.Values, now.Values, func(a, b query.Value) bool {
			return a.Text == b.Text || a.Text != nil && b.Text != nil && *a.Text == *b.Text
		})
	})
	switch same := before.With(now.Set); {
	case same != nil:
		return same
	case now.Set == measure.LargeTenant:
		// Where no policy held, the same call was the same work for every tenant.
		if b := before[0].Binding; before[0].AllSets && (b == nil || len(b.Bound) == len(b.Unchecked)) {
			return before[0]
		}
		return nil
	case i >= 0:
		return before[i]
	case !before[0].AllSets || now.Set == measure.Indexed:
		return nil
	}
	// The case is new, as when a table with large keys is joined. The query may do as much as it did in its worst.
	worst := slices.MaxFunc(before, func(a, b *measure.Measurement) int { return cmp.Compare(a.RowsRead(), b.RowsRead()) })
	if onlyHiddenIsNew(before, worst, now) {
		// The plan would have read as little with these values before, so that is no saving to set against the rest.
		same := *worst
		same.Plan, same.Shape, same.Tables = now.Plan, now.Shape, slices.Clone(worst.Tables)
		for i, was := range same.Tables {
			if was.Planned {
				same.Tables[i] = now.Access(was.Table)
			}
		}
		return &same
	}
	return worst
}

// onlyHiddenIsNew reports whether a function or trigger reads a table that the query
// never reached before, while its plan reads the same tables, and no more than at its worst.
func onlyHiddenIsNew(before measure.Profile, worst, now *measure.Measurement) bool {
	var reached bool
	for _, a := range now.Tables {
		if was := worst.Access(a.Table); a.Planned != was.Planned || a.Planned && a.RowsRead() > was.RowsRead() {
			return false
		}
		reached = reached || !a.Planned && !slices.ContainsFunc(before, func(m *measure.Measurement) bool { return m.Access(a.Table).Pages() > 0 })
	}
	return reached && !slices.ContainsFunc(worst.Tables, func(was measure.Access) bool { return was.Planned && !now.Access(was.Table).Planned })
}

// exceeds reports whether c is clearly a greater regression than another.
func (c Comparison) exceeds(other Comparison) bool {
	if other.Broken || !other.After.Executed {
		return false
	}
	added := func(c Comparison) float64 { return float64(c.After.RowsRead() - c.Before.RowsRead()) }
	return c.After.TimedOut || added(c) > 1.5*added(other)
}

// readsNoMore reports whether two measurements show that a query's work has not grown.
func readsNoMore(before, after *measure.Measurement) bool {
	if !counted(before) || !counted(after) {
		return after.Cost <= before.Cost
	}
	return after.RowsRead() <= before.RowsRead() && emptyTables(after) == ""
}

func compare(before, after *measure.Measurement, limits Limits) Comparison {
	c := Comparison{Before: before, After: after}
	if before != nil {
		if c.compareEmptyTables(before, after); c.Worse {
			return c
		}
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
	case after.TimedOut && before.RowsRead() >= heavyRows && before.Shape == after.Shape:
		// A slower machine is enough to push such a query over the limit.
		c.cannotTell(fmt.Sprintf(
			"%s, and it read %s rows before, with the same plan; raise --timeout", after.Estimated, plan.Number(float64(before.RowsRead()))))
		return
	case after.TimedOut && !before.TimedOut:
		c.fail(KindTimeout, witnessed(after.Estimated, after))
	case before.Executed && broken(after):
		c.fail(KindError, after.Estimated)
		c.Broken = true
	case len(before.Tables)+len(after.Tables) == 0 && len(after.Plan.Scans()) > 0:
		return // it reads the system's catalogs, which every migration changes
	case counted(before) && counted(after) && sized(before) && sized(after):
		c.compareReads(before, after, limits)
	case counted(before) && counted(after) && len(before.Tables)+len(after.Tables) > 0:
		c.comparePages(before, after, limits)
	case limits.IgnoreCost && before.Shape != after.Shape && !limits.Strict:
		c.cannotTell("its plan changed, it was not executed, and costs cannot be compared across versions")
		return
	case !limits.IgnoreCost && !empty && before.Frugal == after.Frugal:
		c.compareCost(before, after, limits)
	}
	if !c.Worse && after.Executed {
		c.compareOrder(before, after)
	}
	if c.Worse {
		c.Reasons = append(c.Reasons, redefinedIndexes(before, after)...)
	}
	if before.Executed && after.Refusal != nil && !c.Worse {
		c.cannotTell("it ran before, and now none of the values tried will do: " + after.Estimated)
		return
	}

	if after.Set != measure.Main {
		return // a spill, a misestimate or a shape tells something only under the main values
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

// sized reports whether a measurement knows its tables' sizes, which a captured plan does not.
func sized(m *measure.Measurement) bool {
	return slices.ContainsFunc(m.Tables, func(a measure.Access) bool { return a.TablePages > 0 })
}

// comparePages judges captured plans, which do not show why pages grew.
func (c *Comparison) comparePages(before, after *measure.Measurement, limits Limits) {
	lostIndex := slices.ContainsFunc(before.Tables, func(b measure.Access) bool {
		a := after.Access(b.Table)
		return a.IndexScans < b.IndexScans && a.SeqScans > b.SeqScans
	})
	if lostIndex {
		limits.MinPages = 0
	}
	if limits.pagesGrew(before, after) {
		c.fail(KindPages, plan.Growth(float64(before.Pages), float64(after.Pages)))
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

func figure(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
