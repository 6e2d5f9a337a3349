package planguard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// Verdict is the outcome of comparing two measurements.
type Verdict struct {
	Worse bool
	// Broken is set, with Worse, when the server now refuses the query.
	Broken bool
	// Inconclusive is set when the comparison means nothing.
	Inconclusive bool
	// Reasons say why it is worse or inconclusive.
	Reasons []Reason
	Notes   []string
}

// Judge compares a query's measurement with an earlier one, which may be nil.
// It is a pure function, and time has no part in it.
func Judge(before, after *Measurement, limits Limits) Verdict {
	before, after = Decisive(before, after, limits)
	return judge(before, after, limits)
}

func judge(before, after *Measurement, limits Limits) Verdict {
	var v Verdict
	if before != nil {
		if why := before.emptyTables(); why != "" && after.emptyTables() == "" {
			return Verdict{Inconclusive: true, Reasons: []Reason{{Text: "when the baseline was taken, " + why}}}
		}
		v.compare(before, after, limits)
	}
	if why := after.meaningless(); why != "" && !v.Worse {
		return Verdict{Inconclusive: true, Reasons: []Reason{{Text: why}}}
	}
	return v
}

func (v *Verdict) fail(label, text string) {
	v.Worse, v.Reasons = true, append(v.Reasons, Reason{label, text})
}

func (v *Verdict) compare(before, after *Measurement, limits Limits) {
	empty := after.emptyTables() != ""
	switch {
	case after.TimedOut && before.rowsRead() >= heavyRows && before.Shape == after.Shape:
		// A slower machine is enough to push such a query over the limit.
		v.Inconclusive, v.Reasons = true, []Reason{{Text: fmt.Sprintf(
			"%s, and it read %d rows before, with the same plan; raise --timeout", after.Estimated, before.rowsRead())}}
		return
	case after.TimedOut && !before.TimedOut:
		v.fail("timeout", after.Estimated)
	case before.Executed && after.broken():
		v.fail("error", after.Estimated)
		v.Broken = true
	case len(before.Tables)+len(after.Tables) == 0 && len(after.Plan.Scans()) > 0:
		return // it reads the system's catalogs, which every migration changes
	case before.counted() && after.counted() && len(before.Tables)+len(after.Tables) > 0:
		if v.comparePages(before, after, limits); !v.Worse {
			v.compareMisses(before, after, limits)
		}
	case limits.IgnoreCost && before.Shape != after.Shape && !limits.Strict:
		v.Inconclusive, v.Reasons = true, []Reason{{Text: "its plan changed, it was not executed, and costs cannot be compared across versions"}}
		return
	case !limits.IgnoreCost && !empty:
		v.compareCost(before, after, limits)
	}
	if !v.Worse && after.Refusal == "" {
		v.compareOrder(before, after)
	}
	if v.Worse {
		v.Reasons = append(v.Reasons, redefinedIndexes(before, after)...)
	}
	if before.Executed && after.Refusal != "" && !v.Worse {
		v.Inconclusive, v.Reasons = true, []Reason{{Text: "it ran before, and now none of the values tried will do: " + after.Estimated}}
		return
	}

	if before.Executed && after.Executed && !empty {
		v.compareTemp(before, after, limits)
		// Estimates on generated rows say nothing about those on real ones.
		ownData := !before.Generated() && !after.Generated()
		if ownData && after.QError >= qErrorFloor && after.QError >= qErrorGrowth*max(before.QError, 1) {
			v.fail("estimate", fmt.Sprintf("worst row misestimate %s× → %s×", figure(before.QError), figure(after.QError)))
		}
	}

	switch {
	case before.Shape == after.Shape || v.Worse:
	case limits.Strict:
		v.fail("shape", "the plan changed, which --strict does not allow")
	case len(v.Notes) == 0:
		v.Notes = append(v.Notes, noWorse)
	}
}

func (v *Verdict) comparePages(before, after *Measurement, limits Limits) {
	lost := len(lostIndexAccess(before, after)) > 0
	counts := func(pages float64) bool {
		return limits.exceeded(float64(before.Pages), pages) && (lost || pages-float64(before.Pages) >= float64(limits.MinPages))
	}
	if !counts(float64(after.Pages)) {
		return
	}
	figures := growth(float64(before.Pages), float64(after.Pages))
	if allowed := allow(before, after, limits, lost); !counts(float64(after.Pages) - allowed.pages) {
		v.Notes = append(v.Notes, "pages "+figures+": "+strings.Join(allowed.reasons, "; "))
		return
	}
	v.fail("pages", figures)
	for _, a := range after.Tables {
		b := before.Access(a.Table)
		switch {
		case a.HiddenRows > b.HiddenRows:
			v.Reasons = append(v.Reasons, Reason{a.Table, fmt.Sprintf("Seq Scan of %d rows %s", a.HiddenRows, hidden)})
		case !a.Planned && 5*(a.Pages()-b.Pages()) >= after.Pages-before.Pages:
			v.Reasons = append(v.Reasons, Reason{a.Table, fmt.Sprintf("%d → %d pages %s", b.Pages(), a.Pages(), hidden)})
		}
	}
}

