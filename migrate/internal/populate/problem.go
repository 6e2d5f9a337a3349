package populate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
)

// asProblem returns what an error says about the table, or nil if it is about something else.
func asProblem(t *table, err error) *synth.Problem {
	if problem, ok := errors.AsType[*synth.Problem](err); ok {
		return problem
	}
	refusal := synth.Refusal(err)
	if refusal == nil {
		return nil
	}
	problem := &synth.Problem{Reason: refusal.Message, Full: pg.Code(err) == pg.UniqueViolation}
	if refusal.ColumnName != "" {
		problem.Columns = []string{refusal.ColumnName}
	}
	for _, c := range t.Constraints {
		if c.Name == refusal.ConstraintName {
			problem.Columns = slices.DeleteFunc(slices.Clone(c.Columns), func(name string) bool { return t.Column(name) == nil })
		}
	}
	return problem
}

// suggestConfig returns the config text that would get past a problem.
func (f *filler) suggestConfig(t *table, problem *synth.Problem) string {
	for _, k := range t.keys {
		if k.target.String() != problem.Parent || k.parent == nil || k.postponed {
			continue
		}
		if k.parent.wantRows == 0 {
			return fmt.Sprintf("tables:\n  %s:\n    rows: %d", yamlKey(k.parent.String()), DefaultRows)
		}
		return k.parent.entry.Fix
	}
	if len(problem.Columns) == 0 {
		return ""
	}
	text := "tables:\n  " + yamlKey(t.String()) + ":\n    columns:"
	for _, name := range problem.Columns {
		text += fmt.Sprintf("\n      %s: %q", yamlKey(name), "<SQL of type "+t.Column(name).TypeName+" over the row number n>")
	}
	return text
}

func yamlKey(name string) string {
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_.") == "" && name != "null" {
		return name
	}
	return strconv.Quote(name)
}
