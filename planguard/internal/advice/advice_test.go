package advice_test

import (
	_ "embed"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/internal/breakdown/breakdowntest"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

//go:embed testdata/schema.sql
var schema string

func generated(string) bool { return true }

// input measures a query on the database as it is now.
func input(t *testing.T, db breakdowntest.DB, sql string, args []string) (in advice.Input, pages int64) {
	t.Helper()
	p, pages, hidden := db.Measure(t, sql, args...)
	in = advice.Input{Plan: p, SQL: sql, Catalog: db.Catalog(t), Generated: generated}
	for _, h := range hidden {
		in.Hidden = append(in.Hidden, advice.HiddenScan(h))
	}
	return in, pages
}

// divide returns what follows ON in each index, and the rewrites as one text.
func divide(suggestions []advice.Suggestion) (indexes []string, rewrites string) {
	for _, s := range suggestions {
		if s.SQL == "" {
			rewrites += s.Reason + "\n"
		} else {
			indexes = append(indexes, strings.TrimPrefix(s.BlockingSQL(), "CREATE INDEX ON "))
		}
	}
	return indexes, rewrites
}

func requireAdvice(t *testing.T, got []advice.Suggestion, index, rewrite string) {
	t.Helper()
	indexes, rewrites := divide(got)
	require.Equal(t, index, strings.Join(indexes, "; "))
	if rewrite == "" {
		require.Empty(t, rewrites)
	}
	require.Contains(t, rewrites, rewrite)
}

// build creates the suggested indexes, and returns the query's state with them.
func build(t *testing.T, db breakdowntest.DB, suggestions []advice.Suggestion, sql string, args []string) (advice.Input, int64) {
	t.Helper()
	for _, s := range suggestions {
		t.Log(s.Reason)
		if s.SQL != "" {
			table, _, _ := strings.Cut(strings.TrimPrefix(s.BlockingSQL(), "CREATE INDEX ON "), " ")
			db.Run(t, s.BlockingSQL()+"; ANALYZE "+table)
		}
	}
	return input(t, db, sql, args)
}

type suggestCase struct {
	name, setup, sql string
	args             string // separated by |
	index            string // after ON; several are separated by "; "
	rewrite          string
	// rough is set where an estimate, and blind where a captured plan without
	// the schema, may lead to other advice.
	rough, blind bool
	seeded       bool // the rows are the user's own
}

func suggestCases() []suggestCase {
	const from = "SELECT * FROM invoices WHERE "
	const account = "SELECT * FROM accounts WHERE "
	return []suggestCase{
		{name: "equality", sql: from + "account_id = $1 ORDER BY id", args: "7", index: "invoices (account_id)"},
		{name: "write", sql: "UPDATE invoices SET cents = 0 WHERE number = $1", args: "N7", index: "invoices (number)"},
		{name: "list", sql: from + "number = ANY ($1)", args: "{N7,N8}", index: "invoices (number)"},
		{name: "or_on_one_column", sql: from + "number = $1 OR number = $2", args: "N7|N8", index: "invoices (number)"},
		{name: "or_on_two_columns", sql: from + "number = $1 OR cents = $2", args: "N7|70", index: "invoices (number); invoices (cents)"},
		{name: "equality_then_range", sql: from + "sent_at < $1 AND region = $2", args: "2020-01-05|3", index: "invoices (region, sent_at)"},
		{name: "equality_sort_range", sql: from + "cents > $1 AND region = $2 ORDER BY sent_at DESC LIMIT 5", args: "100|3", index: "invoices (region, sent_at, cents)"},
		{name: "top_n", sql: "SELECT * FROM invoices ORDER BY sent_at DESC LIMIT $1", args: "10", index: "invoices (sent_at)"},
		{name: "top_n_mixed", sql: "SELECT * FROM invoices ORDER BY region, voided_at DESC NULLS LAST LIMIT 5", index: "invoices (region, voided_at DESC NULLS LAST)"},
		{name: "top_n_over_a_join", sql: "SELECT * FROM invoices i JOIN accounts a ON a.id = i.account_id ORDER BY i.sent_at LIMIT 5", index: "invoices (sent_at)"},
		{name: "keyset", sql: from + "(sent_at, id) > ($1, $2) ORDER BY sent_at, id LIMIT 5", args: "2020-02-01|7", index: "invoices (sent_at, id)"},
		{name: "max", sql: "SELECT coalesce(max(i.cents), 0) + 1 FROM invoices i WHERE region = $1", args: "3", index: "invoices (region, cents)"},
		{name: "min_and_max", sql: "SELECT min(sent_at), max(sent_at) FROM invoices", index: "invoices (sent_at)"},
		{name: "join_key", sql: "SELECT * FROM accounts a JOIN invoices i ON i.account_id = a.id WHERE a.email = $1", args: "7@example.com", index: "invoices (account_id)"},
		{name: "left_join_key", sql: "SELECT * FROM accounts a LEFT JOIN invoices i ON i.account_id = a.id WHERE a.id < 4", index: "invoices (account_id)"},
		{name: "correlated", sql: "SELECT (SELECT sum(cents) FROM invoices WHERE account_id = a.id) FROM accounts a WHERE id < 9", index: "invoices (account_id)"},
		{name: "subqueries_in_the_filter", index: "invoices (cents)",
			sql: from + "cents = (SELECT 70) AND id NOT IN (SELECT id FROM accounts WHERE id < 3) AND region >= (SELECT 0 WHERE cents > 0)"},
		{name: "pinned_clock", sql: from + "sent_at < _planguard.now() - interval '1 day'", index: "invoices (sent_at)"},
		{name: "wider_than_the_index_in_use", setup: "CREATE INDEX ON invoices (region)", sql: from + "region = $1 AND cents = $2", args: "3|21", index: "invoices (region, cents)"},

		{name: "partial_null", sql: from + "region = $1 AND voided_at IS NULL", args: "7", index: "invoices (region) WHERE voided_at IS NULL"},
		{name: "partial_boolean", sql: from + "urgent ORDER BY sent_at LIMIT 3", index: "invoices (sent_at) WHERE urgent"},
		{name: "partial_alone", sql: from + "voided_at IS NULL", index: "invoices (voided_at) WHERE voided_at IS NULL", seeded: true},
		{name: "generated_nulls", sql: from + "voided_at IS NULL"},
		{name: "partial_state", sql: from + "state = 'late' AND region = $1", args: "7", index: "invoices (region) WHERE state = 'late'::state"},
		{name: "bound_state", sql: from + "state = $1 AND region = $2 AND number <> 'late'", args: "late|7", index: "invoices (region, state) WHERE number <> 'late'::text", blind: true},
		{name: "bound_boolean", sql: from + "urgent = $1 AND region = $2", args: "true|9", index: "invoices (region, urgent)", blind: true},
		{name: "bound_and_spelt_states", sql: from + "state <> 'draft' AND $1 = state AND region = $2", args: "late|7", index: "invoices (region, state) WHERE state <> 'draft'::state", blind: true},
		{name: "sample_values", sql: from + "number = 'N7' AND region = 7", index: "invoices (number, region)"},

		{name: "lower", sql: account + "lower(email) = lower($1)", args: "7@Example.com", index: "accounts (lower(email::text))", rewrite: "inside lower()"},
		{name: "json_field", sql: account + "profile ->> 'ref' = $1", args: "r7", index: "accounts ((profile ->> 'ref'::text))"},
		{name: "bound_json_field", sql: account + "profile ->> $1 = $2", args: "ref|r7", rewrite: "accounts.profile"},
		{name: "cast", sql: from + "id::text = $1", args: "7", index: "invoices ((id::text))", rewrite: "the type integer", blind: true},
		{name: "date_of_timestamp", sql: account + "seen_at::date = $1", args: "2020-01-07", index: "accounts ((seen_at::date))", rewrite: "write a range", blind: true},
		{name: "date_of_timestamptz", sql: account + "joined_at::date = $1", args: "2020-01-07", rewrite: "write a range"},
		{name: "date_in_a_zone", sql: account + "(joined_at AT TIME ZONE 'UTC')::date = $1", args: "2020-01-07",
			index: "accounts (((joined_at AT TIME ZONE 'UTC'::text)::date))", rewrite: "write a range", blind: true},
		{name: "shifted_timestamptz", sql: account + "joined_at + interval '1 day' = $1", args: "2020-01-07", rewrite: "move the calculation"},
		{name: "enum_as_text", sql: from + "state::text = $1", args: "late", rewrite: "is cast to text", blind: true},
		{name: "own_function", sql: account + "tidy(name) = $1", args: "x", rewrite: "if the function is IMMUTABLE"},
		{name: "any_of_an_array", sql: account + "$1 = ANY (labels)", args: "l7", rewrite: "labels @> ARRAY[value], and add: CREATE INDEX CONCURRENTLY ON accounts USING gin (labels)"},

		{name: "prefix", sql: account + "name LIKE $1", args: "8f1%", index: "accounts (name text_pattern_ops)"},
		{name: "prefix_of_char", sql: account + "code LIKE $1", args: "0000001%", index: "accounts (code bpchar_pattern_ops)", blind: true},
		{name: "trigrams", setup: "CREATE EXTENSION pg_trgm", sql: account + "name ILIKE $1", args: "%8f14e%", index: "accounts USING gin (name gin_trgm_ops)"},
		{name: "trigrams_not_installed", sql: account + "name ILIKE $1", args: "%8f14e%", rewrite: "CREATE EXTENSION pg_trgm; CREATE INDEX", blind: true},
		{name: "array", sql: account + "labels && $1", args: "{l7}", index: "accounts USING gin (labels)"},
		{name: "jsonb", sql: account + "profile @> $1", args: `{"ref": "r7"}`, index: "accounts USING gin (profile)"},
		{name: "jsonb_key", setup: "CREATE INDEX ON accounts USING gin (profile jsonb_path_ops)", sql: account + "profile ? $1", args: "k7", index: "accounts USING gin (profile)"},
		{name: "text_search", sql: account + "to_tsvector('english', bio) @@ plainto_tsquery('english', $1)", args: "w7",
			index: "accounts USING gin (to_tsvector('english'::regconfig, bio))"},
		{name: "text_search_without_language", sql: account + "to_tsvector(bio) @@ to_tsquery($1)", args: "w7", rewrite: "without a language"},
		{name: "range_type", sql: account + "trial && $1", args: "[7,8)", index: "accounts USING gist (trial)"},

		{name: "quoting", sql: `SELECT * FROM "Sales"."Order" WHERE "user" = $1 AND "Zip ""Code""" = $2`, args: "7|z7", index: `"Sales"."Order" ("user", "Zip ""Code""")`},
		{name: "same_name_in_two_schemas", sql: `SELECT * FROM "Sales".lines WHERE amount = $1`, args: "7", index: `"Sales".lines (amount)`, rough: true},
		{name: "partitioned", sql: "SELECT * FROM readings WHERE sensor = $1", args: "7", index: "readings (sensor)", blind: true},
		{name: "partitioned_top_n", sql: "SELECT * FROM readings r ORDER BY note LIMIT 3", index: "readings (note)", blind: true},

		{name: "index_with_another_first_column", setup: "CREATE INDEX ON invoices (number, cents)", sql: from + "cents = $1", args: "70", index: "invoices (cents)"},
		{name: "index_with_another_predicate", setup: "CREATE INDEX ON invoices (cents) WHERE urgent", sql: from + "cents = $1", args: "70", index: "invoices (cents)"},
		{name: "index_in_another_order", setup: "CREATE INDEX ON invoices (voided_at)", sql: "SELECT * FROM invoices ORDER BY voided_at NULLS FIRST LIMIT 3", index: "invoices (voided_at NULLS FIRST)"},
		{name: "invalid_index", setup: "CREATE INDEX bad ON invoices (cents); UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'bad'::regclass",
			sql: from + "cents = $1", args: "70", index: "invoices (cents)"},

		{name: "keeps_most", sql: from + "state = $1", args: "paid"},
		{name: "whole_table", sql: "SELECT region, count(*), max(cents) FROM invoices GROUP BY region ORDER BY 2 LIMIT 1"},
		{name: "max_and_count", sql: "SELECT max(cents), count(*) FROM invoices"},
		{name: "full_join_of_two_tables", sql: "SELECT * FROM accounts a JOIN invoices i ON i.account_id = a.id"},
		{name: "two_columns_compared", sql: from + "cents = id"},
		{name: "filter_that_no_index_serves", setup: "CREATE INDEX ON invoices (region)", sql: from + "region = $1 AND cents = id", args: "3"},
		{name: "volatile_value", sql: from + "cents = (random() * 0)::int", rough: true},
		{name: "system_table", sql: "SELECT * FROM pg_attribute WHERE attlen = 3"},
	}
}

func arguments(args string) []string {
	if args == "" {
		return nil
	}
	return strings.Split(args, "|")
}

func TestSuggest(t *testing.T) {
	db := breakdowntest.Open(t, schema)
	for _, c := range suggestCases() {
		t.Run(c.name, func(t *testing.T) {
			db.Begin(t, c.setup)
			args := arguments(c.args)
			in, before := input(t, db, c.sql, args)
			if c.seeded {
				in.Generated = nil
			}
			got := advice.Suggest(in)
			requireAdvice(t, got, c.index, c.rewrite)

			if !c.rough {
				estimate := in
				estimate.Plan = db.Explain(t, breakdowntest.Estimated, c.sql, args...)
				requireAdvice(t, advice.Suggest(estimate), c.index, c.rewrite)
			}
			if !c.blind {
				p := db.Explain(t, breakdowntest.Captured, c.sql, args...)
				p.QueryText = c.sql
				requireAdvice(t, advice.Suggest(advice.Input{Plan: p, Generated: in.Generated}), c.index, c.rewrite)
			}
			if c.index == "" {
				return
			}
			indexed, after := build(t, db, got, c.sql, args)
			require.Less(t, after, before*2/3)

			// Even the bad plan gets no second copy of what now exists.
			in.Catalog = indexed.Catalog
			again, _ := divide(advice.Suggest(in))
			require.Empty(t, again)
		})
	}

	// Each of these indexes covers its query's need, though it is not the one
	// that would be suggested.
	for index, condition := range map[string]string{
		"(cents, region)":                            "cents = 70",
		"(region, cents) INCLUDE (id)":               "cents = 70 AND region = 0",
		"USING hash (cents)":                         "cents = 70",
		"(cents) WHERE cents IS NOT NULL":            "cents = 70",
		"(cents)":                                    "cents = 70 AND voided_at IS NULL",
		"(cents) WHERE state = 'paid'":               "cents = 70 AND state = 'paid'",
		"(region DESC, cents DESC, id)":              "region = 3 ORDER BY cents DESC, id LIMIT 1",
		`(number COLLATE "C")`:                       "number LIKE 'N777%'",
		"(number varchar_pattern_ops)":               "number LIKE 'N777%'",
		"(upper(number), id)":                        "upper(number) = 'N7'",
		"USING gist (to_tsvector('simple', number))": "to_tsvector('simple', number) @@ 'n7'",
	} {
		t.Run("covered_by_"+index, func(t *testing.T) {
			db.Begin(t, "")
			in, _ := input(t, db, "SELECT * FROM invoices WHERE "+condition, nil)
			require.NotEmpty(t, advice.Suggest(in))
			db.Run(t, "CREATE INDEX ON invoices "+index)
			in.Catalog = db.Catalog(t)
			require.Empty(t, advice.Suggest(in))
		})
	}

	t.Run("statements_run_as_they_are", func(t *testing.T) {
		var got []advice.Suggestion
		t.Run("suggest", func(t *testing.T) {
			db.Begin(t, "")
			in, _ := input(t, db, "SELECT * FROM invoices, readings WHERE cents = 70 AND sensor = 7", nil)
			got = advice.Suggest(in)
		})
		var statements []string
		for _, s := range got {
			db.Run(t, s.SQL)
			statements = append(statements, s.SQL)
		}
		require.ElementsMatch(t, []string{"CREATE INDEX CONCURRENTLY ON invoices (cents)", "CREATE INDEX ON readings (sensor)"}, statements)
	})
}

func TestSuggestWithoutPlan(t *testing.T) {
	require.Empty(t, advice.Suggest(advice.Input{Regressed: true}))
	require.Empty(t, advice.UnindexedKeys(advice.Input{}))
}
