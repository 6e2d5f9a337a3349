// Package scratchtest gives tests empty databases on a real PostgreSQL server.
//
// The server is the one that PLANGUARD_TEST_URL names, as a superuser's URL.
// Without that it is a private one, started when a test first needs it, from
// the programs that PLANGUARD_POSTGRES names or else the newest installed.
// With none installed, [Provide] downloads one.
package scratchtest

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard/pg"
)

// shared is the test binary's private server.
var shared struct {
	once   sync.Once
	server *scratch.Server
	err    error
}

// Main runs a package's tests and returns their exit code. Call it from
// TestMain in any package that uses this one.
func Main(m *testing.M) int {
	Provide()
	code := m.Run()
	if shared.server != nil {
		if err := shared.server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return code
}

// Server is a private server with one database.
type Server = scratch.Server

// Start starts a private server, tuned as planguard tunes its own, with an
// empty database. Postgres is a major version or a folder of programs; empty
// means the newest installed.
func Start(ctx context.Context, postgres string) (*Server, error) {
	server, err := scratch.Open(ctx, scratch.Config{Postgres: postgres, NoDownload: true})
	if err != nil {
		return nil, err
	}
	if err := server.Reset(ctx); err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return server, nil
}

func serverURL(t testing.TB) string {
	t.Helper()
	if given := os.Getenv("PLANGUARD_TEST_URL"); given != "" {
		return given
	}
	shared.once.Do(func() { shared.server, shared.err = Start(context.Background(), os.Getenv("PLANGUARD_POSTGRES")) })
	if shared.err != nil {
		t.Fatalf("%v\nThese tests take the programs' folder from PLANGUARD_POSTGRES, or a server from PLANGUARD_TEST_URL.", shared.err)
	}
	private, _ := shared.server.Env()
	return private
}

// URL creates an empty database that lasts as long as the test, and returns a
// superuser's URL for it. It is made as planguard makes its own, collation
// included.
func URL(t testing.TB) string {
	t.Helper()
	base := serverURL(t)
	server, err := scratch.Open(context.Background(), scratch.Config{URL: base})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := server.Reset(context.Background()); err != nil {
		t.Fatal(err)
	}
	u, err := url.Parse(base)
	if err != nil {
		t.Fatal("PLANGUARD_TEST_URL is not a URL")
	}
	u.Path = "/" + server.Config().Database
	return u.String()
}

// HasExtension reports whether the server can create an extension.
func HasExtension(t testing.TB, name string) bool {
	t.Helper()
	found, err := pg.Rows[struct{}](context.Background(), Connect(t, serverURL(t)), "SELECT FROM pg_available_extensions WHERE name = $1", name)
	if err != nil {
		t.Fatal(err)
	}
	return len(found) > 0
}

// Connect opens a connection that lasts as long as the test.
func Connect(t testing.TB, url string) *pgconn.PgConn {
	t.Helper()
	conn, err := pgconn.Connect(context.Background(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Exec runs each script and fails the test at the first error.
func Exec(t testing.TB, conn *pgconn.PgConn, scripts ...string) {
	t.Helper()
	for _, sql := range scripts {
		if _, err := conn.Exec(context.Background(), sql).ReadAll(); err != nil {
			t.Fatalf("%v in:\n%s", err, sql)
		}
	}
}

// Provide sets PLANGUARD_POSTGRES, unless it or PLANGUARD_TEST_URL is set, to
// the programs that planguard itself would use. On a machine with no PostgreSQL
// those are downloaded into the user's cache, once for all packages, unless
// PLANGUARD_NO_DOWNLOAD is set. [Main] calls it.
func Provide() {
	if os.Getenv("PLANGUARD_POSTGRES") != "" || os.Getenv("PLANGUARD_TEST_URL") != "" {
		return
	}
	server, err := scratch.Open(context.Background(), scratch.Config{
		NoDownload: os.Getenv("PLANGUARD_NO_DOWNLOAD") != "", Log: func(message string) { log.Print(message) },
	})
	if err == nil {
		err = errors.Join(os.Setenv("PLANGUARD_POSTGRES", server.Programs()), server.Close())
	}
	if err != nil {
		log.Print(err) // each test that needs a server fails with what to install
	}
}
