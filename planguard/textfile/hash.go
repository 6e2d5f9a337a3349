package textfile

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// Hash returns a short hash of its arguments' JSON forms. Locks store such
// hashes, so its result must never change.
func Hash(parts ...any) string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(parts) // callers pass plain data, and a hash takes any bytes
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
