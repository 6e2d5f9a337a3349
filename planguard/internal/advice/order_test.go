package advice_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/internal/breakdown/breakdowntest"
)

func TestAnIndexThatIsWalkedForItsOrderIsReplacedByOneWithThatOrder(t *testing.T) {
	// The second tenant's rows are the oldest, which the planner cannot know.
	db := breakdowntest.Open(t, `
		CREATE TABLE jobs (id int PRIMARY KEY, tenant_id text NOT NULL, done_at int, note text);
		INSERT INTO jobs SELECT n, CASE WHEN n <= 2000 THEN 't2' ELSE 't1' END, n, md5(n::text) FROM generate_series(1, 20000) n;
		CREATE INDEX jobs_done ON jobs (done_at)`)
	for sql, index := range map[string]string{
		"SELECT max(id) FROM jobs WHERE tenant_id = 't2'":                         "jobs (tenant_id, id)",
		"SELECT max(j.done_at) FROM jobs j WHERE tenant_id = 't2'":                "jobs (tenant_id, done_at)",
		"SELECT * FROM jobs j WHERE tenant_id = 't2' ORDER BY j.id DESC LIMIT 10": "jobs (tenant_id, id)",
	} {
		t.Run(sql, func(t *testing.T) {
			db.Begin(t, "ANALYZE jobs")
			in, _ := input(t, db, sql, nil)
			got := advice.Suggest(in)
			requireAdvice(t, got, index, "")

			captured := db.Explain(t, breakdowntest.Captured, sql)
			captured.QueryText = sql
			requireAdvice(t, advice.Suggest(advice.Input{Plan: captured}), index, "")

			_, pages := build(t, db, got, sql, nil)
			require.Less(t, pages, int64(10))
		})
	}

	db.Begin(t, "ANALYZE jobs")
	// Without the query, only the planner's NULL test names the column.
	captured := db.Explain(t, breakdowntest.Captured, "SELECT max(done_at) FROM jobs WHERE tenant_id = 't2'")
	requireAdvice(t, advice.Suggest(advice.Input{Plan: captured}), "jobs (tenant_id, done_at)", "")
	captured = db.Explain(t, breakdowntest.Captured, "SELECT * FROM jobs WHERE tenant_id = 't2' ORDER BY id DESC LIMIT 1")
	require.Contains(t, advice.Suggest(advice.Input{Plan: captured})[0].Reason, "the order of jobs_pkey")
}
