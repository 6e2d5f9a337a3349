package measure

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/internal/policy"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

// On a scratch database, a query that has no role and reaches a table with row
// security runs twice. As the owner it shows which tables it reaches, and gives
// the digest of its rows, which so does not depend on the tenant that is chosen.
// As a role that the policies bind it gives the figures.

// guard is what a [Database] knows of the row security in its present state.
type guard struct {
	// tables are those with row security.
	tables []*pg.Table
	// binder is set on a scratch database that has any.
	binder   *policy.Binder
	bindings map[string][]*policy.Binding // by query, values and settings
	// session runs the bound queries. They leave their settings behind as empty
	// strings, which other queries could tell from unset ones.
	session *session
}

// resetGuard starts afresh on the present catalog.
func (d *Database) resetGuard() {
	closeSessions(d.guard.session)
	d.guard = guard{bindings: map[string][]*policy.Binding{}}
	for _, t := range d.Catalog().Tables {
		if t.RowSecurity {
			d.guard.tables = append(d.guard.tables, t)
		}
	}
}

// binds reports whether queries may be bound. They must then run one at a time,
// since roles and grants are made in their transactions.
func (d *Database) binds() bool { return d.opts.Scratch && len(d.guard.tables) > 0 }

// prepareGuard must be called before tasks are run.
func (d *Database) prepareGuard(ctx context.Context) (err error) {
	s := d.sessions[0]
	if s.conn.TxStatus() != 'I' {
		return nil
	}
	if s.tainted {
		fresh, err := d.connect(ctx, d.config)
		if err != nil {
			return err
		}
		closeSessions(s)
		d.sessions[0] = fresh
	}
	if d.binds() && d.guard.binder == nil {
		d.guard.binder, err = policy.Load(ctx, d.Conn(), d.Catalog())
	}
	return err
}

// runGuarded makes an attempt on a database that has row security.
func (s *session) runGuarded(ctx context.Context, at attempt) (Outcome, error) {
	switch at.binding = (&policy.Binding{}); {
	case !s.db.opts.Scratch || at.Role != "":
		return s.runAsGiven(ctx, at)
	case s.conn.TxStatus() != 'I':
		// Only this connection sees the caller's transaction, in which no row may be read.
		if last := at.Last.First(); last != nil && last.Binding != nil {
			at.binding, s.tainted = last.Binding, s.tainted || len(last.Binding.Settings) > 0
		} else if s.db.guard.binder != nil {
			at.binding = s.db.guard.binder.Owner()
		}
		return s.runUnder(ctx, at)
	}

	g := &s.db.guard
	at.binding = g.binder.Owner()
	owner, err := s.run(ctx, at)
	names := owner.Relations
	if owner.Err != nil {
		names = query.Words(at.SQL) // a default or a trigger may have missed a setting
	}
	tables := g.among(names)
	if err != nil || len(tables) == 0 || owner.Err != nil && (owner.Err.Static || owner.Err.Code == pg.ReadOnlySQLTransaction) {
		return owner, err
	}
	bindings, err := s.bind(ctx, at, tables)
	if err != nil {
		return Outcome{}, err
	}
	at.noDigest, g.session.sequences, g.session.copies = true, s.sequences, s.copies
	for _, at.binding = range bindings {
		o, err := g.session.runUnder(ctx, at)
		switch {
		case err != nil:
			return o, err
		case o.Err == nil:
			if m := owner.Profile.First(); m != nil {
				o.Profile[0].Result = m.Result
			}
			o.Relations = slices.Compact(slices.Sorted(slices.Values(append(o.Relations, owner.Relations...))))
			return o, nil
		case o.Err.Code.In(pg.QueryCanceled, pg.ReadOnlySQLTransaction, policy.Recursion),
			owner.Err != nil && o.Err.Code != pg.InsufficientPrivilege && !o.Err.Invalid():
			return o, nil // not for want of anything that planguard could have given it
		}
	}
	if at.set == LargeTenant {
		return unusable("there is no large tenant that it can run for"), nil
	}
	if m := owner.Profile.First(); m != nil {
		m.Binding = g.binder.Owner(tables...)
	}
	return owner, nil
}

