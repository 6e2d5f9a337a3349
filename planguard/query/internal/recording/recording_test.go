package recording

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const source = `package shop

const paid Status = "paid"

var fragments = []string{"kind IN ('a', 'b')", "qty > 0", "data->>'sku'", "data->>'size'", "now() - interval '1 day'", "state = 'new'", "state = 'old'", "gone = NULL"}

func (s *Store[T]) Find() { use(paid, 50) }

func (s *Store[T]) exec(query string, args ...any) {}

func Hook() {}
`

// Lines of source.
const findLine, execLine, hookLine = 7, 9, 11

func newSet(t *testing.T) *Set {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/shop\n"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "shop.go"), []byte(source), 0o644))
	return New(Project{
		Dir: dir, VersionTable: "app.versions", Walk: func(root string, visit func(string)) { visit(filepath.Join(root, "shop.go")) },
		Migrations: []string{"CREATE INDEX ON t (id) WHERE level = 3; INSERT INTO t VALUES ('seeded');"},
		Checked:    []string{"SELECT known FROM t WHERE id = $1"},
	})
}

// at is a frame as a build with -trimpath gives it.
func at(file string, line int) frame {
	return frame{Func: "f", File: "example.com/shop/" + file, Line: line}
}

func recordAll(t *testing.T, former []Query, texts ...string) []Query {
	s := newSet(t)
	from, _ := s.code.caller([]frame{at("shop.go", findLine)})
	for _, text := range texts {
		s.add(text, from)
	}
	_, queries := s.File(former)
	return queries
}

func oneLine(queries []Query) (texts []string) {
	for _, q := range queries {
		texts = append(texts, strings.ReplaceAll(q.SQL, "\n", " "))
	}
	return texts
}

func TestShapes(t *testing.T) {
	const sel = "SELECT a FROM t WHERE "
	for name, c := range map[string]struct{ sent, want []string }{
		"a_value_seen_once":   {[]string{sel + "mail = 'x@y' AND id = -1 AND b = 'seeded' /* trace=1 */"}, []string{sel + "mail = $1 AND id = $2 AND b = $3"}},
		"constants":           {[]string{sel + "s = 'paid' AND qty > 0 AND level = 3 AND ok = TRUE LIMIT 50"}, []string{sel + "s = 'paid' AND qty > 0 AND level = 3 AND ok = TRUE LIMIT 50"}},
		"numbers_elsewhere":   {[]string{sel + "id = 50 AND n = 0 LIMIT 3 OFFSET 50"}, []string{sel + "id = $1 AND n = $2 LIMIT $3 OFFSET $4"}},
		"varying":             {[]string{sel + "state = 'new' AND ok = true", sel + "state = 'old' AND ok = false"}, []string{sel + "state = $1 AND ok = $2"}},
		"lists":               {[]string{sel + "id IN ($1,$2) AND b = $3", sel + "id = $1 AND b = $2", sel + "id IN (NULL) AND b = $1"}, []string{sel + "id IN ($1) AND b = $2"}},
		"a_constant_list":     {[]string{sel + "kind IN ('a', 'b')"}, []string{sel + "kind IN ('a', 'b')"}},
		"a_varying_list":      {[]string{sel + "kind IN ('a', 'b')", sel + "kind IN ('a')"}, []string{sel + "kind IN ($1)"}},
		"tuples_and_arrays":   {[]string{sel + "(a, b) IN ((7, 'x'), (8, 'y')) AND c = ANY(ARRAY[7, 8])"}, []string{sel + "(a, b) IN (($1, $2)) AND c = ANY(ARRAY[$3::integer])"}},
		"a_subquery":          {[]string{sel + "id IN (SELECT b FROM u WHERE c IN (7, 8) ORDER BY 1, 2)"}, []string{sel + "id IN (SELECT b FROM u WHERE c IN ($1) ORDER BY 1, 2)"}},
		"inlined_rows":        {[]string{"INSERT INTO t VALUES (DEFAULT, 'paid', NULL), (DEFAULT, 'x', TRUE)"}, []string{"INSERT INTO t VALUES (DEFAULT, $1, $2)"}},
		"an_inlined_model":    {[]string{"UPDATE t SET level = 3, ok = FALSE, b = NULL, s = 'paid', gone = NULL"}, []string{"UPDATE t SET level = $1, ok = $2, b = $3, s = 'paid', gone = NULL"}},
		"a_bulk_update":       {[]string{"UPDATE t SET a = v.a FROM (VALUES (7::int, TRUE::bool), (8::int, NULL::bool)) v (a, b)"}, []string{"UPDATE t SET a = v.a FROM (VALUES ($1::int, $2::bool)) v (a, b)"}},
		"typed":               {[]string{sel + "d > DATE '2030-01-01' AND e > now() - interval '1 day' AND f = 'x'::varchar(20)"}, []string{sel + "d > $1::DATE AND e > now() - interval '1 day' AND f = $2::varchar(20)"}},
		"json_keys":           {[]string{sel + "data->>'sku' = 'x'", sel + "data->>'size' = 'y'"}, []string{sel + "data->>'sku' = $1", sel + "data->>'size' = $1"}},
		"any_type":            {[]string{sel + "1=1 AND b = concat('x', 7)"}, []string{sel + "1=1 AND b = concat($1::text, $2::integer)"}},
		"one_parameter_twice": {[]string{sel + "b = 'x' AND (c = $1 OR d = $1)"}, []string{sel + "b = $1 AND (c = $2 OR d = $2)"}},
		"no_space":            {[]string{sel + "b LIKE'x'AND c = 7"}, []string{sel + "b LIKE $1 AND c = $2"}},
		"left_out":            {[]string{"BEGIN; SELECT version(); SELECT * FROM pg_class; TABLE app.versions; SELECT known FROM t WHERE id = 7; SELECT ? FROM"}, nil},
	} {
		t.Run(name, func(t *testing.T) { require.ElementsMatch(t, c.want, oneLine(recordAll(t, nil, c.sent...))) })
	}
}

func TestNoValueIsStoredAndOrderDoesNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	forms := []string{"'%d'", "%d", "-%d", "%d.5", "E'\\n%d'", "$q$%d$q$", "U&'%d'", "x'%d'", "N'%d'", "interval '%d' day", "'%d'::text", "lower('%d')", "'%d'\n'more'"}
	places := []string{
		"SELECT %s FROM t", "SELECT a FROM t WHERE b IN (%s, 'paid')", "UPDATE t SET a = %s", "INSERT INTO t VALUES ($1, %s)", "SELECT f(%s)",
		"SELECT a FROM t ORDER BY a <-> %s", "SELECT a[%s] FROM t", "SELECT * FROM t, (VALUES (%s), (NULL)) v", "DELETE FROM t WHERE CASE a WHEN %s THEN true END",
	}
	var texts []string
	for _, place := range places {
		for _, form := range forms {
			for range 2 {
				texts = append(texts, fmt.Sprintf(place+" -- 777", fmt.Sprintf(form, 777000+random.IntN(1000))))
			}
		}
	}
	first := recordAll(t, nil, texts...)
	require.GreaterOrEqual(t, len(first), 4*len(places))
	require.NotContains(t, fmt.Sprint(first), "777")
	random.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	require.Equal(t, first, recordAll(t, nil, texts...))
	require.Equal(t, first, recordAll(t, first, texts...))
}

func TestCallers(t *testing.T) {
	c := newSet(t).code
	pool, library := frame{Func: "database/sql.(*DB).Exec"}, frame{Func: "gorm.Find", File: filepath.Join(c.root, "cache", "gorm@v1.0.0", "find.go")}
	for want, stack := range map[string][]frame{
		"Store.Find":           {at("shop.go", hookLine), pool, library, at("shop.go", execLine), at("shop.go", findLine), at("shop_test.go", 1)},
		"Store.exec":           {at("shop.go", execLine)},
		"Hook":                 {{Func: "main.Hook", File: filepath.Join(c.root, "shop.go"), Line: hookLine}},
		string(fromTests):      {at("shop.go", execLine), at("testutil/rows.go", 1), at("shop.go", findLine)},
		string(fromMigrations): {at("shop.go", findLine), {Func: "github.com/pressly/goose/v3.Up"}},
		string(fromLibraries):  {pool, library, at("vendor/queue/poll.go", 1)},
	} {
		from, why := c.caller(stack)
		if why != "" {
			from.name = string(why)
		}
		require.Equal(t, want, from.name)
	}
}

