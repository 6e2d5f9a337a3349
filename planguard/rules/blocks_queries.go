package rules

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/plan"
)

func blocksQueries() Rule {
	return Rule{
		ID:    BlocksQueries,
		Title: "A migration blocks queries while it works through a table",
		Help: "A statement rewrites, scans, indexes or updates a whole table while its transaction holds a lock that " +
			"deployed queries need. They wait until the transaction ends, which takes longer the larger the table is.",
		Fix:      "Do the long work in a migration of its own that takes no such lock, or at a time when those queries can wait.",
		Severity: judge.High,
		check:    findBlockages,
	}
}

// Blockage is a statement that keeps a lock for as long as a table is large.
type Blockage struct {
	Line int
	// Work says what it does to Table, such as "rewrites". Rows is production's size of that, or 0.
	Work, Table string
	Rows        float64
	// Also lists the later statements that keep the same locks longer still.
	Also  []int
	Locks []HeldLock
	// Reads and Writes name the queries that wait.
	Reads, Writes []string
	// Fix is the safe way, if one is known.
	Fix string
}

// HeldLock is a lock on a table, with the line that took it.
type HeldLock struct {
	Table, Mode string
	Line        int
}

func findBlockages(c *checker) {
	for _, b := range c.in.Rollout.Blockages {
		message := "it " + b.Work + " " + b.Table
		if b.Rows > 0 {
			message += " (" + plan.Number(b.Rows) + " rows in production)"
		}
		message += " while it holds " + b.held()
		var lines []string
		for _, line := range b.Also {
			lines = append(lines, strconv.Itoa(line))
		}
		if len(lines) == 1 {
			message += ", and line " + lines[0] + " adds to the wait"
		} else if len(lines) > 1 {
			message += ", and lines " + some(lines) + " add to the wait"
		}
		if len(b.Reads) > 0 {
			message += "; reads that wait: " + some(b.Reads)
		}
		if len(b.Writes) > 0 {
			message += "; writes that wait: " + some(b.Writes)
		}
		c.reportAt(c.in.Rollout.File, b.Line, b.Fix, "%s", message)
	}
}

func (b Blockage) held() string {
	var locks []string
	for _, lock := range b.Locks {
		text := lock.Mode + " on " + lock.Table
		if lock.Line != b.Line {
			text += fmt.Sprintf(" (taken at line %d)", lock.Line)
		}
		locks = append(locks, text)
	}
	return some(slices.Compact(locks))
}
