package measure

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

const (
	countersStatement = "planguard_counters"
	sweepStatement    = "planguard_sweep"
)

// countersSQL reads the transaction's own statistics for every table that it
// has locked, and for their indexes. Unlike EXPLAIN's figures, these include
// the work of triggers, foreign-key checks and functions.
const countersSQL = countersOf + `(SELECT oid, true FROM (` + lockedSQL + `) l)` + withIndexes

// sweepSQL also reads them for the tables whose locks are gone, because an
// exception block caught an error after using them. It looks at every relation,
// so it is used only where [countersSQL] may have missed something.
const sweepSQL = countersOf + `(
    SELECT oid, bool_or(locked)
    FROM (SELECT oid, true FROM (` + lockedSQL + `) l
          UNION ALL
          SELECT coalesce((SELECT indrelid FROM pg_catalog.pg_index WHERE indexrelid = c.oid), c.oid), false
          FROM pg_catalog.pg_class c
          WHERE c.oid >= 16384 AND c.relkind IN ('r', 'm', 'i')
            AND (pg_stat_get_xact_blocks_fetched(c.oid) > 0 OR c.relkind <> 'i' AND pg_stat_get_xact_numscans(c.oid) > 0)
    ) used (oid, locked) GROUP BY oid)` + withIndexes

const (
	countersOf = `
SELECT r.oid, t.oid, pg_stat_get_xact_blocks_fetched(r.oid), pg_stat_get_xact_numscans(r.oid),
       pg_stat_get_xact_tuples_returned(r.oid), pg_stat_get_xact_tuples_fetched(r.oid),
       pg_stat_get_xact_tuples_inserted(r.oid) + pg_stat_get_xact_tuples_updated(r.oid) + pg_stat_get_xact_tuples_deleted(r.oid),
       pg_stat_get_xact_tuples_inserted(r.oid) + pg_stat_get_xact_tuples_updated(r.oid), t.locked
FROM `
	lockedSQL = `SELECT oid FROM pg_catalog.pg_lock_status() l (locktype, database, oid)
     WHERE pid = pg_backend_pid() AND locktype = 'relation' AND oid >= 16384`
	withIndexes = ` t (oid, locked),
     unnest(t.oid || ARRAY(SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = t.oid)) r (oid)`
)

// counter is the work done in one table or index.
type counter struct {
	Table uint32 // an index's table; else the relation itself
	// Stored counts those of the Written rows that were not deleted.
	Pages, Scans, Rows, Fetched, Written, Stored int64 `json:",omitempty"`
	Locked                                       bool  // the transaction still holds a lock on the table
}

// counters holds a [counter] for each relation's OID.
type counters map[uint32]counter

// statement returns the statement that fills c, by [sweepSQL] if sweep is set.
func (c counters) statement(sweep bool) statement {
	st := statement{sql: countersSQL, prepared: countersStatement}
	if sweep {
		st = statement{sql: sweepSQL, prepared: sweepStatement}
	}
	st.read = func(r *pgconn.ResultReader) {
		for r.NextRow() {
			row := r.Values()
			oid, table := uint32(number(row[0])), uint32(number(row[1]))
			// A locked index is listed under its table and on its own.
			if _, listed := c[oid]; !listed || oid != table {
				c[oid] = counter{table, number(row[2]), number(row[3]), number(row[4]), number(row[5]), number(row[6]), number(row[7]), row[8][0] == 't'}
			}
		}
	}
	return st
}

func number(text []byte) int64 {
	n, _ := strconv.ParseInt(string(text), 10, 64) // the server's own integers; NULL reads as 0
	return n
}

// since returns the work done between an earlier reading and c. For a plan
// that was not executed, that is none, in the same relations.
func (c counters) since(earlier counters, executed bool) counters {
	work := make(counters, len(c))
	used := map[uint32]bool{}
	for oid, now := range c {
		was := earlier[oid]
		if !executed {
			was = now
		}
		work[oid] = counter{now.Table, now.Pages - was.Pages, now.Scans - was.Scans,
			now.Rows - was.Rows, now.Fetched - was.Fetched, now.Written - was.Written, now.Stored - was.Stored, now.Locked}
		used[now.Table] = used[now.Table] || now.Locked || now.Pages > was.Pages || now.Scans > was.Scans
	}
	// A sweep also finds what earlier transactions of the connection have used.
	maps.DeleteFunc(work, func(_ uint32, c counter) bool { return !used[c.Table] })
	return work
}

