package judge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

func TestDecide(t *testing.T) {
	type (
		E = judge.Evidence
		P = judge.Policy
	)
	high := []judge.Finding{{Rule: "some-rule", Severity: judge.High}}
	foreign := history(reads(5), reads(70), reads(70))
	foreign.Replayed, foreign.Foreign = true, true
	edited := foreign
	edited.Edited = true
	unfiltered := func(pages int64) measure.Profile {
		other := reads(pages)[0]
		other.Set = measure.Unfiltered
		return append(reads(5), other)
	}
	returns := func(rows int64) measure.Profile {
		p := reads(5)
		p[0].Result = &measure.Digest{Rows: rows}
		return p
	}
	for name, c := range map[string]struct {
		evidence E
		policy   P
		status   judge.Status
		kind     judge.Kind
	}{
		"skipped":                       {E{Skip: "why"}, P{}, judge.Skipped, judge.KindUnjudged},
		"unreadable":                    {E{Fault: "why"}, P{}, judge.Errored, judge.KindUnjudged},
		"new":                           {E{Measured: history(nil, reads(5))}, P{}, judge.New, ""},
		"worse":                         {E{Measured: history(reads(5), reads(70))}, P{}, judge.Failed, judge.KindPages},
		"worse with other values":       {E{Measured: history(unfiltered(5), unfiltered(70))}, P{}, judge.Failed, judge.KindPages},
		"accepted":                      {E{Measured: history(reads(5), reads(70))}, P{Update: true}, judge.Passed, ""},
		"never ran":                     {E{Measured: history(nil, nil)}, P{}, judge.Errored, judge.KindError},
		"not valid yet":                 {E{Measured: history(nil, nil), Unfinished: true}, P{}, judge.Skipped, judge.KindUnjudged},
		"broken":                        {E{Measured: history(reads(5), nil)}, P{}, judge.Failed, judge.KindError},
		"broken cannot be accepted":     {E{Measured: history(reads(5), nil)}, P{Update: true}, judge.Errored, judge.KindError},
		"another server's figures":      {E{Measured: foreign}, P{}, judge.Passed, ""},
		"and an edited migration":       {E{Measured: edited}, P{}, judge.Failed, judge.KindPages},
		"worse in production":           {E{Measured: history(reads(5), reads(5)), Production: history(reads(5), reads(70))}, P{}, judge.Failed, judge.KindCost},
		"worse by chance":               {E{Origin: judge.Live, Measured: history(reads(5), reads(70)), Repeat: reads(5)[0]}, P{}, judge.Inconclusive, judge.KindUnjudged},
		"worse twice":                   {E{Origin: judge.Live, Measured: history(reads(5), reads(70)), Repeat: reads(70)[0]}, P{}, judge.Failed, judge.KindPages},
		"a finding":                     {E{Measured: history(nil, reads(5)), Findings: high}, P{}, judge.New, ""},
		"a finding under --fail-on":     {E{Measured: history(nil, reads(5)), Findings: high}, P{FailOn: judge.Medium}, judge.Failed, judge.KindFinding},
		"other rows":                    {E{Measured: history(nil, returns(1), returns(2))}, P{}, judge.New, ""},
		"other rows under --check-rows": {E{Measured: history(nil, returns(1), returns(2))}, P{CheckRows: true}, judge.Failed, judge.KindRows},
		"rows that were changed back":   {E{Measured: history(nil, returns(1), returns(2), returns(1))}, P{CheckRows: true}, judge.New, ""},
	} {
		c.policy.Limits = judge.DefaultLimits()
		v := judge.Decide(c.evidence, c.policy)
		require.Equal(t, c.status, v.Status, name)
		if require.Equal(t, c.kind != "", len(v.Reasons) > 0, name); c.kind != "" {
			require.Equal(t, c.kind, v.Reasons[0].Kind, name)
		}
	}
}

func TestALureFailsOnlyIfProductionsStatisticsShowIt(t *testing.T) {
	through := func(index string) measure.Profile {
		p := reads(5)
		p[0].Plan.Root = &plan.Node{Type: "Index Scan", Relation: "a", Index: index}
		return p
	}
	lured := reads(5)
	lured[0].Lures = []measure.Lure{{Index: "by_time", Left: "by_owner"}}
	for index, want := range map[string]judge.Status{"by_owner": judge.Passed, "by_time": judge.Failed} {
		v := judge.Decide(judge.Evidence{
			Measured: history(reads(5), reads(5), lured), Production: history(through("by_owner"), through("by_owner"), through(index)),
		}, judge.Policy{Limits: judge.DefaultLimits()})
		require.Equal(t, want, v.Status)
		require.Equal(t, want == judge.Failed, culprits(v) == "1")
	}
}
