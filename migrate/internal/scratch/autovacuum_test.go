//go:build unix

package scratch_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/scratch"
)

func TestHoldAutovacuum(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"off": "A b{fillfactor=70} m p p1",
		"on":  "A b{fillfactor=70,autovacuum_enabled=false} m{autovacuum_enabled=false} p p1{autovacuum_enabled=false}",
	} {
		url, _ := started(t, scratch.Config{Postgres: wrapped(t, "postgres", "-c autovacuum="+setting)}).Env()
		server := started(t, scratch.Config{URL: url})
		migrate(t, server, `CREATE TABLE "A b" (x text) WITH (fillfactor = 70); CREATE MATERIALIZED VIEW m AS SELECT 1;
			CREATE TABLE p (id int) PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF p DEFAULT`)
		require.NoError(t, server.HoldAutovacuum(t.Context()))
		require.Equal(t, want, ask(t, server.Config(),
			"SELECT string_agg(concat(relname, reloptions), ' ' ORDER BY relname) FROM pg_class WHERE relnamespace = 2200"))
	}
}
