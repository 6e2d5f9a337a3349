package migrate

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/plan"
)

// reads returns a measurement with those pages in tables a, b and so on. With
// none it stands for a query that did not run.
func reads(pages ...int64) *planguard.Measurement {
	if len(pages) == 0 {
		return nil
	}
	m := &planguard.Measurement{Executed: true, Plan: &plan.Plan{Root: &plan.Node{}}}
	for i, n := range pages {
		m.Pages += n
		m.Tables = append(m.Tables, planguard.Access{Table: string(rune('a' + i)), HeapPages: n, SeqRows: n})
	}
	return m
}

func tell(reference *planguard.Measurement, steps ...*planguard.Measurement) (story, string) {
	events := make([]event, len(steps))
	for i, m := range steps {
		events[i] = event{cause: planguard.CauseMigration, after: m}
	}
	s := follow(reference, events, planguard.DefaultLimits())
	var told []string
	for _, c := range s.culprits {
		text := fmt.Sprint(c.event)
		if c.broke {
			text += " broke"
		}
		if len(c.contributors) > 0 {
			text += fmt.Sprint(" with ", c.contributors)
		}
		if c.healedBy != 0 {
			text += fmt.Sprint(" until ", c.healedBy)
		}
		told = append(told, text)
	}
	return s, strings.Join(told, ", ")
}

func TestFollow(t *testing.T) {
	type steps = []*planguard.Measurement
	for name, c := range map[string]struct {
		locked *planguard.Measurement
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
		_, told := tell(c.locked, c.steps...)
		require.Equal(t, c.want, told, name)
	}
}

func TestRowsMadeAnewAreNobodysFault(t *testing.T) {
	events := []event{{after: reads(100)}, {after: reads(130), refresh: true}, {after: reads(131)}}
	s := follow(reads(100), events, planguard.DefaultLimits())
	require.Empty(t, s.culprits)
	require.EqualValues(t, 130, s.reference.Pages)
}

func TestAQueryFailsExactlyWhenItHasAnOpenCulprit(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 9))
	some := func() *planguard.Measurement {
		sizes := []int64{3, 8, 12, 60, 66, 700}
		return reads(sizes[random.IntN(len(sizes))], sizes[random.IntN(len(sizes))])
	}
	for range 20000 {
		var locked *planguard.Measurement
		if random.IntN(2) == 0 {
			locked = some()
		}
		steps := []*planguard.Measurement{some()}
		for range random.IntN(7) {
			steps = append(steps, []*planguard.Measurement{some(), some(), steps[len(steps)-1], nil}[random.IntN(4)])
		}
		s, told := tell(locked, steps...)
		last := steps[len(steps)-1]
		failed := last == nil || planguard.Judge(s.reference, last, planguard.DefaultLimits()).Worse
		require.Equal(t, failed, len(s.open()) > 0, told)
		for _, c := range s.culprits {
			require.True(t, c.event == 0 || steps[c.event] != steps[c.event-1], "a step that changed nothing is blamed: %s", told)
			require.True(t, c.healedBy == 0 || c.healedBy > c.event, told)
		}
	}
}
