package migrate_test

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
)

const librarySchema = `
CREATE TABLE authors (id int PRIMARY KEY, name text NOT NULL);
CREATE TABLE books (id int PRIMARY KEY, author_id int NOT NULL REFERENCES authors, editor_id int, title varchar(80), pages int, spare int);
CREATE INDEX books_author ON books (author_id);
CREATE INDEX books_spare ON books (spare);
ALTER TABLE books ADD CONSTRAINT unchecked CHECK (id <> 0) NOT VALID;
CREATE TABLE loans (id int NOT NULL, days int) PARTITION BY HASH (id);
CREATE TABLE loans_all PARTITION OF loans FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE VIEW names AS SELECT id, name FROM authors;
CREATE MATERIALIZED VIEW shelf AS SELECT id FROM authors;
CREATE UNIQUE INDEX ON shelf (id);
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TABLE ballast (id int PRIMARY KEY);
`

// libraryQueries have no parameters, so that the second session runs the very same statements.
func libraryQueries() map[string]string {
	return map[string]string{
		"ReadBook":   "SELECT id FROM books WHERE id = 1",
		"ReadAuthor": "SELECT id FROM authors WHERE id = 1",
		"ReadView":   "SELECT id FROM names WHERE id = 1",
		"ReadShelf":  "SELECT id FROM shelf WHERE id = 1",
		"ReadLoan":   "SELECT count(*) FROM loans",
		"LockBook":   "SELECT id FROM books WHERE id = 1 FOR UPDATE",
		"AddBook":    "INSERT INTO books (id, author_id, title) VALUES (-1, 1, 'x')",
		"DropNone":   "DELETE FROM books WHERE id = -2",
		"AddAuthor":  "INSERT INTO authors VALUES (-1, 'x')",
		"AddLoan":    "INSERT INTO loans VALUES (-1, 1)",
	}
}

// kindsOfDDL says of each statement whether it keeps queries waiting for as long as a table is large.
func kindsOfDDL() map[string]bool {
	return map[string]bool{
		"CREATE INDEX ON books (title)":                                                        true,
		"CREATE UNIQUE INDEX ON books (id, pages)":                                             true,
		"CREATE INDEX ON loans (days)":                                                         true,
		"CREATE INDEX CONCURRENTLY ON books (title)":                                           false,
		"DROP INDEX books_spare":                                                               false,
		"ALTER INDEX books_spare RENAME TO books_other":                                        false,
		"REINDEX INDEX books_author":                                                           true,
		"REINDEX TABLE authors":                                                                true,
		"CLUSTER books USING books_pkey":                                                       true,
		"VACUUM FULL books":                                                                    true,
		"ANALYZE books":                                                                        false,
		"ALTER TABLE books ADD isbn text":                                                      false,
		"ALTER TABLE books ADD lent boolean NOT NULL DEFAULT false":                            false,
		"ALTER TABLE books ADD token uuid DEFAULT gen_random_uuid()":                           true,
		"ALTER TABLE books ADD number bigserial":                                               true,
		"ALTER TABLE books ADD twice bigint GENERATED ALWAYS AS (id + 1) STORED":               true,
		"ALTER TABLE books ADD isbn text UNIQUE":                                               true,
		"ALTER TABLE books DROP spare":                                                         false,
		"ALTER TABLE books RENAME spare TO other":                                              false,
		"ALTER TABLE books ALTER pages TYPE bigint":                                            true,
		"ALTER TABLE books ALTER title TYPE text":                                              false,
		"ALTER TABLE books ALTER title SET NOT NULL":                                           true,
		"ALTER TABLE authors ALTER name DROP NOT NULL":                                         false,
		"ALTER TABLE books ALTER pages SET DEFAULT 1":                                          false,
		"ALTER TABLE books ALTER pages SET STATISTICS 200":                                     false,
		"ALTER TABLE books SET (fillfactor = 90)":                                              false,
		"ALTER TABLE books SET UNLOGGED":                                                       true,
		"ALTER TABLE books ADD CHECK (author_id <> 0)":                                         true,
		"ALTER TABLE books ADD CHECK (author_id <> 0) NOT VALID":                               false,
		"ALTER TABLE books VALIDATE CONSTRAINT unchecked":                                      false,
		"ALTER TABLE books ADD CONSTRAINT again FOREIGN KEY (author_id) REFERENCES authors":    true,
		"ALTER TABLE books ADD FOREIGN KEY (editor_id) REFERENCES authors NOT VALID":           false,
		"ALTER TABLE books DROP CONSTRAINT books_author_id_fkey":                               false,
		"ALTER TABLE authors ADD UNIQUE (id, name)":                                            true,
		"CREATE TABLE reviews (book_id int REFERENCES books)":                                  false,
		"CREATE TRIGGER quiet BEFORE UPDATE ON books FOR EACH ROW EXECUTE PROCEDURE nothing()": false,
		"CREATE OR REPLACE VIEW names AS SELECT id, name, 1 AS one FROM authors":               false,
		"REFRESH MATERIALIZED VIEW shelf":                                                      true,
		"REFRESH MATERIALIZED VIEW CONCURRENTLY shelf":                                         false,
		"COMMENT ON TABLE books IS 'x'":                                                        false,
		"LOCK authors IN EXCLUSIVE MODE":                                                       false,
	}
}

