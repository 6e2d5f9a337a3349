// Package scratchtest gives tests empty databases on a real PostgreSQL server.
package scratchtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Main runs a package's tests and returns their exit code. Call it from
// TestMain in any package that uses this one.
func Main(m *testing.M) int { return m.Run() }

// URL creates an empty database that lasts as long as the test, and returns a
// superuser's URL for it.
func URL(t testing.TB) string {
	t.Helper()
	server := os.Getenv("PLANGUARD_TEST_URL")
	name := "test_" + strings.ToLower(rand.Text())
	admin := Connect(t, server)
	Exec(t, admin, "CREATE DATABASE "+name+" TEMPLATE template0")
	t.Cleanup(func() { Exec(t, admin, "DROP DATABASE "+name+" WITH (FORCE)") })
	u, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	u.Path = "/" + name
	return u.String()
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
