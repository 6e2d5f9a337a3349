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
	"github.com/jackc/pgx/v5/pgconn"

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

// remote is a server that the user named by its URL.
type remote struct {
	admin      *admin
	session    *pgx.ConnConfig
	key        int64 // of the advisory lock that shows this run to be alive
	autovacuum bool
	roles      roles
	disarmed   map[string]bool      // the calls that fail by themselves in the working database
	snapshots  map[string]roleNames // the roles that each snapshot had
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
	applyPinned(session)
	session.ConnectTimeout = cmp.Or(session.ConnectTimeout, connectTimeout)
	var key [8]byte
	_, _ = rand.Read(key[:])
	adminDatabase := session.Database
	session.Database = fmt.Sprintf("%s%x", runPrefix, key)

	r := &remote{
		admin: newAdmin(session, adminDatabase, config.Log), session: session, key: int64(binary.BigEndian.Uint64(key[:])),
		roles:     roles{expected: map[string]bool{}, claimed: map[string]bool{}, ours: map[uint32]bool{}},
		snapshots: map[string]roleNames{},
	}
	r.admin.onConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SELECT pg_advisory_lock_shared(unnest($1::bigint[]))", append(r.roles.keys(), r.key))
		return err
	}
	version, err := r.checkServer(ctx)
	if err != nil {
		r.admin.disconnect()
		return nil, cmp.Or(ctx.Err(), err)
	}
	r.sweep(ctx)
	s := &Server{version: version, session: session, admin: r.admin, remote: r, host: r}
	if text := strings.TrimSpace(config.URL); strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://") {
		s.url = text
	}
	ticking, stop := context.WithCancel(context.Background())
	r.stopTicker = stop
	go s.maintain(ticking)
	return s, nil
}

// checkServer checks that the server can hold a scratch database.
func (r *remote) checkServer(ctx context.Context) (v Version, err error) {
	conn, err := r.admin.connect(ctx)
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
		err = fmt.Errorf("the role %s may not create databases; give it CREATEDB, or %s", sqltext.Ident(r.admin.config.User), usePrivate)
	}
	return v, err
}

// maintain marks new roles soon after they appear, so that they are swept if this
// run is killed, and takes the run's locks again if its session was dropped.
func (s *Server) maintain(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			limited, cancel := context.WithTimeout(context.Background(), connectTimeout)
			_ = s.do(limited, func() error { return errors.Join(s.remote.reconnect(limited), s.remote.adoptRoles(limited)) })
			cancel()
		}
	}
}

// reconnect replaces an admin session that the server or the network has dropped.
func (r *remote) reconnect(ctx context.Context) error {
	if r.admin.conn != nil && r.admin.conn.Ping(ctx) != nil {
		r.admin.disconnect()
	}
	_, err := r.admin.connect(ctx)
	return err
}

// sweep drops the databases and roles of runs that hold no lock. A run takes
// its lock before it creates anything, so a live run's are never among them.
func (r *remote) sweep(ctx context.Context) {
	abandoned := func(run string) string {
		return run + " ~ " + runPattern + " AND substring(" + run + " FROM " + runPattern + ") NOT IN (SELECT key FROM (" + heldLocks + ") AS held)"
	}
	// What cannot be dropped now is no fault of this run, and is tried again by the next.
	_ = r.admin.dropDatabases(ctx, "pg_has_role(datdba, 'USAGE') AND "+abandoned("datname::text"))
	roles, _ := queryRows(ctx, r.admin, pgx.RowTo[string], "SELECT rolname FROM pg_roles WHERE "+abandoned("shobj_description(oid, 'pg_authid')"))
	for _, name := range roles {
		_ = r.admin.exec(ctx, "DROP ROLE "+sqltext.Ident(name))
	}
}

func (r *remote) reset(ctx context.Context) error {
	if err := r.dropWorking(ctx, nil); err != nil {
		return err
	}
	if err := r.admin.createEmpty(ctx, ""); err != nil {
		return err
	}
	return r.inWorking(ctx, func(conn *pgconn.PgConn) error { return r.disarmSlots(ctx, conn) })
}

