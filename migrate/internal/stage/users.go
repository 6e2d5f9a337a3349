package stage

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Calling a function or using a type takes no lock, so no outcome lists it. This file
// finds all that uses one, directly or not, until it comes to what a query locks or names.

//go:embed users.sql
var usersSQL string

// use is a row of users.sql.
type use struct{ Used, Name, Kind string }

// anyChange is what is used by those whose uses cannot be told.
const anyChange = ""

func viewsCatalogs(t *pg.Table) bool { return t.Kind == pg.View && pg.ReadsCatalogs(t.Definition) }

// source is the text of a function, whose uses the server does not track.
type source struct{ Name, Text string }

// mentions reports whether the text, which is in lower case, has a name as a word of its own.
func (s source) mentions(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(s.Text, name) && (!slices.Equal(sqltext.Names(name), []string{name}) || slices.Contains(sqltext.Names(s.Text), name))
}

// followUses adds to the effect what uses a changed function, type or view, or a reshaped table
// as a type, and whatever reads the catalogs. Cat describes the schema before the change.
func (e *effect) followUses(ctx context.Context, conn *pgconn.PgConn, cat *pg.Catalog, t touched) error {
	pending := slices.DeleteFunc(slices.Concat(t.reshaped, t.declared), func(name string) bool { return name == "" })
	if e.Everything || len(pending) == 0 && len(cat.Calls) == 0 && !slices.ContainsFunc(cat.Tables, viewsCatalogs) {
		return nil
	}
	uses, err := pg.Rows[use](ctx, conn, usersSQL)
	var sources []source
	if err == nil {
		sources, err = pg.Rows[source](ctx, conn, `
			SELECT proname AS name, lower(prosrc) AS text FROM pg_proc
			WHERE oid >= 16384 AND probin IS NULL AND pronamespace NOT IN ('pg_catalog'::regnamespace, $1::regnamespace)`, pg.OwnSchema)
	}
	if err != nil {
		return fmt.Errorf("see what uses the migration's changes: %w", err)
	}
	for _, s := range sources {
		// A name that is put together at run time may be that of anything.
		if pg.ReadsCatalogs(s.Text) || len(pending) > 0 && (s.mentions("execute") || s.mentions("regclass")) {
			uses = append(uses, use{anyChange, s.Name, "function"})
		}
	}
	for _, view := range cat.Tables {
		if viewsCatalogs(view) {
			uses = append(uses, use{anyChange, view.Name, "relation"})
		}
	}
	pending = append(pending, anyChange)
	for followed := map[string]bool{}; len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		if followed[name] {
			continue
		}
		followed[name] = true
		for _, s := range sources {
			if name != anyChange && s.mentions(name) {
				uses = append(uses, use{name, s.Name, "function"})
			}
		}
		for _, u := range uses {
			switch {
			case u.Used != name:
			case u.Kind == "":
				e.Everything = true
			case u.Kind == "relation":
				e.add(u.Name, structureChanged)
			default:
				e.add(u.Name, rowsChanged)
				e.Code, pending = e.Code || u.Kind == "function", append(pending, u.Name)
			}
		}
	}
	return nil
}