// TestQueriesWaitExactlyWhenWeSaySo follows each statement with long work in another table,
// so that brief locks are reported too, and compares the findings with what a second session meets.
func TestQueriesWaitExactlyWhenWeSaySo(t *testing.T) {
	t.Parallel()
	var queries strings.Builder
	for name, sql := range libraryQueries() {
		queries.WriteString("-- name: " + name + " :exec\n" + sql + ";\n")
	}
	p := newProject(t, map[string]string{"migrations/1_init.sql": "-- +goose Up" + librarySchema, "queries/q.sql": queries.String()})
	p.Rows, p.Jobs = 1000, 1
	p.lock()
	session := migrate.NewSession()
	defer session.Close()
	check := func(t *testing.T, text string) []judge.Finding {
		p.write("migrations/2_change.sql", text)
		r := session.Check(t.Context(), p.Config)
		require.Empty(t, r.Problems)
		return slices.DeleteFunc(r.Migrations[1].Findings, func(f judge.Finding) bool { return f.Rule != rules.BlocksQueries })
	}

	url := scratchtest.URL(t)
	first, second, third := scratchtest.Connect(t, url), scratchtest.Connect(t, url), scratchtest.Connect(t, url)
	// With few authors, a foreign key's check would keep a plan that needs no index.
	scratchtest.Exec(t, first, librarySchema, "INSERT INTO authors SELECT n, 'a' FROM generate_series(1, 2000) n",
		"INSERT INTO books VALUES (1, 1, 1, 't', 1, 1)", "ANALYZE")
	scratchtest.Exec(t, second, "SET lock_timeout = '5ms'")

	kinds := kindsOfDDL()
	for _, ddl := range slices.Sorted(maps.Keys(kinds)) {
		t.Run(ddl, func(t *testing.T) {
			text, hold := "-- +goose Up\n"+ddl+";\nSELECT count(*) FROM ballast;\n", holdInTransaction
			if strings.HasPrefix(ddl, "VACUUM") || strings.Contains(ddl, "INDEX CONCURRENTLY") {
				text, hold = "-- +goose NO TRANSACTION\n-- +goose Up\n"+ddl+";\n", holdInQueue(third)
			}
			release := hold(t, first, ddl)
			blocked := blockedQueries(t, second)
			release()

			findings := check(t, text)
			var named []string
			for _, f := range findings {
				named = append(named, regexp.MustCompile(`\b[A-Z][a-z]+[A-Z][a-z]+`).FindAllString(f.Message, -1)...)
			}
			assert.ElementsMatch(t, blocked, named, "%v", findings)
			above, _, _ := strings.Cut(text, ddl)
			own := len(findings) > 0 && findings[0].Line == strings.Count(above, "\n")+1
			require.Equal(t, kinds[ddl], own, "%v", findings)

			// The safe way goes through goose as it stands, and blocks nothing.
			if _, safe, found := strings.Cut(cmp.Or(append(findings, judge.Finding{})...).Fix, "\n"); found && own {
				assert.Empty(t, check(t, safe+"\n"), safe)
			}
		})
	}
}

// holdInTransaction leaves a statement's locks held until release is called.
func holdInTransaction(t *testing.T, conn *pgconn.PgConn, ddl string) (release func()) {
	scratchtest.Exec(t, conn, "BEGIN", ddl)
	return func() { scratchtest.Exec(t, conn, "ROLLBACK") }
}

// holdInQueue is for a statement on books that no transaction can hold. It is kept waiting behind
// a lock that stops no query, and queries then wait behind it as they would if it had its lock.
func holdInQueue(ahead *pgconn.PgConn) func(*testing.T, *pgconn.PgConn, string) func() {
	return func(t *testing.T, conn *pgconn.PgConn, ddl string) func() {
		scratchtest.Exec(t, ahead, "BEGIN", "LOCK books IN SHARE UPDATE EXCLUSIVE MODE")
		done := make(chan error)
		go func() { done <- pg.Exec(t.Context(), conn, ddl) }()
		require.Eventually(t, func() bool {
			waiting, _ := pg.Rows[struct{}](t.Context(), ahead, "SELECT FROM pg_locks WHERE relation = 'books'::regclass AND NOT granted")
			return len(waiting) > 0
		}, time.Minute, time.Millisecond)
		return func() {
			scratchtest.Exec(t, ahead, "ROLLBACK")
			require.NoError(t, <-done)
		}
	}
}

func blockedQueries(t *testing.T, conn *pgconn.PgConn) (names []string) {
	for name, sql := range libraryQueries() {
		if err := pg.Exec(t.Context(), conn, "BEGIN", sql); pg.Code(err) == pg.LockNotAvailable {
			names = append(names, name)
		} else {
			require.NoError(t, err, name)
		}
		scratchtest.Exec(t, conn, "ROLLBACK")
	}
	return names
}
