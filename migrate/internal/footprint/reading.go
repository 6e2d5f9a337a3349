package footprint

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// marker names the first column of a reading, which tells it from the rows of a migration's own SELECT.
const marker = "planguard_reading"

// The readings: of the relations that the transaction has locked, of all, and of all
// with the work of ended transactions. They are ASCII, and work under any search path or role.
const (
	readLocked = readColumns + readOwnWork + readLocks + ` LEFT JOIN ` + readClasses
	readAll    = readColumns + readOwnWork + readLocks + ` FULL JOIN ` + readClasses
	readTotals = readColumns + `
		pg_stat_get_numscans(oid) + pg_stat_get_xact_numscans(oid),
		pg_stat_get_tuples_returned(oid) + pg_stat_get_xact_tuples_returned(oid), 0, 0` + readLocks + ` FULL JOIN ` + readClasses

	readColumns = `SELECT oid AS ` + marker + `, (SELECT indrelid FROM pg_catalog.pg_index WHERE indexrelid = oid), relname, relfilenode, modes,`
	readOwnWork = `
		pg_stat_get_xact_numscans(oid), pg_stat_get_xact_tuples_returned(oid), pg_stat_get_xact_tuples_inserted(oid),
		pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid)`
	readLocks = `
		FROM (SELECT relation AS oid, pg_catalog.string_agg(mode, ' ') AS modes FROM pg_catalog.pg_locks
		      WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'relation' AND relation >= 16384 GROUP BY 1) l`
	readClasses = `(SELECT oid, relname, relfilenode FROM pg_catalog.pg_class WHERE oid >= 16384 AND relkind IN ('r', 'm', 'i')) c USING (oid)`
)

// relation is the state of a table or an index, and the session's work in it so far.
type relation struct {
	// table is an index's table, and else 0.
	table                          uint32
	name                           string
	file                           int64
	mode                           Mode
	scans, read, inserted, changed int64
}

// reading holds relations by OID.
type reading map[uint32]relation

type heldLock struct {
	relation uint32
	mode     Mode
}

// exec runs SQL and returns the readings among its results.
func exec(ctx context.Context, conn *pgconn.PgConn, sql string) ([]reading, error) {
	var readings []reading
	results := conn.Exec(ctx, sql)
	for results.NextResult() {
		rows := results.ResultReader()
		if fields := rows.FieldDescriptions(); len(fields) > 0 && fields[0].Name == marker {
			now := reading{}
			for rows.NextRow() {
				row := rows.Values()
				number := func(i int) int64 {
					n, _ := strconv.ParseInt(string(row[i]), 10, 64) // NULL reads as 0
					return n
				}
				now[uint32(number(0))] = relation{uint32(number(1)), string(row[2]), number(3), strongest(string(row[4])), number(5), number(6), number(7), number(8)}
			}
			readings = append(readings, now)
		}
		_, _ = rows.Close() // results keeps the error
	}
	return readings, results.Close()
}

func strongest(modes string) (mode Mode) {
	for name := range strings.FieldsSeq(modes) {
		mode = max(mode, Mode(1+slices.Index([]string{"ShareLock", "ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock"}, name)))
	}
	return mode
}

// take notes a reading. If it follows a statement, what has changed since the last is that statement's doing.
func (r *Recorder) take(now reading, s *Statement) {
	taken := map[heldLock]int{}
	for oid, rel := range now {
		lock := heldLock{oid, rel.mode}
		if taken[lock] = r.taken[lock]; taken[lock] == 0 && s != nil {
			taken[lock] = s.Line
		}
	}
	if r.taken = taken; s != nil {
		s.Locks, s.Work = r.locks(now), r.work(now)
	}
	maps.Copy(r.last, now)
}

func (r *Recorder) locks(now reading) []Lock {
	byTable := map[*pg.Table]Lock{}
	for _, oid := range slices.Sorted(maps.Keys(now)) {
		mode, table := now[oid].mode, r.catalog.ByOID(oid)
		if table == nil && mode == AccessExclusive {
			table = r.indexed[oid]
		}
		if table != nil && mode > byTable[table].Mode {
			byTable[table] = Lock{table, mode, r.taken[heldLock{oid, mode}]}
		}
	}
	return slices.SortedFunc(maps.Values(byTable), func(a, b Lock) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Table.String(), b.Table.String()))
	})
}

func (r *Recorder) work(now reading) []Work {
	byTable := map[uint32]*Work{}
	for oid, rel := range now {
		was, table := r.last[oid], cmp.Or(rel.table, r.last[oid].table, oid)
		w := byTable[table]
		if w == nil {
			w = &Work{Table: r.catalog.ByOID(table), Name: now[table].name}
			byTable[table] = w
		}
		// TRUNCATE sets a table's counts of writes back.
		inserted, changed := max(rel.inserted-was.inserted, 0), max(rel.changed-was.changed, 0)
		moved := rel.file != was.file && rel.file != 0
		if w.Read += rel.read - was.read; table != oid {
			w.Built = w.Built || moved
			continue
		}
		w.Scans, w.Written, w.Rewrote = rel.scans-was.scans, inserted+changed, moved && was.file != 0
		r.inserted[oid] += inserted
	}
	var all []Work
	for oid, w := range byTable {
		if w.Rows = r.inserted[oid]; w.Table != nil {
			w.Name, w.Rows = w.Table.String(), max(w.Rows, int64(w.Table.Rows))
		}
		if w.Scans+w.Read+w.Written > 0 {
			all = append(all, *w)
		}
	}
	slices.SortFunc(all, func(a, b Work) int { return cmp.Or(cmp.Compare(b.Read, a.Read), cmp.Compare(a.Name, b.Name)) })
	return all
}
