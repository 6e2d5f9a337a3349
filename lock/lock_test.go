package lock_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

func result(ids ...string) *planguard.Result {
	r := &planguard.Result{}
	for _, id := range ids {
		r.Queries = append(r.Queries, planguard.QueryResult{ID: id, Baseline: &planguard.Baseline{
			Origin: judge.Scratch, Profile: measure.Profile{{Plan: &plan.Plan{Root: &plan.Node{Type: "Result"}}}},
		}})
	}
	return r
}

func TestADamagedLockIsExplainedAndKept(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     ":1: the lock is damaged",
		"{\n\"version\": 1,\n\"queries\": {":   ":3: the lock is damaged",
		"{\"version\": 1,\n\"queries\": []}":   ":2: the lock is damaged: queries cannot be a",
		"{\n<<<<<<< HEAD\n}":                   ":2: the lock holds merge conflict markers",
		`{"version": 3, "queries": ["other"]}`: "format version 3, and this planguard reads up to 2",
		`{"version": 2, "queries": {"a#b": {"plan": ["Result"], "work": ["rows=many"]}}}`: `the entry for a#b cannot be read: rows cannot be "many"`,
		`{"name": "something else"}`:                             "not a planguard lock",
		`{"version": 1, "queries": {"a#b": {"source": "live"}}}`: "the entry for a#b is incomplete",
	} {
		path := filepath.Join(t.TempDir(), lock.DefaultName)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		require.ErrorContains(t, lock.Update(t.Context(), path, func(f *lock.File) { f.Accept(result("x")) }), want)
		kept, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, text, string(kept))
	}
}

func TestUpdatesAtOnceLoseNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, lock.DefaultName)
	var wg sync.WaitGroup
	errs := make([]error, 12)
	for i := range errs {
		wg.Go(func() {
			errs[i] = lock.Update(t.Context(), path, func(f *lock.File) { f.Accept(result(fmt.Sprint(i))) })
		})
	}
	wg.Wait()
	require.Equal(t, make([]error, len(errs)), errs)
	f, err := lock.Read(path)
	require.NoError(t, err)
	require.Len(t, f.Queries, len(errs))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
}

func TestAnEntryThatARunLeftOutRemembersWhatItMissed(t *testing.T) {
	f := lock.New()
	f.Advance(lock.Environment{}, []lock.Migration{{Version: 1}})
	f.Accept(result("a", "b", "c"))

	f.Advance(lock.Environment{}, []lock.Migration{{Version: 3}, {Version: 1}, {Version: 2}})
	partial := result("a")
	partial.Gone = []string{"c"}
	f.Accept(partial)
	require.Empty(t, f.Queries["a"].Unchecked)
	require.Equal(t, []int64{2, 3}, f.Queries["b"].Unchecked)
	require.NotContains(t, f.Queries, "c")
}
