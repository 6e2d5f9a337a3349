package values

import (
	"context"
	"slices"

	"github.com/planguard/planguard/planguard/query"
)

// search binds a statement's parameters, one table's row at a time.
type search struct {
	stmt *statement
	db   *session

	bound  map[*param]*string   // the values so far; nil is NULL
	given  map[*param]bool      // bound by the user
	more   map[*param][]*string // a list's further elements
	tried  map[*param]int       // how many of its sources gave nothing
	passed map[*cond]bool       // optional filters that the chosen row is known to pass
	// unmatched says that no row was found on which all the conditions hold.
	unmatched bool
}

func newSearch(st *statement, db *session, req Request) *search {
	s := &search{
		stmt: st, db: db, bound: map[*param]*string{}, given: map[*param]bool{}, more: map[*param][]*string{},
		tried: map[*param]int{}, passed: map[*cond]bool{},
	}
	for _, p := range st.params[:st.declared] {
		if text, ok := req.Given[p.name]; ok {
			s.bound[p], s.given[p] = text, true
		}
	}
	for _, p := range st.params {
		switch src := s.source(p); {
		case !s.unbound(p):
		case p.toggles && st.strategy.filtersOff:
			s.bound[p] = p.off
		case p.nullable && st.strategy.writeNulls && src != nil && src.null:
			s.bound[p] = nil
		}
	}
	s.bindConstants()
	return s
}

// unbound reports whether p still needs a value of its own.
func (s *search) unbound(p *param) bool {
	_, bound := s.bound[p]
	_, whole := s.bound[p.whole]
	return !bound && !whole && !s.assembled(p)
}

// assembled reports whether p is made of its parts.
func (s *search) assembled(p *param) bool {
	return slices.ContainsFunc(p.parts, func(part *param) bool {
		return len(part.sources) > 0 && (len(p.sources) == 0 || part.sources[0].rank <= p.sources[0].rank)
	})
}

// source returns the source that p is now trying, or nil.
func (s *search) source(p *param) *source {
	if i := s.tried[p]; i < len(p.sources) {
		return p.sources[i]
	}
	return nil
}

// bindConstants binds the parameters that need no row.
func (s *search) bindConstants() {
	for _, p := range s.stmt.params {
		toggle := p
		if p.whole != nil {
			toggle = p.whole
		}
		switch src := s.source(p); {
		case !s.unbound(p) || p.whole != nil && !s.assembled(p.whole):
		case toggle.toggles && (src == nil || src.rank >= rankGuess && src.value.kind == kindConstant):
			s.bound[toggle] = toggle.off
		case src == nil:
			s.bound[p] = s.stmt.fallback(p.declared)
		case src.value.kind == kindConstant:
			s.bound[p] = src.value.text
		case src.value.uncast().param != nil:
			if text, bound := s.bound[src.value.uncast().param]; bound {
				s.bound[p] = text
			}
		}
	}
}

func (s *search) run(ctx context.Context) {
	for s.db.lost == nil {
		p := s.next()
		if p == nil {
			break
		}
		tried := s.tried[p]
		s.bind(ctx, p)
		if s.unbound(p) && s.tried[p] == tried && !s.partlyChosen(p) {
			s.tried[p]++
		}
		s.bindConstants()
	}
	s.tryOptionalFilters(ctx)
	s.makeKeysUnique(ctx)
}

// next returns the parameter to bind next. Samples come first, so that the
// query's own rows are chosen to fit them.
func (s *search) next() (best *param) {
	order := func(p *param) int {
		src := s.source(p)
		rank := src.rank
		if tables := src.value.tables(); len(tables) > 0 && tables[0].block.sample {
			return -1
		}
		if p.optional() {
			rank += rankWritten
		}
		if slices.ContainsFunc(src.value.params(), s.unbound) {
			rank += rankAnyRow
		}
		return rank
	}
	for _, p := range s.stmt.params {
		if s.unbound(p) && s.source(p) != nil && (p.whole == nil || s.assembled(p.whole)) && (best == nil || order(p) < order(best)) {
			best = p
		}
	}
	return best
}

// partlyChosen reports whether p's source spans tables of which only some have a row yet.
func (s *search) partlyChosen(p *param) bool {
	tables := s.source(p).value.tables()
	return len(withoutRow(tables)) > 0 && len(withoutRow(tables)) < len(tables)
}

// withoutRow returns the tables whose row is not chosen yet.
func withoutRow(tables []*table) []*table {
	return slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return t.chosenRow != "" })
}

// bind chooses a row of the table that p's source reads, and binds every
// parameter that this row supplies. Where no row meets all the conditions, it
// asks for less.
func (s *search) bind(ctx context.Context, p *param) {
	tables := s.source(p).value.tables()
	driver := &table{from: "(SELECT)", alias: s.stmt.newAlias(), block: &block{sample: true}}
	if open := withoutRow(tables); len(open) > 0 {
		driver = open[0]
	} else if len(tables) > 0 {
		driver = tables[0]
	}
	for level := wantAll; level <= wantAnyRow; level++ {
		l := s.newLookup(driver, level, p)
		if l.fetch(ctx) {
			if !driver.hasCTID && s.unbound(p) {
				s.tried[p]++
			}
			return
		}
		if p.optional() {
			break
		}
		s.unmatched = s.unmatched || slices.Contains(s.stmt.root.required(), driver.block) || len(s.stmt.root.tables) == 0
	}
	s.tried[p]++
}

// tryOptionalFilters tries the optional filters that no lookup has yet, and switches
// off those that cannot be shown to pass the chosen rows.
func (s *search) tryOptionalFilters(ctx context.Context) {
	for _, b := range s.stmt.blocks {
		for _, c := range b.conds {
			if c.toggle == nil || b.negated {
				continue
			}
			if _, set := s.bound[c.toggle]; !set && !s.assembled(c.toggle) {
				continue
			}
			for _, t := range c.test.tables() {
				if s.pending(c) && t.chosenRow == "" && (t.block.outer || slices.Contains(b.required(), t.block)) {
					s.newLookup(t, wantFilters, nil).fetch(ctx)
				}
			}
			if s.pending(c) && s.stmt.penalty(b) == 0 {
				s.switchOff(c)
			}
		}
	}
}

// pending reports whether an optional filter is on, and not yet tried.
func (s *search) pending(c *cond) bool {
	text, bound := s.bound[c.toggle]
	return !s.passed[c] && !s.given[c.toggle] && (!bound || !sameText(text, c.toggle.off))
}

func (s *search) switchOff(c *cond) {
	if !s.given[c.toggle] {
		s.bound[c.toggle] = c.toggle.off
	}
}

// values returns the query's parameters as they now stand.
func (s *search) values() []query.Value {
	values := make([]query.Value, s.stmt.declared)
	for i, p := range s.stmt.params[:s.stmt.declared] {
		text, bound := s.bound[p]
		switch {
		case bound:
		case s.assembled(p):
			text = s.assemble(p)
		case p.toggles:
			text = p.off
		default:
			text = s.stmt.fallback(p.declared)
		}
		values[i] = query.Value{Name: p.name, Type: p.declared.SQL, Text: text}
	}
	return values
}

func sameText(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }
