package values

import (
	"fmt"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// A write's main values are those that its row has already, so they pass by
// whatever a trigger does when a column changes or takes a certain value.

// maxBranches bounds the constants that are tried for one column.
const maxBranches = 4

// addTriggered adds the sets in which a write gives its table's triggers something to do.
func (b *setBuilder) addTriggered(w *write) {
	code := b.finder.triggerCode(w.row)
	mentions := func(word string) bool {
		return slices.ContainsFunc(code, func(t sqltext.Token) bool { return t.Word() == word })
	}
	// A trigger that compares whole rows names no column, and a change of any will do.
	anyChange := mentions("old")
	for _, p := range b.finder.stmt.params[:b.finder.stmt.declared] {
		if !p.copies(w) || p.sources[0].use.Wrapped || b.finder.search.given[p] {
			continue
		}
		name := p.sources[0].use.Column
		if name == "" || w.row.def.UniqueBy(name) {
			continue
		}
		label := w.row.def.String() + "." + name
		if w.verb == updates && (anyChange || mentions(name)) {
			own := cast(constant(b.main.Values[p.number-1].Text), p.typ)
			rows := b.finder.selectFrom(w.row, "{0}::text", "{0} IS NOT NULL AND {0}::text IS DISTINCT FROM {1}::text ORDER BY t.ctid, t.tableoid LIMIT 1",
				cast(w.row.column(name), p.typ), own)
			if len(rows) > 0 {
				b.add("another "+label, "when it changes "+name, assignment{p: rows[0][0]})
				anyChange = false
			}
		}
		for _, value := range comparedWith(code, name) {
			b.add(label+" "+value, "when it writes "+sqltext.Literal(value)+" to "+name, assignment{p: &value})
		}
	}
}

// triggerCode returns the definitions of a table's triggers, and the bodies of their functions.
func (f *keyFinder) triggerCode(t *table) (code []sqltext.Token) {
	if t.def == nil {
		return nil
	}
	for _, row := range f.ask(nil, fmt.Sprintf(`SELECT pg_get_triggerdef(t.oid), p.prosrc FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
		WHERE t.tgrelid = %d AND NOT t.tgisinternal AND t.tgenabled <> 'D' ORDER BY t.tgname`, t.def.OID)) {
		code = slices.AppendSeq(code, sqltext.Tokens(*row[0]+";\n"+*row[1]+";"))
	}
	return code
}

// comparedWith returns the constants that stand after NEW.column in a condition.
func comparedWith(code []sqltext.Token, column string) (values []string) {
	within := false
	for i, t := range code {
		value, isConstant := t.Text, slices.Contains([]ast.Token{ast.Token_SCONST, ast.Token_ICONST, ast.Token_TRUE_P, ast.Token_FALSE_P}, t.Kind)
		if within && t.Kind == ast.Token_SCONST {
			literal, _ := sqltext.ParseExpr(t.Text)
			value = literal.GetAConst().GetSval().GetSval()
		}
		switch {
		case i >= 2 && t.Word() == column && code[i-2].Word() == "new":
			within = true
		case t.Text == ";" || t.Text == ":=" || slices.Contains([]string{"then", "and", "or", "execute", "new"}, t.Word()):
			within = false
		case within && isConstant && !slices.Contains(values, value) && len(values) < maxBranches:
			values = append(values, value)
		}
	}
	return values
}
