package stage

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

//go:embed signatures.sql
var signaturesSQL string

// otherCatalogsSQL writes the part of signatures.sql for the catalogs that it does
// not name. Whatever they hold counts as able to change any query, so a kind of
// object that planguard has never heard of cannot be skipped. Comments,
// dependencies and statistics say nothing that is not seen elsewhere.
const otherCatalogsSQL = `
	SELECT string_agg(format('UNION ALL SELECT 0, xmin FROM pg_catalog.%I WHERE xmin <> ''1''', relname), ' ') FROM pg_class
	WHERE oid < 16384 AND relkind = 'r' AND relnamespace = 'pg_catalog'::regnamespace AND has_table_privilege(oid, 'SELECT')
	  AND relname <> ALL (string_to_array(translate($1, E'\n)', '  '), ' '))
	  AND relname NOT IN ('pg_description', 'pg_shdescription', 'pg_shdepend', 'pg_statistic', 'pg_statistic_ext_data', 'pg_authid')`

// signature changes whenever an object's definition or rows do. Kind is a
// relkind, or a word for what is no relation.
type signature struct {
	OID        uint32
	Name, Kind string
	// Structure is the part of Definition that new columns, defaults and indexes leave alone.
	Definition, Structure int64
	Sampling              int64
	// RowType has a word for each column.
	RowType string
	File    int64
	Writes  int64
}

// stores reports whether the signature is a table's or a view's.
func (s signature) stores() bool { return len(s.Kind) == 1 && s.Kind != "S" }

// declares reports whether the signature is a function's or a type's.
func (s signature) declares() bool { return len(s.Kind) > 1 }

// prepareSignatures prepares the statement that reads them, which takes as long to plan as to run.
func prepareSignatures(ctx context.Context, conn *pgconn.PgConn) error {
	others, err := pg.Rows[string](ctx, conn, otherCatalogsSQL, signaturesSQL)
	if err != nil {
		return err
	}
	return pg.Exec(ctx, conn, "PREPARE planguard_signatures AS\n"+strings.NewReplacer("{others}", others[0], "$1", sqltext.Literal(pg.OwnSchema)).Replace(signaturesSQL))
}

func (b *Builder) readSignatures(ctx context.Context, conn *pgconn.PgConn) (_ map[uint32]signature, err error) {
	if b.prepared != conn {
		err = prepareSignatures(ctx, conn)
	}
	var rows []signature
	if err == nil {
		b.prepared = conn
		rows, err = pg.Rows[signature](ctx, conn, "EXECUTE planguard_signatures")
	}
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
	// Everything is set when something changed whose users cannot be told: a
	// role, a setting, an extension or an operator.
	Everything bool
	// Code is set when a function may work otherwise, so that a session must not keep what it has compiled.
	Code bool
	// Names holds the names of the changed relations, functions and types, before and after. They
	// have no schemas, since one table may come to hide another on the search path.
	Names map[string]depth
}

func (e *effect) add(name string, d depth) { e.Names[name] = max(e.Names[name], d) }

// changeBetween returns how deep the change between two signatures that differ goes, apart from the indexes.
func changeBetween(was, now signature) depth {
	switch {
	case was.Kind != "r" || was.Name != now.Name || was.File != now.File || was.Writes != now.Writes || !strings.HasPrefix(now.RowType, was.RowType):
		return rowsChanged
	case was.Structure != now.Structure:
		return structureChanged
	}
	return lightlyChanged
}

// touched lists the relations that a migration changed: in any way, in their
// rows, and in how their statistics are taken. Reshaped names the views and those whose row type
// changed, and declared the functions and types that are new, changed or gone.
type touched struct {
	changed, rewritten, resampled []uint32
	reshaped, declared            []string
}

// difference compares the signatures before and after a migration.
func difference(before, after map[uint32]signature) (e effect, t touched) {
	e.Names = map[string]depth{}
	for oid, was := range before {
		if now := after[oid]; now != was {
			t.changed = append(t.changed, oid)
			e.add(was.Name, changeBetween(was, now))
			if was.stores() && now.RowType != was.RowType || was.Kind == string(pg.View) {
				t.reshaped = append(t.reshaped, was.Name, now.Name)
			}
			if was.declares() {
				t.declared = append(t.declared, was.Name, now.Name)
			}
			// A query's outcome does not list the sequences that it uses.
			e.Everything = e.Everything || oid == 0 || was.Kind == "S" && now.Definition != was.Definition
		}
	}
	for oid, now := range after {
		was, existed := before[oid]
		if !existed {
			t.changed = append(t.changed, oid)
			if now.declares() {
				t.declared = append(t.declared, now.Name) // it may be taken for something old, or be what was missing
			}
			if now.stores() {
				t.reshaped = append(t.reshaped, now.Name) // it may hide a type, or be one that was missing
			}
		}
		if now != was {
			e.add(now.Name, changeBetween(was, now))
		}
		if now.File != was.File || now.Writes != was.Writes {
			t.rewritten = append(t.rewritten, oid)
		}
		if now.Sampling != was.Sampling {
			t.resampled = append(t.resampled, oid)
		}
	}
	delete(e.Names, "")
	slices.Sort(t.changed)
	return e, t
}

// namedIn reports whether the SQL may name something that changed.
func (e effect) namedIn(sql string) bool {
	sql = strings.ToLower(sql)
	for name := range e.Names {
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
	case e.Everything || pg.ReadsCatalogs(p.SQL):
		return true
	case len(e.Names) == 0:
		return false
	case last.Err != nil && last.Err.Static && last.Err.Code == pg.UndefinedTable:
		// It names a table that does not exist, which only a table of that name can mend.
		return e.namedIn(p.SQL)
	case last.Err != nil || len(last.Relations) == 0:
		return true
	case last.Profile[0].Refusal != nil && (!last.Profile[0].TimedOut || p.Kind == query.Write):
		return true // its estimate did not show what its triggers and functions use
	}
	return slices.ContainsFunc(last.Relations, func(name string) bool { return e.Names[name] > 0 }) || e.reachedBy(p.SQL)
}

// reachedBy reports whether the SQL may use something that changed without locking
// it: as a function or a type, or by a name in a string.
func (e effect) reachedBy(sql string) bool {
	return e.namedIn(sql) && slices.ContainsFunc(slices.Collect(sqltext.Tokens(sql)), func(t sqltext.Token) bool {
		return e.Names[t.Word()] > 0 || t.Kind == ast.Token_SCONST && e.namedIn(t.Text)
	})
}
