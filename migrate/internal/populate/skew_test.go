package populate_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/populate"
)

func TestQueriesConstantsMatchRows(t *testing.T) {
	t.Parallel()
	db := open(t, `
		CREATE TABLE queues (id int PRIMARY KEY, name text NOT NULL UNIQUE, region text NOT NULL);
		CREATE TABLE jobs (id int PRIMARY KEY, queue_id int NOT NULL REFERENCES queues, state text NOT NULL, worker text, doc jsonb NOT NULL, path text NOT NULL);
		CREATE VIEW stuck AS SELECT * FROM jobs WHERE state = 'stuck'`)
	queries := []string{
		"SELECT FROM jobs WHERE state = 'waiting' AND worker IS NULL",
		"SELECT FROM jobs j JOIN queues q ON q.id = queue_id AND region = 'eu' WHERE j.state IN ('done', 'failed')",
		"SELECT FROM jobs WHERE doc ->> 'kind' = 'mail' UNION SELECT FROM jobs WHERE false",
		"SELECT FROM jobs WHERE path LIKE '/tmp/%'",
		"SELECT FROM queues WHERE name = 'default'",
		"UPDATE jobs SET worker = 'w' WHERE (state = 'retry' AND id > 0 OR state = 'lost' AND id < 0) RETURNING id",
		"SELECT FROM stuck",
	}
	db.cfg.Rows, db.cfg.Constants = 2000, populate.FindConstants(append(queries, "SELECT FROM jobs WHERE missing = 'x'", "not SQL"))
	db.fill()
	db.requireFilled()
	for _, query := range queries {
		require.Equal(t, "t", db.text("WITH q AS ("+query+") SELECT count(*) BETWEEN 1 AND 200 FROM q"), query)
	}
	backlog := "SELECT count(*) FROM jobs WHERE state = 'waiting' AND worker IS NULL GROUP BY queue_id ORDER BY 1 DESC LIMIT 1"
	require.Equal(t, "t", db.text("SELECT ("+backlog+") > 10"))

	edited := append([]string{"SELECT id FROM jobs WHERE queue_id = $1 AND state = 'waiting' AND worker IS NULL ORDER BY id"}, queries[1:]...)
	require.Equal(t, populate.FindConstants(queries), populate.FindConstants(edited), "an edit that leaves the constants alone")
}

func TestRowsFollowProductionsDistributions(t *testing.T) {
	t.Parallel()
	db := open(t, `
		CREATE TYPE state AS ENUM ('new', 'open', 'done');
		CREATE TABLE shops (id int PRIMARY KEY);
		CREATE TABLE sales (id int PRIMARY KEY, shop_id int NOT NULL REFERENCES shops, state state NOT NULL, country text NOT NULL, coupon text, code text NOT NULL)`)
	db.cfg.Rows, db.cfg.Distributions = 5000, map[string]map[string]populate.Distribution{"sales": {
		"shop_id": {Distinct: 40, Frequencies: []float64{0.5, 0.2}},
		"state":   {Distinct: 3, Frequencies: []float64{0.97, 0.02, 0.01}, Values: []string{"done", "open", "new"}},
		"country": {Distinct: 3, Frequencies: []float64{0.7, 0.2, 0.1}},
		"coupon":  {Distinct: -0.02, NullShare: 0.8, Frequencies: []float64{0.1}},
		"code":    {Distinct: -1},
	}}
	db.fill()
	top := func(column string) string {
		return "(SELECT round(count(*) / 5000.0, 1) FROM sales WHERE " + column + " IS NOT NULL GROUP BY " + column + " ORDER BY 1 DESC LIMIT 1)"
	}
	for query, want := range map[string]string{
		"count(DISTINCT shop_id), " + top("shop_id"):                                                    "(40,0.5)",
		"count(DISTINCT country), " + top("country"):                                                    "(3,0.7)",
		"count(DISTINCT state), round(avg((state = 'done')::int), 2)":                                   "(3,0.97)",
		"round(count(coupon) / 5000.0, 1), count(DISTINCT coupon) BETWEEN 90 AND 100, " + top("coupon"): "(0.2,t,0.1)",
		"count(DISTINCT code), true":                                                                    "(5000,t)",
	} {
		require.Equal(t, want, db.text("SELECT ROW("+query+") FROM sales"), query)
	}
}

func TestPartitionsGetEnoughRows(t *testing.T) {
	t.Parallel()
	db := open(t, `
		CREATE TABLE hits (id int PRIMARY KEY) PARTITION BY HASH (id);
		DO $$ BEGIN FOR i IN 0..19 LOOP EXECUTE format('CREATE TABLE hits_%s PARTITION OF hits FOR VALUES WITH (modulus 20, remainder %s)', i, i); END LOOP; END $$`)
	db.fill()
	require.Equal(t, 1000, db.count("hits"), "a tenth of 500 for each")
}
