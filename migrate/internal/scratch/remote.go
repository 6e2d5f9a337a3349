package scratch

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/planguard/planguard/migrate/internal/scratch/internal/install"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// A run's name is runPrefix and the key of an advisory lock that its admin
// session holds. Its databases' names begin with it, and its roles have it as
// their comment.
const (
	runPrefix  = "planguard_scratch_"
	runPattern = `'^` + runPrefix + `([0-9a-f]{16})(?:_\d+)?$'`

	// heldLocks lists the server's advisory locks by key, in hexadecimal. Trying
	// to take one would miss a run that connects through another database.
	heldLocks = `SELECT lpad(to_hex(classid::bigint), 8, '0') || lpad(to_hex(objid::bigint), 8, '0') AS key, pid
		FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1`

	connectTimeout = 15 * time.Second
)

// remote is a user's server.
type remote struct {
	*admin
	session    *pgx.ConnConfig
	key        int64
	autovacuum bool
	roles      roles
	copies     map[string]roleNames // the roles that each snapshot had
	stopTicker context.CancelFunc
}

func openRemote(ctx context.Context, config Config) (*Server, error) {
	session, err := pg.ParseURL(config.URL)
	if err != nil {
		return nil, err
	}
	if session.RuntimeParams["options"] == os.Getenv("PGOPTIONS") {
		delete(session.RuntimeParams, "options")
	}
	pin(session)
	session.ConnectTimeout = cmp.Or(session.ConnectTimeout, connectTimeout)
	var key [8]byte
	_, _ = rand.Read(key[:])
	through := session.Database
	session.Database = fmt.Sprintf("%s%x", runPrefix, key)

	r := &remote{
		admin: newAdmin(session, through, config.Log), session: session, key: int64(binary.BigEndian.Uint64(key[:])),
		roles: newRoles(), copies: map[string]roleNames{},
	}
	r.greet = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SELECT pg_advisory_lock_shared(unnest($1::bigint[]))", append(r.roles.keys(), r.key))
		return err
	}
	version, err := r.inspect(ctx)
	if err != nil {
		r.disconnect()
		return nil, cmp.Or(ctx.Err(), err)
	}
	r.sweep(ctx)
	s := &Server{version: version, session: session, url: strings.TrimSpace(config.URL), remote: r, host: r}
	ticking, stop := context.WithCancel(context.Background())
	r.stopTicker = stop
	go s.tick(ticking)
	return s, nil
}

// inspect checks that the server can hold a scratch database.
func (r *remote) inspect(ctx context.Context) (v Version, err error) {
	conn, err := r.connect(ctx)
	if err != nil {
		return v, err
	}
	if v.Major, v.Full, err = install.ParseVersion(conn.PgConn().ParameterStatus("server_version")); err != nil {
		return v, err
	}
	var standby, allowed bool
	err = conn.QueryRow(ctx, `SELECT pg_is_in_recovery(), rolsuper OR rolcreatedb, current_setting('autovacuum')::bool
		FROM pg_roles WHERE rolname = current_user`).Scan(&standby, &allowed, &r.autovacuum)
	switch {
	case err != nil:
	case standby:
		err = errors.New("the server is a read-only standby, so it cannot hold a scratch database; " + usePrivate)
	case !allowed:
		err = fmt.Errorf("the role %s may not create databases; give it CREATEDB, or %s", sqltext.Ident(r.config.User), usePrivate)
	}
	return v, err
}

// tick marks new roles soon after they appear, so that they are swept if this
// run is killed, and takes the run's locks again if its session was dropped.
func (s *Server) tick(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			limited, cancel := context.WithTimeout(context.Background(), connectTimeout)
			_ = s.do(limited, func() error { return errors.Join(s.remote.revive(limited), s.remote.adoptRoles(limited)) })
			cancel()
		}
	}
}

// revive replaces an admin session that the server or the network has dropped.
func (r *remote) revive(ctx context.Context) error {
	if r.conn != nil && r.conn.Ping(ctx) != nil {
		r.disconnect()
	}
	_, err := r.connect(ctx)
	return err
}

// sweep drops the databases and roles of runs that hold no lock. A run takes
// its lock before it creates anything, so a live run's are never among them.
func (r *remote) sweep(ctx context.Context) {
	abandoned := func(from string) []string {
		names, _ := all(ctx, r.admin, pgx.RowTo[string], `SELECT name FROM (`+from+`) AS made (name, run)
			WHERE run ~ `+runPattern+` AND substring(run FROM `+runPattern+`) NOT IN (SELECT key FROM (`+heldLocks+`) AS held)`)
		return names
	}
	// What cannot be dropped now is no fault of this run, and is tried again by the next.
	for _, name := range abandoned("SELECT datname, datname FROM pg_database WHERE pg_has_role(datdba, 'USAGE')") {
		_ = r.dropDatabase(ctx, name)
	}
	for _, name := range abandoned("SELECT rolname, shobj_description(oid, 'pg_authid') FROM pg_roles") {
		_ = r.exec(ctx, "DROP ROLE "+sqltext.Ident(name))
	}
}

