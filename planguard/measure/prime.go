package measure

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
)

// The first time that a session uses an index it reads the index's metapage, and
// a function's first call plans its statements. So that pages do not depend on what
// the session did before, a write on a scratch database starts with the metapages of
// all its tables read, and with no function's plans made. Any write then needs one run.

// prime brings the session to that state for some tables, and its counters to zero.
func (s *session) prime(ctx context.Context, tables []uint32) error {
	var selects, statements []string
	for _, oid := range tables {
		if t := s.db.Catalog().ByOID(oid); t != nil && len(t.Indexes) > 0 && s.canPrime(t) {
			selects = append(selects, "SELECT FROM ONLY "+t.SQL()+" WHERE false")
		}
	}
	if len(selects) > 0 {
		statements = append(statements, "EXPLAIN (COSTS OFF) "+strings.Join(selects, " UNION ALL "))
	}
	if len(s.db.Catalog().Calls) > 0 {
		statements = append(statements, "DISCARD PLANS")
	}
	return pg.Exec(ctx, s.conn, append(statements, flushCounters)...)
}

// canPrime reports whether planning a query of the table is safe, and reads the metapages that a session keeps.
func (s *session) canPrime(t *pg.Table) bool {
	mayRead := pg.Superuser(s.conn) || !t.RowSecurity && t.Owned
	return mayRead && !slices.ContainsFunc(t.Indexes, func(index pg.Index) bool { return index.Method == "hash" })
}

// likelyTables guesses the tables that a write reaches: those that it names or
// reached in some measurements, and those that their foreign keys lead to.
func (s *session) likelyTables(at attempt, earlier Profile) []uint32 {
	cat, words := s.db.Catalog(), slices.Clone(at.words)
	reached := map[uint32]bool{}
	for _, m := range earlier {
		for _, a := range m.Tables {
			words = append(words, a.Table[strings.LastIndexByte(a.Table, '.')+1:])
		}
	}
	for _, t := range cat.Tables {
		if slices.Contains(words, cat.Root(t).Name) {
			reached[t.OID] = true
		}
	}
	for more := slices.Contains(words, "delete"); more; {
		more = false
		for _, t := range cat.Tables {
			if !reached[t.OID] && slices.ContainsFunc(t.Constraints, func(c pg.Constraint) bool { return reached[c.References] }) {
				reached[t.OID], more = true, true
			}
		}
	}
	for _, oid := range slices.Collect(maps.Keys(reached)) {
		for _, c := range cat.ByOID(oid).Constraints {
			if c.Kind == pg.ForeignKey {
				reached[c.References] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(reached))
}

// indexedIn returns the tables whose indexes some work read.
func (s *session) indexedIn(work counters) (tables []uint32) {
	for oid, c := range work {
		if oid != c.Table && c.Pages > 0 && s.db.Catalog().ByOID(c.Table) != nil {
			tables = append(tables, c.Table)
		}
	}
	return tables
}
