package measure_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
)

func TestAWriteOverTheBudgetIsWorkedOutFromASample(t *testing.T) {
	const purge = "DELETE FROM accounts"
	f := newFixture(t)
	within := f.measure(purge)
	require.False(t, within.Sampled)
	require.EqualValues(t, 5000, within.Access("entries").Written)

	f.change("DROP INDEX entries_account")
	over := f.measure(purge)
	require.True(t, over.Sampled)
	require.EqualValues(t, 5000, over.Rows)
	require.EqualValues(t, 5000, over.Access("accounts").SeqRows, "its own scan is made once")
	require.EqualValues(t, 5000, over.Access("entries").SeqScans)
	require.InEpsilon(t, 5000*5000, over.Access("entries").HiddenRows, 0.05)
	require.Len(t, over.Plan.Triggers, 1)
	require.Equal(t, over, f.measure(purge))
	require.True(t, judge.Compare(measure.Profile{within}, measure.Profile{over}, judge.DefaultLimits()).Worse)
	require.Equal(t, "5000 0", f.value("SELECT count(*) || ' ' || (SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal) FROM accounts"))
}

func TestACascadesScansCountTheRowsThatItHasDeleted(t *testing.T) {
	f := newFixture(t)
	f.change("DROP INDEX entries_account")
	entries := f.measure("DELETE FROM accounts WHERE id <= 1500").Access("entries")
	require.EqualValues(t, 1500, entries.SeqScans)
	require.Less(t, entries.SeqRows, int64(1500*4500), "the server's own count shrinks as the cascade goes on")
	require.EqualValues(t, 1500*5000, entries.RowsRead())
}

func TestAWriteRunsOnce(t *testing.T) {
	f := newFixture(t)
	f.change(`CREATE FUNCTION once() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
		IF pg_stat_get_xact_tuples_updated(TG_RELID) > 1 THEN RAISE EXCEPTION ''again''; END IF; RETURN NULL; END'`,
		"CREATE TRIGGER once AFTER UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION once()")
	m := f.measure("UPDATE accounts SET note = 'x' FROM entries WHERE accounts.id = 7 AND account_id = 7")
	require.True(t, m.Executed, m.Estimated)
	require.EqualValues(t, 1, m.Rows, "the join offers the row five times")
}
