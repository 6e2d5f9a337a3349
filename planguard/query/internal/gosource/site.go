package gosource

import (
	"cmp"
	"fmt"
	"go/ast"
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// maxVariants is how many variants of one site are checked.
const maxVariants = 24

// form is a hit, with the call that it was traced from.
type form struct {
	hit
	from target
}

// sites sorts the hits into the sites that they belong to.
func (r *reader) sites(selected func(path string) bool) (sites []*Site) {
	results := slices.SortedFunc(maps.Values(r.results), func(a, b result) int {
		return cmp.Or(cmp.Compare(a.in.file.path, b.in.file.path), cmp.Compare(a.expr.Pos(), b.expr.Pos()), cmp.Compare(a.expr.End(), b.expr.End()))
	})
	forms, called := map[ast.Expr][]form{}, map[ast.Expr]bool{}
	for _, res := range results {
		for _, h := range res.hits {
			owner := r.owner(h)
			forms[owner] = append(forms[owner], form{h, res.target})
			for _, inner := range h.chain[1:] {
				called[inner] = true
			}
		}
	}
	for _, res := range results {
		if !selected(res.in.file.path) || len(forms[res.expr]) == 0 {
			continue
		}
		// A wrapper's callers have the last word on what it leaves open.
		own := slices.DeleteFunc(forms[res.expr], func(f form) bool {
			passedOn := r.head(f.text.s) != nil && r.passing[f.chain[0]] && (called[f.chain[0]] || sinks[f.from.in.shortName()] != 0)
			return passedOn || called[f.chain[0]] && r.lacks([]hit{f.hit}, f.from.in, false)
		})
		if s := r.site(res.target, own); s != nil {
			sites, res.in.file.used = append(sites, s), true
		}
	}
	nameSites(sites)
	r.attachComments(sites)
	return sites
}

// owner returns the innermost call in a hit's chain at which the start of the statement is known.
func (r *reader) owner(h hit) ast.Expr {
	for i := len(h.chain) - 1; i > 0; i-- {
		if slices.ContainsFunc(r.results[h.chain[i]].hits, func(own hit) bool { return slices.Equal(own.chain, h.chain[i:]) && r.head(own.text.s) == nil }) {
			return h.chain[i]
		}
	}
	return h.chain[0]
}

// draft is a variant that has no name yet.
type draft struct {
	Variant
	labels []string
}

// site returns nil if no form is a statement of PostgreSQL's that has a plan.
func (r *reader) site(t target, forms []form) *Site {
	s := &Site{File: textfile.Relative(r.dir, t.in.file.path), Line: r.line(t.expr.Pos()), Func: t.in.name, in: t.in, call: t.expr.(*ast.CallExpr)}
	if sel, ok := s.call.Fun.(*ast.SelectorExpr); ok {
		s.Line = r.line(sel.Sel.Pos())
	}
	engine := r.engineOf(t.in.file)
	if engine == other {
		return nil
	}
	// The site's own forms come before those of its callers.
	slices.SortStableFunc(forms, func(a, b form) int { return cmp.Compare(len(a.chain), len(b.chain)) })
	var drafts []draft
	for _, f := range forms {
		unknown := r.head(f.text.s) != nil
		garbled := !unknown && f.certain && !hasPlan(f.text.s) && isGarbled(f.text.s)
		if unknown && !f.certain || !unknown && !garbled && !hasPlan(f.text.s) {
			continue
		}
		sql, missing := r.render(strings.ReplaceAll(f.text.s, "\r\n", "\n"))
		if len(missing) > 0 {
			s.Unread = cmp.Or(s.Unread, unreadBecause(missing[0]))
			continue
		}
		if f.partial {
			s.Unread = cmp.Or(s.Unread, "it has too many branches to try them all")
		}
		sql, marks := numberMarks(sql)
		if marks && !f.rebound && !f.raw && engine == either && !t.in.file.folder.usesMapper() {
			continue // they are the other database's
		}
		if f.named {
			sql = plainNames(sql)
		}
		d := draft{Variant{SQL: sql, Doubtful: f.guessed || garbled || engine == either || marks && !f.rebound || !whole(f.text.s)}, labels(f.choices)}
		if f.from != t {
			d.labels, f.from.in.file.used = append([]string{f.from.in.shortName()}, d.labels...), true
		}
		if from := f.text.from; from != nil {
			if from.in.file == t.in.file && from.node.Value == "`"+f.text.s+"`" {
				d.Line = r.line(from.node.Pos())
			}
			if from.in.fn == nil && from.in != t.in {
				s.Comments = r.addComments(s.Comments, from.in.file, from.in.doc)
			}
		}
		for _, d := range statements(d) {
			if !slices.ContainsFunc(drafts, func(earlier draft) bool { return slices.Equal(strings.Fields(earlier.SQL), strings.Fields(d.SQL)) }) {
				drafts = append(drafts, d)
			}
		}
	}
	if len(drafts) == 0 && s.Unread == "" {
		return nil
	}
	if len(drafts) > maxVariants {
		s.Unread = cmp.Or(s.Unread, fmt.Sprintf("it has %d variants, and only %d are checked", len(drafts), maxVariants))
	}
	s.nameVariants(drafts)
	return s
}

// isGarbled reports whether a text that starts with no known word is meant as a statement, and is none.
func isGarbled(sql string) bool {
	if !whole(sql) || len(strings.Fields(sql)) < 2 {
		return false
	}
	_, err := sqltext.Parse(sql)
	return err != nil
}

func unreadBecause(s *symbol) string {
	switch {
	case s.built:
		return "a query builder makes its text at run time"
	case s.name == "":
		return "a part of its text is known only at run time"
	}
	return "its text depends on " + s.name + ", which is known only at run time"
}

// statements cuts a script into those of its statements that have a plan.
func statements(d draft) (drafts []draft) {
	if !strings.Contains(d.SQL, ";") {
		return []draft{d}
	}
	all := sqltext.Split(d.SQL)
	if len(all) < 2 {
		return []draft{d}
	}
	for _, s := range all {
		if hasPlan(s.Text) {
			// It may rely on what the others did.
			drafts = append(drafts, draft{Variant{SQL: s.Text, Doubtful: true}, d.labels})
		}
	}
	return drafts
}

// attachComments gives each site the comments above its function, and those
// between it and the site before. A comment after a call is that call's.
func (r *reader) attachComments(sites []*Site) {
	for i, s := range sites {
		s.Comments = r.addComments(s.Comments, s.in.file, s.in.doc)
		after := r.line(s.in.node.Pos()) - 1
		if i > 0 && sites[i-1].in == s.in {
			after = min(r.line(sites[i-1].call.End()), s.Line-1)
		}
		for _, group := range s.in.file.syntax.Comments {
			if group.Pos() < s.in.node.Pos() {
				continue
			}
			for _, c := range group.List {
				if line := r.line(c.Pos()); line > after && line <= r.line(s.call.End()) {
					s.Comments = r.addComments(s.Comments, s.in.file, &ast.CommentGroup{List: []*ast.Comment{c}})
				}
			}
		}
	}
}

func (r *reader) addComments(to []Comment, f *file, group *ast.CommentGroup) []Comment {
	if group == nil {
		return to
	}
	for _, c := range group.List {
		body := c.Text[2:]
		if c.Text[1] == '*' {
			body = strings.TrimSuffix(body, "*/")
		}
		for i, line := range strings.Split(body, "\n") {
			comment := Comment{strings.Trim(line, " \t\r*"), textfile.Relative(r.dir, f.path), r.line(c.Pos()) + i}
			if !slices.Contains(to, comment) {
				to = append(to, comment)
			}
		}
	}
	return to
}
