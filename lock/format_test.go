package lock_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

func save(t *testing.T, f *lock.File) string {
	t.Helper()
	text, err := f.Bytes()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), lock.DefaultName)
	require.NoError(t, os.WriteFile(path, text, 0o644))
	return path
}

func open(t *testing.T, path string) *lock.File {
	t.Helper()
	f, err := lock.Read(path)
	require.NoError(t, err)
	return f
}

func content(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func sample(version int) string { return fmt.Sprintf("testdata/format%d.lock", version) }

// The files in testdata were written by released versions, and are never edited.
func TestEveryFormatOpensWhole(t *testing.T) {
	for version := 1; version <= lock.Version; version++ {
		was := open(t, sample(version))
		path := save(t, was)
		now := open(t, path)
		require.Equal(t, was.Environment, now.Environment)
		require.Equal(t, was.Migrations, now.Migrations)
		require.Equal(t, was.Findings, now.Findings)
		require.NotEmpty(t, was.Live)
		for _, origin := range []judge.Origin{judge.Scratch, judge.Live} {
			require.Len(t, now.Baselines(origin), len(was.Baselines(origin)))
			for id, b := range was.Baselines(origin) {
				requireSameEntry(t, b, now.Baselines(origin)[id])
			}
		}
		require.Equal(t, content(t, path), content(t, save(t, now)))
	}
	require.Equal(t, content(t, sample(lock.Version)), content(t, save(t, open(t, sample(lock.Version)))))
}

func requireSameEntry(t *testing.T, was, now *planguard.Baseline) {
	t.Helper()
	a, b := *was, *now
	a.Profile, a.Production, b.Profile, b.Production = nil, nil, nil, nil
	require.Equal(t, a, b)
	require.Len(t, now.Profile, len(was.Profile))
	require.Len(t, now.Production, len(was.Production))
	for i, m := range append(was.Profile, was.Production...) {
		kept := append(now.Profile, now.Production...)[i]
		require.False(t, judge.Compare(measure.Profile{kept}, measure.Profile{m}, judge.Limits{Strict: true}).Worse)
		require.False(t, judge.Compare(measure.Profile{m}, measure.Profile{kept}, judge.Limits{Strict: true}).Worse)
	}
	m, kept := was.Profile[0], now.Profile[0]
	require.Equal(t, []any{m.Shape, m.Rows, m.Pages, m.Cost, m.RowsRead()}, []any{kept.Shape, kept.Rows, kept.Pages, kept.Cost, kept.RowsRead()})
	for _, a := range m.Tables {
		require.Equal(t, a.Indexes, kept.Access(a.Table).Indexes)
	}
	if was.Origin != judge.Scratch {
		require.Equal(t, m.Plan, kept.Plan)
	}
}

// lookup is a measurement that reads so many rows of one table through an index.
func lookup(set measure.Set, table string, rows int64) *measure.Measurement {
	p := &plan.Plan{Root: &plan.Node{Type: "Index Scan", Relation: table, Index: table + "_idx", IndexCond: "(k = 'secret')"}}
	return &measure.Measurement{
		Set: set, Executed: true, AllSets: true, Frugal: set != measure.Main, Shape: p.Shape(), Plan: p, Rows: rows, Pages: rows + 2,
		Tables: []measure.Access{{
			Table: table, Planned: true, Generated: true, HeapPages: rows + 2, IndexScans: 1, IndexRows: rows, Fetched: rows, TableRows: 10000, TablePages: 100,
			Indexes: []measure.Index{{Name: table + "_idx", Definition: "CREATE INDEX i ON " + table + " (k)"}},
		}},
	}
}

func entry(profile ...*measure.Measurement) *planguard.Baseline {
	return &planguard.Baseline{Origin: judge.Scratch, Profile: profile}
}

func TestTheSetsThatAreKeptJudgeLikeAllOfThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		table := []string{"t", "Odd \"name\": x", "app.t", "é\n"}[random.IntN(4)]
		var full measure.Profile
		for _, set := range []measure.Set{measure.Main, "a", "b", "c", "d", "e"} {
			full = append(full, lookup(set, table, []int64{0, 1, 2, 7, 40, 300, 330, 1000}[random.IntN(8)]))
		}
		f := lock.New()
		f.Queries["q#Q"] = entry(full...)
		path := save(t, f)
		read := open(t, path)
		kept := read.Queries["q#Q"].Profile
		require.NotContains(t, content(t, path), "secret")
		require.Equal(t, full[0].Tables, kept[0].Tables)
		require.Equal(t, content(t, path), content(t, save(t, read)))
		require.False(t, judge.Compare(kept, full, judge.Limits{}).Worse, content(t, path))

		i := random.IntN(len(full))
		full[i] = lookup(full[i].Set, table, 8*full[i].Rows+200)
		require.True(t, judge.Compare(kept, full, judge.DefaultLimits()).Worse, "%s in %s", full[i].Set, content(t, path))
	}
}

