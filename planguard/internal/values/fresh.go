package values

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// novelty is a condition that a copied row cannot meet: a unique key of an
// INSERT, or its WHERE NOT EXISTS.
type novelty struct {
	cond   *cond
	block  *block
	params []*param // those that may change to meet it
	write  *write   // whose key it is; nil for a NOT EXISTS
}

// copied returns the source by which p got its value for the key.
func (n *novelty) copied(p *param) *source {
	return p.sources[max(0, slices.IndexFunc(p.sources, func(s *source) bool { return n.write != nil && s.write == n.write }))]
}

// freshen changes the copied values until every key is new.
func (s *search) freshen(ctx context.Context) {
	var met []*cond
	var invented []*param
	for _, key := range s.keys {
		free := slices.DeleteFunc(slices.Clone(key.params), func(p *param) bool {
			return s.given[p] || s.given[p.whole] || s.bound[p] == nil
		})
		met = append(met, key.cond)
		if slices.ContainsFunc(free, func(p *param) bool { return slices.Contains(invented, p) }) {
			continue
		}
		changed, ok := s.renew(ctx, key, free, met)
		invented = append(invented, changed...)
		if !ok {
			met = met[:len(met)-1]
			upsert := key.write != nil && key.write.upsert
			s.doubtful = s.doubtful || !upsert && len(free) == len(key.params)
		}
	}
}

// renew changes as little as it can: one value of the row's own, else one
// reference, else all its own values. It returns the values that it made up.
func (s *search) renew(ctx context.Context, key *novelty, free []*param, conds []*cond) ([]*param, bool) {
	var own []*param
	var links []map[*param]*term
	for _, p := range slices.Backward(free) {
		if link := s.relink(p, key.copied(p)); link != nil {
			links = append(links, link)
		} else {
			own = append(own, p)
		}
	}
	for _, p := range own {
		if s.rebind(ctx, key, s.invent(key, []*param{p}), conds) {
			return []*param{p}, true
		}
	}
	for _, link := range links {
		if s.rebind(ctx, key, link, conds) {
			return nil, true
		}
	}
	if len(own) > 1 && s.rebind(ctx, key, s.invent(key, own), conds) {
		return own, true
	}
	// A column that a CHECK holds to a list has its other values in other rows.
	for _, p := range own {
		use := key.copied(p).use
		if s.rebind(ctx, key, map[*param]*term{p: s.newSample(use.Table).column(use.Column)}, conds) {
			return nil, true
		}
	}
	return nil, false
}

// relink returns new sources, in a row of the parent table, for the foreign key
// that p is written to. It returns nil if there is no such key.
func (s *search) relink(p *param, copied *source) map[*param]*term {
	w, column := copied.write, copied.use.Column
	for _, key := range w.row.Constraints {
		def := s.cat.ByOID(key.References)
		if key.Kind != pg.ForeignKey || def == nil || !slices.Contains(key.Columns, column) || s.also(inserts, def, w) {
			continue
		}
		parent, link := s.newSample(def), map[*param]*term{}
		for _, f := range w.set {
			i, q := slices.Index(key.Columns, f.name), f.term.bare().param
			if i >= 0 && q != nil && q.inserted() && !s.given[q] && !s.given[q.whole] {
				link[q] = parent.column(key.RefColumns[i])
			}
		}
		link[p] = parent.column(key.RefColumns[slices.Index(key.Columns, column)])
		return link
	}
	return nil
}

// invent returns sources for the parameters in a list of made-up values.
func (s *search) invent(key *novelty, params []*param) map[*param]*term {
	list := &table{alias: s.newAlias(), block: &block{sample: true}, columns: " (n"}
	sources := map[*param]*term{}
	var rows []string
	for i, p := range params {
		use := key.copied(p).use
		options := variations(*s.bound[p], p.typ, s.room(use.Table.Column(use.Column)), p.number)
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

// room returns how many characters a column holds, or -1 for any number.
func (s *search) room(c *pg.Column) int {
	modifier := c.Modifier
	for _, domain := range s.cat.Domains(c.Type) {
		modifier = max(modifier, domain.Modifier)
	}
	const header = 4
	return max(modifier-header, -1)
}

// rebind takes new values for some parameters from sources in one table, such
// that conds hold with the statement's own conditions. If it finds none, the
// old values stay.
func (s *search) rebind(ctx context.Context, key *novelty, sources map[*param]*term, conds []*cond) bool {
	var driver *table
	old := map[*param]*string{}
	for p, value := range sources {
		driver, old[p] = value.table, s.bound[p]
		delete(s.bound, p)
		s.tried[p] = len(p.sources)
		p.sources = append(p.sources, &source{value: value, rank: rankSpare})
	}
	found := false
	if driver != nil {
		l := s.newLookup(driver, wantAll, nil)
		l.blocks, l.extra = append(l.blocks, key.block.closure()...), conds
		found = l.fetch(ctx)
	}
	for p, text := range old {
		if _, bound := s.bound[p]; !bound {
			s.bound[p] = text
		}
	}
	return found
}
