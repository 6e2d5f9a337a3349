package stage

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

//go:embed signatures.sql
var signaturesSQL string

// signature changes whenever an object's definition or rows do. Kind is a
// relkind, or a word for what is no relation.
type signature struct {
	OID        uint32
	Name, Kind string
	Definition int64
	Sampling   int64
	File       int64
	Writes     int64
}

// stores reports whether the signature is a table's or a view's.
func (s signature) stores() bool { return len(s.Kind) == 1 && s.Kind != "S" }

func readSignatures(ctx context.Context, conn *pgconn.PgConn) (map[uint32]signature, error) {
	rows, err := pg.Rows[signature](ctx, conn, signaturesSQL)
	if err != nil {
		return nil, fmt.Errorf("see what the migration changed: %w", err)
	}
	byOID := make(map[uint32]signature, len(rows))
	for _, s := range rows {
		byOID[s.OID] = s
	}
	return byOID, nil
}

// effect is what a step changed. It is read from the catalogs, not from the
// migration's text, so it covers cascades, DO blocks and Go code alike.
type effect struct {
	// everything is set when more than relations changed: a function, a type, a
	// role or a setting.
	everything bool
	// declares is set when there is a new function or type.
	declares bool
	// names holds the changed relations' names before and after, without their
	// schemas, since one table may come to hide another on the search path.
	names map[string]bool
}

// touched lists the relations that a migration changed: in any way, in their
// rows, and in how their statistics are taken.
type touched struct{ changed, rewritten, resampled []uint32 }

// difference compares the signatures before and after a migration.
func difference(before, after map[uint32]signature) (e effect, t touched) {
	e.names = map[string]bool{}
	for oid, was := range before {
		if now := after[oid]; now != was {
			t.changed = append(t.changed, oid)
			e.names[was.Name] = true
			// A query's outcome lists only the tables and views that it uses.
			e.everything = e.everything || oid == 0 || !was.stores() && now.Definition != was.Definition
		}
	}
	for oid, now := range after {
		was, existed := before[oid]
		if !existed {
			t.changed = append(t.changed, oid)
			// What is new changes no query that runs, unless it may be taken for something old.
			e.everything = e.everything || now.Kind == "overload"
			e.declares = e.declares || len(now.Kind) > 1
		}
		if now != was {
			e.names[now.Name] = true
		}
		if now.File != was.File || now.Writes != was.Writes {
			t.rewritten = append(t.rewritten, oid)
		}
		if now.Sampling != was.Sampling {
			t.resampled = append(t.resampled, oid)
		}
	}
	delete(e.names, "")
	slices.Sort(t.changed)
	return e, t
}

// namedIn reports whether the SQL may name something that changed.
func (e effect) namedIn(sql string) bool {
	sql = strings.ToLower(sql)
	for name := range e.names {
		if strings.Contains(sql, strings.ToLower(name)) {
			return true
		}
	}
	return false
}

// Affects reports whether the stage may have changed a query's outcome at an earlier one.
func (st *Stage) Affects(p *query.Probe, last measure.Outcome) bool {
	e := st.effect
	switch {
	case e.everything:
		return true
	case len(e.names) == 0:
		return false
	case last.Err != nil && last.Err.Static && last.Err.Code == pg.UndefinedTable:
		// It names a table that does not exist, which only a table of that name can mend.
		return e.namedIn(p.SQL)
	case last.Err != nil || len(last.Relations) == 0:
		return true
	case last.Profile[0].Refusal != nil && (!last.Profile[0].TimedOut || p.Kind == query.Write):
		return true // its estimate did not show what its triggers and functions use
	}
	return slices.ContainsFunc(last.Relations, func(name string) bool { return e.names[name] })
}
