package scratch

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/scratch/internal/serverwide"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

const (
	changesServer = "would change your server outside the scratch database"
	usePrivate    = "run without -d (or PLANGUARD_SERVER_URL) to use a private server"
)

// roles tracks the roles that this run makes on a user's server, where they are
// shared with every other database.
type roles struct {
	// expected has the names that texts guarded since the last Reset or Restore
	// may create, and that none of the server's own roles had then.
	expected map[string]bool
	// claimed has every name that was ever expected. The admin session holds a
	// lock for each, so that two runs never take each other's role for their own.
	claimed map[string]bool
	// ours has the expected roles that appeared.
	ours map[uint32]bool
}

// roleNames maps OIDs to names.
type roleNames map[uint32]string

func (r roles) keys() (keys []int64) {
	for name := range r.claimed {
		keys = append(keys, roleKey(name))
	}
	return keys
}

func roleKey(name string) int64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(runPrefix + name))
	return int64(h.Sum64())
}

func (r *remote) guard(ctx context.Context, sql string) error {
	routines, err := r.routines(ctx)
	if err != nil {
		return err
	}
	effects, err := serverwide.Effects(sql, routines)
	if err != nil {
		return textfile.Errorf("", 0, "this cannot be read (%v), so it is not safe to run on your server; %s", err, usePrivate)
	}
	effects = slices.DeleteFunc(effects, func(e serverwide.Effect) bool { return r.disarmed[e.Statement] })
	if len(effects) == 0 {
		return nil
	}
	if err := r.reconnect(ctx); err != nil {
		return err
	}
	if err := r.adoptRoles(ctx); err != nil {
		return err
	}
	var created []string
	for _, e := range effects {
		reason, isNew, err := r.checkEffect(ctx, e)
		if err != nil {
			return err
		}
		if e.Routine != "" {
			e.Statement += " in " + e.Routine + "()"
		}
		if reason != "" {
			return textfile.Errorf("", textfile.LineAt(sql, e.Offset), "%s %s; %s", e.Statement, reason, usePrivate)
		}
		if isNew {
			created = append(created, e.Role)
		}
	}
	for _, name := range created {
		r.roles.expected[name] = true
	}
	return nil
}

// routines returns those of the working database that belong to no extension.
func (r *remote) routines(ctx context.Context) (serverwide.Routines, error) {
	routines := serverwide.Routines{}
	return routines, r.inWorking(ctx, func(conn *pgconn.PgConn) error {
		rows, err := pg.Rows[struct{ Name, Definition string }](ctx, conn, `
			SELECT proname AS name, pg_catalog.pg_get_functiondef(p.oid) AS definition FROM pg_catalog.pg_proc p
			WHERE p.oid >= 16384 AND prokind IN ('f', 'p') AND NOT EXISTS (
			    SELECT FROM pg_catalog.pg_depend WHERE classid = p.tableoid AND objid = p.oid AND deptype = 'e')`)
		for _, row := range rows {
			routines[row.Name] = append(routines[row.Name], row.Definition)
		}
		return err
	})
}

// Join lets the sessions take any of the named roles that the migrations have
// created. On a user's server, who may create a role need not be able to become it.
func (s *Server) Join(ctx context.Context, roles []string) error {
	if s.remote == nil || len(roles) == 0 {
		return nil
	}
	return s.do(ctx, func() error { return s.remote.join(ctx, roles, s.version.Major) })
}

func (r *remote) join(ctx context.Context, names []string, major int) error {
	ours, err := r.ourRoles(ctx)
	if err != nil {
		return err
	}
	privilege, options := "SET", " WITH SET true, INHERIT false"
	if major < 16 {
		privilege, options = "MEMBER", ""
	}
	for oid, name := range ours {
		if !slices.Contains(names, name) {
			continue
		}
		able, err := queryValue[bool](ctx, r.admin, "SELECT pg_has_role($1::oid, $2::text)", oid, privilege)
		if err == nil && !able {
			err = r.admin.exec(ctx, "GRANT "+sqltext.Ident(name)+" TO CURRENT_USER"+options)
		}
		if err != nil {
			return fmt.Errorf("become the role %s: %w", sqltext.Ident(name), err)
		}
	}
	return nil
}

// checkEffect returns why an effect is refused, or whether it makes a role of ours.
func (r *remote) checkEffect(ctx context.Context, e serverwide.Effect) (reason string, isNew bool, err error) {
	switch {
	case e.Kind == serverwide.Server:
		return changesServer, false, nil
	case e.Role == "" && e.Kind == serverwide.NewRole:
		return "would create a role whose name is not written out, which could not be removed from your server", false, nil
	case e.Role == "":
		return "may change a role that these migrations did not create, on your server", false, nil
	}
	if e.Kind == serverwide.NewRole {
		if taken, err := r.claim(ctx, e.Role); err != nil || taken {
			return fmt.Sprintf("needs the role %s, which another planguard run is using on your server", sqltext.Ident(e.Role)), false, err
		}
	}
	oid, err := queryValue[uint32](ctx, r.admin, "SELECT coalesce((SELECT oid FROM pg_roles WHERE rolname = $1::name), 0)", e.Role)
	foreign := oid != 0 && !r.roles.ours[oid]
	if e.Kind == serverwide.ChangedRole && foreign {
		reason = fmt.Sprintf("would change the role %s on your server, which these migrations did not create", sqltext.Ident(e.Role))
	}
	return reason, e.Kind == serverwide.NewRole && !foreign, err
}

