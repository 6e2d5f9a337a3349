package plan

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/textfile"
)

// ErrNoPlan is the cause when a text holds nothing that looks like a plan.
var ErrNoPlan = errors.New("no EXPLAIN output found")

// IsPlanFile reports whether a search of a folder should read the file, going
// by its extension.
func IsPlanFile(path string) bool {
	extensions := []string{".json", ".txt", ".plan", ".explain", ".yaml", ".yml", ".xml", ".log", ".csv", ".out", ".md"}
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// FromJSON reads the result of one EXPLAIN (FORMAT JSON).
func FromJSON(data []byte) (*Plan, error) {
	var plans []*Plan
	if err := json.Unmarshal(data, &plans); err != nil {
		return nil, err
	}
	if len(plans) == 0 || plans[0] == nil || plans[0].Root == nil {
		return nil, ErrNoPlan
	}
	return plans[0], nil
}

// Read returns every plan in text. Errors are [*textfile.Error].
func Read(name, text string) ([]*Plan, error) {
	p, err := FromJSON([]byte(text))
	if err != nil {
		return nil, &textfile.Error{File: name, Err: err}
	}
	p.Line = 1
	return []*Plan{p}, nil
}
