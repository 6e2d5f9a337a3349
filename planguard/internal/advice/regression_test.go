package advice_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/internal/breakdown/breakdowntest"
	"github.com/planguard/planguard/planguard/pg"
)

// removed returns the indexes that the locked plan used and that are now gone
// or different.
func removed(locked advice.Input, now *pg.Catalog) []advice.Removed {
	var gone []advice.Removed
	for node := range locked.Plan.Nodes() {
		if node.Relation == "" || node.Type == "ModifyTable" {
			continue
		}
		for _, old := range locked.Catalog.Find("", node.Relation).Indexes {
			kept := slices.ContainsFunc(now.Find("", node.Relation).Indexes, func(index pg.Index) bool {
				return index.Definition == old.Definition && slices.Equal(index.Keys, old.Keys)
			})
			if !kept && slices.Contains(node.Indexes(), old.Name) {
				gone = append(gone, advice.Removed{Table: node.Relation, Name: old.Name, Definition: old.Definition})
			}
		}
	}
	return gone
}

func TestRegressions(t *testing.T) {
	const (
		byAccount = "SELECT id FROM invoices WHERE account_id = $1"
		byNumber  = "SELECT id, cents FROM invoices WHERE number = $1"
		byEmail   = "SELECT id, name FROM accounts WHERE email = $1::text"
		notes     = `CREATE TABLE notes AS SELECT i AS id, i AS invoice_id, i % 5000 + 1 AS item_id FROM generate_series(1, 10000) i;`
	)
	db := breakdowntest.Open(t, schema)
	for _, c := range []struct {
		name, base, migration, sql, args string
		index, rewrite                   string
		restores                         bool
		keys                             []advice.ForeignKey
	}{
		{name: "dropped", base: "CREATE INDEX old ON invoices (account_id)", migration: "DROP INDEX old",
			sql: byAccount, args: "7", index: "invoices (account_id)", restores: true},
		{name: "dropped_with_options", migration: "DROP INDEX old",
			base: "CREATE UNIQUE INDEX old ON invoices (number DESC) INCLUDE (cents) NULLS NOT DISTINCT WITH (fillfactor = 80) WHERE number IS NOT NULL",
			sql:  byNumber, args: "N7", index: "invoices (number DESC) INCLUDE (cents) WITH (fillfactor='80') WHERE (number IS NOT NULL)", restores: true},
		{name: "dropped_gin", base: "CREATE INDEX old ON accounts USING gin (labels)", migration: "DROP INDEX old",
			sql: "SELECT id FROM accounts WHERE labels @> $1::text[]", args: "{l7}", index: "accounts USING gin (labels)", restores: true},
		{name: "dropped_order", base: "CREATE INDEX old ON invoices (sent_at)", migration: "DROP INDEX old",
			sql: "SELECT id FROM invoices ORDER BY sent_at DESC LIMIT $1", args: "10", index: "invoices (sent_at)", restores: true},
		{name: "reordered", base: "CREATE INDEX old ON lines (item_id)", migration: "DROP INDEX old; CREATE INDEX old ON lines (invoice_id, amount, item_id)",
			sql: "SELECT sum(amount) FROM lines WHERE item_id = $1", args: "7", index: "lines (item_id)", restores: true},
		{name: "expression_made_plain", base: "CREATE INDEX old ON accounts (lower(name))", migration: "DROP INDEX old; CREATE INDEX old ON accounts (name)",
			sql: "SELECT id FROM accounts WHERE lower(name) = lower($1)", args: "x", index: "accounts (lower(name))", restores: true},
		{name: "made_partial", base: "CREATE INDEX old ON invoices (account_id)", migration: "DROP INDEX old; CREATE INDEX old ON invoices (account_id) WHERE voided_at IS NOT NULL",
			sql: byAccount, args: "7", index: "invoices (account_id)", restores: true},
		{name: "column_dropped", base: "CREATE INDEX old ON invoices (number, region)", migration: "ALTER TABLE invoices DROP region",
			sql: byNumber, args: "N7", index: "invoices (number)"},
		{name: "column_made_citext", migration: "ALTER TABLE accounts ALTER email TYPE citext",
			sql: byEmail, args: "7@example.com", index: "accounts ((email::text))", rewrite: "citext"},
		{name: "function_made_volatile", base: "CREATE INDEX ON invoices (number)", migration: "ALTER FUNCTION tidy VOLATILE",
			sql: "SELECT id FROM invoices WHERE number = tidy($1)", args: "N7", rewrite: "if tidy() is VOLATILE"},
		{name: "partitioned", base: "CREATE INDEX old ON invoices (number)", sql: byNumber, args: "N7", rewrite: "partition key, HASH (id)",
			migration: `ALTER TABLE invoices RENAME TO whole; CREATE TABLE invoices (LIKE whole) PARTITION BY HASH (id);
				DO $$ BEGIN FOR n IN 0..7 LOOP
					EXECUTE format('CREATE TABLE invoices_%s PARTITION OF invoices FOR VALUES WITH (MODULUS 8, REMAINDER %s)', n, n);
				END LOOP; END $$;
				INSERT INTO invoices SELECT * FROM whole; DROP TABLE whole CASCADE; CREATE INDEX old ON invoices (number)`},
		{name: "window_in_a_view", base: "CREATE VIEW ranked AS SELECT id FROM invoices", sql: "SELECT * FROM ranked WHERE id = $1", args: "7",
			migration: "CREATE OR REPLACE VIEW ranked AS SELECT id, rank() OVER (PARTITION BY region ORDER BY cents) FROM invoices", rewrite: "window function"},
		{name: "trigger", sql: "UPDATE accounts SET bio = '' WHERE id = $1", args: "7", rewrite: "a trigger or function scans notes",
			migration: notes + `ALTER TABLE notes ADD FOREIGN KEY (item_id) REFERENCES accounts;
				CREATE FUNCTION peek() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM FROM notes WHERE id = NEW.id; RETURN NEW; END';
				CREATE TRIGGER peek AFTER UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION peek()`},
		{name: "foreign_key", migration: notes + "ALTER TABLE notes ADD CONSTRAINT fk FOREIGN KEY (invoice_id) REFERENCES invoices ON DELETE CASCADE",
			sql: "DELETE FROM invoices WHERE id = $1", args: "7", index: "notes (invoice_id)",
			keys: []advice.ForeignKey{{Table: "notes", Constraint: "fk", Columns: []string{"invoice_id"}}}},
		{name: "foreign_key_behind_a_cascade", migration: notes + "ALTER TABLE notes ADD CONSTRAINT fk FOREIGN KEY (invoice_id, item_id) REFERENCES lines ON DELETE SET NULL",
			sql: "WITH gone AS (DELETE FROM invoices WHERE id = $1 RETURNING id) SELECT * FROM gone", args: "7", index: "notes (invoice_id, item_id)",
			keys: []advice.ForeignKey{{Table: "notes", Constraint: "fk", Columns: []string{"invoice_id", "item_id"}}}},
		{name: "foreign_key_on_update", migration: notes + "ALTER TABLE notes ADD CONSTRAINT fk FOREIGN KEY (item_id) REFERENCES accounts ON UPDATE CASCADE",
			sql: "UPDATE accounts SET id = -id WHERE id = $1", args: "7", index: "notes (item_id)",
			keys: []advice.ForeignKey{{Table: "notes", Constraint: "fk", Columns: []string{"item_id"}}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			db.Begin(t, c.base)
			args := arguments(c.args)
			locked, good := input(t, db, c.sql, args)
			db.Run(t, c.migration)
			if !c.restores {
				db.Run(t, "ANALYZE invoices, accounts (email)")
			}
			in, bad := input(t, db, c.sql, args)
			require.Greater(t, bad, good+5)
			in.Before, in.Removed, in.Regressed = locked.Plan, removed(locked, in.Catalog), true

			got := advice.Suggest(in)
			requireAdvice(t, got, c.index, c.rewrite)
			require.Equal(t, c.restores, got[0].Restores == "old")
			require.Equal(t, c.keys, advice.UnindexedKeys(in))
			if c.restores {
				// The plan alone leads to an index too, and names the lost one.
				alone := in
				alone.Removed = nil
				require.Contains(t, advice.Suggest(alone)[0].Reason, "the locked plan used old")
			}
			if c.index == "" {
				t.Log(got[0].Reason)
				return
			}
			healed, after := build(t, db, got, c.sql, args)
			require.Less(t, after, bad-20)
			if c.keys == nil {
				require.LessOrEqual(t, after, good+2)
			}
			healed.Removed = in.Removed
			require.Empty(t, advice.Suggest(healed))
		})
	}
}
