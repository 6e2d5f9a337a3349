package measure_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/internal/digest"
)

func TestWhatCountsAsAChangedResult(t *testing.T) {
	const shuffle = "CREATE INDEX shuffled ON entries (md5(id::text)); CLUSTER entries USING shuffled"
	for name, c := range map[string]struct{ sql, change, want string }{
		"changed value":    {"SELECT id, cents FROM entries WHERE id = 7", "UPDATE entries SET cents = cents * 100", "other values in cents; − (7, 7); + (7, 700)"},
		"lost row":         {"SELECT id FROM entries WHERE id < 3", "DELETE FROM entries WHERE id = 1", "2 → 1 rows; − (1)"},
		"lost column":      {"SELECT * FROM accounts WHERE id = 1", "ALTER TABLE accounts DROP note", "no column note"},
		"swapped values":   {"SELECT id, cents FROM entries WHERE id < 3", "UPDATE entries SET cents = 3 - cents", "the same values in other rows; − (1, 1); − (2, 2); + (1, 2); + (2, 1)"},
		"under a limit":    {"SELECT cents FROM entries ORDER BY id LIMIT 1", "UPDATE entries SET cents = 0", "other values in cents; − (1); + (0)"},
		"limit not filled": {"SELECT cents FROM entries WHERE id = 1 LIMIT 1", "UPDATE entries SET cents = 0", "other values in cents; − (1); + (0)"},

		"added column":      {"SELECT * FROM entries WHERE account_id = 7", "ALTER TABLE entries ADD kind int DEFAULT 1", ""},
		"order of rows":     {"SELECT * FROM entries WHERE cents < 40", shuffle, ""},
		"order in an array": {"SELECT array_agg(id), string_agg(id::text, ',') FROM entries WHERE cents < 40", shuffle, ""},
		"order of a sum":    {"SELECT sum(1.0::float8 / cents) FROM entries", shuffle, ""},
		"ties":              {"SELECT id FROM entries ORDER BY account_id % 2 LIMIT 5", shuffle, ""},
		"no order":          {"SELECT id FROM entries LIMIT 5", shuffle, ""},
		"inner limit":       {"SELECT sum(id) FROM (SELECT id FROM entries LIMIT 5) e", shuffle, ""},
		"volatile":          {"SELECT id, clock_timestamp(), random() FROM entries WHERE cents < 40", shuffle, ""},
		"session":           {"SELECT id, pg_backend_pid() FROM entries WHERE id = 1", shuffle, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			before := f.measure(c.sql)
			f.change(c.change)
			require.Equal(t, c.want, digest.Compare(before.Result, f.measure(c.sql).Result))
		})
	}
}