// joined is a measurement that finds some rows of one table, and looks each up in another.
func joined(set measure.Set, rows, each int64) *measure.Measurement {
	m, inner := lookup(set, "runs", rows), lookup(set, "steps", rows*each).Tables[0]
	inner.IndexScans = rows
	m.Tables, m.Pages, m.Rows = append(m.Tables, inner), m.Pages+inner.HeapPages, rows*each
	return m
}

func TestAJoinIsNoWorseThanItsOwnEntry(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	sizes := []int64{1, 1, 3, 40, 1000, 1100}
	for range 1000 {
		var full measure.Profile
		for _, set := range []measure.Set{measure.Main, "a", "b", "c"} {
			rows, each := sizes[random.IntN(len(sizes))], int64(1)
			if rows < 40 {
				each = sizes[random.IntN(len(sizes))]
			}
			full = append(full, joined(set, rows, each))
		}
		f := lock.New()
		f.Queries["q#Q"] = entry(full...)
		path := save(t, f)
		read := open(t, path)
		require.Equal(t, content(t, path), content(t, save(t, read)))
		c := judge.Compare(read.Queries["q#Q"].Profile, full, judge.DefaultLimits())
		require.False(t, c.Worse, "%s: %v in %s", c.After.Set, c.Reasons, content(t, path))
	}
}

func TestWritingALockAgainChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	rows := func() int64 { return []int64{1, 300, 310, 330, 600, 1000}[random.IntN(6)] }
	for range 300 {
		var full measure.Profile
		for _, set := range []measure.Set{measure.Main, "a", "b", "c", "d", "e"} {
			m := lookup(set, "t", rows())
			m.Tables = append(m.Tables, lookup(set, "u", rows()).Tables...)
			m.Pages, full = m.Tables[0].Pages()+m.Tables[1].Pages(), append(full, m)
		}
		f := lock.New()
		f.Queries["q#Q"] = entry(full...)
		path := save(t, f)
		require.Equal(t, content(t, path), content(t, save(t, open(t, path))))
	}
}

func TestADamagedEntryIsRefusedOrRead(t *testing.T) {
	text, random := content(t, sample(lock.Version)), rand.New(rand.NewPCG(3, 4))
	path := filepath.Join(t.TempDir(), lock.DefaultName)
	for range 300 {
		at := random.IntN(len(text) - 20)
		require.NoError(t, os.WriteFile(path, []byte(text[:at]+text[at+1+random.IntN(12):]), 0o644))
		if f, err := lock.Read(path); err != nil {
			require.ErrorContains(t, err, path)
		} else {
			open(t, save(t, f))
		}
	}
}

