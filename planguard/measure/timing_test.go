package measure

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWeighTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 5))
	// Times are skewed, and now and then a run is interrupted.
	draw := func(median, spread float64) []float64 {
		times := make([]float64, 15)
		for i := range times {
			if times[i] = median * math.Exp(random.NormFloat64()*spread); random.IntN(20) == 0 {
				times[i] *= 8
			}
		}
		return times
	}
	count := func(verdict string, ratio, spread float64) (n int) {
		for range 100 {
			if weighTimes(draw(2, spread), draw(2*ratio, spread)).Verdict == verdict {
				n++
			}
		}
		return n
	}
	require.LessOrEqual(t, count("slower", 1, 0.2), 5)
	require.GreaterOrEqual(t, count("slower", 2, 0.2), 95)
	require.GreaterOrEqual(t, count("faster", 0.5, 0.2), 95)
	require.GreaterOrEqual(t, count("unstable", 1, 1.5), 80)
}
