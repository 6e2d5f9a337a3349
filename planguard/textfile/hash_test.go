package textfile_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/textfile"
)

func TestHashWordsIsTheHashOfTheirSlice(t *testing.T) {
	for _, words := range [][]string{nil, {""}, {"<a>", "\xff", "\n"}, slices.Repeat([]string{"x"}, 4096), slices.Repeat([]string{"é", `"`}, 5000)} {
		require.Equal(t, textfile.Hash(words), textfile.HashWords(slices.Values(words)), "%d words", len(words))
	}
}
