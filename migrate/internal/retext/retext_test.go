package retext_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/retext"
)

type (
	code     string
	embedded struct{ Promoted string }
	sample   struct {
		embedded
		Code        code
		List        []string
		ByName      map[string]string
		First, Same *string
		Any         any
		hidden      string
	}
)

func TestMap(t *testing.T) {
	build := func(text string) *sample {
		return &sample{embedded{text}, "a", []string{text}, map[string]string{"a": text}, &text, &text, text, "a"}
	}
	original := build("a")
	mapped := retext.Map(original, strings.ToUpper)
	require.Equal(t, build("A"), mapped)
	require.Same(t, mapped.First, mapped.Same)
	require.Equal(t, build("a"), original)
}
