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

// tactic is one way to look for values. The zero tactic is the best; the others
// cover what the search cannot foresee, such as a trigger that refuses a row.
type tactic struct {
	skip   int  // pass over this many suitable rows
	loose  bool // switch optional filters off
	flip   bool // take a flag's other value, and a UNION's other arm
	broad  bool // prefer common values and wide ranges
	donor  bool // an UPDATE takes its new values from another row
	keep   bool // an upsert meets the existing row
	last   bool // take rows from the table's end, where fewer are referenced
	blank  bool // write NULL where the query allows it
	sealed bool // read views and tables only as the query itself does
}

func tactics() []tactic {
	return []tactic{
		{},
		{donor: true, keep: true, loose: true},
		{skip: 1, flip: true, broad: true},
		{skip: 2, last: true, loose: true},
		{skip: 7, blank: true, donor: true, flip: true, loose: true},
	}
}

// Candidates yields between one and six distinct sets of values, best first,
// each with a value for every parameter. A set is worked out only when it is
// asked for, and conn is idle whenever one is yielded. The only error is the
// loss of the connection, or the end of ctx.
func (c *Chooser) Candidates(ctx context.Context, conn *pgconn.PgConn, req Request) iter.Seq2[[]query.Value, error] {
	return func(yield func([]query.Value, error) bool) {
		var seen, doubtful [][]query.Value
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
		for _, how := range tactics() {
			s := c.search(ctx, db, req, how)
			switch {
			case db.lost != nil:
				yield(nil, db.lost)
				return
			case s.doubtful:
				doubtful = append(doubtful, s.values())
			case !offer(s.values()):
				return
			}
		}
		plain := newSearch(c.read(req, tactic{}), db, req)
		for _, set := range append(doubtful, plain.values()) {
			if !offer(set) {
				return
			}
		}
	}
}

func (c *Chooser) search(ctx context.Context, db *session, req Request, how tactic) *search {
	how.sealed = db.denied
	s := newSearch(c.read(req, how), db, req)
	s.run(ctx)
	if db.denied && !how.sealed {
		return c.search(ctx, db, req, how)
	}
	return s
}

func sameValue(a, b query.Value) bool { return sameText(a.Text, b.Text) }
