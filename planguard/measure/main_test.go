package measure_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

// fixture is a database with 5,000 accounts, each of the first 1,000 with five entries.
type fixture struct {
	*testing.T
	conn   *pgconn.PgConn
	config *pgconn.Config
}

func newFixture(t *testing.T) *fixture {
	url := scratchtest.URL(t)
	config, err := pgconn.ParseConfig(url)
	require.NoError(t, err)
	f := &fixture{t, scratchtest.Connect(t, url), config}
	f.change(pg.StandIns(), `
		CREATE TABLE accounts (id serial PRIMARY KEY, email text NOT NULL UNIQUE, note text);
		CREATE TABLE entries (id serial PRIMARY KEY, account_id int NOT NULL REFERENCES accounts ON DELETE CASCADE, cents int NOT NULL);
		INSERT INTO accounts (email, note) SELECT 'a' || n || '@example.com', md5(n::text) FROM generate_series(1, 5000) n;
		INSERT INTO entries (account_id, cents) SELECT n % 1000 + 1, n FROM generate_series(1, 5000) n;
		CREATE INDEX entries_account ON entries (account_id);
		CREATE FUNCTION first_entry(wanted int) RETURNS int LANGUAGE plpgsql STABLE AS
			'DECLARE found int; BEGIN SELECT cents INTO found FROM entries WHERE account_id = wanted; RETURN found; END'`)
	return f
}

// change runs scripts, and settles the tables as a run does after a migration.
func (f *fixture) change(scripts ...string) {
	scratchtest.Exec(f.T, f.conn, append(scripts, "VACUUM FULL accounts, entries", "VACUUM (FREEZE, ANALYZE)")...)
}

func probes(statements ...string) []measure.Task {
	tasks := make([]measure.Task, len(statements))
	for i, sql := range statements {
		tasks[i].Probe = query.Selection{}.Probes(query.Parse(fmt.Sprintf("q%d.sql", i), sql), nil)[0]
	}
	return tasks
}

func (f *fixture) open(opts measure.Options) *measure.Database {
	db, err := measure.Open(f.Context(), f.config, nil, opts)
	require.NoError(f, err)
	f.Cleanup(db.Close)
	return db
}

func (f *fixture) outcomes(opts measure.Options, statements ...string) []measure.Outcome {
	db := f.open(opts)
	defer db.Close()
	outcomes, err := db.Measure(f.Context(), probes(statements...))
	require.NoError(f, err)
	return outcomes
}

// measure measures one statement as on a scratch database.
func (f *fixture) measure(sql string) *measure.Measurement {
	o := f.outcomes(measure.Options{Scratch: true}, sql)[0]
	require.Nil(f, o.Err)
	return o.Profile.Stable()[0]
}

func (f *fixture) value(sql string) string {
	results, err := f.conn.Exec(f.Context(), sql).ReadAll()
	require.NoError(f, err)
	return string(results[0].Rows[0][0])
}