// claim locks a role's name for this run, unless the role is the server's own.
// It reports whether another run has it.
func (r *remote) claim(ctx context.Context, name string) (taken bool, err error) {
	if r.roles.claimed[name] {
		return false, nil
	}
	// Locking before looking means that of two runs, at least one sees the other.
	key := roleKey(name)
	if err := r.admin.exec(ctx, "SELECT pg_advisory_lock_shared($1)", key); err != nil {
		return false, err
	}
	var exists bool
	err = r.admin.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM (`+heldLocks+`) AS held WHERE key = $1 AND pid <> pg_backend_pid()),
		EXISTS (SELECT FROM pg_roles WHERE rolname = $2::name)`, fmt.Sprintf("%016x", uint64(key)), name).Scan(&taken, &exists)
	if err != nil || taken || exists {
		return taken, errors.Join(err, r.admin.exec(context.WithoutCancel(ctx), "SELECT pg_advisory_unlock_shared($1)", key))
	}
	r.roles.claimed[name] = true
	return false, nil
}

// adoptRoles records the expected roles that have appeared, and marks them as this run's.
func (r *remote) adoptRoles(ctx context.Context) error {
	if len(r.roles.expected) == 0 {
		return nil
	}
	appeared, err := r.findRoles(ctx, "SELECT oid, name FROM pg_roles JOIN unnest($1::text[]) AS name ON rolname = name::name",
		slices.Collect(maps.Keys(r.roles.expected)))
	for oid, name := range appeared {
		if r.roles.ours[oid] {
			continue
		}
		r.roles.ours[oid] = true
		// A migration's open transaction may be holding the role; only the sweep needs the mark.
		_ = r.admin.exec(ctx, "SET LOCAL lock_timeout = 100; COMMENT ON ROLE "+sqltext.Ident(name)+" IS "+sqltext.Literal(r.admin.working))
	}
	return err
}

func (r *remote) findRoles(ctx context.Context, sql string, arg any) (roleNames, error) {
	type role struct {
		OID  uint32
		Name string
	}
	rows, err := queryRows(ctx, r.admin, pgx.RowToStructByPos[role], sql, arg)
	found := roleNames{}
	for _, row := range rows {
		found[row.OID] = row.Name
	}
	return found, err
}

// ourRoles returns this run's roles that exist, under their present names.
func (r *remote) ourRoles(ctx context.Context) (roleNames, error) {
	if err := r.adoptRoles(ctx); err != nil || len(r.roles.ours) == 0 {
		return nil, err
	}
	return r.findRoles(ctx, "SELECT oid, rolname FROM pg_roles WHERE oid = ANY ($1::oid[])", slices.Collect(maps.Keys(r.roles.ours)))
}

// presentRoles is ourRoles without those set aside for snapshots.
func (r *remote) presentRoles(ctx context.Context) (roleNames, error) {
	present, err := r.ourRoles(ctx)
	maps.DeleteFunc(present, func(_ uint32, name string) bool { return strings.HasPrefix(name, r.admin.working) })
	return present, err
}

// restoreRoles leaves this run with exactly the wanted roles. Another that a
// snapshot needs is set aside under a name that no migration will ask for.
func (r *remote) restoreRoles(ctx context.Context, wanted roleNames) error {
	ours, err := r.ourRoles(ctx)
	if err != nil {
		return err
	}
	clear(r.roles.expected)
	for oid, name := range wanted {
		if ours[oid] == "" {
			return fmt.Errorf("%w: its role %s was dropped", ErrSnapshotGone, sqltext.Ident(name))
		}
	}
	var drop, setAside, bringBack []string
	for oid, name := range ours {
		aside := fmt.Sprintf("%s_%d", r.admin.working, oid)
		switch {
		case wanted[oid] == name:
			continue
		case !r.snapshotsNeed(oid):
			drop = append(drop, sqltext.Ident(name))
		case name != aside:
			setAside = append(setAside, "ALTER ROLE "+sqltext.Ident(name)+" RENAME TO "+aside)
		}
		if wanted[oid] != "" {
			bringBack = append(bringBack, "ALTER ROLE "+aside+" RENAME TO "+sqltext.Ident(wanted[oid]))
		}
	}
	if err := r.dropRoles(ctx, drop); err != nil || len(setAside)+len(bringBack) == 0 {
		return err
	}
	return r.admin.exec(ctx, strings.Join(append(setAside, bringBack...), "; "))
}

// dropRoles goes round again while that helps: a role that granted one role to
// another cannot be dropped before they are.
func (r *remote) dropRoles(ctx context.Context, roles []string) error {
	for {
		var faults []error
		before := len(roles)
		roles = slices.DeleteFunc(roles, func(role string) bool {
			err := r.admin.exec(ctx, "DROP ROLE IF EXISTS "+role)
			faults = append(faults, err)
			return err == nil
		})
		if len(roles) == 0 || len(roles) == before {
			return errors.Join(faults...)
		}
	}
}

func (r *remote) snapshotsNeed(role uint32) bool {
	for _, names := range r.snapshots {
		if names[role] != "" {
			return true
		}
	}
	return false
}
