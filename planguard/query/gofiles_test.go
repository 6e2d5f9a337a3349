package query_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/query"
)

var update = flag.Bool("update", false, "rewrite the want sections in testdata/go")

// writeModule writes files into a new module, after passing them through resave.
func writeModule(t testing.TB, files []txtar.File, resave func(string) string) string {
	t.Helper()
	dir := t.TempDir()
	for _, f := range append(files, txtar.File{Name: "go.mod", Data: []byte("module example.com/shop\n")}) {
		path := filepath.Join(dir, f.Name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(resave(string(f.Data))), 0o666))
	}
	return dir
}

func asItIs(s string) string { return s }

func readGo(t testing.TB, dir string) []query.Query {
	t.Helper()
	queries, _, err := query.GoFiles{Paths: []string{"./..."}}.Read(dir)
	require.NoError(t, err)
	return queries
}

// listing has a line for each query. A question mark follows the name of a doubtful one.
func listing(queries []query.Query) string {
	var b strings.Builder
	for _, q := range queries {
		b.WriteString(q.Name)
		switch {
		case q.Err != nil:
			fmt.Fprintf(&b, "  error: %v", q.Err)
		case q.Skip != "":
			fmt.Fprintf(&b, "  skipped: %s", q.Skip)
		case q.Doubtful:
			b.WriteString("?")
			fallthrough
		default:
			fmt.Fprintf(&b, "  %s", strings.Join(strings.Fields(q.SQL), " "))
			if q.Call.Unread != "" {
				fmt.Fprintf(&b, "  [%s]", q.Call.Unread)
			}
		}
		if q.Role != "" || len(q.Off) > 0 || len(q.Cases) > 0 {
			fmt.Fprintf(&b, "  [role %q, off %v, %d cases]", q.Role, q.Off, len(q.Cases))
		}
		b.WriteString("\n")
	}
	return b.String()
}

func goCases(t testing.TB) map[string]*txtar.Archive {
	t.Helper()
	paths, err := filepath.Glob("testdata/go/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	cases := map[string]*txtar.Archive{}
	for _, path := range paths {
		cases[path], err = txtar.ParseFile(path)
		require.NoError(t, err)
	}
	return cases
}

// Each archive holds a module, and last the file "want" with its queries.
func TestGoFiles(t *testing.T) {
	t.Parallel()
	for path, archive := range goCases(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			want := &archive.Files[len(archive.Files)-1]
			got := listing(readGo(t, writeModule(t, archive.Files, asItIs)))
			if *update {
				want.Data = []byte(got)
				require.NoError(t, os.WriteFile(path, txtar.Format(archive), 0o666))
			}
			assert.Equal(t, string(want.Data), got)

			windows := func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }
			assert.Equal(t, got, listing(readGo(t, writeModule(t, archive.Files, windows))), "with CRLF and a byte order mark")
		})
	}
}

// Code that is half edited often parses, though it would not compile.
func TestGoFilesSurviveEdits(t *testing.T) {
	t.Parallel()
	for path, archive := range goCases(t) {
		random := rand.New(rand.NewPCG(1, uint64(len(path))))
		for range 25 {
			damage := func(s string) string {
				lines := strings.Split(s, "\n")
				for range 4 {
					from, to := random.IntN(len(lines)), random.IntN(len(lines))
					if a, b := lines[from], lines[to]; !strings.ContainsAny(a+b, "{}`") && strings.HasPrefix(a, "\t") && strings.HasPrefix(b, "\t") {
						lines[to] = a
					}
				}
				return strings.Join(lines, "\n")
			}
			dir := writeModule(t, archive.Files, damage)
			queries := readGo(t, dir)
			require.Equal(t, listing(queries), listing(readGo(t, dir)), "the same files give the same queries")
			names := map[string]bool{}
			for _, q := range queries {
				require.False(t, names[q.File+q.Name], "%s is there twice", q.Name)
				names[q.File+q.Name] = true
				require.False(t, strings.ContainsAny(q.SQL, "\x00\x01\x02") || strings.Contains(q.SQL, "planguardhole"), "a fragment: %q", q.SQL)
			}
		}
	}
}

