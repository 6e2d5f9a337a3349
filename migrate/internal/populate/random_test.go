package populate_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var schemas = flag.Int("schemas", 8, "how many random schemas to fill")

// randomSchema returns a schema that can be filled, and later additions to it.
func randomSchema(seed uint64) (base, later string) {
	rng := rand.New(rand.NewPCG(seed, 0))
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	column := func(name string) string {
		return strings.ReplaceAll(pick(
			"@ int", "@ int2 CHECK (@ BETWEEN -3 AND 40)", "@ bigint CHECK (@ > 70000)", "@ numeric(5,2) CHECK (@ >= 0)", "@ boolean", "@ mood", "@ slug",
			"@ text", "@ varchar(4)", "@ text CHECK (@ IN ('a', 'b', 'c'))", "@ text CHECK (@ ~ '^[A-Z]{3}[0-9]{2,5}$')", "@ text CHECK (length(@) < 7)",
			"@ uuid", "@ date", "@ timestamptz CHECK (@ > '2025-09-01')", "@ jsonb CHECK (@ ? 'k')", "@ int[]", "@ inet", "@ bytea",
		), "@", name)
	}
	keys := make([]string, 2+rng.IntN(4))
	for i := range keys {
		keys[i] = pick("int", "bigint", "uuid", "text", "slug")
	}
	statements := []string{"CREATE TYPE mood AS ENUM ('x', 'y', 'z')", "CREATE DOMAIN slug AS text CHECK (VALUE ~ '^[a-z][a-z0-9-]{2,9}$')"}
	var links, additions []string
	for i, key := range keys {
		table := fmt.Sprint("t", i)
		parts, columns := []string{"id " + key + " PRIMARY KEY"}, []string{}
		var optional []string
		for j := range 2 + rng.IntN(5) {
			name := fmt.Sprint("c", j, pick("", "", "_id", "_deleted", "_email"))
			required := pick("", " NOT NULL")
			parts, columns = append(parts, column(name)+required), append(columns, name)
			if required == "" {
				optional = append(optional, name)
			}
		}
		for j := range rng.IntN(4) {
			name, parent, required := fmt.Sprint("r", j), rng.IntN(len(keys)), ""
			if parent <= i {
				required = pick("", " NOT NULL")
			}
			parts, columns = append(parts, name+" "+keys[parent]+required+pick("", "", "", " UNIQUE")), append(columns, name)
			links = append(links, fmt.Sprintf("ALTER TABLE %s ADD FOREIGN KEY (%s) REFERENCES t%d", table, name, parent))
			if required == "" {
				optional = append(optional, name)
			}
		}
		if rng.IntN(2) == 0 {
			typ := pick("int", "date", "timestamp", "numeric")
			parts = append(parts, fmt.Sprintf("lo %[1]s NOT NULL, hi %[1]s, CHECK (lo %[2]s hi)", typ, pick("<", "<=", ">", "<>", "=")))
		}
		if len(optional) > 1 {
			a, b := optional[0], optional[len(optional)-1]
			parts = append(parts, "kind text NOT NULL", "CHECK ("+fmt.Sprintf(pick("(%s IS NULL) = (%s IS NULL)", "num_nonnulls(%s, %s) = 1",
				"kind = 'a' AND %s IS NULL OR kind = 'b' AND %s IS NOT NULL", "CASE kind WHEN 'a' THEN %s IS NULL ELSE %s IS NULL END"), a, b)+")")
		}
		partitioned := pick("", "", "", " PARTITION BY HASH (id)")
		if strings.Contains(strings.Join(parts, ""), "UNIQUE") {
			partitioned = ""
		}
		statements = append(statements, "CREATE TABLE "+table+" ("+strings.Join(parts, ", ")+")"+partitioned)
		unique := "UNIQUE"
		for j := 0; j < 2 && partitioned != ""; j++ {
			unique = ""
			statements = append(statements, fmt.Sprintf("CREATE TABLE %[1]s_%[2]d PARTITION OF %[1]s FOR VALUES WITH (MODULUS 2, REMAINDER %[2]d)", table, j))
		}
		for range rng.IntN(3) {
			statements = append(statements, fmt.Sprintf("CREATE %s INDEX ON %s (%s, %s) %s", pick("", unique), table, pick(columns...), pick(columns...),
				pick("", "WHERE "+pick(columns...)+" IS NULL", "WHERE "+pick(columns...)+" IS NOT NULL")))
		}
		parent := rng.IntN(len(keys))
		additions = append(additions, fmt.Sprintf("ALTER TABLE %s ADD %s, ADD added_link %s REFERENCES t%d", table, column("added"), keys[parent], parent))
	}
	return strings.Join(append(statements, links...), ";\n"), strings.Join(additions, ";\n")
}

func TestRandomSchemas(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*schemas) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			base, later := randomSchema(seed)
			t.Log(base + ";\n" + later)
			var contents []map[string]string
			for jobs, owner := range []bool{true, false} {
				db := openAs(t, owner, base)
				db.cfg.Rows, db.cfg.Jobs, db.wanted = 200, 1+2*jobs, func(string) bool { return true }
				db.fill()
				db.fill(later)
				db.requireFilled()
				require.NotContains(t, db.state.Unfilled(), "added")
				require.Empty(t, db.fill())
				contents = append(contents, db.contents())
			}
			require.Equal(t, contents[0], contents[1])
		})
	}
}
