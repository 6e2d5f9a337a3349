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
	// pairedPages bounds the product of two windows whose rows are all tried with each other.
	pairedPages = 256

	sampleRows     = 200  // fetched in order to tell rare values from common ones
	unpagedRows    = 1000 // read from a relation that has no pages of its own
	maxPreferences = 8    // subqueries that only improve the choice
)

// strictness says which conditions a lookup insists on.
type strictness int

const (
	wantAll     strictness = iota
	wantFilters            // not the constraints, which a trigger may see to
	wantOwn                // only the filters on the table itself
	wantAnyRow             // a row that has a value for the one parameter
)

// window is the part of the driver that a lookup reads.
type window struct {
	pages       int  // 0 for all
	tail        bool // the last pages, where a live table has its recent rows
	othersWhole bool // other tables are read to their end
}

// lookup is a SELECT that chooses one row of a table, called its driver, and
// returns the values that this row gives to parameters.
type lookup struct {
	search     *search
	stmt       *statement
	strategy   strategy
	driver     *table
	strictness strictness
	target     *param   // must get a value; may be nil
	blocks     []*block // those whose conditions apply
	extra      []*cond  // conditions that apply besides

	window       window
	inPreference bool     // a preference is being written
	writing      []*param // whose sources are being written, against cycles

	outputs  []*param // those that the driver's row gives values to
	optional []*cond  // the optional filters that the row is tested against
	anchored bool     // a condition holds a value that is already chosen, so few rows match
}

func (s *search) newLookup(driver *table, level strictness, target *param) *lookup {
	return &lookup{search: s, stmt: s.stmt, strategy: s.stmt.strategy, driver: driver, strictness: level, target: target, blocks: driver.block.required()}
}

// fetch chooses the driver's row and binds the outputs. It reports whether it found one.
func (l *lookup) fetch(ctx context.Context) bool {
	l.window = window{pages: narrowPages}
	if l.sql() == "" {
		return false
	}
	var rows [][]*string
	for _, l.window = range l.windows() {
		if l.search.db.timeouts > 0 && (l.strictness < wantOwn || l.window.pages != narrowPages) || len(rows) > 0 && l.window.othersWhole {
			continue
		}
		a := l.search.db.ask(ctx, l.sql())
		if len(a.rows) > 0 {
			rows = a.rows
		}
		if !a.ok || len(rows) > 0 && l.keepsAFilter(rows[0]) {
			break
		}
	}
	if len(rows) > 0 {
		l.take(rows)
	}
	return len(rows) > 0
}

// keepsAFilter reports whether the row's values leave the query with some filter.
// They do not if all its filters are optional and the row passes none.
func (l *lookup) keepsAFilter(row []*string) bool {
	return len(l.optional) == 0 || slices.ContainsFunc(row[firstOutput+len(l.outputs):], isTrue) ||
		slices.ContainsFunc(l.outputs, func(p *param) bool { return l.selects(p) && !p.optional() })
}

// windows returns the parts of the driver to read, in the order to try them.
func (l *lookup) windows() []window {
	if !l.driver.hasCTID || l.driver.chosenRow != "" {
		return []window{{pages: narrowPages, othersWhole: true}}
	}
	windows := []window{{pages: narrowPages}, {pages: mediumPages}, {pages: widePages}}
	bound, upper := l.oneSidedBound()
	extreme := bound != nil && !l.selective()
	if l.search.db.timeouts == 0 && (l.anchored || extreme || l.strategy.fromEnd || l.strategy.fromOtherRow && l.driver.block.sample) {
		windows = windows[2:]
	}
	if l.driver.def.Pages > widePages {
		windows = append(windows, window{pages: widePages, tail: true})
		if l.strategy.fromEnd || extreme && !upper {
			slices.Reverse(windows)
		}
	}
	switch {
	case l.anchored && large(l.driver.def):
		windows = append(windows, window{othersWhole: true})
	case l.anchored:
		windows = append(windows, window{pages: widePages, othersWhole: true})
	default:
		windows = append(windows, window{pages: mediumPages, othersWhole: true})
	}
	return windows
}

// large reports whether a table may have more pages than the widest window.
func large(t *pg.Table) bool {
	return t.Pages > widePages || t.Rows < 0 || t.Kind == pg.Partitioned
}

// pageLimits returns the conditions that keep a table within the window.
func (l *lookup) pageLimits(t *table) []string {
	switch {
	case !t.hasCTID:
		return nil
	case t != l.driver:
		if l.window.othersWhole || !large(t.def) {
			return nil
		}
		return t.firstPages(widePages)
	case l.window.tail:
		return []string{fmt.Sprintf("%s.ctid >= '(%d,0)'", t.alias, t.def.Pages-int64(l.window.pages))}
	case l.window.pages > 0:
		return t.firstPages(int64(l.window.pages))
	}
	return nil
}

// pairLimits is [lookup.pageLimits] for a table that no equality joins. The more of the driver is read, the less of it.
func (l *lookup) pairLimits(t *table) []string {
	if !t.hasCTID || !l.driver.hasCTID || l.driver.chosenRow != "" {
		return l.pageLimits(t)
	}
	read := int64(l.window.pages)
	if !large(l.driver.def) {
		read = min(read, l.driver.def.Pages)
	}
	return t.firstPages(max(pairedPages/max(read, 1), 1))
}

func (t *table) firstPages(n int64) []string {
	return []string{fmt.Sprintf("%s.ctid < '(%d,0)'", t.alias, n)}
}

