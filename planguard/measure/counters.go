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

const countersStatement = "planguard_counters"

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
       t.locked
FROM `
	lockedSQL = `SELECT oid FROM pg_catalog.pg_lock_status() l (locktype, database, oid)
     WHERE pid = pg_backend_pid() AND locktype = 'relation' AND oid >= 16384`
	withIndexes = ` t (oid, locked),
     unnest(t.oid || ARRAY(SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = t.oid)) r (oid)`
)

// counter is the work done in one table or index.
type counter struct {
	table                                uint32 // an index's table; else the relation itself
	pages, scans, rows, fetched, written int64
	locked                               bool // the transaction still holds a lock on the table
}

// counters holds a [counter] for each relation's OID.
type counters map[uint32]counter

// statement returns the statement that fills c, by [sweepSQL] if sweep is set.
func (c counters) statement(sweep bool) statement {
	st := statement{sql: countersSQL, prepared: countersStatement}
	if sweep {
		st = statement{sql: sweepSQL}
	}
	st.read = func(r *pgconn.ResultReader) {
		for r.NextRow() {
			row := r.Values()
			oid, table := uint32(number(row[0])), uint32(number(row[1]))
			// A locked index is listed under its table and on its own.
			if _, listed := c[oid]; !listed || oid != table {
				c[oid] = counter{table, number(row[2]), number(row[3]), number(row[4]), number(row[5]), number(row[6]), row[7][0] == 't'}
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
		work[oid] = counter{now.table, now.pages - was.pages, now.scans - was.scans,
			now.rows - was.rows, now.fetched - was.fetched, now.written - was.written, now.locked}
		used[now.table] = used[now.table] || now.locked || now.pages > was.pages || now.scans > was.scans
	}
	// A sweep also finds what earlier transactions of the connection have used.
	maps.DeleteFunc(work, func(_ uint32, c counter) bool { return !used[c.table] })
	return work
}

// accesses sums up a query's work by table, with partitions under their root.
// It lists the tables that the plan names or that the query read.
func (d *Database) accesses(work counters, p *plan.Plan) []Access {
	planned, joined := map[string]bool{}, keyJoins(p, d.catalog)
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
		t := d.catalog.ByOID(c.table)
		if t == nil || t.Kind == pg.View || c.pages == 0 && c.scans == 0 && !planned[t.Name] {
			continue
		}
		root := d.catalog.Root(t)
		a := byRoot[root.OID]
		if a == nil {
			a = &Access{Table: root.String(), Generated: d.generated(root.OID), Available: []Index{}}
			byRoot[root.OID] = a
		}
		a.Planned = a.Planned || planned[t.Name]
		a.Fetched += c.fetched
		switch i := slices.IndexFunc(t.Indexes, func(index pg.Index) bool { return index.OID == oid }); {
		case oid == t.OID:
			a.HeapPages += c.pages
			a.SeqScans += c.scans
			a.SeqRows += c.rows
			a.HiddenRows += max(c.rows-int64(seqRows[t.Name]), 0)
			a.Written += c.written
			a.JoinedByKey += joined[t.Name]
			a.TablePages += t.Pages
			for _, index := range t.Indexes {
				if index.Valid {
					a.Available = append(a.Available, Index{index.Name, index.Definition})
				}
			}
			a.TableRows += int64(max(t.Rows, 0))
		case c.scans == 0 && (i < 0 || !planned[t.Indexes[i].Name]):
			a.UpkeepPages += c.pages
		default:
			a.IndexPages += c.pages
			a.IndexScans += c.scans
			a.IndexRows += c.rows
			if i >= 0 {
				a.Skipped += skippedEntries(d.sized(t, t.Indexes[i]), t, c, work[t.OID].written)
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

// names returns the names of the tables and views that some work depends on.
// Views and partitioned tables are known only by their locks, so for work whose
// locks are gone it takes the tables' parents and every view.
func (d *Database) names(work counters) []string {
	var names []string
	released := false
	for oid, c := range work {
		for t := d.catalog.ByOID(oid); t != nil; t = d.catalog.ByOID(t.Parent) {
			if names = append(names, t.Name); c.locked {
				break
			}
			released = true
		}
	}
	if released {
		for _, t := range d.catalog.Tables {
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
