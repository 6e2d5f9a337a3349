package measure_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/query"
)

func TestPagesIncludeWhatExplainHides(t *testing.T) {
	f := newFixture(t)
	f.change("DROP INDEX entries_account",
		`CREATE FUNCTION total(wanted int) RETURNS bigint LANGUAGE plpgsql STABLE AS 'BEGIN RETURN (SELECT sum(cents) FROM entries WHERE account_id = wanted); END'`,
		`CREATE TABLE holds (account_id int REFERENCES accounts DEFERRABLE INITIALLY DEFERRED); INSERT INTO holds SELECT 4000 FROM generate_series(1, 3000)`)
	for sql, want := range map[string]map[string]int64{
		"SELECT total(id) FROM accounts WHERE id = 7": {"entries": 5000},
		"DELETE FROM accounts WHERE id = 7":           {"entries": 5000, "holds": 3000},
	} {
		m := f.measure(sql)
		for table, rows := range want {
			a := m.Access(table)
			require.False(t, a.Planned, sql)
			require.Equal(t, rows, a.HiddenRows, sql)
			require.GreaterOrEqual(t, a.HeapPages, a.TablePages, sql)
		}
	}
}

func TestThePlannersProbesAreNotCounted(t *testing.T) {
	f := newFixture(t)
	// A bound beyond the histogram makes the planner read the end of the index.
	m := f.measure("SELECT note FROM accounts WHERE id > 4998")
	require.Equal(t, m.Plan.Pages(), m.Pages)
	require.EqualValues(t, 1, m.Access("accounts").IndexScans)
}

func TestNoQuerySeesAnothersTraces(t *testing.T) {
	f := newFixture(t)
	f.change("CREATE INDEX ON accounts USING gin (to_tsvector('simple', note))")
	statements := []string{
		"SELECT count(*) FROM entries WHERE account_id < 300",
		"UPDATE entries SET account_id = account_id + 1",
		"INSERT INTO accounts (email, note) VALUES ($1, 'x') RETURNING id",
		"INSERT INTO accounts (email) VALUES ('a1@example.com')",
		"DELETE FROM accounts WHERE id <= 200",
		"SELECT sum(cents) FROM entries",
	}
	state := `SELECT string_agg(concat_ws(' ', relname, pg_relation_size(oid), reltuples, relallvisible), ', ' ORDER BY relname)
		|| (SELECT last_value FROM accounts_id_seq) FROM pg_class WHERE relnamespace = 'public'::regnamespace`
	before := f.value(state)

	var alone []*measure.Measurement
	for _, sql := range statements {
		alone = append(alone, f.measure(sql))
	}
	slices.Reverse(statements)
	slices.Reverse(alone)
	for i, o := range f.outcomes(measure.Options{Scratch: true, Jobs: 2}, statements...) {
		require.Equal(t, alone[i], o.Profile.Stable()[0], statements[i])
	}
	require.Equal(t, before, f.value(state))
}

func TestAWriteThatCannotRunIsEstimated(t *testing.T) {
	m := newFixture(t).measure("INSERT INTO accounts (email) VALUES ('a1@example.com')")
	require.False(t, m.Executed)
	require.EqualValues(t, "23505", m.Refusal.Code)
	require.Contains(t, m.Estimated, "duplicate key")
}

func TestAReadThatWritesIsRunAsAWrite(t *testing.T) {
	f := newFixture(t)
	f.change(`CREATE FUNCTION close(wanted int) RETURNS void LANGUAGE sql AS 'DELETE FROM entries WHERE account_id = wanted'`)
	require.EqualValues(t, 5, f.measure("SELECT close(3)").Access("entries").Written)

	live := f.outcomes(measure.Options{}, "SELECT close(3)")[0].Profile[0]
	require.False(t, live.Executed)
	require.Contains(t, live.Estimated, "--allow-dml")
	require.Equal(t, "5000", f.value("SELECT count(*) FROM entries"))
}

func TestAnErrorSpoilsNoOtherQuery(t *testing.T) {
	f := newFixture(t)
	outcomes := f.outcomes(measure.Options{Timeout: 200 * time.Millisecond},
		"SELECT id\nFROM accounts\nWHERE missing = $1",
		"SELECT count(*) FROM accounts, generate_series(1, 50000) a, generate_series(1, 50000) b",
		"SELECT 1 / (id - id) FROM accounts",
		"SELECT note FROM accounts WHERE email = $1")
	require.Equal(t, &measure.QueryError{Code: "42703", Message: `column "missing" does not exist`, Line: 3, Static: true, Objects: []string{"missing"}}, outcomes[0].Err)
	require.True(t, outcomes[1].Profile[0].TimedOut)
	require.EqualValues(t, "22012", outcomes[2].Profile[0].Refusal.Code)
	require.EqualValues(t, 1, outcomes[3].Profile[0].Rows)
	require.Equal(t, []string{"accounts"}, outcomes[3].Relations)
}

func TestValuesAreKeptUntilTheyStopWorking(t *testing.T) {
	f := newFixture(t)
	task := probes("SELECT note FROM accounts WHERE id = $1")
	task[0].Last = measure.Profile{{Executed: true, Rows: 1, Values: []query.Value{{Name: "1", Type: "smallint", Text: new("4321")}}}}
	run := func() measure.Outcome {
		outcomes, err := f.open(measure.Options{Scratch: true}).Measure(t.Context(), task)
		require.NoError(t, err)
		return outcomes[0]
	}
	require.Equal(t, []query.Value{{Name: "1", Type: "integer", Text: new("4321")}}, run().Profile[0].Values)

	f.change("DELETE FROM accounts WHERE id = 4321")
	o := run()
	require.True(t, o.Revalued)
	require.EqualValues(t, 0, o.Stale.Rows)
	require.EqualValues(t, 1, o.Profile[0].Rows)
}

func TestLiveAndScratchCountAlike(t *testing.T) {
	f := newFixture(t)
	f.change(`CREATE FUNCTION total(wanted int) RETURNS bigint LANGUAGE plpgsql STABLE AS 'BEGIN RETURN (SELECT sum(cents) FROM entries WHERE account_id = wanted); END'`)
	for _, sql := range []string{"SELECT total(id) FROM accounts WHERE id = 7", "SELECT * FROM entries JOIN accounts a ON a.id = account_id WHERE cents = 9"} {
		require.Equal(t, f.measure(sql).Tables, f.outcomes(measure.Options{}, sql)[0].Profile[0].Tables, sql)
	}
}

func TestOnlyAdvisoryLocksNeedTheDatabaseToThemselves(t *testing.T) {
	f := newFixture(t)
	for sql, alone := range map[string]bool{
		"SELECT id AS advisory_id FROM accounts WHERE note = 'advisory' -- pg_advisory_lock": false,
		"SELECT PG_TRY_ADVISORY_XACT_LOCK(id) FROM accounts WHERE id = 1":                    true,
		`SELECT pg_catalog."pg_advisory_lock"(1)`:                                            true,
	} {
		db := f.open(measure.Options{Scratch: true})
		_, err := db.Measure(t.Context(), probes(sql))
		require.NoError(t, err)
		require.Equal(t, alone, db.Wrote(), sql)
	}
}
