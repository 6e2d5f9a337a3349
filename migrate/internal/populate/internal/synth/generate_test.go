package synth_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

func open(t *testing.T, scripts ...string) *pgconn.PgConn {
	t.Helper()
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	scratchtest.Exec(t, conn, append(scripts, pg.StandIns(), "SET TimeZone = 'UTC'")...)
	return conn
}

// specFor describes a table as it now stands, with its parents' present rows.
func specFor(t *testing.T, conn *pgconn.PgConn, table string, rows int) synth.Spec {
	t.Helper()
	cat, err := pg.Load(t.Context(), conn)
	require.NoError(t, err)
	spec := synth.Spec{Catalog: cat, Table: cat.Find("", table), Rows: rows}
	for _, c := range spec.Table.Constraints {
		if parent := cat.ByOID(c.References); c.Kind == pg.ForeignKey {
			keys, err := synth.Read(t.Context(), conn, cat, parent, c.RefColumns)
			require.NoError(t, err)
			spec.ForeignKeys = append(spec.ForeignKeys, synth.ForeignKey{
				Columns: c.Columns, RefColumns: c.RefColumns, Parent: parent.Name, Self: parent == spec.Table, Keys: keys,
			})
		}
	}
	return spec
}

func generate(t *testing.T, conn *pgconn.PgConn, spec synth.Spec, existing int) (all [][]string, err error) {
	err = synth.Generate(t.Context(), conn, spec, existing, func(rows [][]string) error {
		all = append(all, rows...)
		return nil
	})
	return all, err
}

// fill generates rows and inserts them, so that the server enforces every constraint.
func fill(t *testing.T, conn *pgconn.PgConn, spec synth.Spec, existing int) [][]string {
	t.Helper()
	rows, err := generate(t, conn, spec, existing)
	require.NoError(t, err)
	tuples := make([]string, len(rows))
	for i, row := range rows {
		var cells []string
		for _, value := range row {
			cells = append(cells, strings.ReplaceAll(sqltext.Literal(value), "'"+synth.Null+"'", "NULL"))
		}
		tuples[i] = "(" + strings.Join(cells, ", ") + ")"
	}
	require.NoError(t, pg.Exec(t.Context(), conn, fmt.Sprintf("INSERT INTO %s (%s) VALUES %s",
		spec.Table.SQL(), strings.Join(synth.Columns(spec.Table), ", "), strings.Join(tuples, ", "))))
	return rows
}

func value(t *testing.T, conn *pgconn.PgConn, sql string) string {
	t.Helper()
	result := conn.ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
	require.NoError(t, result.Err)
	return string(result.Rows[0][0])
}

func TestGenerateTypes(t *testing.T) {
	t.Parallel()
	var columns []string
	for i, typ := range strings.Fields(`bool int2 int4 int8 numeric numeric(3,2) float4 float8 money oid text varchar(3) char(2) "char"
		uuid date time timetz timestamp timestamptz interval json jsonb jsonpath bytea tsvector tsquery inet cidr macaddr macaddr8
		bit(5) varbit pg_lsn xid8 point box lseg line path polygon circle int4range tstzrange daterange int4multirange
		int4[] text[] box[] mood mood[] pair slug`) {
		columns = append(columns, fmt.Sprintf("c%d %s NOT NULL", i, typ))
	}
	conn := open(t, `CREATE TYPE mood AS ENUM ('low', 'high'); CREATE TYPE pair AS (a int, b text);
		CREATE DOMAIN slug AS varchar(8) CHECK (VALUE ~ '^[a-z]+-[0-9]+$')`, "CREATE TABLE things ("+strings.Join(columns, ", ")+")")
	require.Len(t, fill(t, conn, specFor(t, conn, "things", 100), 0), 100)
}

// Every table drawn here has room for its rows, so all must be made, the server
// must accept them, and a second run must repeat them.
func TestGenerateRandomChecks(t *testing.T) {
	t.Parallel()
	conn := open(t)
	for seed := range uint64(25) {
		rng := rand.New(rand.NewPCG(seed, 0))
		pick := func(options ...string) string { return options[rng.IntN(len(options))] }
		parts := []string{"id " + pick("int", "uuid", "text") + " PRIMARY KEY"}
		for i := range 1 + rng.IntN(4) {
			low, size := rng.IntN(2000)-1000, 3+rng.IntN(30)
			parts = append(parts, strings.ReplaceAll(pick(
				fmt.Sprintf("@ int NOT NULL CHECK (@ BETWEEN %d AND %d)", low, low+size),
				fmt.Sprintf("@ numeric NOT NULL UNIQUE CHECK (@ > %d)", low),
				fmt.Sprintf("@ int NOT NULL CHECK (@ %% %d = 0)", size),
				fmt.Sprintf("@ text NOT NULL UNIQUE CHECK (length(@) = %d)", size),
				fmt.Sprintf("@ text NOT NULL CHECK (@ ~ '^[A-Z]{2}-[0-9]{%d}$')", size),
				fmt.Sprintf("@ date NOT NULL CHECK (@ < '%d-01-01')", 1990+size),
				"@ jsonb NOT NULL CHECK (@ ? 'size' AND (@ ->> 'size')::int > 0)",
				"@a "+pick("int", "bigint")+" NOT NULL, @b int NOT NULL, CHECK (@a "+pick("<", ">", "=", "<>")+" @b)",
				"@a text, @b uuid, CHECK (num_nonnulls(@a, @b) = 1)",
			), "@", fmt.Sprint("c", i)))
		}
		table := fmt.Sprint("t", seed)
		definition := "CREATE TABLE " + table + " (" + strings.Join(parts, ", ") + ")"
		t.Run(table, func(t *testing.T) {
			t.Log(definition)
			scratchtest.Exec(t, conn, definition)
			spec := specFor(t, conn, table, 50+rng.IntN(150))
			first, err := generate(t, conn, spec, 0)
			require.NoError(t, err)
			require.Len(t, first, spec.Rows)
			require.Equal(t, first, fill(t, conn, spec, 0))
		})
	}
}