// among returns the tables with row security that have one of the names.
func (g *guard) among(names []string) []*pg.Table {
	return slices.DeleteFunc(slices.Clone(g.tables), func(t *pg.Table) bool { return !slices.Contains(names, t.Name) })
}

// bind returns the bindings to try for an attempt, and opens their session.
func (s *session) bind(ctx context.Context, at attempt, tables []*pg.Table) (_ []*policy.Binding, err error) {
	g := &s.db.guard
	if g.session == nil {
		if g.session, err = s.db.connect(ctx, s.db.config); err != nil {
			return nil, err
		}
	}
	at.generic = false
	request := policy.Request{Tables: tables, Configure: s.settingsSQL(at), Given: map[string]string{}, Large: at.set == LargeTenant}
	request.Drawn = slices.ContainsFunc(at.values, func(v query.Value) bool { _, given := at.Given[v.Name]; return !given })
	if request.SQL, err = query.Bind(at.sql, at.values); err != nil {
		return nil, nil //nolint:nilerr // the run as the owner has reported it
	}
	for name, value := range at.Settings {
		request.Given[strings.ToLower(name)] = value
	}
	key := fmt.Sprintln(request.Large, request.Drawn, request.Configure, request.SQL)
	if _, known := g.bindings[key]; !known {
		bindings, err := g.binder.Bind(ctx, g.session.conn, request)
		if err != nil {
			return nil, err
		}
		g.bindings[key] = bindings
	}
	return g.bindings[key], nil
}

// runUnder makes an attempt under its binding, and records that.
func (s *session) runUnder(ctx context.Context, at attempt) (Outcome, error) {
	o, err := s.run(ctx, at)
	if m := o.Profile.First(); m != nil && len(at.binding.Bound)+len(at.binding.Unchecked) > 0 {
		m.Binding = at.binding
	}
	return o, err
}

// runAsGiven makes an attempt as the user's role, and records which tables' row security binds that.
func (s *session) runAsGiven(ctx context.Context, at attempt) (Outcome, error) {
	o, err := s.run(ctx, at)
	var oids []uint32
	for _, t := range s.db.guard.among(o.Relations) {
		oids = append(oids, t.OID)
	}
	if len(oids) == 0 {
		return o, err
	}
	binding := &policy.Binding{}
	o.Profile[0].Binding = binding
	_, err = s.transact(ctx, at, statement{sql: s.settingsSQL(at)}, statement{
		sql: "SELECT t FROM unnest('" + pg.OIDs(oids) + "'::oid[]) t WHERE pg_catalog.row_security_active(t)",
		read: func(r *pgconn.ResultReader) {
			for r.NextRow() {
				binding.Bound = append(binding.Bound, s.db.Catalog().ByOID(uint32(number(r.Values()[0]))).String())
			}
		},
	})
	return o, err
}

// setsUp reports whether the attempt's transaction starts by writing to the catalogs.
func (t attempt) setsUp() bool { return t.binding != nil && t.binding.Setup != "" }

// enter returns the statements that put a transaction under the attempt's binding.
func (t attempt) enter() []statement {
	if t.binding == nil {
		return nil
	}
	var statements []statement
	if t.setsUp() {
		statements = append(statements, statement{sql: t.binding.Setup})
	}
	settings := map[string]string{}
	maps.Copy(settings, t.binding.Settings)
	if t.binding.Role != "" {
		settings["role"] = t.binding.Role
	}
	if !t.writable {
		settings["transaction_read_only"] = "on"
	}
	return append(statements, statement{sql: pg.SetConfig(true, settings)})
}

// beginLookup returns the script that opens a transaction to look up an attempt's values in.
func (s *session) beginLookup(at attempt) string {
	if binder := s.db.guard.binder; binder != nil && at.Role == "" {
		return "BEGIN; " + binder.Owner().Setup + "; SET TRANSACTION READ ONLY; " + s.settingsSQL(at)
	}
	return "BEGIN READ ONLY; " + s.settingsSQL(at)
}
