package main

import (
	"fmt"
	"strings"
	"testing/fstest"
)

// projectSize describes a synthetic project: a chain of ledgers with ten
// queries each, a long history of small changes, and a pull request in which
// every tenth migration drops an index.
type projectSize struct {
	scale     int
	generated bool
}

const tableSQL = `CREATE TABLE {t} (
    id bigint PRIMARY KEY,
    owner_id bigint NOT NULL {references},
    ref text NOT NULL UNIQUE,
    memo text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('debit', 'credit', 'hold')),
    cents integer NOT NULL,
    booked_at timestamptz NOT NULL
);
CREATE INDEX {t}_owner ON {t} (owner_id);
CREATE INDEX {t}_booked ON {t} (booked_at);`

const seedSQL = `INSERT INTO {t} (id, owner_id, ref, memo, kind, cents, booked_at)
SELECT n, n * 31 % 2000 + 1, 'R' || n, md5('{t}' || n), (ARRAY['debit', 'credit', 'hold'])[n % 3 + 1], n % 977,
       timestamptz '2024-06-01Z' + n * interval '90 seconds'
FROM generate_series(1, 10000) n;
`

const querySQL = `-- name: {t}_get :one
SELECT ref, memo FROM {t} WHERE id = {id};
-- name: {t}_by_ref :one
SELECT id, memo FROM {t} WHERE ref = {ref};
-- name: {t}_of_owner :many
SELECT id, cents FROM {t} WHERE owner_id = {id} ORDER BY id;
-- name: {t}_newest :many
SELECT id, cents FROM {t} ORDER BY booked_at DESC LIMIT 25;
-- name: {t}_after :many
SELECT id, memo FROM {t} WHERE id > {id} ORDER BY id LIMIT 40;
-- name: {t}_with_owner :one
SELECT e.memo, o.ref FROM {t} e JOIN {owner} o ON o.id = e.owner_id WHERE e.id = {id};
-- name: {t}_siblings :many
SELECT s.id FROM {t} e JOIN {owner} o ON o.id = e.owner_id JOIN {t} s ON s.owner_id = o.id WHERE e.ref = {ref};
-- name: {t}_taken :one
SELECT EXISTS (SELECT FROM {t} WHERE ref = {ref});
-- name: {t}_totals :many
SELECT kind, sum(cents) FROM {t} GROUP BY kind ORDER BY kind;
-- name: {t}_window :one
SELECT min(cents) FROM {t} WHERE id BETWEEN {id} AND {id} + 120;
`

func (size projectSize) files() fstest.MapFS {
	tables, locked, next := 40*size.scale, 200*size.scale, 20*size.scale
	files := fstest.MapFS{}
	write := func(name, text string) { files[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644} }
	on := func(table int, sql string) string {
		owner := fmt.Sprint("ledger", table/2)
		words := []string{"{t}", fmt.Sprint("ledger", table), "{owner}", owner, "{references}", "REFERENCES " + owner}
		if table == 0 {
			words[5] = ""
		}
		if size.generated {
			words = append(words, "{id}", "$1", "{ref}", "$1")
		}
		words = append(words, "{id}", fmt.Sprint(7*table%1900+1), "{ref}", fmt.Sprintf("'R%d'", table+1))
		return strings.NewReplacer(words...).Replace(sql)
	}

	var seeds strings.Builder
	for version := 1; version <= locked+next; version++ {
		folder, table := "db/migrations", version*13%tables
		sql := []string{
			"ALTER TABLE {t} ADD COLUMN extra%d integer;",
			"ALTER TABLE {t} ADD COLUMN flag%d boolean NOT NULL DEFAULT false;",
			"CREATE INDEX {t}_memo%d ON {t} (memo, cents);",
			"COMMENT ON TABLE {t} IS 'as of %d';",
		}[(version+version/tables)%4]
		if sql = fmt.Sprintf(sql, version); version > locked {
			folder = "next"
		}
		switch {
		case version <= tables:
			table, sql = version-1, tableSQL
			write(on(table, "db/queries/{t}.sql"), on(table, querySQL))
			seeds.WriteString(on(table, seedSQL))
		case version > locked && version%10 == 5:
			sql = "DROP INDEX {t}_booked;"
		}
		write(fmt.Sprintf("%s/%05d_change.sql", folder, version), "-- +goose Up\n"+on(table, sql)+"\n")
	}
	if !size.generated {
		write(fmt.Sprintf("db/seeds/%05d_rows.sql", locked), seeds.String())
	}
	return files
}
