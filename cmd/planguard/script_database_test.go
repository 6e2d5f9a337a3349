package main

// The script commands that set up and look into a live database.

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
)

// password is that of every account that the tests make. No run may show it.
const password = "tide-table-7741"

// newAccount makes an ordinary role that lasts as long as the test, and returns
// its name and its URL for the superuser's database.
func newAccount(t testing.TB, superuser string, attributes ...string) (role, address string) {
	t.Helper()
	role = "account_" + strings.ToLower(rand.Text()[:12])
	conn := scratchtest.Connect(t, superuser)
	scratchtest.Exec(t, conn, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' %s", role, password, strings.Join(attributes, " ")))
	t.Cleanup(func() { scratchtest.Exec(t, conn, "DROP OWNED BY "+role, "DROP ROLE "+role) })
	u, err := url.Parse(superuser)
	require.NoError(t, err)
	u.User = url.UserPassword(role, password)
	return role, u.String()
}

// ask runs statements, and returns their rows as `psql -At` prints them.
func ask(conn *pgconn.PgConn, sql string) (string, error) {
	results, err := conn.Exec(context.Background(), sql).ReadAll()
	var out strings.Builder
	for _, result := range results {
		for _, row := range result.Rows {
			fmt.Fprintf(&out, "%s\n", bytes.Join(row, []byte("|")))
		}
	}
	return out.String(), err
}

// isDebianServer reports whether the server comes from apt, which has HypoPG for it.
func isDebianServer(t testing.TB) bool {
	dir, err := ask(scratchtest.Connect(t, scratchtest.URL(t)), "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
	require.NoError(t, err)
	return strings.HasPrefix(dir, "/usr/lib/postgresql/")
}

func cmdDatabase(ts *testscript.TestScript, files []string) {
	ts.Setenv("ADMIN_URL", scratchtest.URL(stateOf(ts).t))
	cmdSQL(ts, files)
}

func cmdAccount(ts *testscript.TestScript, attributes []string) {
	role, address := newAccount(stateOf(ts).t, ts.Getenv("ADMIN_URL"), attributes...)
	ts.Setenv("ROLE", role)
	ts.Setenv("URL", address)
	ts.Setenv("PASSWORD", password)
}

func cmdSQL(ts *testscript.TestScript, args []string) {
	conn := scratchtest.Connect(stateOf(ts).t, ts.Getenv("ADMIN_URL"))
	defer conn.Close(context.Background())
	for _, sql := range args {
		if strings.HasSuffix(sql, ".sql") {
			sql = ts.ReadFile(sql)
		}
		rows, err := ask(conn, sql)
		ts.Check(err)
		fmt.Fprint(ts.Stdout(), rows)
	}
}
