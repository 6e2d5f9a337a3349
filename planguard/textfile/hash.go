package textfile

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
)

// Hash returns a short hash of its arguments' JSON forms. Locks store such
// hashes, so its result must never change.
func Hash(parts ...any) string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(parts) // callers pass plain data, and a hash takes any bytes
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// HashWords returns what [Hash] does for a slice of the words, and holds few of them at a time.
func HashWords(words iter.Seq[string]) string {
	h := sha256.New()
	opening, closing := "[[", "[null]\n"
	var held []string
	flush := func() {
		if len(held) > 0 {
			list, _ := json.Marshal(held) // any strings will do
			h.Write(append([]byte(opening), list[1:len(list)-1]...))
			opening, closing, held = ",", "]]\n", held[:0]
		}
	}
	for word := range words {
		if held = append(held, word); len(held) == 4096 {
			flush()
		}
	}
	flush()
	h.Write([]byte(closing))
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// Input is a file that a run read.
type Input struct {
	File string `json:"file"`
	// SHA256 is that of the text as UTF-8 with LF line ends.
	SHA256 string `json:"sha256"`
}

// NewInput hashes a file's text.
func NewInput(file, text string) Input {
	return Input{File: file, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
}