// redefinedIndexes names the indexes that kept their name and changed their
// keys, which a plan does not show.
func redefinedIndexes(before, after *Measurement) []Reason {
	var reasons []Reason
	for _, b := range before.Tables {
		for _, was := range b.Indexes {
			for _, now := range after.Access(b.Table).Indexes {
				if now.Name == was.Name && now.Keys() != was.Keys() {
					reasons = append(reasons, Reason{"index", was.Name + ": " + was.Keys() + " → " + now.Keys()})
				}
			}
		}
	}
	return reasons
}

// compareMisses looks at the tables that lost their index to a scan which
// stopped early, as under LIMIT 1 or EXISTS. Its pages tell only where the row
// happens to lie, so it is charged what a row at the end, or none, would cost.
func (v *Verdict) compareMisses(before, after *Measurement, limits Limits) {
	for _, a := range lostIndexAccess(before, after) {
		// While the index is there, the planner has chosen the scan because it is sure to stop early.
		removed := !slices.ContainsFunc(before.Access(a.Table).Indexes, func(was Index) bool { return slices.Contains(a.available, was.Keys()) })
		dearer := removed || limits.exceeded(before.Cost, after.Cost) || a.HiddenRows > 0
		worst := after.Pages - a.HeapPages + a.TablePages
		if dearer && a.SeqRows < a.TableRows && limits.exceeded(float64(before.Pages), float64(worst)) && worst-before.Pages >= limits.MinPages {
			v.fail("pages", fmt.Sprintf("%d → up to %d: the scan of %s stopped early only because its row lies near the start", before.Pages, worst, a.Table))
			return
		}
	}
}

// PagesGrew reports whether pages grew past the limits, whatever the reason, and words the growth.
func PagesGrew(before, after *Measurement, limits Limits) (string, bool) {
	grew := after.TimedOut || limits.exceeded(float64(before.Pages), float64(after.Pages)) && after.Pages-before.Pages >= limits.MinPages
	if after.TimedOut {
		return fmt.Sprintf("%d → a timeout", before.Pages), grew
	}
	return growth(float64(before.Pages), float64(after.Pages)), grew
}

const noWorse = "the plan changed and is no worse"

const hidden = "inside a trigger, foreign-key check or function"

func (v *Verdict) compareTemp(before, after *Measurement, limits Limits) {
	figures := growth(float64(before.Temp), float64(after.Temp)) + " pages written to temporary files"
	switch {
	case !limits.exceeded(float64(before.Temp), float64(after.Temp)):
	case after.Generated() && before.Shape == after.Shape && before.NodeRows == after.NodeRows && widening(before, after) > 1:
		// Whether wider rows still fit in memory depends on how many were generated.
		v.Notes = append(v.Notes, figures+": "+whyWider)
	default:
		v.fail("temp", figures)
	}
}

func (v *Verdict) compareCost(before, after *Measurement, limits Limits) {
	if before.Cost == 0 && before.Shape == after.Shape || !limits.exceeded(before.Cost, after.Cost) {
		return
	}
	figures := growth(before.Cost, after.Cost)
	if before.Shape == after.Shape && !limits.exceeded(before.Cost*widening(before, after), after.Cost) {
		v.Notes = append(v.Notes, "estimated cost "+figures+": "+whyWider)
		return
	}
	v.fail("cost", figures+", estimated")
}

// lostIndexAccess returns the work in the tables that were reached through an
// index and are now scanned instead. Scanning one small partition of a table is
// the planner's choice between two cheap plans, and no loss.
func lostIndexAccess(before, after *Measurement) []Access {
	var lost []Access
	for _, b := range before.Tables {
		if a := after.Access(b.Table); a.IndexScans < b.IndexScans && a.SeqScans > b.SeqScans && 2*a.TableRows >= b.TableRows {
			lost = append(lost, a)
		}
	}
	return lost
}

// growth words a change such as "5 → 74 (14.8×)".
func growth(before, after float64) string {
	text := figure(before) + " → " + figure(after)
	if before > 0 {
		text += fmt.Sprintf(" (%.1f×)", after/before)
	}
	return text
}

func figure(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
