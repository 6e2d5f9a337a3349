package history

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// versionTable is the table in which goose records migrations.
type versionTable struct {
	// written is the name as the user gave it. goose puts that into SQL as it is.
	written string
	// schema is empty if the search path decides it.
	schema, name string
}

func parseVersionTable(written string) (versionTable, error) {
	t := versionTable{written: cmp.Or(written, goose.DefaultTablename)}
	switch parts, _ := sqltext.Code(t.written); {
	case len(parts) == 1 && parts[0].Text == t.written:
		t.name = parts[0].Word()
	case len(parts) == 3 && parts[0].Word() != "" && parts[0].Text+"."+parts[2].Text == t.written:
		t.schema, t.name = parts[0].Word(), parts[2].Word()
	}
	if t.name == "" {
		return t, fmt.Errorf(`goose's version table cannot be named %q; write it as SQL does: versions, app.versions or "Versions"`, t.written)
	}
	return t, nil
}

// Table returns the label of goose's version table.
func (h *History) Table() string { return pg.Label(cmp.Or(h.table.schema, "public"), h.table.name) }

// Records reports whether t is goose's version table.
func (h *History) Records(t *pg.Table) bool {
	return t.Name == h.table.name && (h.table.schema == "" || h.table.schema == t.Schema)
}

// Prelude returns the SQL that comes between the setup file and the first
// migration. goose does not create the schema of its version table.
func (h *History) Prelude() string {
	if h.table.schema == "" {
		return ""
	}
	return "CREATE SCHEMA IF NOT EXISTS " + sqltext.Ident(h.table.schema)
}

// versionStore finds the version table as the goose command does, and notes when each migration's transaction began.
type versionStore struct {
	database.Store
	began *[]time.Time
}

// TableExists looks along the whole search path, and takes quoted names.
func (s versionStore) TableExists(ctx context.Context, db database.DBTxConn) (exists bool, err error) {
	err = db.QueryRowContext(ctx, "SELECT pg_catalog.to_regclass($1) IS NOT NULL", s.Tablename()).Scan(&exists)
	return exists, err
}

// Insert records a migration, in its own transaction if it has one.
func (s versionStore) Insert(ctx context.Context, db database.DBTxConn, request database.InsertRequest) error {
	if err := s.Store.Insert(ctx, db, request); err != nil {
		return recordingError{err}
	}
	var began time.Time
	err := db.QueryRowContext(ctx, "SELECT CURRENT_TIMESTAMP").Scan(&began)
	*s.began = append(*s.began, began)
	return err
}

// recordingError is the failure of goose's own statement after a migration's last.
type recordingError struct{ error }

func (e recordingError) Unwrap() error { return e.error }
