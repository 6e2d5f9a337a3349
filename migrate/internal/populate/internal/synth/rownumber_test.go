package synth

import (
	"math/rand"
	"regexp"
	"slices"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/require"
)

func check(t *testing.T, property any) {
	t.Helper()
	require.NoError(t, quick.Check(property, &quick.Config{MaxCount: 50, Rand: rand.New(rand.NewSource(1))}))
}

// countDistinct counts the different values of count rows from the first.
func countDistinct[T comparable](first, count int, at func(n int) T) int {
	seen := map[T]bool{}
	for n := range count {
		seen[at(first+n)] = true
	}
	return len(seen)
}

func TestShufflePermutesEachBlock(t *testing.T) {
	check(t, func(seed uint64, block uint8) bool {
		first, inside := int(block)*10000+1, true
		return countDistinct(first, 10000, func(n int) int {
			to := shuffle(seed, n)
			inside = inside && first <= to && to < first+10000
			return to
		}) == 10000 && inside
	})
}

func TestEvenlyBelowHasEveryNumberInEachRun(t *testing.T) {
	check(t, func(seed uint64, run, less uint8) bool {
		size := int(less) + 1
		return countDistinct(int(run)*size+1, size, func(n int) int { return evenlyBelow(seed, n, size) }) == size
	})
}

func TestReferencedGivesEachParentTheSameShare(t *testing.T) {
	check(t, func(seed uint64, less uint8) bool {
		parents := int(less) + 1
		children := make([]int, parents)
		for n := 1; n <= parents*fanOut; n++ {
			children[referenced(seed, n, parents*fanOut, parents)]++
		}
		return slices.Min(children) == fanOut && slices.Max(children) == fanOut
	})
}

func TestWordStaysDistinctWhenCut(t *testing.T) {
	for letters, rows := 1, 26; letters <= 3; letters, rows = letters+1, rows*26 {
		require.Equal(t, rows, countDistinct(1, rows, func(n int) string { return word(n)[:letters] }))
	}
}

func TestMatchingText(t *testing.T) {
	for _, pattern := range []string{`^[A-Z]{3}\d{2,5}$`, `^(ab|cd)+-[^ ]*$`, `^\+[1-9][0-9]{7,14}$`, `^#[0-9a-f]{6}$`, likePattern(`a\_%.c_m`)} {
		parsed, re := parsePattern(pattern), regexp.MustCompile(pattern)
		check(t, func(n uint32, spare uint8) bool { return re.MatchString(matchingText(parsed, int(n)+1, int(spare), 7)) })
	}
}
