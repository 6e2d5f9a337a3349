package reports_test

import (
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/reports"
)

// awkward holds what means something to a terminal, Markdown, HTML, XML or SARIF.
const awkward = "a|b \\| `c` ```\n```\n\n</details></summary></code> </script><script>alert(1)</script><!-- <img src=x onerror=alert(1)> ]]> &amp; " +
	"@octocat #12 :tada: www.example.com [x](y) {0} *d* $e$ \x1b[31m\x1b]0;t\a\u009b\u202e\r\x00\xff\n# end"

// spoil adds text to every plain string in a Result: all that a user can influence.
func spoil(r *planguard.Result, text string) *planguard.Result {
	seen := map[uintptr]bool{}
	var walk func(v reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer:
			if !v.IsNil() {
				walk(v.Elem())
			}
		case reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		case reflect.Struct:
			for field, value := range v.Fields() {
				if field.Name != "Verdict" && field.Name != "Unit" && field.Name != "Rule" {
					walk(value)
				}
			}
		case reflect.String:
			if v.Type() == reflect.TypeFor[string]() && v.CanSet() && v.Len() > 0 && !seen[v.UnsafeAddr()] {
				seen[v.UnsafeAddr()] = true
				v.SetString(v.String() + " " + text)
			}
		}
	}
	walk(reflect.ValueOf(r))
	return r
}

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"naïve → 表\n\tnext": "naïve → 表\n\tnext",
		"a\r\nb\rc":         "a\nb\\x0dc",
		"\x1b[2J\x7f\x00":   `\x1b[2J\x7f\x00`,
		"\u009b\u202e":      `\u009b\u202e`,
		"a\xffb":            "a\uFFFDb",
	} {
		require.Equal(t, want, reports.Clean(text))
		require.Equal(t, want, reports.Clean(want))
	}
}

func TestNoFormatPassesOnControlCharacters(t *testing.T) {
	for _, format := range reports.Formats() {
		for _, verbose := range []bool{false, true} {
			report := render(t, format, spoil(everything(), awkward), reports.Options{Verbose: verbose})
			require.Contains(t, report, "octocat", format)
			require.True(t, utf8.ValidString(report), format)
			require.NotRegexp(t, `[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202e}]`, report, format)
		}
	}
}