func (r *remote) administrator() *admin { return r.admin }

func (r *remote) reset(ctx context.Context) error {
	if err := r.dropWorking(ctx, nil); err != nil {
		return err
	}
	if err := r.createEmpty(ctx, ""); err != nil {
		return err
	}
	return r.inWorking(ctx, func(*pgx.Conn) error { return nil })
}

// dropWorking drops the working database and leaves only the given roles of ours.
func (r *remote) dropWorking(ctx context.Context, keep roleNames) error {
	if err := r.revive(ctx); err != nil {
		return err
	}
	if err := r.dropDatabase(ctx, r.working); err != nil {
		return err
	}
	return r.restoreRoles(ctx, keep)
}

// inWorking calls use with a session that has proved to be in the working
// database; behind a proxy, the name asked for need not be the one reached.
func (r *remote) inWorking(ctx context.Context, use func(*pgx.Conn) error) error {
	conn, err := pgx.ConnectConfig(ctx, r.session)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var reached string
	if err := conn.QueryRow(ctx, "SELECT pg_catalog.current_database()", pgx.QueryExecModeExec).Scan(&reached); err != nil {
		return err
	}
	if reached != r.working {
		return fmt.Errorf("a connection to the scratch database reached the database %s instead; connect to the server directly, not through a proxy", sqltext.Ident(reached))
	}
	return use(conn)
}

// holdAutovacuum sets each table's own option, since autovacuum has no switch
// for one database. A TOAST table follows its owner's options.
func (r *remote) holdAutovacuum(ctx context.Context) error {
	return r.inWorking(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `DO $$
			DECLARE t regclass;
			BEGIN
				FOR t IN SELECT oid FROM pg_catalog.pg_class
					WHERE oid >= 16384 AND relkind IN ('r', 'm') AND relpersistence <> 't' AND pg_has_role(relowner, 'USAGE')
						AND (reloptions @> '{autovacuum_enabled=false}') IS NOT TRUE
				LOOP
					EXECUTE format('ALTER TABLE %s SET (autovacuum_enabled = false)', t);
				END LOOP;
			END $$`)
		return err
	})
}

func (r *remote) snapshot(ctx context.Context, name string) error {
	if err := r.revive(ctx); err != nil {
		return err
	}
	if err := r.clone(ctx, r.working, name); err != nil {
		return err
	}
	present, err := r.presentRoles(ctx)
	r.copies[name] = present
	return err
}

func (r *remote) restore(ctx context.Context, name string) error {
	saved, ok := r.copies[name]
	if !ok {
		return ErrSnapshotGone
	}
	if err := r.dropWorking(ctx, saved); err != nil {
		return err
	}
	return r.clone(ctx, name, r.working)
}

// clone copies a database with what ALTER DATABASE SET gave it, which a
// template does not pass on.
func (r *remote) clone(ctx context.Context, from, to string) error {
	if err := r.copyDatabase(ctx, from, to, ""); err != nil {
		return err
	}
	// FROM CURRENT takes a value as it is stored, where SET would quote a list as one item.
	scripts, err := all(ctx, r.admin, pgx.RowTo[string], `
		SELECT format('SELECT pg_catalog.set_config(%L, %L, true); ALTER %s DATABASE %I SET %1$I FROM CURRENT',
			split_part(setting, '=', 1), substr(setting, strpos(setting, '=') + 1),
			CASE WHEN setrole <> 0 THEN 'ROLE ' || setrole::regrole || ' IN' END, $2::text)
		FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) AS setting
		WHERE d.datname = $1`, from, to)
	if err != nil {
		return err
	}
	for _, script := range scripts {
		if err := r.exec(ctx, script); err != nil {
			return err
		}
	}
	return nil
}

func (r *remote) dropSnapshot(ctx context.Context, name string) error {
	delete(r.copies, name)
	if err := r.revive(ctx); err != nil {
		return err
	}
	return r.dropDatabase(ctx, name)
}

func (r *remote) close(ctx context.Context) error {
	r.stopTicker()
	defer r.disconnect()
	clear(r.copies)
	if err := r.dropAll(ctx); err != nil {
		return fmt.Errorf("%s or its roles may be left on the server, for the next run to remove: %w", r.working, err)
	}
	return nil
}

func (r *remote) dropAll(ctx context.Context) error {
	if err := r.revive(ctx); err != nil {
		return err
	}
	names, err := all(ctx, r.admin, pgx.RowTo[string], "SELECT datname FROM pg_database WHERE starts_with(datname, $1)", r.working)
	for _, name := range names {
		err = errors.Join(err, r.dropDatabase(ctx, name))
	}
	return errors.Join(err, r.restoreRoles(ctx, nil))
}
