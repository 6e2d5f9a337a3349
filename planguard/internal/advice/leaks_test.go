package advice_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/internal/breakdown/breakdowntest"
)

func TestNoIndexIsAdvisedThatRowSecurityKeepsFromUse(t *testing.T) {
	db := breakdowntest.Open(t, schema)
	for _, c := range []suggestCase{
		{name: "expression", sql: "SELECT * FROM accounts WHERE lower(email) = $1", args: "7@example.com", rewrite: "a column of its own"},
		{name: "json_field", sql: "SELECT * FROM accounts WHERE profile ->> 'ref' = $1", args: "r7", rewrite: "a column of its own"},
		{name: "containment", sql: "SELECT * FROM accounts WHERE labels && $1", args: "{l7}", rewrite: "SECURITY DEFINER"},
		{name: "prefix", sql: "SELECT * FROM accounts WHERE name LIKE $1", args: "8f1%", rewrite: "SECURITY DEFINER"},
		{name: "plain_column", sql: "SELECT * FROM invoices WHERE number = $1", args: "N7", index: "invoices (number)"},
		{name: "enum_as_a_key", sql: "SELECT * FROM invoices WHERE state = $1 AND cents = $2", args: "paid|70", index: "invoices (cents)"},
		{name: "enum_as_a_predicate", sql: "SELECT * FROM invoices WHERE state = 'late' AND region = $1", args: "7", index: "invoices (region) WHERE state = 'late'::state"},
		{name: "the_policys_own", setup: "ALTER POLICY p ON invoices USING (lower(number) = current_setting('app.number')); SET LOCAL app.number = 'n7'",
			sql: "SELECT * FROM invoices", index: "invoices (lower(number))", rewrite: "inside lower()"},
	} {
		t.Run(c.name, func(t *testing.T) {
			db.Begin(t, `ALTER TABLE accounts ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON accounts USING (id <> pg_backend_pid() * -1);
				ALTER TABLE invoices ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON invoices USING (id <> pg_backend_pid() * -1);`+
				c.setup+"; SET LOCAL ROLE pg_read_all_data")
			in, before := input(t, db, c.sql, arguments(c.args))
			in.Secured = []string{"accounts", "invoices"}
			got := advice.Suggest(in)
			requireAdvice(t, got, c.index, c.rewrite)
			if c.index != "" {
				db.Run(t, "RESET ROLE; "+got[0].BlockingSQL()+"; ANALYZE invoices; SET LOCAL ROLE pg_read_all_data")
				_, after := input(t, db, c.sql, arguments(c.args))
				require.Less(t, after, before*2/3)
			}
		})
	}
}