func TestNamesOutlastEdits(t *testing.T) {
	names := func(queries []Query) map[string]string {
		byName := map[string]string{}
		for i, sql := range oneLine(queries) {
			byName[queries[i].Name] = sql
		}
		return byName
	}
	one := recordAll(t, nil, "SELECT a FROM t WHERE b = $1 AND c = $2")
	more := recordAll(t, one, "SELECT a, z FROM t WHERE b = $1", "SELECT a, z FROM t WHERE b = $1 AND c = $2", "SELECT a, z FROM t WHERE d = $1")
	require.Equal(t, map[string]string{
		"Store.Find":               "SELECT a, z FROM t WHERE b = $1 AND c = $2",
		"Store.Find+select-t-by-b": "SELECT a, z FROM t WHERE b = $1",
		"Store.Find+select-t-by-d": "SELECT a, z FROM t WHERE d = $1",
	}, names(more))
	require.Equal(t, map[string]string{
		"Store.Find+select-t-by-d": "SELECT a FROM t WHERE lower(d) = $1",
		"Store.Find+delete-t":      "DELETE FROM t",
	}, names(recordAll(t, more, "SELECT a FROM t WHERE lower(d) = $1", "DELETE FROM t")))
}

func TestLogs(t *testing.T) {
	for format, log := range map[string]string{
		"stderr": "2030-01-01 10:00:00 UTC [7] app@shop LOG:  execute stmt_1: SELECT a\n\tFROM t WHERE b = $1\n" +
			"2030-01-01 10:00:00 UTC [7] DETAIL:  Parameters: $1 = 'x\n\tLOG:  statement: TABLE hidden'\n" +
			"[7] ERROR:  no such thing\n[7] STATEMENT:  SELECT 'LOG:  statement: TABLE broken'\n" +
			"[7] LOG:  statement: INSERT INTO t VALUES ('seeded');\n[7] LOG:  duration: 0.1 ms  statement: DELETE FROM t WHERE b = 'paid'",
		"csvlog": `2030-01-01 10:00:00.000 UTC,"app","shop",7,"[local]",a.b,1,"idle",2030-01-01 10:00:00 UTC,3/1,0,LOG,00000,"execute <unnamed>: SELECT a` + "\n" + `FROM t WHERE b = $1","Parameters: $1 = 'x'"` + "\n" +
			`2030-01-01 10:00:00.000 UTC,,,7,,a.b,2,,,,0,LOG,00000,"statement: DELETE FROM t WHERE b = 'x'",` + "\n",
		"jsonlog": `{"timestamp":"2030","error_severity":"LOG","message":"execute s: SELECT a\nFROM t WHERE b = $1"}` + "\n" +
			`{"timestamp":"2030","error_severity":"LOG","message":"statement: DELETE FROM t WHERE b = 'x'"}` + "\n",
	} {
		for _, text := range []string{log, "\uFEFF" + strings.ReplaceAll(log, "\n", "\r\n")} {
			s := newSet(t)
			require.NoError(t, s.ReadLog("log", strings.NewReader(text)), format)
			_, queries := s.File(nil)
			require.Equal(t, []string{"DELETE FROM t WHERE b = $1", "SELECT a FROM t WHERE b = $1"}, oneLine(queries), format)
		}
	}
	require.ErrorContains(t, newSet(t).ReadLog("log", strings.NewReader("LOG:  checkpoint starting")), "log: holds no statements")
	require.ErrorContains(t, newSet(t).ReadLog("log", strings.NewReader("{\"timestamp\":1}\n{")), "log:2: ")
}
