package stats

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// canGrow reports whether files in dataDir can grow without taking space.
// serverDir is where the server says that its files are.
func canGrow(dataDir, serverDir string) (bool, error) {
	ours, err := os.Stat(dataDir)
	if err != nil {
		return false, err
	}
	if theirs, err := os.Stat(serverDir); err != nil || !os.SameFile(ours, theirs) {
		return false, fmt.Errorf("%s is not the server's data directory", dataDir)
	}
	return sparse(dataDir)
}

// resize gives the tables and their indexes new files of production's sizes,
// and returns the paths. The files hold no rows, so the planner finds none when
// it probes an index for a column's least or greatest value, and uses the
// histogram's.
func resize(ctx context.Context, conn *pgconn.PgConn, dataDir string, tables []*relation) ([]string, error) {
	if err := truncate(ctx, conn, tables); err != nil {
		return nil, err
	}
	relations := withIndexes(tables)
	files, err := pg.Rows[struct {
		OID     uint32
		Path    string
		Segment int64
	}](ctx, conn, `
		SELECT c.oid, pg_relation_filepath(c.oid) AS path, pg_size_bytes(current_setting('segment_size')) AS segment
		FROM pg_class c
		WHERE c.oid = ANY ($1::oid[]) AND c.relkind IN ('r', 'm', 'i')
		  -- Only what this transaction has changed can have a new file.
		  AND c.xmin = pg_current_xact_id()::xid`, pg.OIDs(oidsOf(relations)))
	if err != nil {
		return nil, err
	}
	byOID := make(map[uint32]*relation, len(relations))
	for _, r := range relations {
		byOID[r.OID] = r
	}
	var paths []string
	for _, f := range files {
		r, path := byOID[f.OID], filepath.Join(dataDir, f.Path)
		paths = append(paths, path)
		if err := errors.Join(ctx.Err(), raiseTree(path, r.Height), grow(path, r.Pages*pageSize, f.Segment)); err != nil {
			return paths, fmt.Errorf("give %s its size: %w", r.label(), err)
		}
	}
	return paths, nil
}

// truncate gives the tables new, empty files until the transaction ends.
//
// For its duration pg_class shows them as plain tables with no triggers, so
// that none fires, foreign keys do not object and materialized views are
// included. Their TOAST tables are left out, which nothing will read.
func truncate(ctx context.Context, conn *pgconn.PgConn, tables []*relation) error {
	type stored struct {
		OID      uint32 `json:"oid"`
		Name     string `json:"name"`
		Kind     string `json:"kind"`
		Triggers bool   `json:"triggers"`
	}
	rows, err := pg.Rows[stored](ctx, conn, `
		SELECT oid, oid::regclass::text AS name, relkind AS kind, relhastriggers AS triggers
		FROM pg_class WHERE oid = ANY ($1::oid[]) AND relkind IN ('r', 'm')`, pg.OIDs(oidsOf(tables)))
	if err != nil || len(rows) == 0 {
		return err
	}
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = "ONLY " + row.Name
	}
	const these = ` FROM json_to_recordset($1) AS t (oid oid, kind "char", triggers bool) WHERE c.oid = t.oid`
	if err := execJSON(ctx, conn, "UPDATE pg_class c SET relkind = 'r', relhastriggers = false, reltoastrelid = 0"+these, rows); err != nil {
		return err
	}
	if err := conn.ExecParams(ctx, "TRUNCATE "+strings.Join(names, ", "), nil, nil, nil, nil).Read().Err; err != nil {
		return err
	}
	return execJSON(ctx, conn, "UPDATE pg_class c SET relkind = t.kind, relhastriggers = t.triggers"+these, rows)
}

// grow extends a relation to size bytes with holes, which the server reads as
// new pages. Past its first segment a relation goes on in files named path.1,
// path.2 and so on.
func grow(path string, size, segment int64) error {
	info, err := os.Stat(path)
	if err != nil || info.Size() >= size {
		return err
	}
	if err := os.Truncate(path, min(size, segment)); err != nil {
		return err
	}
	for n := int64(1); n*segment < size; n++ {
		f, err := os.OpenFile(fmt.Sprintf("%s.%d", path, n), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(sameOwner(f, info), f.Truncate(min(size-n*segment, segment)), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// removeDiscarded removes the empty files that a rollback leaves until the next
// checkpoint, which a scratch server may never reach.
func removeDiscarded(paths []string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Size() == 0 {
			_ = os.Remove(path) // the checkpoint will, if this cannot
		}
	}
}
