package rules

import (
	"fmt"
	"strings"

	"github.com/planguard/planguard/planguard/advice"
)

// UnindexedForeignKey is the ID of a rule.
const UnindexedForeignKey = "unindexed-foreign-key"

func unindexedForeignKey() Rule {
	return Rule{
		ID:    UnindexedForeignKey,
		Title: "A new foreign key has no index",
		Help: "A migration adds a foreign key whose columns lead no index, and a checked query deletes or changes " +
			"the rows that it points at. Each such row now costs a scan of the referencing table.",
		Fix:      "Index the foreign key's columns in the same migration.",
		Severity: High,
	}
}

// UnindexedKey returns the finding for one of [advice.UnindexedKeys].
func UnindexedKey(key advice.ForeignKey) Finding {
	f := New(UnindexedForeignKey, fmt.Sprintf("foreign key %s has no index, so this write scans %s", key.Constraint, key.Table))
	f.Fix = fmt.Sprintf("Index %s (%s) in the same migration.", key.Table, strings.Join(key.Columns, ", "))
	return f
}
