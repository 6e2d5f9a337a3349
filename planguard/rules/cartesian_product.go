package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

func cartesianProduct() Rule {
	return Rule{
		ID:    "cartesian-product",
		Title: "A join has no condition",
		Help: "Every row of one table is paired with every row of another, which gives 1,000 rows or more. This is " +
			"usually a forgotten condition. Joins with a single row, a function or a VALUES list are not " +
			"reported.",
		Fix:      "Add the condition that relates the two sides.",
		Severity: judge.High,
		Scaled:   true,
		check:    findCartesianProducts,
	}
}

const minProductRows = 1000

func findCartesianProducts(c *checker) {
	for _, join := range c.plan.Steps {
		if join.Type != "Nested Loop" || !join.Joins() || join.JoinFilter+join.Filter != "" || c.full() ||
			join.JoinType != "Inner" && join.JoinType != "" || join.Returned < minProductRows {
			continue
		}
		outer, inner := join.Outer, join.Inner
		if outer.Returned < 2 || inner.Returned < 2 {
			continue
		}
		right := sideOf(inner)
		if !right.tables || right.correlated() {
			continue
		}
		// "a.x = b.x AND a.x = 1" is planned as "a.x = 1 AND b.x = 1", with no join condition.
		left := sideOf(outer)
		if left.tables && !overlap(left.constants, right.constants) && !joinedLater(join, left, right) {
			c.report(c.plan.TreeShare(join), "", "%s and %s are joined without a condition, giving %s%s",
				sideName(outer), sideName(inner), breakdown.Rows(join.Returned), c.estimated())
		}
	}
}

// joinSide is what one side of a join reads and mentions.
type joinSide struct {
	tables     bool // it reads only tables
	aliases    map[string]bool
	qualifiers map[string]bool // the aliases in its conditions
	constants  map[string]bool // the values that its conditions equate with
}

func newJoinSide() joinSide {
	return joinSide{tables: true, aliases: map[string]bool{}, qualifiers: map[string]bool{}, constants: map[string]bool{}}
}

func sideOf(top *breakdown.Step) joinSide {
	in := newJoinSide()
	for _, step := range top.Subtree {
		in.aliases[cmp.Or(step.Alias, step.Relation)], in.aliases[plan.BaseAlias(step.Alias)] = true, true
		if step.Type == "ProjectSet" || step.Outer == nil && step.Relation == "" && step.Index == "" {
			in.tables = false
		}
		in.read(step)
	}
	return in
}

// read notes the aliases and constants in a step's conditions.
func (in joinSide) read(step *breakdown.Step) {
	tokens := slices.Collect(sqltext.Tokens(strings.Join(step.Details(), " ")))
	for i := 0; i+2 < len(tokens); i++ {
		switch t, next := tokens[i], tokens[i+1]; {
		case next.Text == "." && t.Word() != "":
			// A schema stands before a function's or a type's name.
			if (i+3 == len(tokens) || tokens[i+3].Text != "(") && (i == 0 || tokens[i-1].Text != "::") {
				in.qualifiers[t.Word()] = true
			}
		case t.Text == "=" && next.Text != "(" && next.Word() == "":
			in.constants[strings.Trim(next.Text, "'")] = true
		case t.Text == "InitPlan" && tokens[i+2].Text == ")":
			in.constants[t.Text+next.Text] = true
		}
	}
}

// correlated reports whether a condition mentions a table outside this side.
func (in joinSide) correlated() bool {
	for alias := range in.qualifiers {
		if !in.aliases[alias] {
			return true
		}
	}
	return false
}

func overlap(a, b map[string]bool) bool {
	for key := range a {
		if b[key] {
			return true
		}
	}
	return false
}

// joinedLater reports whether a join further up relates both sides to a third
// table. The planner may pair two small tables first to probe a large one.
func joinedLater(join *breakdown.Step, left, right joinSide) bool {
	above := newJoinSide()
	for step := join; step.Parent != nil; step = step.Parent {
		if p := step.Parent; p.Joins() {
			above.read(p)
			if p.Type == "Nested Loop" && step == p.Outer {
				for _, below := range p.Inner.Subtree {
					above.read(below)
				}
			}
		}
	}
	return overlap(above.qualifiers, left.aliases) && overlap(above.qualifiers, right.aliases)
}
