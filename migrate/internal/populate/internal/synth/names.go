package synth

import (
	"slices"
	"strings"
	"unicode"
)

// nameWords is a column's name as lower-case words, from which its purpose is guessed.
type nameWords []string

func splitName(column string) nameWords {
	var b strings.Builder
	previous := ' '
	for _, r := range column {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			b.WriteByte(' ')
		}
		b.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(b.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// has reports whether any word of the name is among the space-separated words.
func (w nameWords) has(words string) bool {
	for word := range strings.SplitSeq(words, " ") {
		if slices.Contains(w, word) {
			return true
		}
	}
	return false
}

func (w nameWords) endsIn(words string) bool { return len(w) > 0 && w[len(w)-1:].has(words) }

// reference reports whether the column seems to point at another row.
func (w nameWords) reference() bool {
	return len(w) > 1 && w.endsIn("id ids uuid uuids uid guid iid slug fk by")
}

// ancestor reports whether the column seems to point at a row of its own table.
func (w nameWords) ancestor() bool {
	return w.reference() && w.has("parent manager previous prev reply")
}

// key reports whether a number in this column names something, rather than measures it.
func (w nameWords) key() bool {
	return w.reference() || w.endsIn("id uid iid pk key no nr num number code ref version revision seq sequence")
}

func (w nameWords) email() bool {
	return w.endsIn("email emails mail") || w.has("email") && w.endsIn("address")
}

func (w nameWords) url() bool { return w.endsIn("url urls uri link href website endpoint") }

func (w nameWords) prose() bool {
	return w.endsIn("description body content text message comment note notes summary bio details reason purpose prompt")
}

// secret reports whether the column seems to hold random bits, which no two rows share.
func (w nameWords) secret() bool { return w.endsIn("token secret password hash digest salt nonce") }

func (w nameWords) labels() bool {
	return w.endsIn("tags labels roles scopes names ids keys permissions")
}

func (w nameWords) expiry() bool {
	return w.has("expires expire expiry expiration until deadline due next scheduled") || w.has("valid") && w.endsIn("to")
}

func (w nameWords) start() bool {
	return w.has("created inserted creation start starts started begin begins from since first opened")
}

func (w nameWords) end() bool {
	return w.has("end ends ended to finish finished completed closed stop stopped last")
}

// softDelete reports whether the column marks a row as gone, so that live rows have NULL.
func (w nameWords) softDelete() bool {
	return w.has("deleted archived revoked removed discarded disabled deactivated cancelled canceled banned suspended blocked") ||
		w.has("delete deletion")
}