// dropWorking drops the working database and leaves only the given roles of ours.
func (r *remote) dropWorking(ctx context.Context, keep roleNames) error {
	if err := r.reconnect(ctx); err != nil {
		return err
	}
	if err := r.admin.dropDatabase(ctx, r.admin.working); err != nil {
		return err
	}
	return r.restoreRoles(ctx, keep)
}

func (r *remote) execInWorking(ctx context.Context, statements ...string) error {
	return r.inWorking(ctx, func(conn *pgconn.PgConn) error { return pg.Exec(ctx, conn, statements...) })
}

// inWorking calls use with a session that has proved to be in the working
// database; behind a proxy, the name asked for need not be the one reached.
func (r *remote) inWorking(ctx context.Context, use func(*pgconn.PgConn) error) error {
	conn, err := pgx.ConnectConfig(ctx, r.session)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var reached string
	if err := conn.QueryRow(ctx, "SELECT pg_catalog.current_database()", pgx.QueryExecModeExec).Scan(&reached); err != nil {
		return err
	}
	if reached != r.admin.working {
		return fmt.Errorf("a connection to the scratch database reached the database %s instead; connect to the server directly, not through a proxy", sqltext.Ident(reached))
	}
	return use(conn.PgConn())
}

// holdAutovacuum sets each table's own option, since autovacuum has no switch
// for one database. A TOAST table follows its owner's options.
func (r *remote) holdAutovacuum(ctx context.Context) error {
	return r.execInWorking(ctx, `DO $$
		DECLARE t regclass;
		BEGIN
			FOR t IN SELECT oid FROM pg_catalog.pg_class
				WHERE oid >= 16384 AND relkind IN ('r', 'm') AND relpersistence <> 't' AND pg_has_role(relowner, 'USAGE')
					AND (reloptions @> '{autovacuum_enabled=false}') IS NOT TRUE
			LOOP
				EXECUTE format('ALTER TABLE %s SET (autovacuum_enabled = false)', t);
			END LOOP;
		END $$`)
}

func (r *remote) snapshot(ctx context.Context, name string) error {
	if err := r.reconnect(ctx); err != nil {
		return err
	}
	if err := r.clone(ctx, r.admin.working, name); err != nil {
		return err
	}
	present, err := r.presentRoles(ctx)
	r.snapshots[name] = present
	return err
}

func (r *remote) restore(ctx context.Context, name string) error {
	saved, ok := r.snapshots[name]
	if !ok {
		return ErrSnapshotGone
	}
	if err := r.dropWorking(ctx, saved); err != nil {
		return err
	}
	return r.clone(ctx, name, r.admin.working)
}

// clone copies a database with what ALTER DATABASE SET gave it, which a
// template does not pass on.
func (r *remote) clone(ctx context.Context, from, to string) error {
	if err := r.admin.copyDatabase(ctx, from, to, ""); err != nil {
		return err
	}
	// FROM CURRENT takes a value as it is stored, where SET would quote a list as one item.
	scripts, err := queryRows(ctx, r.admin, pgx.RowTo[string], `
		SELECT format('SELECT pg_catalog.set_config(%L, %L, true); ALTER %s DATABASE %I SET %1$I FROM CURRENT',
			split_part(setting, '=', 1), substr(setting, strpos(setting, '=') + 1),
			CASE WHEN setrole <> 0 THEN 'ROLE ' || setrole::regrole || ' IN' END, $2::text)
		FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) AS setting
		WHERE d.datname = $1`, from, to)
	if err != nil {
		return err
	}
	for _, script := range scripts {
		if err := r.admin.exec(ctx, script); err != nil {
			return err
		}
	}
	return nil
}

func (r *remote) dropSnapshot(ctx context.Context, name string) error {
	delete(r.snapshots, name)
	if err := r.reconnect(ctx); err != nil {
		return err
	}
	return r.admin.dropDatabase(ctx, name)
}

func (r *remote) close(ctx context.Context) error {
	r.stopTicker()
	defer r.admin.disconnect()
	clear(r.snapshots)
	err := r.reconnect(ctx)
	if err == nil {
		err = errors.Join(r.admin.dropDatabases(ctx, "starts_with(datname, $1)", r.admin.working), r.restoreRoles(ctx, nil))
	}
	if err != nil {
		return fmt.Errorf("%s or its roles may be left on the server, for the next run to remove: %w", r.admin.working, err)
	}
	return nil
}
