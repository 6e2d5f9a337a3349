package measure

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// FewestRuns is the least number of runs from which timing can tell anything.
const FewestRuns = 7

const (
	permutations = 2000
	// A difference must be beyond what chance gives in this share of the
	// permutations, and beyond leastEffect, which two databases on one machine
	// differ by for no reason that lies in the query.
	confidence  = 0.99
	leastEffect = 0.15
	// mostSpread is the interquartile range, relative to the median, above which
	// the runs say too little to call a difference noise.
	mostSpread = 1.0
)

// Timing is evidence from the clock. It never changes a verdict.
type Timing struct {
	// Verdict is "slower", "faster", "noise" or "unstable".
	Verdict string `json:"verdict"`
	// Before and After are medians, in milliseconds.
	Before float64 `json:"before_ms"`
	After  float64 `json:"after_ms"`
	// Noise is the relative difference that chance alone stays under.
	Noise float64 `json:"noise"`
	Runs  int     `json:"runs"`
}

// Side is one of the two databases on which queries are timed, with its tasks.
type Side struct {
	Database *Database
	Tasks    []Task
}

// Time runs each pair of tasks a number of times, by turns, so that whatever
// else the machine does falls on both sides alike. It returns a Timing for each
// pair, which is nil if either task cannot be executed.
func Time(ctx context.Context, before, after Side, runs int) ([]*Timing, error) {
	timings := make([]*Timing, len(before.Tasks))
	for i := range timings {
		var times [2][]float64
		for run := range 2 * runs {
			// The order goes ABBA, so that neither side always comes second.
			which := (run + 1) / 2 % 2
			side := []Side{before, after}[which]
			task := side.Tasks[i]
			task.timed = true
			outcomes, err := side.Database.Measure(ctx, []Task{task})
			if err != nil {
				return nil, err
			}
			if m := outcomes[0].Profile.First(); m == nil || !m.Executed {
				break
			}
			times[which] = append(times[which], float64(outcomes[0].elapsed)/float64(time.Millisecond))
		}
		if len(times[0]) == runs && len(times[1]) == runs {
			timings[i] = weighTimes(times[0], times[1])
		}
	}
	return timings, nil
}

// weighTimes compares two sets of times by their medians. The noise threshold
// comes from a permutation test: it is the difference that arises when the
// times are dealt to the two sides at random.
func weighTimes(before, after []float64) *Timing {
	// The server reports whole microseconds, and a query may take only a few.
	const tick = 0.005
	difference := func(a, b []float64) float64 { return math.Log((median(b) + tick) / (median(a) + tick)) }
	// Each side is centred first, or a real difference would widen its own threshold.
	var pool []float64
	centre := median(slices.Concat(before, after))
	for _, side := range [][]float64{before, after} {
		scale := (centre + tick) / (median(side) + tick)
		for _, t := range side {
			pool = append(pool, t*scale)
		}
	}
	spread := (quantile(pool, 0.75) - quantile(pool, 0.25)) / (centre + tick)

	random := rand.New(rand.NewPCG(1, 1))
	chance := make([]float64, permutations)
	for i := range chance {
		random.Shuffle(len(pool), func(a, b int) { pool[a], pool[b] = pool[b], pool[a] })
		chance[i] = math.Abs(difference(pool[:len(before)], pool[len(before):]))
	}
	threshold := max(quantile(chance, confidence), math.Log1p(leastEffect))

	t := &Timing{Verdict: "noise", Before: median(before), After: median(after), Noise: math.Expm1(threshold), Runs: len(before)}
	switch observed := difference(before, after); {
	case observed > threshold:
		t.Verdict = "slower"
	case observed < -threshold:
		t.Verdict = "faster"
	case spread > mostSpread:
		t.Verdict = "unstable"
	}
	return t
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	at := q * float64(len(sorted)-1)
	low := sorted[int(at)]
	return low + (sorted[int(math.Ceil(at))]-low)*(at-math.Floor(at))
}
