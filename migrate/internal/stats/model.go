package stats

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// Model is a [File] bound to a database. Its fields are exported for
// encoding/json alone. It is not safe for concurrent use.
type Model struct {
	// Relations are the tables, and those entries of the file that nothing has
	// claimed yet. An index moves to its table once it is claimed.
	Relations []*relation
	Lacking   []string  `json:",omitempty"` // tables of the schema that the file lacks
	Extended  []string  `json:",omitempty"` // bound tables with extended statistics
	Clock     time.Time `json:",omitzero"`  // about when the statistics were gathered
	Unsized   bool      `json:",omitempty"` // the last With could not size the files
}

// Bind ties f to the database that cat describes, matching by name. It changes
// neither. conn must be a superuser's, and outside a transaction.
func Bind(ctx context.Context, conn *pgconn.PgConn, cat *pg.Catalog, f *File) (*Model, error) {
	m := &Model{Relations: cloneAll(f.relations), Clock: gatheredAt(f.relations)}
	if err := m.Follow(ctx, conn, cat); err != nil {
		return nil, err
	}
	return m, nil
}

// Rebind ties m to a database that has the same schema as the one it last
// followed, but other OIDs.
func (m *Model) Rebind(ctx context.Context, conn *pgconn.PgConn, cat *pg.Catalog) error {
	for _, r := range m.Relations {
		r.OID = 0
		for _, index := range r.Indexes {
			index.OID = 0
		}
	}
	return m.Follow(ctx, conn, cat)
}

// Clone returns a copy that follows its own database from now on.
func (m *Model) Clone() *Model {
	c := *m
	c.Relations = cloneAll(m.Relations)
	return &c
}

// canHaveStatistics reports whether t is one of the user's relations that can have
// statistics.
func canHaveStatistics(t *pg.Table) bool {
	return t.Kind != pg.View && t.Schema != pg.OwnSchema
}

func requireSuperuser(conn *pgconn.PgConn) error {
	if pg.Superuser(conn) {
		return nil
	}
	return errors.New("production's statistics can only be loaded by a superuser; connect as one, or leave out -d to use the private server")
}
