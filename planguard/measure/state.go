package measure

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// State describes the schema and rows that a [Database] holds at one moment. Only the Catalog is required.
type State struct {
	Catalog *pg.Catalog
	// Generated holds the OIDs of the tables whose rows planguard made.
	Generated map[uint32]bool
	// Memo remembers outcomes on this state.
	Memo *Memo
	// Versions lets a measurement of another state stand for one of this.
	Versions Versions
	// Copies makes cleaning up after a write cheaper.
	Copies Copies
	// Loose lists the tables that a rewrite would change, since their rows were stored with other columns.
	Loose []uint32
	// Replicate copies the database, whose sessions it may end.
	Replicate func(context.Context) (Replica, error)
}

// Versions holds a [Version] for each table and view, by its name without the schema, and one for
// [Everything]. A function or type has one if it has changed since that did, or uses what has.
type Versions map[string]Version

// Everything is the key in [Versions] for all that has none of its own.
const Everything = ""

// Version tells whether a table is the same in two states. Each field changes when the one above it does.
type Version struct {
	// Rows stands for the rows and the columns that they have, but for columns that were added after them.
	Rows string
	// Structure also stands for the constraints, triggers, statistics and indexes, but for
	// the dropping of a plain index, which changes no plan that did not use it.
	Structure string
	// Whole stands for everything.
	Whole string
}

// Copies puts tables back from copies of their files.
type Copies interface {
	// Keep copies those of the tables that have no copy yet.
	Keep(ctx context.Context, conn *pgconn.PgConn, tables []uint32) error
	// Restore reports whether the table had a copy.
	Restore(ctx context.Context, conn *pgconn.PgConn, table uint32) (bool, error)
}
