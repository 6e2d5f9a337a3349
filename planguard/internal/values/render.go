package values

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// fragment is an expr as SQL.
type fragment struct {
	sql      string
	tables   []*table // those that it needs in FROM
	laterals []string // the LATERAL joins that must follow them
	derived  bool     // a source stands in for a parameter
	anchored bool     // it holds a value that is already chosen
	equates  bool     // it is an equality, by which the server can join its tables in one pass
	negative bool     // it is being written below a NOT
}

// render writes an expr, with each parameter's value or else its source. It
// fails if that takes anything that the lookup cannot know.
func (l *lookup) render(e *expr) (fragment, bool) {
	f := fragment{equates: e.name == "="}
	sql, ok := l.write(e, &f)
	f.sql = sql
	return f, ok
}

func (l *lookup) write(e *expr, f *fragment) (string, bool) {
	switch e.kind {
	case kindUnknown, kindCount:
		return "", false
	case kindColumn:
		name := sqltext.Ident(e.name)
		f.tables, e.table.read = union(f.tables, e.table), union(e.table.read, name)
		return e.table.alias + "." + name, true
	case kindParam:
		return l.writeParam(e.param, f)
	case kindExists:
		return l.writeExists(e.block, f)
	case kindArray:
		if len(e.args) == 0 {
			return "'{}'", true
		}
	case kindNot:
		f.negative = !f.negative
		defer func() { f.negative = !f.negative }()
	}
	format := e.sqlFormat()
	args := make([]any, len(e.args))
	for i, arg := range e.args {
		sql, ok := l.write(arg, f)
		if !ok {
			return "", false
		}
		args[i] = sql
	}
	sql := fmt.Sprintf(format, args...)
	if e.kind == kindElement {
		f.laterals = union(f.laterals, "LEFT JOIN LATERAL "+sql+" "+e.name+" (v) ON true")
		return e.name + ".v", len(withoutRow(e.tables())) == 0 || slices.Equal(withoutRow(e.tables()), []*table{l.driver})
	}
	return "(" + sql + ")", format != ""
}

func (l *lookup) writeParam(p *param, f *fragment) (string, bool) {
	if text, bound := l.search.bound[p]; bound {
		f.anchored = f.anchored || l.search.given[p]
		return l.write(cast(constant(text), p.typ), f)
	}
	if _, bound := l.search.bound[p.whole]; bound || p.whole != nil && !l.search.assembled(p.whole) {
		whole := &expr{kind: kindParam, param: p.whole}
		switch {
		case p.whole.typ.Category == "A":
			return l.write(sqlf("%s[1]", whole), f)
		case p.field == "":
			return l.write(sqlf("%s::jsonb ->> 0", whole), f)
		}
		return l.write(cast(sqlf("%s::jsonb -> 0 ->> %s::text", whole, constant(&p.field)), p.typ), f)
	}
	if l.search.assembled(p) {
		if p.typ.Category != "A" {
			return "", false
		}
		return l.write(cast(sqlf("ARRAY[%s]", &expr{kind: kindParam, param: p.parts[0]}), p.typ), f)
	}
	src := l.search.source(p)
	if src == nil || slices.Contains(l.writing, p) {
		return "", false
	}
	for _, t := range src.value.tables() {
		if t.chosenRow == "" && !slices.Contains(l.blocks, t.block) {
			return "", false
		}
	}
	l.writing = append(l.writing, p)
	defer func() { l.writing = l.writing[:len(l.writing)-1] }()
	f.derived = true
	if l.stmt.typeOf(src.value) == p.typ {
		return l.write(src.value, f)
	}
	return l.write(cast(src.value, p.typ), f)
}

func (l *lookup) writeExists(b *block, f *fragment) (string, bool) {
	if slices.Contains(l.blocks, b) {
		return "true", true
	}
	if len(b.needs) > 0 {
		return "", false
	}
	inner := fragment{negative: f.negative}
	var from, where []string
	for _, t := range b.tables {
		from = append(from, t.from+" "+t.alias)
		if !f.negative && (!b.fromConstraint || l.inPreference) {
			where = append(where, l.pageLimits(t)...)
		}
	}
	for _, c := range b.conds {
		if c.importance != filter {
			continue
		}
		sql, ok := l.write(c.test, &inner)
		if !ok {
			return "", false
		}
		where = append(where, sql)
	}
	f.tables = union(f.tables, slices.DeleteFunc(inner.tables, func(t *table) bool { return t.block == b })...)
	f.laterals = union(f.laterals, inner.laterals...)
	return "EXISTS (SELECT" + clause(" FROM ", from, ", ") + clause(" WHERE ", where, " AND ") + ")", true
}

// clause returns the items after their keyword, or nothing without items.
func clause(keyword string, items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return keyword + strings.Join(items, separator)
}