// accesses sums up a query's work by table, with partitions under their root.
// It lists the tables that the plan names or that the query read.
func (d *Database) accesses(work counters, p *plan.Plan) []Access {
	planned, joined := map[string]bool{}, keyJoins(p, d.Catalog())
	seqRows := map[string]float64{}
	for n := range p.Nodes() {
		planned[n.Relation], planned[n.Index] = true, true // a table and an index cannot share a name
		if n.Type == "Seq Scan" {
			seqRows[n.Relation] += (n.ActualRows + n.RemovedByFilter + 1) * n.ActualLoops
		}
	}

	byRoot := map[uint32]*Access{}
	for _, oid := range slices.Sorted(maps.Keys(work)) {
		c := work[oid]
		t := d.Catalog().ByOID(c.Table)
		if t == nil || t.Kind == pg.View || c.Pages == 0 && c.Scans == 0 && !planned[t.Name] {
			continue
		}
		root := d.Catalog().Root(t)
		a := byRoot[root.OID]
		if a == nil {
			a = &Access{Table: root.String(), Generated: d.state.Generated[root.OID], Available: []Index{}}
			byRoot[root.OID] = a
		}
		a.Planned = a.Planned || planned[t.Name]
		a.Fetched += c.Fetched
		switch i := slices.IndexFunc(t.Indexes, func(index pg.Index) bool { return index.OID == oid }); {
		case oid == t.OID:
			a.HeapPages += c.Pages
			a.SeqScans += c.Scans
			a.SeqRows += c.Rows
			a.HiddenRows += max(c.Rows-int64(seqRows[t.Name]), 0)
			a.Written += c.Written
			a.JoinedByKey += joined[t.Name]
			a.TablePages += t.Pages
			if own := d.indexesOf(t); len(a.Available) == 0 {
				a.Available = own
			} else {
				a.Available = slices.Concat(a.Available, own)
			}
			a.TableRows += int64(max(t.Rows, 0))
		case c.Scans == 0 && (i < 0 || !planned[t.Indexes[i].Name]):
			a.UpkeepPages += c.Pages
		default:
			a.IndexPages += c.Pages
			a.IndexScans += c.Scans
			a.IndexRows += c.Rows
			if i >= 0 {
				a.Skipped += skippedEntries(d.sized(t, t.Indexes[i]), t, c, work[t.OID].Written)
				a.Indexes = append(a.Indexes, Index{t.Indexes[i].Name, t.Indexes[i].Definition})
				a.IndexSize += d.sized(t, t.Indexes[i]).Pages
			}
		}
	}

	var tables []Access
	for _, a := range byRoot {
		slices.SortFunc(a.Indexes, func(a, b Index) int { return cmp.Compare(a.Name, b.Name) })
		// A live table may have rows that no ANALYZE has counted yet.
		a.Empty = a.TableRows == 0 && a.RowsRead() == 0
		tables = append(tables, *a)
	}
	slices.SortFunc(tables, byTable)
	return tables
}

// indexesOf returns the indexes that a table has for queries to use, in a list that its measurements share.
func (d *Database) indexesOf(t *pg.Table) []Index {
	if known, ok := d.available.Load(t); ok {
		return known.([]Index)
	}
	indexes := []Index{}
	for _, index := range t.Indexes {
		if index.Valid {
			indexes = append(indexes, Index{index.Name, index.Definition})
		}
	}
	d.available.Store(t, indexes)
	return indexes
}

// names returns the names of the tables and views that some work depends on.
// Views and partitioned tables are known only by their locks, so for work whose
// locks are gone it takes the tables' parents and every view.
func (d *Database) names(work counters) []string {
	var names []string
	released := false
	for oid, c := range work {
		for t := d.Catalog().ByOID(oid); t != nil; t = d.Catalog().ByOID(t.Parent) {
			if names = append(names, t.Name); c.Locked {
				break
			}
			released = true
		}
	}
	if released {
		for _, t := range d.Catalog().Tables {
			if t.Kind == pg.View {
				names = append(names, t.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func totalPages(tables []Access) int64 {
	var pages int64
	for _, a := range tables {
		pages += a.Pages()
	}
	return pages
}
