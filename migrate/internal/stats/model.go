package stats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/pin"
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

// Notes returns, in sentences, where the plans may differ from production's.
// What the server cannot reproduce is among them once [Model.With] has run.
func (m *Model) Notes() []string {
	var tables, others, unanalyzed, estimated, rejected []string
	for _, r := range m.Relations {
		switch {
		case r.OID != 0:
			if r.Rows < 0 && r.Pages > 0 {
				unanalyzed = append(unanalyzed, r.label())
			}
			estimated = append(estimated, r.estimates()...)
			for _, c := range r.Columns {
				if c.Number != 0 && c.Rejected {
					rejected = append(rejected, r.label()+"."+c.Name)
				}
			}
		case r.Seen:
		case len(r.Columns) > 0 && r.Columns[0].Name != "":
			tables = append(tables, r.label())
		default:
			others = append(others, r.label())
		}
	}
	var notes []string
	add := func(names []string, format string) {
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, listed(slices.Compact(slices.Sorted(slices.Values(names))))))
		}
	}
	add(m.Lacking, "The statistics lack these tables, which are planned on their scratch rows: %s.")
	add(tables, "The statistics describe tables that the schema lacks: %s.")
	add(others, "The statistics describe indexes or empty tables that the schema lacks: %s.")
	add(unanalyzed, "Production has never analyzed %s, so only the size is known.")
	add(estimated, "Estimated at production's scale, since the statistics lack them: %s.")
	add(rejected, "Production's values do not fit the type of %s, so only their frequencies are used.")
	add(m.Extended, "The extended statistics of %s are not in the file, so columns count as independent.")
	if !m.Clock.IsZero() {
		notes = append(notes, "For production's plans the clock stands at "+m.Clock.Format("2006-01-02 15:04 MST")+", when the statistics seem to have been gathered.")
	}
	if m.Unsized {
		notes = append(notes, "Production's sizes cannot be reproduced on this server. The planner sees production's rows in the scratch tables' few pages, "+
			"so it underrates reading from disk and parallel plans, and takes the ends of a range from the scratch rows. The private server has no such limit on Linux and macOS.")
	}
	return notes
}

// estimates names what is estimated in a table.
func (r *relation) estimates() []string {
	if r.Estimated {
		return []string{r.label()}
	}
	var names []string
	for _, c := range r.Columns {
		if c.Estimated {
			names = append(names, r.label()+"."+c.Name)
		}
	}
	for _, index := range r.Indexes {
		if index.Estimated {
			names = append(names, index.label())
		}
	}
	return names
}

// planned reports whether t is one of the user's relations that can have
// statistics.
func planned(t *pg.Table) bool {
	return t.Kind != pg.View && t.Schema != pin.SchemaName
}

func requireSuperuser(conn *pgconn.PgConn) error {
	if conn.ParameterStatus("is_superuser") == "on" {
		return nil
	}
	return errors.New("production's statistics can only be loaded by a superuser; connect as one, or leave out -d to use the private server")
}
