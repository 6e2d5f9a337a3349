package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/query"
)

const unindexedForeignKeyID = "unindexed-foreign-key"

func unindexedForeignKey() Rule {
	return Rule{
		ID:    unindexedForeignKeyID,
		Title: "A new foreign key has no index",
		Help: "A migration adds a foreign key whose columns lead no index, and a checked query deletes or changes " +
			"the rows that it points at. Each such row now costs a scan of the referencing table.",
		Fix:      "Index the foreign key's columns in the same migration.",
		Severity: judge.High,
		check:    findNewUnindexedKeys,
	}
}

func findNewUnindexedKeys(c *checker) {
	for _, key := range slices.DeleteFunc(c.unindexedKeys(), func(key advice.ForeignKey) bool { return !c.newlyScanned(key) }) {
		var at judge.Blame
		for _, h := range c.in.Harms {
			if h.Culprit.Difference == "" && h.Blame.Open() && (at.File == "" || slices.Contains(query.Words(h.Blame.Statement), key.Table)) {
				at = h.Blame
			}
		}
		c.reportAt(at.File, at.Line, fmt.Sprintf("Index %s (%s) in the same migration.", key.Table, strings.Join(key.Columns, ", ")),
			"foreign key %s has no index, so this write scans %s", key.Constraint, key.Table)
	}
}

func (c *checker) unindexedKeys() []advice.ForeignKey {
	return advice.UnindexedKeys(advice.Input{Plan: c.in.Plan, Catalog: c.in.Catalog, Hidden: c.in.Hidden, Generated: c.in.Generated})
}

// newlyScanned reports whether this rule speaks of the key, so that foreign-key-trigger need not.
func (c *checker) newlyScanned(key advice.ForeignKey) bool {
	return c.in.Before != nil && c.in.Before.Access(key.Table).HiddenRows == 0 && !slices.Contains(c.in.Off, unindexedForeignKeyID)
}
