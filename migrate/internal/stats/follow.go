package stats

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// boundTable is a table of the database with its entry in the model.
type boundTable struct {
	table *pg.Table
	entry *relation
}

// Follow brings m up to date with a changed schema. Call it after each
// migration, once the tables are filled and analyzed, since estimates start
// from the scratch rows' own statistics. After an error m is of no further use.
//
// What keeps its OID or column number keeps its statistics. The rest is matched
// by name, and an index by its definition first, so what is dropped and made
// again keeps them too.
func (m *Model) Follow(ctx context.Context, conn *pgconn.PgConn, cat *pg.Catalog) error {
	if err := requireSuperuser(conn); err != nil {
		return err
	}
	pairs := m.match(cat)
	err := fit(ctx, conn, cat, pairs)
	if err == nil {
		err = sizeIndexes(ctx, conn, cat, pairs)
	}
	if err == nil {
		err = m.findExtended(ctx, conn, pairs)
	}
	if err != nil {
		return fmt.Errorf("fit production's statistics to the schema: %w", err)
	}
	return nil
}

// match binds every entry that it can, and drops the last step's estimates.
func (m *Model) match(cat *pg.Catalog) []boundTable {
	bound := map[uint32]*relation{}
	free := map[[2]string]*relation{}
	for _, r := range m.Relations {
		switch {
		case r.Estimated:
		case cat.ByOID(r.OID) != nil:
			bound[r.OID] = r
		default:
			r.OID = 0
			free[[2]string{r.Schema, r.Name}] = r
		}
	}
	// take removes the free entry of that name even if the caller has no use
	// for it, so that a name never has two entries.
	take := func(schema, name string) *relation {
		key := [2]string{schema, name}
		r := free[key]
		delete(free, key)
		return r
	}
	var (
		pairs   []boundTable
		lacking []*pg.Table
	)
	for _, t := range cat.Tables {
		if !canHaveStatistics(t) {
			continue
		}
		r, named := bound[t.OID], take(t.Schema, t.Name)
		if r == nil {
			r = named
		}
		if r == nil {
			lacking = append(lacking, t)
			continue
		}
		r.matchColumns(t)
		r.OID, r.Schema, r.Name, r.Seen = t.OID, t.Schema, t.Name, true
		pairs = append(pairs, boundTable{t, r})
	}
	shared, lacking := sharePartitions(cat, pairs, lacking)
	pairs = append(pairs, shared...)
	m.Lacking = nil
	for _, t := range lacking {
		if !t.Extension && t.Kind != pg.Partitioned {
			m.Lacking = append(m.Lacking, t.String())
		}
	}
	var relations []*relation
	for _, p := range pairs {
		p.entry.matchIndexes(p.table, take)
		relations = append(relations, p.entry)
	}
	for _, r := range m.Relations {
		if free[[2]string{r.Schema, r.Name}] == r {
			relations = append(relations, r)
		}
	}
	m.Relations = relations
	return pairs
}

// matchColumns binds the columns by number if r was t's entry before, and
// otherwise by name.
func (r *relation) matchColumns(t *pg.Table) {
	names, numbers := map[int]string{}, map[string]int{}
	for _, c := range t.Columns {
		names[c.Number], numbers[c.Name] = c.Name, c.Number
	}
	r.Columns = slices.DeleteFunc(r.Columns, func(c *column) bool { return c.Estimated })
	kept := map[string]bool{}
	for _, c := range r.Columns {
		if name, ok := names[c.Number]; ok && r.OID == t.OID {
			c.Name, kept[name] = name, true
		} else {
			c.Number = 0
		}
	}
	r.Columns = slices.DeleteFunc(r.Columns, func(c *column) bool { return c.Number == 0 && kept[c.Name] })
	for _, c := range r.Columns {
		c.Number = numbers[c.Name]
	}
}

// matchIndexes gives each index of t an entry. One that is like another has the
// other's size, so that rebuilding an index is no change.
func (r *relation) matchIndexes(t *pg.Table, take func(schema, name string) *relation) {
	old := slices.DeleteFunc(r.Indexes, func(x *relation) bool { return x.Estimated })
	find := func(match func(*relation) bool) *relation {
		if i := slices.IndexFunc(old, match); i >= 0 {
			return old[i]
		}
		return nil
	}
	r.Indexes = nil
	live := map[string]bool{}
	for _, index := range t.Indexes {
		_, keys, _ := strings.Cut(index.Definition, " USING "+index.Method+" (")
		signature, named := index.Method+" ("+keys, take(t.Schema, index.Name)
		x := find(func(x *relation) bool { return x.OID == index.OID })
		if x == nil {
			x = find(func(x *relation) bool { return x.Signature == signature && x.Name == index.Name })
		}
		if x == nil && named != nil && !named.Seen {
			x = named
		}
		if x == nil {
			x = find(func(x *relation) bool { return x.Signature == signature })
		}
		if x == nil {
			x = &relation{Estimated: true}
		}
		x = x.clone()
		x.OID, x.Schema, x.Name, x.Signature, x.Seen = index.OID, t.Schema, index.Name, signature, true
		x.Columns = slices.DeleteFunc(x.Columns, func(c *column) bool {
			return c.Estimated || c.Number < 1 || c.Number > len(index.Keys) || index.Keys[c.Number-1].Column != ""
		})
		r.Indexes = append(r.Indexes, x)
		live[signature] = true
	}
	// The dropped ones follow, so that r.Indexes[i] is the entry of t.Indexes[i].
	for _, x := range old {
		if !live[x.Signature] && !slices.ContainsFunc(t.Indexes, func(index pg.Index) bool { return index.OID == x.OID }) {
			x.OID = 0
			r.Indexes = append(r.Indexes, x)
		}
	}
}

func (m *Model) findExtended(ctx context.Context, conn *pgconn.PgConn, pairs []boundTable) error {
	extended, err := pg.Rows[uint32](ctx, conn, "SELECT stxrelid FROM pg_statistic_ext")
	m.Extended = nil
	for _, p := range pairs {
		if slices.Contains(extended, p.table.OID) {
			m.Extended = append(m.Extended, p.table.String())
		}
	}
	return err
}
