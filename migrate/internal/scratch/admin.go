package scratch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// admin is the session that creates and drops databases.
type admin struct {
	config  *pgx.ConnConfig
	working string // the working database's name, with which each snapshot's begins
	// onConnect runs on each new connection. It may be nil.
	onConnect func(context.Context, *pgx.Conn) error
	log       func(string)

	conn          *pgx.Conn
	snapshotCount int
	noICU         bool // the user has been told that the server lacks ICU
}

func newAdmin(session *pgx.ConnConfig, database string, log func(string)) *admin {
	config := session.Copy()
	config.Database = database
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	// Whatever ALTER ROLE or ALTER DATABASE has set is not for this session.
	for name, value := range map[string]string{
		"search_path": "pg_catalog", "default_transaction_read_only": "off", "default_transaction_isolation": "read committed",
		"statement_timeout": "0", "lock_timeout": "0", "idle_session_timeout": "0",
	} {
		config.RuntimeParams[name] = value
	}
	// An interrupted statement is cancelled and awaited, so that the session
	// keeps its locks and no CREATE DATABASE finishes after the clean-up.
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: 5 * time.Second}
	}
	return &admin{config: config, working: session.Database, log: log}
}

// connect returns the session, opening it if need be.
func (a *admin) connect(ctx context.Context) (*pgx.Conn, error) {
	if a.conn != nil && !a.conn.IsClosed() {
		return a.conn, nil
	}
	conn, err := pgx.ConnectConfig(ctx, a.config)
	if err != nil {
		return nil, err
	}
	a.conn = conn
	if a.onConnect != nil {
		if err := a.onConnect(ctx, conn); err != nil {
			a.disconnect()
			return nil, err
		}
	}
	return conn, nil
}

func (a *admin) disconnect() {
	if a.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = a.conn.Close(ctx)
		a.conn = nil
	}
}

// exec runs a statement, or a script without arguments as one transaction.
func (a *admin) exec(ctx context.Context, sql string, args ...any) error {
	conn, err := a.connect(ctx)
	if err == nil {
		_, err = conn.Exec(ctx, sql, args...)
	}
	return err
}

// queryRows returns a query's rows, as read makes them.
func queryRows[T any](ctx context.Context, a *admin, read pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	conn, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	rows, _ := conn.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, read)
}

// queryValue returns a query's only value.
func queryValue[T any](ctx context.Context, a *admin, sql string, args ...any) (value T, err error) {
	conn, err := a.connect(ctx)
	if err == nil {
		err = conn.QueryRow(ctx, sql, args...).Scan(&value)
	}
	return value, err
}

func (a *admin) nextSnapshotName() string {
	a.snapshotCount++
	return fmt.Sprintf("%s_%d", a.working, a.snapshotCount)
}

// createEmpty makes the working database from template0.
//
// Its collation is ICU's en-US, the one language-aware collation that every
// system has under one name. "C" is the last resort: under it a plain index
// serves LIKE 'a%', which it does not in a typical production database. Trigrams
// and text search take their letters from LC_CTYPE even so, where "C" knows only ASCII.
func (a *admin) createEmpty(ctx context.Context, options string) error {
	create := "CREATE DATABASE " + sqltext.Ident(a.working) + " TEMPLATE template0 ENCODING 'UTF8' " + options
	var err error
	for _, ctype := range []string{"C.UTF-8", "en_US.UTF-8", "en-US", "C"} {
		err = a.exec(ctx, create+" LOCALE_PROVIDER icu ICU_LOCALE 'en-US' LC_COLLATE 'C' LC_CTYPE "+sqltext.Literal(ctype))
		if !pg.Code(err).In(pg.WrongObjectType, "22023") { // no such locale, or not for UTF8
			break
		}
	}
	for _, locale := range []string{"en_US.UTF-8", "C.UTF-8", "C"} {
		if !pg.Code(err).In(pg.FeatureNotSupported, pg.WrongObjectType) { // no ICU, or no such locale
			break
		}
		if err = a.exec(ctx, create+" LOCALE_PROVIDER libc LOCALE "+sqltext.Literal(locale)); err == nil && !a.noICU {
			a.noICU = true
			a.log("this PostgreSQL was built without ICU, so text is sorted by " + locale + "; page counts may differ a little from other machines'")
		}
	}
	return err
}

// copyDatabase makes the database to as a copy of from, ending from's sessions.
func (a *admin) copyDatabase(ctx context.Context, from, to, options string) error {
	if err := a.endSessions(ctx, from); err != nil {
		return err
	}
	return a.exec(ctx, "CREATE DATABASE "+sqltext.Ident(to)+" TEMPLATE "+sqltext.Ident(from)+" "+options)
}

func (a *admin) dropDatabase(ctx context.Context, name string) error {
	if err := a.endSessions(ctx, name); err != nil {
		return err
	}
	return a.exec(ctx, "DROP DATABASE IF EXISTS "+sqltext.Ident(name)+" WITH (FORCE)")
}

// dropDatabases drops the databases whose rows of pg_database meet the condition.
// One that cannot be dropped does not keep it from trying the others.
func (a *admin) dropDatabases(ctx context.Context, where string, args ...any) error {
	names, err := queryRows(ctx, a, pgx.RowTo[string], "SELECT datname FROM pg_database WHERE "+where, args...)
	for _, name := range names {
		err = errors.Join(err, a.dropDatabase(ctx, name))
	}
	return err
}

// endSessions ends a database's sessions and waits a while for them to go. The server
// would wait too, but in steps of 100 ms.
func (a *admin) endSessions(ctx context.Context, database string) error {
	for pause := time.Millisecond; pause < time.Second; pause += pause / 2 {
		left, err := queryValue[int](ctx, a, `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
			WHERE datname = $1 AND backend_type = 'client backend' AND pg_has_role(usesysid, 'USAGE')`, database)
		if err != nil || left == 0 {
			return err
		}
		time.Sleep(pause)
	}
	return nil
}
