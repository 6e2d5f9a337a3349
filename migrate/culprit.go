package migrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// clues weighs the names that have to do with a regression.
type clues map[string]int

func (c clues) add(weight int, names ...string) {
	for _, name := range names {
		c[name] = max(c[name], weight)
	}
}

// evidence returns the objects that a culprit statement would change, and the
// details that it would mention.
func evidence(probe *planguard.Probe, c *culprit, refusal string, limits planguard.Limits) (objects, details clues) {
	objects, details = clues{}, clues{}
	c = new(*c)
	c.before, c.after = planguard.Decisive(c.before, c.after, limits)
	unqualified := func(label string) string { return label[strings.LastIndexByte(label, '.')+1:] }
	objects.add(2, query.Words(probe.SQL)...)
	for _, a := range c.before.Tables {
		objects.add(2, unqualified(a.Table))
	}
	// The server's message quotes the missing column, table or function. What
	// follows it names only the function in which that was noticed.
	refusal, _, _ = strings.Cut(refusal, " (in ")
	for _, word := range strings.FieldsFunc(refusal, func(r rune) bool { return strings.ContainsRune(`" .(`, r) }) {
		if strings.Contains(refusal, word+`"`) || strings.Contains(refusal, "."+word) || strings.Contains(refusal, word+"(") {
			objects.add(4, word)
			details.add(4, word)
		}
	}
	if strings.Contains(refusal, "ON CONFLICT") {
		for n := range c.before.Plan.Nodes() {
			objects.add(8, n.ConflictIndexes...)
			details.add(6, n.ConflictIndexes...)
		}
	}
	if c.after == nil {
		return objects, details
	}
	if strings.Contains(refusal, `constraint "`) {
		details.add(1, "add") // a constraint that is violated was added, not dropped
	}
	harmed := harmedTables(c.before, c.after, limits)
	for _, table := range harmed {
		objects.add(3, unqualified(table))
		details.add(1, unqualified(table))
	}
	for _, b := range c.before.Tables {
		for _, index := range c.before.Indexes(b.Table) {
			if !slices.Contains(c.after.Indexes(b.Table), index) && (len(harmed) == 0 || slices.Contains(harmed, b.Table)) {
				_, keys, _ := strings.Cut(index.Definition, " (")
				objects.add(8, index.Name)
				details.add(6, index.Name)
				details.add(2, query.Words(keys)...)
			}
		}
	}
	for _, trigger := range c.after.Plan.Triggers {
		if name := cmp.Or(trigger.Constraint, trigger.Name); !slices.ContainsFunc(c.before.Plan.Triggers, func(t plan.Trigger) bool {
			return cmp.Or(t.Constraint, t.Name) == name
		}) {
			details.add(4, name)
		}
	}
	return objects, details
}

// suspect returns the statement of a migration that fits the clues best, if
// one does better than all others. Among equals on one object, the first counts.
func suspect(m *history.Migration, objects, details clues) (sqltext.Statement, bool) {
	statements := sqltext.Split(m.Up())
	if len(statements) == 1 {
		return statements[0], true
	}
	var best sqltext.Statement
	var bestTargets []string
	top, alone := 0, false
	for _, statement := range statements {
		names, adds := targets(statement.Text)
		score := strongest(objects, names)
		if score > 0 {
			words := query.Words(statement.Text)
			score = 2 * (score + strongest(details, words))
			if details["add"] > 0 && slices.Contains(words, "add") {
				score += 2
			}
		}
		if adds {
			score-- // what only adds is less often at fault than what removes or replaces
		}
		switch {
		case score > top:
			best, bestTargets, top, alone = statement, names, score, true
		case score == top && !slices.Equal(names, bestTargets):
			alone = false
		}
	}
	return best, alone
}

func strongest(c clues, names []string) int {
	weight := 0
	for _, name := range names {
		weight = max(weight, c[name])
	}
	return weight
}

// targets names the objects that a statement creates or changes, and reports
// whether it only adds something or changes rows.
func targets(statement string) (names []string, adds bool) {
	nodes, err := sqltext.Parse(statement)
	if err != nil || len(nodes) != 1 {
		return query.Words(statement), false
	}
	last := func(name []*ast.Node) []string { return []string{name[len(name)-1].GetString_().GetSval()} }
	switch node := nodes[0].GetNode().(type) {
	case *ast.Node_CommentStmt, *ast.Node_VariableSetStmt, *ast.Node_VacuumStmt, *ast.Node_TransactionStmt:
		return nil, false
	case *ast.Node_DoStmt, *ast.Node_DropStmt, *ast.Node_GrantStmt:
		return identifiers(statement), false
	case *ast.Node_CreateFunctionStmt:
		return last(node.CreateFunctionStmt.GetFuncname()), false
	case *ast.Node_AlterFunctionStmt:
		return last(node.AlterFunctionStmt.GetFunc().GetObjname()), false
	case *ast.Node_IndexStmt:
		return []string{node.IndexStmt.GetRelation().GetRelname(), node.IndexStmt.GetIdxname()}, true
	case *ast.Node_AlterTableStmt:
		adds = !slices.ContainsFunc(node.AlterTableStmt.GetCmds(), func(cmd *ast.Node) bool {
			return cmd.GetAlterTableCmd().GetSubtype() != ast.AlterTableType_AT_AddColumn
		})
	case *ast.Node_InsertStmt, *ast.Node_UpdateStmt, *ast.Node_DeleteStmt:
		adds = true
	}
	sqltext.Walk(nodes[0], func(m proto.Message) bool {
		if relation, ok := m.(*ast.RangeVar); ok && names == nil {
			names = []string{relation.GetRelname()}
		}
		return names == nil
	})
	return names, adds
}

// identifiers returns a statement's words, without those that SQL reserves.
func identifiers(statement string) []string {
	return slices.DeleteFunc(query.Words(statement), func(word string) bool {
		return word == strings.ToLower(word) && sqltext.Ident(word) != word ||
			slices.Contains([]string{"drop", "index", "if", "view", "function", "cascade", "begin", "alter", "set", "by", "update", "delete", "insert"}, word)
	})
}

// objects lists everything that a migration creates or changes.
func objects(m *history.Migration) []string {
	var names []string
	for _, statement := range sqltext.Split(m.Up()) {
		own, _ := targets(statement.Text)
		names = append(names, own...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// involved returns the edited or removed migrations that fit the clues best.
// Objects that the edit added or took away count for more than those it kept.
func involved(changes []change, objectClues clues) []change {
	var best []change
	top := 1
	for _, c := range changes {
		was := strings.Fields(c.was.Objects)
		var now []string
		if c.now != nil {
			now = objects(c.now)
		}
		score := 0
		for _, name := range slices.Concat(was, now) {
			if slices.Contains(was, name) && slices.Contains(now, name) {
				score = max(score, objectClues[name])
			} else {
				score = max(score, 3*objectClues[name])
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
