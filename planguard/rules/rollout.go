package rules

import (
	"fmt"
	"strings"
)

// Rollout is what was seen of one migration while it was applied, and undone.
type Rollout struct {
	File      string
	Blockages []Blockage
	// Broken and Slowed list the harm that it does to the deployed queries, Between
	// what it does only between two of its commits, and Down what its Down section leaves.
	Broken, Slowed, Between, Down []Incident
	Rereads                       []Reread
	// DownFailure is set if its Down section fails.
	DownFailure *Rejection
	// Unfilled is set if it fails on a column that an earlier migration of its deployment left NULL.
	Unfilled *Rejection
}

// Incident is the harm that one statement does to some queries.
type Incident struct {
	Line    int
	Queries []string
	// Why says what became of the first of them.
	Why string
	// Broke is set when they fail, and Reshaped when they return other columns.
	Broke, Reshaped bool
	// Until is the line that ends the harm, or 0.
	Until int
	// Fix is the safe way in SQL, if one is known.
	Fix string
}

// agree returns the incident's queries with the form of a verb that fits their number.
func (i Incident) agree(one, many string) string {
	if len(i.Queries) == 1 {
		return i.Queries[0] + " " + one
	}
	return some(i.Queries) + " " + many
}

// harm says what became of the queries.
func (i Incident) harm(when string) string {
	what := i.agree("is", "are") + " worse"
	if i.Reshaped {
		what = i.agree("returns", "return") + " other columns"
	} else if i.Broke {
		what = i.agree("fails", "fail")
	}
	if what += when; len(i.Queries) > 1 {
		return fmt.Sprintf("%s; %s: %s", what, i.Queries[0], i.Why)
	}
	return what + ": " + i.Why
}

// some lists the first few names, and counts the others.
func some(names []string) string {
	const most = 6
	switch last := len(names) - 1; {
	case last > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	case last > 0:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