func TestACacheChangesNothing(t *testing.T) {
	t.Parallel()
	dir := writeModule(t, goCases(t)[filepath.FromSlash("testdata/go/texts.txtar")].Files, asItIs)
	cached, last := query.GoFiles{Paths: []string{"./..."}, Cache: &query.GoCache{}}, ""
	for _, edit := range []struct{ file, from, to string }{
		{"schema/names.go", "", ""},
		{"schema/names.go", "order_", "sale_"},
		{"store/get.sql", "ref", "note"},
		{"store/store.go", "LIMIT %d", "OFFSET %d"},
		{"store/store.go", "func List(", "func List(("},
		{"store/store.go", "func List((", "func List("},
		{"store/new.go", "", "package store\nfunc New(db *sql.DB) { db.Query(getSQL) }"},
		{"go.mod", "shop", "other"},
	} {
		path := filepath.Join(dir, edit.file)
		text, _ := os.ReadFile(path)
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(text), edit.from, edit.to, 1)), 0o666))
		want := readGo(t, dir)
		require.NotEqual(t, last, listing(want))
		for range 2 {
			got, _, err := cached.Read(dir)
			require.NoError(t, err)
			require.Equal(t, want, got, "after %v", edit)
		}
		last = listing(want)
	}
}

func TestGoFilesSayWhereTheyStop(t *testing.T) {
	t.Parallel()
	for options, want := range map[int]string{40: "it has 41 variants, and only 24 are checked", 400: "it has too many branches to try them all"} {
		text := "package p\nfunc List(db *sql.DB, f Filter) {\nquery := `SELECT 1 FROM t WHERE true`\n"
		for i := range options {
			text += fmt.Sprintf("if f.C%d { query += ` AND c%[1]d` }\n", i)
		}
		queries := readGo(t, writeModule(t, []txtar.File{{Name: "p.go", Data: []byte(text + "db.Query(query)\n}")}}, asItIs))
		require.Len(t, queries, 24)
		assert.Equal(t, want, queries[0].Call.Unread)
	}
}

func TestSplitPaths(t *testing.T) {
	t.Parallel()
	dir := writeModule(t, []txtar.File{{Name: "store/a.go"}, {Name: "both/a.go"}, {Name: "both/a.sql"}, {Name: "plans/a.json"}}, asItIs)
	others, code := query.SplitPaths(dir, []string{"store", "both", "both/...", "both/a.go", "plans", "!cmd/...", "missing"})
	assert.Equal(t, []string{"both", "plans", "missing"}, others)
	assert.Equal(t, []string{"store", "both/...", "both/a.go", "!cmd/..."}, code.Paths)
}

// BenchmarkGoFiles reads a module of 500,000 lines, in which every tenth file sends SQL.
func BenchmarkGoFiles(b *testing.B) {
	const plain = `
func (s *Service%[1]d) Handle%[2]d(ctx context.Context, request Request) (string, error) {
	value, err := s.cache.Get(ctx, request.URL.Query().Get("key"))
	if err != nil {
		return "", fmt.Errorf("handle %[2]d: %%w", err)
	}
	return strings.ToUpper(value), nil
}
`
	const store = `
func (s *Store%[1]d) List%[2]d(ctx context.Context, filter Filter) (*sql.Rows, error) {
	query, args := "SELECT "+columns+" FROM table_%[2]d WHERE true", []any{}
	if filter.Name != "" {
		query += " AND name = " + bind(&args, filter.Name)
	}
	return s.db.QueryContext(ctx, query, args...)
}
`
	const shared = `package p
import "strconv"
const columns = "id, name"
func bind(args *[]any, value any) string {
	*args = append(*args, value)
	return "$" + strconv.Itoa(len(*args))
}
`
	var files []txtar.File
	lines, sites := 0, 0
	for n := 0; lines < 500_000; n++ {
		text, body, functions := "package p\n\nimport (\n\t\"context\"\n\t\"database/sql\"\n)\n", plain, 50
		if n%10 == 0 {
			body, functions, sites = store, 10, sites+10
			files = append(files, txtar.File{Name: fmt.Sprintf("p%d/shared.go", n/10), Data: []byte(shared)})
		}
		for i := range functions {
			text += fmt.Sprintf(body, n, i)
		}
		files, lines = append(files, txtar.File{Name: fmt.Sprintf("p%d/f%d.go", n/10, n), Data: []byte(text)}), lines+strings.Count(text, "\n")
	}
	dir := writeModule(b, files, asItIs)
	for b.Loop() {
		require.Len(b, readGo(b, dir), 2*sites)
	}
}
