package values

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

// Request is a query that needs values.
type Request struct {
	SQL    string // as in [query.Query]
	Params []query.Param
	Types  []uint32 // the parameters' types, as the server describes them
	// Given holds the user's values by parameter name. They are kept, and the
	// others are chosen to fit them.
	Given map[string]*string
	// Begin is a script that opens a READ ONLY transaction with the query's
	// role, its settings and a timeout.
	Begin string
	Now   time.Time // what the database's clock reads
}

// Chooser chooses values for the queries of one schema. It is safe for
// concurrent use.
type Chooser struct {
	cat      *pg.Catalog
	children map[uint32][]reference // the foreign keys that point at a table
	types    map[string]*pg.Type    // by typname
	// own and shared hold what [Chooser.Sets] has asked of single tables.
	own     Lookups
	shared  *Lookups
	version func(*pg.Table) string
}

// reference is a foreign key with the table that holds it.
type reference struct {
	from *pg.Table
	key  pg.Constraint
}

// New returns a Chooser for the schema that cat describes.
func New(cat *pg.Catalog) *Chooser {
	c := &Chooser{cat: cat, children: map[uint32][]reference{}, types: map[string]*pg.Type{}}
	for _, t := range cat.Tables {
		for _, key := range t.Constraints {
			if key.Kind == pg.ForeignKey && t.Parent == 0 {
				c.children[key.References] = append(c.children[key.References], reference{t, key})
			}
		}
	}
	for _, t := range cat.Types {
		if other := c.types[t.Name]; other == nil || t.OID < other.OID {
			c.types[t.Name] = t
		}
	}
	return c
}

// strategy is one way to look for values. The zero strategy is the best; the others
// cover what the search cannot foresee, such as a trigger that refuses a row.
type strategy struct {
	skip         int  // pass over this many suitable rows
	filtersOff   bool // switch optional filters off
	otherBranch  bool // take a flag's other value, and a UNION's other arm
	commonValues bool // prefer common values and wide ranges
	fromOtherRow bool // an UPDATE takes its new values from another row
	hitConflict  bool // an upsert keeps the existing key, so that it updates
	fromEnd      bool // take rows from the table's end, where fewer are referenced
	writeNulls   bool // write NULL where the query allows it
	opaqueViews  bool // for a role that may lack privileges: expand no view, and read no ctid
}

func strategies() []strategy {
	return []strategy{
		{},
		{fromOtherRow: true, hitConflict: true, filtersOff: true},
		{skip: 1, otherBranch: true, commonValues: true},
		{skip: 2, fromEnd: true, filtersOff: true},
		{skip: 7, writeNulls: true, fromOtherRow: true, otherBranch: true, filtersOff: true},
	}
}

// Candidates yields between one and six distinct sets of values, best first,
// each with a value for every parameter. A set is worked out only when it is
// asked for, and conn is idle whenever one is yielded. The only error is the
// loss of the connection, or the end of ctx.
func (c *Chooser) Candidates(ctx context.Context, conn *pgconn.PgConn, req Request) iter.Seq2[[]query.Value, error] {
	return func(yield func([]query.Value, error) bool) {
		var seen, unmatched [][]query.Value
		offer := func(set []query.Value) bool {
			if slices.ContainsFunc(seen, func(other []query.Value) bool { return slices.EqualFunc(set, other, sameValue) }) {
				return true
			}
			seen = append(seen, set)
			return yield(slices.Clone(set), nil)
		}
		if len(req.Params) == 0 && len(req.Types) == 0 {
			offer(nil)
			return
		}
		db := &session{conn: conn, begin: req.Begin, answers: map[string]answer{}}
		for _, how := range strategies() {
			s := c.search(ctx, db, req, how)
			switch {
			case db.lost != nil:
				yield(nil, db.lost)
				return
			case s.unmatched:
				unmatched = append(unmatched, s.values())
			case !offer(s.values()):
				return
			}
		}
		fallback := newSearch(c.read(req, strategy{}), db, req)
		for _, set := range append(unmatched, fallback.values()) {
			if !offer(set) {
				return
			}
		}
	}
}

// search runs one strategy, and again with opaque views if the role is denied a lookup.
func (c *Chooser) search(ctx context.Context, db *session, req Request, how strategy) *search {
	how.opaqueViews = db.denied
	s := newSearch(c.read(req, how), db, req)
	s.run(ctx)
	if db.denied && !how.opaqueViews {
		return c.search(ctx, db, req, how)
	}
	return s
}

func sameValue(a, b query.Value) bool { return sameText(a.Text, b.Text) }