// oneSidedBound returns the expression that an output bounds from one side only, as in
// created_at < $1, or nil. Few rows match only if the chosen row has an extreme
// value: a low one if upper is set.
func (l *lookup) oneSidedBound() (bound *expr, upper bool) {
	for _, p := range l.outputs {
		src := l.search.source(p)
		if src.bound == nil || src.rank >= rankOptionalTable || !src.bound.has(kindColumn) {
			continue
		}
		if !slices.ContainsFunc(l.outputs, func(q *param) bool {
			other := l.search.source(q)
			return other.bound != nil && other.use.Column == src.use.Column && other.use.Upper != src.use.Upper
		}) {
			return src.bound, src.use.Upper != l.strategy.commonValues
		}
		return nil, false
	}
	return nil, false
}

// selective reports whether an output narrows the rows down by its value.
func (l *lookup) selective() bool { return slices.ContainsFunc(l.outputs, l.selects) }

func (l *lookup) selects(p *param) bool {
	return l.search.source(p).rank%rankOptionalTable <= rankMatch && l.search.source(p).rank < rankLimit
}

// needsNoJoin reports whether the fragment needs only the driver and the chosen rows.
func (l *lookup) needsNoJoin(f fragment) bool {
	return !slices.ContainsFunc(f.tables, func(t *table) bool { return t != l.driver && t.chosenRow == "" })
}

// sql writes the lookup, or returns "" if its target cannot be worked out. Its
// columns are the row's address, its score, the outputs and the optional filters.
func (l *lookup) sql() string {
	j := &join{lookup: l, tables: []*table{l.driver}}
	var columns, scores []string
	l.outputs, l.optional = nil, nil
	for _, p := range l.stmt.params {
		if !l.search.unbound(p) || l.strictness == wantAnyRow && p != l.target && l.search.db.failed {
			continue
		}
		f, ok := l.render(&expr{kind: kindParam, param: p})
		if !ok || !l.needsNoJoin(f) || p != l.target && !slices.Contains(f.tables, l.driver) || p.whole != nil && !l.search.assembled(p.whole) {
			continue
		}
		j.include(f)
		l.outputs, columns = append(l.outputs, p), append(columns, f.sql)
		if p == l.target && l.strictness == wantAnyRow && !l.search.source(p).null {
			j.where = append(j.where, f.sql+" IS NOT NULL")
		} else {
			scores = append(scores, f.sql+" IS NOT NULL")
		}
	}
	if l.target != nil && !slices.Contains(l.outputs, l.target) && len(withoutRow(l.search.source(l.target).value.tables())) < 2 {
		return ""
	}
	filters, preferred := l.conditions(j)
	for _, f := range preferred {
		j.include(f)
		scores = append(scores, f.sql+" IS TRUE")
	}
	for _, c := range l.optional {
		f, _ := l.render(c.test)
		j.include(f)
		columns, scores = append(columns, f.sql), append(scores, f.sql+" IS TRUE")
	}
	j.connect(filters)

	address, score := "NULL, NULL", "0"
	if l.driver.hasCTID {
		address = l.driver.alias + ".ctid, " + l.driver.alias + ".tableoid"
	}
	if len(scores) > 0 {
		score = "(" + strings.Join(scores, ")::int + (") + ")::int"
	}
	limit := 1 + l.strategy.skip + l.driver.skip
	if l.selective() {
		limit = sampleRows
	}
	return "SELECT " + strings.Join(append([]string{address, score}, columns...), ", ") + j.sql() +
		"\nORDER BY " + strings.Join(l.order(j, columns), ", ") + " LIMIT " + strconv.Itoa(limit)
}

// order returns the ORDER BY list. The order is total, so that the same rows come
// back under every plan.
func (l *lookup) order(j *join, columns []string) []string {
	order := []string{"3 DESC"}
	if bound, upper := l.oneSidedBound(); bound != nil {
		if f, ok := l.render(bound); ok && l.needsNoJoin(f) && upper {
			order = append(order, f.sql)
		} else if ok && l.needsNoJoin(f) {
			order = append(order, f.sql+" DESC NULLS LAST")
		}
	}
	switch {
	case l.driver.hasCTID && l.strategy.fromEnd:
		order = append(order, "1 DESC", "2")
	case l.driver.hasCTID:
		order = append(order, "1", "2")
	case l.driver.def == nil && len(l.extra) > 0:
		return append(order, l.driver.alias+".n")
	}
	if !l.driver.hasCTID || len(j.laterals) > 0 {
		for _, column := range columns {
			order = append(order, column+`::text COLLATE "C"`)
		}
	}
	return order
}

// conditions returns the conditions that the row must meet and those that are only
// preferred. It sets l.optional.
func (l *lookup) conditions(j *join) (filters, preferred []fragment) {
	conds := slices.Clone(l.extra)
	for _, b := range l.blocks {
		conds = append(conds, b.conds...)
	}
	for _, c := range conds {
		if l.strictness == wantAnyRow || c.importance == constraint && l.strictness > wantAll {
			continue
		}
		l.inPreference = c.importance == preference
		f, ok := l.render(c.test)
		l.inPreference = false
		mine := ok && l.needsNoJoin(f) && slices.Contains(f.tables, l.driver)
		switch {
		case !ok:
		case c.importance == preference:
			subquery := c.test.kind == kindExists
			if mine && (!subquery || l.window.pages == narrowPages && len(preferred) < maxPreferences && !l.search.db.failed) {
				preferred = append(preferred, f)
			}
		case c.toggle != nil && !l.search.given[c.toggle]:
			if mine && l.search.pending(c) {
				l.optional = append(l.optional, c)
			}
		case l.strictness == wantOwn && len(f.tables) > 1:
		case j.reachable(f):
			filters = append(filters, f)
		}
	}
	return filters, preferred
}
