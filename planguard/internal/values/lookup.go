package values

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
)

// A lookup reads a window of its table's pages, and a wider one only if it
// finds nothing. Pages, unlike a LIMIT, hold the same rows under every plan.
const (
	narrowPages = 1
	mediumPages = 32
	widePages   = 4096

	sampleRows  = 200  // fetched in order to tell rare values from common ones
	unpagedRows = 1000 // read from a relation that has no pages of its own
	maxTastes   = 8    // subqueries that only improve the choice
)

// demand says which conditions a lookup insists on.
type demand int

const (
	wantAll     demand = iota
	wantFilters        // not the constraints, which a trigger may see to
	wantOwn            // only the filters on the table itself
	wantAnyRow         // a row that has a value for the one parameter
)

// window is the part of the driver that a lookup reads.
type window struct {
	pages int  // 0 for all
	tail  bool // the last pages, where a live table has its recent rows
	open  bool // other tables are read to their end
}

// lookup is a SELECT for one row of a table, its driver.
type lookup struct {
	*search
	driver *table
	demand demand
	target *param   // must get a value; may be nil
	blocks []*block // those whose conditions apply
	extra  []*cond

	window  window
	tasting bool
	writing []*param // whose sources are being written, against cycles

	outputs  []*param
	optional []*cond
	anchored bool
}

func (s *search) newLookup(driver *table, d demand, target *param) *lookup {
	return &lookup{search: s, driver: driver, demand: d, target: target, blocks: driver.block.closure()}
}

// fetch binds the outputs and pins the driver's row. It reports whether it found one.
func (l *lookup) fetch(ctx context.Context) bool {
	l.window = window{pages: narrowPages}
	if l.sql() == "" {
		return false
	}
	var rows [][]*string
	for _, l.window = range l.windows() {
		if l.db.timeouts > 0 && (l.demand < wantOwn || l.window.pages != narrowPages) || len(rows) > 0 && l.window.open {
			continue
		}
		a := l.db.ask(ctx, l.sql())
		if len(a.rows) > 0 {
			rows = a.rows
		}
		if !a.ok || len(rows) > 0 && l.narrowed(rows[0]) {
			break
		}
	}
	if len(rows) > 0 {
		l.take(rows)
	}
	return len(rows) > 0
}

// narrowed reports whether the row is good enough: unless the query has only
// optional filters, and the row passes none.
func (l *lookup) narrowed(row []*string) bool {
	return len(l.optional) == 0 || slices.ContainsFunc(row[firstOutput+len(l.outputs):], isTrue) ||
		slices.ContainsFunc(l.outputs, func(p *param) bool { return l.selects(p) && !p.optional() })
}

func (l *lookup) windows() []window {
	if !l.driver.addressed || l.pinned[l.driver] != "" {
		return []window{{pages: narrowPages, open: true}}
	}
	windows := []window{{pages: narrowPages}, {pages: mediumPages}, {pages: widePages}}
	bound, upper := l.edge()
	extreme := bound != nil && !l.selective()
	if l.db.timeouts == 0 && (l.anchored || extreme || l.last || l.donor && l.driver.block.sample) {
		windows = windows[2:]
	}
	if l.driver.Pages > widePages {
		windows = append(windows, window{pages: widePages, tail: true})
		if l.last || extreme && !upper {
			slices.Reverse(windows)
		}
	}
	switch {
	case l.anchored && large(l.driver.Table):
		windows = append(windows, window{open: true})
	case l.anchored:
		windows = append(windows, window{pages: widePages, open: true})
	default:
		windows = append(windows, window{pages: mediumPages, open: true})
	}
	return windows
}

// large reports whether a table may have more pages than the widest window.
func large(t *pg.Table) bool {
	return t.Pages > widePages || t.Rows < 0 || t.Kind == pg.Partitioned
}

// confine returns the conditions that keep a table within the window.
func (l *lookup) confine(t *table) []string {
	switch {
	case !t.addressed:
		return nil
	case t != l.driver:
		if l.window.open || !large(t.Table) {
			return nil
		}
		return []string{fmt.Sprintf("%s.ctid < '(%d,0)'", t.alias, widePages)}
	case l.window.tail:
		return []string{fmt.Sprintf("%s.ctid >= '(%d,0)'", t.alias, t.Pages-int64(l.window.pages))}
	case l.window.pages > 0:
		return []string{fmt.Sprintf("%s.ctid < '(%d,0)'", t.alias, l.window.pages)}
	}
	return nil
}

// edge returns what the outputs bound from one side only, if anything. Such a
// range is narrow only if the row lies near that end.
func (l *lookup) edge() (bound *term, upper bool) {
	for _, p := range l.outputs {
		src := l.source(p)
		if src.bound == nil || src.rank >= rankAside || !src.bound.has(kindColumn) {
			continue
		}
		if !slices.ContainsFunc(l.outputs, func(q *param) bool {
			other := l.source(q)
			return other.bound != nil && other.use.Column == src.use.Column && other.use.Upper != src.use.Upper
		}) {
			return src.bound, src.use.Upper != l.broad
		}
		return nil, false
	}
	return nil, false
}

