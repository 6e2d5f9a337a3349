package blame

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// weights says how much each name has to do with a regression.
type weights map[string]int

func (w weights) add(weight int, names ...string) {
	for _, name := range names {
		w[name] = max(w[name], weight)
	}
}

// clues is what a regression tells of the statement that caused it.
type clues struct {
	// objects are what the statement would create or change, and details what else it would mention.
	objects, details weights
	// violated is set when a constraint now refuses the query, so that the statement added one.
	violated bool
}

// invalidColumnReference is the server's code for an ON CONFLICT that has lost its unique index.
const invalidColumnReference = "42P10"

// cluesOf gathers the clues from the measurements around a regression. After is
// nil if the query no longer ran, and refusal is nil unless it broke.
func cluesOf(probe *query.Probe, before, after *measure.Measurement, refusal *measure.QueryError, limits judge.Limits) clues {
	c := clues{objects: weights{}, details: weights{}}
	unqualified := func(label string) string { return label[strings.LastIndexByte(label, '.')+1:] }
	c.objects.add(2, query.Words(probe.SQL)...)
	for _, a := range before.Tables {
		c.objects.add(2, unqualified(a.Table))
	}
	if refusal != nil {
		c.objects.add(4, refusal.Objects...)
		c.details.add(4, refusal.Objects...)
		c.violated = refusal.Constraint != ""
		for n := range before.Plan.Nodes() {
			if refusal.Code == invalidColumnReference {
				c.objects.add(8, n.ConflictIndexes...)
				c.details.add(6, n.ConflictIndexes...)
			}
		}
	}
	if after == nil {
		return c
	}
	harmed := judge.HarmedTables(before, after, limits)
	for _, table := range harmed {
		// A table that is new to the plan harms nothing until a view or a policy leads there.
		if !slices.ContainsFunc(before.Tables, func(a measure.Access) bool { return a.Table == table }) && after.Access(table).Planned {
			c.details.add(4, unqualified(table))
			continue
		}
		c.objects.add(3, unqualified(table))
		c.details.add(1, unqualified(table))
	}
	for _, b := range before.Tables {
		for _, index := range before.Access(b.Table).Indexes {
			if !slices.Contains(after.Access(b.Table).Indexes, index) && (len(harmed) == 0 || slices.Contains(harmed, b.Table)) {
				c.miss(index.Name, index.Definition)
			}
		}
	}
	for _, trigger := range after.Plan.Triggers {
		if name := cmp.Or(trigger.Constraint, trigger.Name); !slices.ContainsFunc(before.Plan.Triggers, func(t plan.Trigger) bool {
			return cmp.Or(t.Constraint, t.Name) == name
		}) {
			c.details.add(4, name)
		}
	}
	return c
}

// miss adds the clues of an index that the query used and no longer does.
func (c clues) miss(name, definition string) {
	c.objects.add(8, name)
	c.details.add(6, name)
	spec, _ := pg.ParseIndex(definition) // what cannot be read gives no clue
	for _, key := range spec.Keys {
		c.details.add(2, query.Words(key.SQL)...)
	}
	c.details.add(2, query.Words(strings.Join(slices.Concat(spec.Include, spec.Predicate), " "))...)
}

// missPlanned adds the lost indexes that an estimate used. It has no counters, so only its plan names them.
func (c clues) missPlanned(before *measure.Measurement, lost []judge.DroppedIndex) {
	for n := range before.Plan.Nodes() {
		for _, dropped := range lost {
			if !before.Executed && dropped.Index.Name == n.Index {
				c.miss(n.Index, dropped.Index.Definition)
			}
		}
	}
}

// suspect returns the statement of a migration that fits the clues best, if
// one does better than all others. Among equals on one object, the first counts.
func suspect(m *history.Migration, c clues) (sqltext.Statement, bool) {
	statements := m.Statements()
	if len(statements) == 1 {
		return statements[0], true
	}
	var best sqltext.Statement
	var bestTargets []string
	top, alone := 0, false
	for _, statement := range statements {
		switch score, names := c.fit(statement.Text); {
		case score > top:
			best, bestTargets, top, alone = statement, names, score, true
		case score == top && !slices.Equal(names, bestTargets):
			alone = false
		}
	}
	return best, alone
}

// fit says how well a statement fits the clues, and names what it creates or changes.
func (c clues) fit(statement string) (score int, names []string) {
	names, adds := history.Targets(statement)
	if score = c.objects.strongest(names); score > 0 {
		words := query.Words(statement)
		score = 2 * (score + c.details.strongest(words))
		if c.violated && slices.Contains(words, "add") {
			score += 2
		}
	}
	if adds {
		score-- // what only adds is less often at fault than what removes or replaces
	}
	return score, names
}

func (w weights) strongest(names []string) int {
	weight := 0
	for _, name := range names {
		weight = max(weight, w[name])
	}
	return weight
}

// involved returns the edited or removed migrations that fit the clues best.
// Objects that the edit added or took away count for more than those it kept.
func involved(edits []project.Edit, objects weights) []project.Edit {
	var best []project.Edit
	top := 1
	for _, c := range edits {
		was := strings.Fields(c.Was.Objects)
		var now []string
		if c.Now != nil {
			now = c.Now.Objects()
		}
		score := 0
		for _, name := range slices.Concat(was, now) {
			if slices.Contains(was, name) && slices.Contains(now, name) {
				score = max(score, objects[name])
			} else {
				score = max(score, 3*objects[name])
			}
		}
		if score > top {
			best, top = nil, score
		}
		if score == top {
			best = append(best, c)
		}
	}
	return best
}