func TestAnEntryChangesOnlyWithItsWork(t *testing.T) {
	update := func(path string, m *measure.Measurement) string {
		require.NoError(t, lock.Update(t.Context(), path, func(f *lock.File) {
			f.Advance(lock.Environment{}, nil)
			f.Accept(&planguard.Result{Queries: []planguard.QueryResult{{ID: "q#Q", Baseline: entry(m)}}})
		}))
		return content(t, path)
	}
	path := save(t, lock.New())
	first := update(path, lookup("", "t", 100))
	wider := lookup("", "t", 100)
	wider.Pages, wider.Tables[0].HeapPages, wider.Tables[0].TablePages, wider.Cost = 130, 130, 140, 9
	require.Equal(t, first, update(path, wider))
	require.Contains(t, update(path, lookup("", "t", 900)), "read=900")
	require.Equal(t, first, update(path, lookup("", "t", 100)))
}

func migration(version int64) lock.Migration {
	return lock.Migration{Version: version, File: fmt.Sprintf("%d_m.sql", version), Hash: "h", Up: fmt.Sprint("u", version*7919%1009)}
}

// mergeFile merges as git does, and reports whether it could.
func mergeFile(t *testing.T, ours, base, theirs string) bool {
	t.Helper()
	err := exec.CommandContext(t.Context(), "git", "merge-file", "--diff3", ours, base, theirs).Run()
	if err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return err == nil
}

func TestBranchesThatAddMigrationsMerge(t *testing.T) {
	with := func(versions ...int64) string {
		f := open(t, sample(lock.Version))
		for _, version := range versions {
			f.Migrations = append(f.Migrations, migration(version))
		}
		return save(t, f)
	}
	for _, pair := range [][2]int64{{60, 61}, {121, 122}, {20260101000000, 20260102000000}, {20260115093012, 20260115141500}} {
		ours := with(pair[0])
		require.True(t, mergeFile(t, ours, with(), with(pair[1])), pair)
		require.Equal(t, content(t, with(pair[0], pair[1])), content(t, ours))
	}
}

func TestResolveTakesOnlyWhatASideHad(t *testing.T) {
	side := func(version int64, rows map[string]int64) string {
		f := lock.New()
		f.Migrations = []lock.Migration{migration(1), migration(version)}
		for id, n := range rows {
			f.Queries[id] = entry(lookup("", "t", n))
		}
		return save(t, f)
	}
	for _, fromMarkers := range []bool{false, true} {
		base := side(2, map[string]int64{"both": 1, "gone": 1, "ours": 1, "theirs": 1})
		ours := side(40, map[string]int64{"both": 900, "new1": 5, "ours": 500, "theirs": 1})
		theirs := side(101, map[string]int64{"both": 200, "gone": 1, "new2": 6, "ours": 1, "theirs": 700})
		texts := []string{content(t, base), content(t, ours), content(t, theirs)}
		require.False(t, mergeFile(t, ours, base, theirs))
		_, err := lock.Read(ours)
		require.ErrorContains(t, err, "planguard resolve")
		if fromMarkers {
			texts = make([]string, 3)
		}
		require.NoError(t, lock.Resolve(t.Context(), ours, texts[0], texts[1], texts[2]))

		f, rows := open(t, ours), map[string]int64{}
		for id, b := range f.Queries {
			rows[id] = b.Profile[0].Rows
		}
		if fromMarkers {
			delete(rows, "gone") // without the ancestor, a removal looks like the other side's addition
		}
		require.Equal(t, map[string]int64{"both": 200, "new1": 5, "new2": 6, "ours": 500, "theirs": 700}, rows)
		require.Equal(t, []lock.Migration{migration(1), migration(40), migration(101)}, f.Migrations)
		require.ErrorContains(t, lock.Resolve(t.Context(), ours, "", "", ""), "no conflict")
	}
}

func TestResolveJoinsTwoFormats(t *testing.T) {
	old := content(t, sample(1))
	path := save(t, open(t, sample(1)))
	require.NoError(t, lock.Resolve(t.Context(), path, old, content(t, path), strings.Replace(old, "loans.sql#Search", "loans.sql#Find", 1)))
	require.Contains(t, open(t, path).Queries, "db/queries/loans.sql#Find")
	require.NotContains(t, open(t, path).Queries, "db/queries/loans.sql#Search")
}
