package judge_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

// reads returns a measurement with those pages in tables a, b and so on. With
// none it stands for a query that did not run.
func reads(pages ...int64) measure.Profile {
	if len(pages) == 0 {
		return nil
	}
	m := &measure.Measurement{Executed: true, Plan: &plan.Plan{Root: &plan.Node{}}}
	for i, n := range pages {
		m.Pages += n
		m.Tables = append(m.Tables, measure.Access{Table: string(rune('a' + i)), HeapPages: n, SeqRows: n})
	}
	return measure.Profile{m}
}

func history(baseline measure.Profile, steps ...measure.Profile) judge.History {
	h := judge.History{Baseline: baseline, Ran: baseline != nil}
	for i, profile := range steps {
		e := &judge.Event{Cause: judge.CauseMigration, Version: int64(i), Outcome: measure.Outcome{Profile: profile}}
		if profile == nil {
			e.Outcome.Err = &measure.QueryError{Code: "42703", Message: "no such column"}
		}
		h.Events = append(h.Events, e)
	}
	return h
}

func decide(h judge.History) judge.Verdict {
	return judge.Decide(judge.Evidence{Origin: judge.Scratch, Measured: h}, judge.Policy{Limits: judge.DefaultLimits()})
}

// culprits words a verdict's culprits by the positions of their events.
func culprits(v judge.Verdict) string {
	var told []string
	for _, c := range v.Culprits {
		text := fmt.Sprint(c.Event.Version)
		if c.Broke {
			text += " broke"
		}
		var contributors []int64
		for _, e := range c.Contributors {
			contributors = append(contributors, e.Version)
		}
		if len(contributors) > 0 {
			text += fmt.Sprint(" with ", contributors)
		}
		if c.HealedBy != nil {
			text += fmt.Sprint(" until ", c.HealedBy.Version)
		}
		told = append(told, text)
	}
	return strings.Join(told, ", ")
}

func TestFollow(t *testing.T) {
	type steps = []measure.Profile
	for name, c := range map[string]struct {
		locked measure.Profile
		steps  steps
		want   string
	}{
		"one culprit":               {reads(5), steps{reads(5), reads(70), reads(70)}, "1"},
		"two culprits":              {reads(5, 5), steps{reads(70, 5), reads(70, 5), reads(70, 70)}, "0, 2"},
		"healed":                    {reads(5), steps{reads(5), reads(70), reads(70), reads(6)}, "1 until 3"},
		"healed, then harmed again": {reads(5), steps{reads(70), reads(5), reads(70)}, "0 until 1, 2"},
		"the first of two healed":   {reads(5, 5), steps{reads(70, 5), reads(70, 70), reads(5, 70)}, "0 until 2, 1"},
		"partly healed":             {reads(5), steps{reads(700), reads(70)}, "0"},
		"small steps add up":        {reads(5), steps{reads(5), reads(9), reads(9), reads(13), reads(17)}, "4 with [1 3]"},
		"a gain given back":         {reads(70), steps{reads(5), reads(70)}, ""},
		"broken":                    {reads(5), steps{reads(5), reads(), reads()}, "1 broke"},
		"broken, then mended":       {reads(5), steps{reads(5), reads(), reads(5)}, "1 broke until 2"},
		"mended, but worse":         {reads(5), steps{reads(), reads(70)}, "0 broke until 1, 1"},

		"no lock: not valid yet":     {nil, steps{reads(), reads(), reads(70)}, ""},
		"no lock: a gain given back": {nil, steps{reads(70), reads(5), reads(70)}, "2"},
		"no lock: small steps":       {nil, steps{reads(5), reads(9), reads(13), reads(17)}, ""},
		"no lock: valid by accident": {nil, steps{reads(5), reads(), reads(5)}, ""},
		"no lock: broken at the end": {nil, steps{reads(5), reads()}, "1 broke"},
	} {
		require.Equal(t, c.want, culprits(decide(history(c.locked, c.steps...))), name)
	}
}

func TestRowsMadeAnewAreNobodysFault(t *testing.T) {
	h := history(reads(100), reads(100), reads(130), reads(131))
	h.Events[1].Refresh = true
	v := decide(h)
	require.Empty(t, v.Culprits)
	require.EqualValues(t, 130, v.Decisive.Before.Pages)
}

func TestAQueryFailsExactlyWhenItHasAnOpenCulprit(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 9))
	some := func() measure.Profile {
		sizes := []int64{3, 8, 12, 60, 66, 700}
		return reads(sizes[random.IntN(len(sizes))], sizes[random.IntN(len(sizes))])
	}
	for range 20000 {
		var locked measure.Profile
		if random.IntN(2) == 0 {
			locked = some()
		}
		steps := []measure.Profile{some()}
		for range random.IntN(7) {
			steps = append(steps, []measure.Profile{some(), some(), steps[len(steps)-1], nil}[random.IntN(4)])
		}
		v := decide(history(locked, steps...))
		told, open := culprits(v), false
		for _, c := range v.Culprits {
			at := c.Event.Version
			require.True(t, at == 0 || steps[at].First() != steps[at-1].First(), "a step that changed nothing is blamed: %s", told)
			require.True(t, c.HealedBy == nil || c.HealedBy.Version > at, told)
			open = open || c.HealedBy == nil
		}
		require.Equal(t, v.Status == judge.Failed, open, told)
		require.True(t, steps[len(steps)-1] != nil || open, "a query that stopped running fails")
	}
}
