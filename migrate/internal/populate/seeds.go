package populate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// Seed is a file of the user's own rows.
type Seed struct {
	File    string
	Version int64 // of the migration that it follows; 0 if the name has no number
	SQL     string
	// Optional marks a setup file that was found rather than given. It runs as soon as it can, if ever.
	Optional bool
}

// LoadSeeds reads the .sql files in dir, sorted by version and then by name.
func LoadSeeds(dir string) ([]Seed, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var seeds []Seed
	for _, file := range files {
		name := file.Name()
		if file.IsDir() || strings.HasPrefix(name, ".") || !strings.EqualFold(filepath.Ext(name), ".sql") {
			continue
		}
		seed := Seed{File: filepath.Join(dir, name)}
		if rest := strings.TrimLeft(name, "0123456789"); rest != name && strings.ContainsAny(rest[:1], "_-. ") {
			if seed.Version, err = strconv.ParseInt(strings.TrimSuffix(name, rest), 10, 64); err != nil {
				return nil, textfile.Errorf(seed.File, 0, "the number in the name is too large for a migration's version")
			}
		}
		if seed.SQL, err = textfile.Read(seed.File); err != nil {
			return nil, err
		}
		seeds = append(seeds, seed)
	}
	slices.SortStableFunc(seeds, func(a, b Seed) int { return cmp.Compare(a.Version, b.Version) })
	return seeds, nil
}

// writesSQL counts the rows that the session has written to each root table.
const writesSQL = `
	SELECT coalesce(pg_partition_root(oid)::oid, oid) AS oid,
	       sum(pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid)) AS rows
	FROM pg_class WHERE relkind = 'r' AND relpersistence <> 't' AND oid >= 16384 GROUP BY 1 ORDER BY 1`

type writes struct {
	OID  uint32
	Rows int64
}

// Run loads the seed and returns the root tables that it wrote to. If it fails,
// nothing has changed, not even a sequence, and the error is a [*textfile.Error].
// Either way the session keeps its settings. It must not be in a transaction.
func (s Seed) Run(ctx context.Context, conn *pgconn.PgConn) (tables []uint32, err error) {
	statements, err := splitScript(s.File, s.SQL)
	if err != nil {
		return nil, err
	}
	return s.run(ctx, conn, statements, nil)
}

// run loads the statements: in bulk, if it is given the tables that they fill.
func (s Seed) run(ctx context.Context, conn *pgconn.PgConn, statements []statement, bulk []uint32) (tables []uint32, err error) {
	positions, err := pg.Sequences(ctx, conn)
	if err != nil {
		return nil, s.locate(0, err)
	}
	if tables, err = s.load(ctx, conn, statements, bulk); err != nil {
		undo := []string{"ROLLBACK"}
		for _, position := range positions {
			undo = append(undo, position.Restore())
		}
		if failure := pg.Exec(ctx, conn, undo...); failure != nil && !conn.IsClosed() {
			return nil, errors.Join(err, failure)
		}
		return nil, err
	}
	return tables, nil
}

func (s Seed) load(ctx context.Context, conn *pgconn.PgConn, statements []statement, bulk []uint32) ([]uint32, error) {
	restore, err := firstColumn(ctx, conn, `
		SELECT format('SELECT set_config(%L, %L, false)', name, current_setting(name))
		FROM (SELECT name FROM pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction\_%' UNION ALL SELECT 'role') s`,
		"BEGIN", resetRandom)
	if err != nil {
		return nil, s.locate(0, err)
	}
	before, err := pg.Rows[writes](ctx, conn, writesSQL)
	if err == nil && bulk != nil {
		err = pg.Exec(ctx, conn, suspendIndexes(bulk), "SET LOCAL session_replication_role = replica")
	}
	if err != nil {
		return nil, s.locate(0, err)
	}
	clock, err := pg.ReadClock(ctx, conn)
	if err != nil {
		return nil, s.locate(0, err)
	}
	for _, st := range statements {
		st.sql = clock.Pin(st.sql)
		if err := s.exec(ctx, conn, st); err != nil {
			return nil, err
		}
	}
	if err := pg.Exec(ctx, conn, append([]string{"SET CONSTRAINTS ALL IMMEDIATE", "RESET SESSION AUTHORIZATION", "RESET ALL"}, restore...)...); err != nil {
		return nil, s.locate(0, err)
	}
	after, err := pg.Rows[writes](ctx, conn, writesSQL)
	if err != nil {
		return nil, s.locate(0, err)
	}
	earlier := map[uint32]int64{}
	for _, w := range before {
		earlier[w.OID] = w.Rows
	}
	var tables []uint32
	for _, w := range after {
		if w.Rows != earlier[w.OID] {
			tables = append(tables, w.OID)
		}
	}
	if bulk != nil {
		if err := checkBulk(ctx, conn, bulk, tables); err != nil {
			return nil, err
		}
	}
	if err := advanceSequences(ctx, conn, tables); err != nil {
		return nil, s.locate(0, err)
	}
	return tables, s.locate(0, pg.Exec(ctx, conn, "COMMIT"))
}

// RunPlain runs the file as psql would, stopping at the first error: unchanged, and
// with each statement in a transaction of its own unless the file begins one.
func (s Seed) RunPlain(ctx context.Context, conn *pgconn.PgConn) error {
	if s.Optional { // it may be tried again, so it must leave nothing behind
		s.SQL = "BEGIN; " + s.SQL + "\n; COMMIT;"
	}
	statements, err := (&script{plain: true}).split(s.File, s.SQL)
	if err != nil {
		return err
	}
	if err := pg.Exec(ctx, conn, resetRandom); err != nil {
		return s.locate(0, err)
	}
	for _, st := range statements {
		if err := s.exec(ctx, conn, st); err != nil {
			return err
		}
	}
	if conn.TxStatus() != 'I' {
		return textfile.Errorf(s.File, 0, "it begins a transaction and does not commit it")
	}
	return nil
}

func (s Seed) exec(ctx context.Context, conn *pgconn.PgConn, st statement) (err error) {
	if st.copies {
		_, err = conn.CopyFrom(ctx, strings.NewReader(st.data), st.sql)
	} else {
		// The extended protocol takes one statement only, so none can hide a COMMIT.
		_, err = conn.ExecParams(ctx, st.sql, nil, nil, nil, nil).Close()
	}
	return s.locate(st.line+linesInto(st.sql, err), err)
}

func (s Seed) locate(line int, err error) error {
	if err == nil {
		return nil
	}
	return &textfile.Error{File: s.File, Line: line, Err: err}
}

// linesInto returns how many lines below the start of a statement its error lies.
func linesInto(sql string, err error) int {
	var refusal *pgconn.PgError
	if !errors.As(err, &refusal) {
		return 0
	}
	if _, context, ok := strings.Cut(refusal.Where, "COPY "); ok {
		var line int
		_, context, _ = strings.Cut(context, ", line ")
		_, _ = fmt.Sscanf(context, "%d", &line)
		return strings.Count(sql, "\n") + line
	}
	return max(pg.ErrorLine(refusal, sql+" ")-1, 0) // the server can place an error just past the end
}