func TestGenerateReachesEveryCase(t *testing.T) {
	t.Parallel()
	conn := open(t, `CREATE TABLE jobs (id int PRIMARY KEY, state text NOT NULL CHECK (state IN ('new', 'done', 'failed')),
			error text, priority int NOT NULL, CHECK ((state = 'failed') = (error IS NOT NULL)));
		CREATE INDEX ON jobs (id) WHERE priority = -7`)
	fill(t, conn, specFor(t, conn, "jobs", 320), 0)
	require.Equal(t, "done,failed,new", value(t, conn, "SELECT string_agg(DISTINCT state, ',' ORDER BY state) FROM jobs"))
	require.Equal(t, "t", value(t, conn, "SELECT count(*) BETWEEN 25 AND 40 FROM jobs WHERE priority = -7"), "one row in 16, and a sixth of each crowd, is in a partial index")
}

func TestGenerateForeignKeys(t *testing.T) {
	t.Parallel()
	conn := open(t, `CREATE TABLE teams (id uuid PRIMARY KEY);
		CREATE TABLE people (id int PRIMARY KEY, team uuid NOT NULL REFERENCES teams, boss int REFERENCES people);
		CREATE TABLE badges (team uuid PRIMARY KEY REFERENCES teams)`)
	for _, table := range []string{"teams", "people", "badges"} {
		fill(t, conn, specFor(t, conn, table, 100), 0)
	}
	require.Equal(t, "20", value(t, conn, "SELECT count(DISTINCT team) FROM people"), "five rows refer to each parent")
	require.Equal(t, "80", value(t, conn, "SELECT count(*) FROM badges"), "a fifth of the parents stay free")
	require.Equal(t, "4 96", value(t, conn, "SELECT count(*) - count(boss) || ' ' || count(*) FILTER (WHERE boss < id) FROM people"))
}

func TestGenerateAvoidsExistingKeys(t *testing.T) {
	t.Parallel()
	conn := open(t, "CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (4), (5), (6)")
	require.Len(t, fill(t, conn, specFor(t, conn, "items", 10), 3), 7)
}

func TestGenerateProblems(t *testing.T) {
	t.Parallel()
	conn := open(t, `CREATE TABLE never (n int NOT NULL CONSTRAINT impossible CHECK (n > 5 AND n < 3));
		CREATE TABLE parents (id int PRIMARY KEY); CREATE TABLE orphans (parent int NOT NULL REFERENCES parents);
		CREATE TABLE flags (flag bool PRIMARY KEY); INSERT INTO flags VALUES (true), (false)`)
	for table, c := range map[string]struct {
		existing int
		want     synth.Problem
	}{
		"never":   {0, synth.Problem{Reason: "no value was found for column n that satisfies constraint impossible", Columns: []string{"n"}}},
		"orphans": {0, synth.Problem{Reason: "column parent must refer to parents, which has no rows to refer to", Parent: "parents"}},
		"flags":   {2, synth.Problem{Reason: "no more values were found for unique index flags_pkey", Columns: []string{"flag"}, Full: true}},
	} {
		rows, err := generate(t, conn, specFor(t, conn, table, 10), c.existing)
		require.Empty(t, rows, table)
		require.Equal(t, &c.want, err, table)
	}
}

func TestCompleteFitsExistingValues(t *testing.T) {
	t.Parallel()
	conn := open(t, `CREATE TABLE orders (state text NOT NULL, note text); INSERT INTO orders VALUES ('open'), ('held'), ('open');
		ALTER TABLE orders ADD CHECK ((state = 'held') = (note IS NOT NULL)) NOT VALID`)
	spec := specFor(t, conn, "orders", 3)
	existing, err := synth.Read(t.Context(), conn, spec.Catalog, spec.Table, synth.Columns(spec.Table))
	require.NoError(t, err)
	notes, err := synth.Complete(t.Context(), conn, spec, []string{"note"}, existing)
	require.NoError(t, err)
	require.Equal(t, []bool{true, false, true}, []bool{notes[0][0] == synth.Null, notes[1][0] == synth.Null, notes[2][0] == synth.Null})
}

func TestReadKeepsOrderWhenRowsMove(t *testing.T) {
	t.Parallel()
	conn := open(t, "CREATE TABLE items (id uuid PRIMARY KEY)")
	spec := specFor(t, conn, "items", 50)
	made := fill(t, conn, spec, 0)
	scratchtest.Exec(t, conn, "CLUSTER items USING items_pkey")
	read, err := synth.Read(t.Context(), conn, spec.Catalog, spec.Table, []string{"id"})
	require.NoError(t, err)
	require.Equal(t, made, read)
}
