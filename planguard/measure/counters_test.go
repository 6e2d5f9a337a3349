package measure_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/measure"
)

// catching returns a function that does some work and then catches an error.
func catching(signature, work, result string) string {
	return "CREATE FUNCTION " + signature + " LANGUAGE plpgsql AS $$ BEGIN " + work +
		"; RAISE 'undo'; EXCEPTION WHEN raise_exception THEN RETURN " + result + "; END $$"
}

func TestReadsInAFailedExceptionBlockAreCounted(t *testing.T) {
	f := newFixture(t)
	f.change("CREATE VIEW dear AS SELECT * FROM entries WHERE cents > 10",
		"CREATE TABLE other AS SELECT 1 AS n",
		catching("scans() RETURNS int", "PERFORM count(*) FROM dear", "0"),
		catching("misses() RETURNS int", "PERFORM account_id FROM entries WHERE account_id = -1", "0"))
	for _, opts := range []measure.Options{{Scratch: true}, {}} {
		outcomes := f.outcomes(opts, "SELECT n FROM other", "SELECT scans() FROM accounts WHERE id = 7", "SELECT misses()")

		scan := outcomes[1].Profile[0].Access("entries")
		require.EqualValues(t, 5000, scan.HiddenRows)
		require.Equal(t, []string{"accounts", "dear", "entries"}, outcomes[1].Relations)

		miss := outcomes[2].Profile[0].Access("entries")
		require.EqualValues(t, 1, miss.IndexScans, "only the index was read")
		require.NotContains(t, outcomes[2].Relations, "accounts", "an earlier query read it")
	}
}

func TestWritesInAFailedExceptionBlockAreCountedAndCleanedUp(t *testing.T) {
	f := newFixture(t)
	f.change(catching("touch() RETURNS trigger", "UPDATE entries SET cents = cents + 1", "NULL"),
		"CREATE TRIGGER touch AFTER UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION touch()")
	const state = "SELECT concat_ws(' ', pg_total_relation_size(oid), relallvisible) FROM pg_class WHERE relname = 'entries'"
	before := f.value(state)

	a := f.measure("UPDATE accounts SET note = 'x' WHERE id = 7").Access("entries")
	require.EqualValues(t, 5000, a.SeqRows)
	require.EqualValues(t, 5000, a.Written)
	require.Equal(t, before, f.value(state))
}
