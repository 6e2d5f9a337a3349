package advice

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// queryText answers what a plan cannot: which of its constants the query spells
// out, and which were bound to parameters.
type queryText struct {
	sql string

	// These are filled by read, on first use.
	tokens   []sqltext.Token
	params   bool
	literals map[string]bool // without quotes
	// compared holds, by column, the first token of each thing that the query
	// sets equal or unequal to it.
	compared map[string]map[string]bool
}

func (s *queryText) read() *queryText {
	if s.compared != nil {
		return s
	}
	s.tokens = slices.DeleteFunc(slices.Collect(sqltext.Tokens(s.sql)), sqltext.Token.Comment)
	s.literals, s.compared = map[string]bool{}, map[string]map[string]bool{}
	for i, t := range s.tokens {
		s.params = s.params || t.Kind == ast.Token_PARAM
		if t.Word() == "" {
			s.literals[strings.Trim(t.Text, "'")] = true
		}
		if t.Text != "=" && t.Text != "<>" && t.Text != "!=" || i == 0 || i+1 == len(s.tokens) {
			continue
		}
		right := i + 1
		for textAt(s.tokens, right+1) == "." && right+2 < len(s.tokens) {
			right += 2
		}
		s.compare(s.tokens[i-1], s.tokens[i+1])
		s.compare(s.tokens[right], s.tokens[i-1])
	}
	return s
}

func (s *queryText) compare(column, with sqltext.Token) {
	name := column.Word()
	if s.compared[name] == nil {
		s.compared[name] = map[string]bool{}
	}
	s.compared[name][cmp.Or(with.Word(), with.Text)] = true
}

// parameterized reports whether the query has parameters.
func (s *queryText) parameterized() bool { return s.read().params }

// spelling returns the token that a constant would be written as.
func spelling(c *ast.A_Const) string {
	switch {
	case c.GetSval() != nil:
		return "'" + strings.ReplaceAll(c.GetSval().GetSval(), "'", "''") + "'"
	case c.GetIval() != nil:
		return strconv.Itoa(int(c.GetIval().GetIval()))
	}
	return c.GetFval().GetFval()
}

// spellsOut reports whether the query itself has all of expr's constants, so
// that none is a parameter's value.
func (s *queryText) spellsOut(expr *ast.Node) bool {
	if !s.parameterized() {
		return true
	}
	fixed := true
	for _, c := range sqltext.Find[*ast.A_Const](expr) {
		// The planner may have given a number a type, and with it quotes.
		fixed = fixed && s.literals[strings.Trim(spelling(c), "'")]
	}
	return fixed
}

// comparesWith reports whether the query itself compares a column with that constant.
func (s *queryText) comparesWith(column string, c *ast.A_Const) bool {
	return c != nil && s.read().compared[column][spelling(c)]
}

// comparesWithParameter reports whether a boolean column may be compared with
// a parameter. The planner turns "done = $1" into "done" or "NOT done".
func (s *queryText) comparesWithParameter(column string) bool {
	for with := range s.read().compared[column] {
		if with != "true" && with != "false" {
			return true
		}
	}
	return false
}

// schemaOf returns the schema that the query puts before a table's name, or "".
func (s *queryText) schemaOf(table string) string {
	tokens := s.read().tokens
	for i, t := range tokens {
		if i >= 2 && t.Word() == table && tokens[i-1].Text == "." {
			return tokens[i-2].Word()
		}
	}
	return ""
}

// minMaxArgs returns the arguments of min and max in a SELECT from that table
// alone that computes nothing else from its rows.
func (s *queryText) minMaxArgs(table string) []*ast.Node {
	if lower := strings.ToLower(s.sql); !strings.Contains(lower, "min") && !strings.Contains(lower, "max") {
		return nil
	}
	var args []*ast.Node
	for _, sel := range s.selectsFrom(table) {
		args = append(args, minMaxArgsOf(sel.GetTargetList())...)
	}
	return args
}

// orderBy returns the ORDER BY of the query's only SELECT from that table alone that has a LIMIT.
func (s *queryText) orderBy(table string) []*ast.Node {
	selects := slices.DeleteFunc(s.selectsFrom(table), func(sel *ast.SelectStmt) bool { return sel.GetLimitCount() == nil })
	if len(selects) != 1 {
		return nil
	}
	return selects[0].GetSortClause()
}

// selectsFrom returns the query's SELECTs that read that table alone, without GROUP BY.
func (s *queryText) selectsFrom(table string) []*ast.SelectStmt {
	return slices.DeleteFunc(sqltext.Find[*ast.SelectStmt](sqltext.Tree(s.sql)), func(sel *ast.SelectStmt) bool {
		from := sel.GetFromClause()
		return len(from) != 1 || from[0].GetRangeVar().GetRelname() != table || len(sel.GetGroupClause()) > 0
	})
}

// minMaxArgsOf returns the arguments of min and max in a list of expressions, or
// nil if the list has another aggregate.
func minMaxArgsOf(list []*ast.Node) []*ast.Node {
	var args []*ast.Node
	unexplained := 0 // columns and stars outside min and max
	for _, expr := range list {
		unexplained += len(sqltext.Find[*ast.ColumnRef](expr))
		for _, call := range sqltext.Find[*ast.FuncCall](expr) {
			name := sqltext.LastName(call.GetFuncname())
			switch {
			case call.GetAggStar() || name == "count" || call.GetOver() != nil:
				unexplained++
			case (name == "min" || name == "max") && len(call.GetArgs()) == 1:
				args = append(args, call.GetArgs()[0])
				unexplained -= len(sqltext.Find[*ast.ColumnRef](call.GetArgs()[0]))
			}
		}
	}
	if unexplained != 0 {
		return nil
	}
	return args
}