// selective reports whether an output narrows the rows down by its value.
func (l *lookup) selective() bool { return slices.ContainsFunc(l.outputs, l.selects) }

func (l *lookup) selects(p *param) bool {
	return l.source(p).rank%rankAside <= rankMatch && l.source(p).rank < rankLimit
}

// near reports whether the fragment needs only the driver and the chosen rows.
func (l *lookup) near(f fragment) bool {
	return !slices.ContainsFunc(f.tables, func(t *table) bool { return t != l.driver && l.pinned[t] == "" })
}

// sql writes the lookup, or returns "" if its target cannot be worked out. Its
// columns are the row's address, its score, the outputs and the optional filters.
func (l *lookup) sql() string {
	j := &join{lookup: l, tables: []*table{l.driver}}
	var columns, tastes []string
	l.outputs, l.optional = nil, nil
	for _, p := range l.params {
		if !l.open(p) || l.demand == wantAnyRow && p != l.target && l.db.failed {
			continue
		}
		f, ok := l.render(&term{kind: kindParam, param: p})
		if !ok || !l.near(f) || p != l.target && !slices.Contains(f.tables, l.driver) || p.whole != nil && !l.assembled(p.whole) {
			continue
		}
		j.include(f)
		l.outputs, columns = append(l.outputs, p), append(columns, f.sql)
		if p == l.target && l.demand == wantAnyRow && !l.source(p).null {
			j.where = append(j.where, f.sql+" IS NOT NULL")
		} else {
			tastes = append(tastes, f.sql+" IS NOT NULL")
		}
	}
	if l.target != nil && !slices.Contains(l.outputs, l.target) && len(l.unpinned(l.source(l.target).value.tables())) < 2 {
		return ""
	}
	filters, liked := l.conditions(j)
	for _, f := range liked {
		j.include(f)
		tastes = append(tastes, f.sql+" IS TRUE")
	}
	for _, c := range l.optional {
		f, _ := l.render(c.test)
		j.include(f)
		columns, tastes = append(columns, f.sql), append(tastes, f.sql+" IS TRUE")
	}
	j.connect(filters)

	address, score := "NULL, NULL", "0"
	if l.driver.addressed {
		address = l.driver.alias + ".ctid, " + l.driver.alias + ".tableoid"
	}
	if len(tastes) > 0 {
		score = "(" + strings.Join(tastes, ")::int + (") + ")::int"
	}
	limit := 1 + l.skip + l.driver.skip
	if l.selective() {
		limit = sampleRows
	}
	return "SELECT " + strings.Join(append([]string{address, score}, columns...), ", ") + j.sql() +
		"\nORDER BY " + strings.Join(l.order(j, columns), ", ") + " LIMIT " + strconv.Itoa(limit)
}

// order is total, so that the same rows come back under every plan.
func (l *lookup) order(j *join, columns []string) []string {
	order := []string{"3 DESC"}
	if bound, upper := l.edge(); bound != nil {
		if f, ok := l.render(bound); ok && l.near(f) && upper {
			order = append(order, f.sql)
		} else if ok && l.near(f) {
			order = append(order, f.sql+" DESC NULLS LAST")
		}
	}
	switch {
	case l.driver.addressed && l.last:
		order = append(order, "1 DESC", "2")
	case l.driver.addressed:
		order = append(order, "1", "2")
	case l.driver.Table == nil && len(l.extra) > 0:
		return append(order, l.driver.alias+".n")
	}
	if !l.driver.addressed || len(j.laterals) > 0 {
		for _, column := range columns {
			order = append(order, column+`::text COLLATE "C"`)
		}
	}
	return order
}

// conditions returns the conditions that must hold and those that had better,
// and notes the optional filters that this row decides.
func (l *lookup) conditions(j *join) (filters, liked []fragment) {
	conds := slices.Clone(l.extra)
	for _, b := range l.blocks {
		conds = append(conds, b.conds...)
	}
	for _, c := range conds {
		if l.demand == wantAnyRow || c.weight == constraint && l.demand > wantAll {
			continue
		}
		l.tasting = c.weight == taste
		f, ok := l.render(c.test)
		l.tasting = false
		mine := ok && l.near(f) && slices.Contains(f.tables, l.driver)
		switch {
		case !ok:
		case c.weight == taste:
			subquery := c.test.kind == kindExists
			if mine && (!subquery || l.window.pages == narrowPages && len(liked) < maxTastes && !l.db.failed) {
				liked = append(liked, f)
			}
		case c.guard != nil && !l.given[c.guard]:
			if mine && l.pending(c) {
				l.optional = append(l.optional, c)
			}
		case l.demand == wantOwn && len(f.tables) > 1:
		case j.reachable(f):
			filters = append(filters, f)
		}
	}
	return filters, liked
}
