package values

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// keyCond is a unique key of an INSERT, or its WHERE NOT EXISTS. An INSERT's
// values are first copied from an existing row, so some must change to meet it.
type keyCond struct {
	cond   *cond
	block  *block
	params []*param // those that may change to meet it
	write  *write   // whose key it is; nil for a NOT EXISTS
}

// copied returns the source by which p got its value for the key.
func (n *keyCond) copied(p *param) *source {
	return p.sources[max(0, slices.IndexFunc(p.sources, func(s *source) bool { return n.write != nil && s.write == n.write }))]
}

// makeKeysUnique changes the copied values until every key is new.
func (s *search) makeKeysUnique(ctx context.Context) {
	var met []*cond
	var invented []*param
	for _, key := range s.stmt.keyConds {
		free := slices.DeleteFunc(slices.Clone(key.params), func(p *param) bool {
			return s.given[p] || s.given[p.whole] || s.bound[p] == nil
		})
		met = append(met, key.cond)
		if slices.ContainsFunc(free, func(p *param) bool { return slices.Contains(invented, p) }) {
			continue
		}
		changed, ok := s.makeKeyUnique(ctx, key, free, met)
		invented = append(invented, changed...)
		if !ok {
			met = met[:len(met)-1]
			upsert := key.write != nil && key.write.upsert
			s.unmatched = s.unmatched || !upsert && len(free) == len(key.params)
		}
	}
}

// makeKeyUnique changes as few of the free parameters as it can so that conds hold: one
// plain value, else one foreign key, else all plain values. It returns the
// parameters whose values it made up, and whether it succeeded.
func (s *search) makeKeyUnique(ctx context.Context, key *keyCond, free []*param, conds []*cond) ([]*param, bool) {
	var own []*param
	var parents []map[*param]*expr
	for _, p := range slices.Backward(free) {
		if sources := s.otherParent(p, key.copied(p)); sources != nil {
			parents = append(parents, sources)
		} else {
			own = append(own, p)
		}
	}
	for _, p := range own {
		if s.rebind(ctx, key, s.invent(key, []*param{p}), conds) {
			return []*param{p}, true
		}
	}
	for _, sources := range parents {
		if s.rebind(ctx, key, sources, conds) {
			return nil, true
		}
	}
	if len(own) > 1 && s.rebind(ctx, key, s.invent(key, own), conds) {
		return own, true
	}
	// If a CHECK limits the column to a list, made-up values fail, but another row's may do.
	for _, p := range own {
		use := key.copied(p).use
		if s.rebind(ctx, key, map[*param]*expr{p: s.stmt.newSample(use.Table).column(use.Column)}, conds) {
			return nil, true
		}
	}
	return nil, false
}

// otherParent returns new sources, in a row of the parent table, for the foreign key
// that p is written to. It returns nil if there is no such key.
func (s *search) otherParent(p *param, copied *source) map[*param]*expr {
	w, column := copied.write, copied.use.Column
	for _, key := range w.row.def.Constraints {
		def := s.stmt.cat.ByOID(key.References)
		if key.Kind != pg.ForeignKey || def == nil || !slices.Contains(key.Columns, column) || s.stmt.alsoWrites(inserts, def, w) {
			continue
		}
		parent, sources := s.stmt.newSample(def), map[*param]*expr{}
		for _, f := range w.set {
			i, q := slices.Index(key.Columns, f.name), f.value.uncast().param
			if i >= 0 && q != nil && q.inserted() && !s.given[q] && !s.given[q.whole] {
				sources[q] = parent.column(key.RefColumns[i])
			}
		}
		sources[p] = parent.column(key.RefColumns[slices.Index(key.Columns, column)])
		return sources
	}
	return nil
}

// invent returns sources for the parameters in a list of made-up values.
func (s *search) invent(key *keyCond, params []*param) map[*param]*expr {
	list := &table{alias: s.stmt.newAlias(), block: &block{sample: true}, columns: " (n"}
	sources := map[*param]*expr{}
	var rows []string
	for i, p := range params {
		use := key.copied(p).use
		options := variations(*s.bound[p], p.typ, s.maxLength(use.Table.Column(use.Column)), p.number)
		if i == 0 {
			for n := range options {
				rows = append(rows, strconv.Itoa(n))
			}
		}
		if rows = rows[:min(len(rows), len(options))]; len(rows) == 0 {
			return nil
		}
		for n := range rows {
			rows[n] += ", " + sqltext.Literal(options[n])
		}
		name := "v" + strconv.Itoa(i)
		list.columns, sources[p] = list.columns+", "+name, list.column(name)
	}
	list.from, list.columns = "(VALUES ("+strings.Join(rows, "), (")+"))", list.columns+")"
	return sources
}

// maxLength returns how many characters a column holds, or -1 for any number.
func (s *search) maxLength(c *pg.Column) int {
	modifier := c.Modifier
	for _, domain := range s.stmt.cat.Domains(c.Type) {
		modifier = max(modifier, domain.Modifier)
	}
	const header = 4
	return max(modifier-header, -1)
}

// rebind takes new values for some parameters from sources in one table, such
// that conds hold with the statement's own conditions. If it finds none, the
// old values stay.
func (s *search) rebind(ctx context.Context, key *keyCond, sources map[*param]*expr, conds []*cond) bool {
	var driver *table
	old := map[*param]*string{}
	for p, value := range sources {
		driver, old[p] = value.table, s.bound[p]
		delete(s.bound, p)
		s.tried[p] = len(p.sources)
		p.sources = append(p.sources, &source{value: value, rank: rankAnyRow})
	}
	found := false
	if driver != nil {
		l := s.newLookup(driver, wantAll, nil)
		l.blocks, l.extra = append(l.blocks, key.block.required()...), conds
		found = l.fetch(ctx)
	}
	for p, text := range old {
		if _, bound := s.bound[p]; !bound {
			s.bound[p] = text
		}
	}
	return found
}
