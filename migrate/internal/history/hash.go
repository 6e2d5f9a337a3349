package history

import (
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// hashText hashes a file's words, and those line ends that may close a comment.
// It goes by lines and not by tokens, to treat the bodies of functions alike.
func hashText(text string) string {
	return textfile.HashWords(func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			strings.FieldsSeq(line)(yield)
			if strings.Contains(line, "--") || strings.Contains(line, "//") {
				yield("\n")
			}
		}
	})
}

// Is reports whether the migration is the one that was locked with that Hash and UpHash.
func (m *Migration) Is(hash, up string) bool {
	if m.Hash == hash {
		return true
	}
	// The first release hashed the words alone. Its UpHash tells whether code has
	// moved in or out of a comment, but also changes when a body is indented anew.
	return m.Text != "" && textfile.HashWords(strings.FieldsSeq(m.Text)) == hash && (m.Go || m.UpHash() == up || m.hasBody())
}

// hasBody reports whether the Up section has a string of several lines.
func (m *Migration) hasBody() bool {
	for t := range sqltext.Tokens(m.Up()) {
		if !t.Comment() && strings.Contains(t.Text, "\n") {
			return true
		}
	}
	return false
}
