package pg_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/pg"
)

func TestReadsCatalogs(t *testing.T) {
	for text, reads := range map[string]bool{
		"SELECT relname FROM PG_CLASS":                            true,
		"SELECT * FROM information_schema.tables":                 true,
		"BEGIN EXECUTE 'SELECT count(*) FROM pg_index'; END":      true,
		"SELECT to_regclass($1), 1":                               true,
		"SELECT has_table_privilege('t', 'SELECT')":               true,
		"SELECT pg_catalog.lower(a), pg_try_advisory_lock(1)":     false,
		"SELECT jpg_url, job_description, json_schema FROM posts": false,
	} {
		require.Equal(t, reads, pg.ReadsCatalogs(text), text)
	}
}
