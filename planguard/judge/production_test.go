package judge_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/judge"
)

func TestAQueryThatIsWorseInProductionIsNotCalledNoWorse(t *testing.T) {
	replanned := reads(5)
	replanned[0].Shape = "another"
	e, policy := judge.Evidence{Measured: history(reads(5), replanned)}, judge.Policy{Limits: judge.DefaultLimits()}
	require.Contains(t, fmt.Sprint(judge.Decide(e, policy).Notes), "no worse")

	e.Production = history(reads(5), reads(70))
	v := judge.Decide(e, policy)
	require.Equal(t, judge.Failed, v.Status)
	require.NotContains(t, fmt.Sprint(v.Notes), "no worse")
}
