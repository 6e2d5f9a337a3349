package watch_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/watch"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

const (
	schema = "-- +goose Up\nCREATE TABLE seats (id serial PRIMARY KEY, label text NOT NULL, note text);\nCREATE INDEX seats_label ON seats (label);\n"
	drop   = "-- +goose Up\nDROP INDEX seats_label;\n"
	find   = "SELECT id FROM seats WHERE label = $1;\n"
)

// editor saves files in a watched project, and waits for verdicts.
type editor struct {
	*testing.T
	dir      string
	commands chan watch.Command
	outcomes chan watch.Outcome
}

func start(t *testing.T, poll time.Duration) *editor {
	e := &editor{t, t.TempDir(), make(chan watch.Command), make(chan watch.Outcome, 1000)}
	e.save("db/migrations/1_seats.sql", schema)
	e.save("db/queries/find.sql", find)
	server := migrate.ServerConfig{Postgres: os.Getenv("PLANGUARD_POSTGRES"), CacheDir: t.TempDir(), NoDownload: true}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- watch.Run(ctx, watch.Config{
			Dir: e.dir, Poll: poll, Files: []string{"settings"}, Commands: e.commands,
			Load: func() (migrate.Config, error) {
				text, _ := os.ReadFile(filepath.Join(e.dir, "settings"))
				if string(text) == "nonsense" {
					return migrate.Config{}, errors.New("bad settings")
				}
				return migrate.Config{Dir: e.dir, Rows: 3000, NoAnalyze: string(text) == "estimate", Server: server}, nil
			},
			Started: func([]string) {}, Finished: func(o watch.Outcome) { e.outcomes <- o },
		})
	}()
	t.Cleanup(func() {
		stop()
		require.NoError(t, <-done)
	})
	e.await("passed find:new")
	return e
}

// save writes as most editors do: to another name, and then a rename.
func (e *editor) save(name, text string) {
	path := filepath.Join(e.dir, name)
	require.NoError(e, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(e, os.WriteFile(path+"~", []byte(text), 0o644))
	require.NoError(e, os.Rename(path+"~", path))
}

// await returns the first outcome with that summary. States on the way may be reported too.
func (e *editor) await(want string) watch.Outcome {
	e.Helper()
	var seen []string
	for {
		select {
		case o := <-e.outcomes:
			summary := string(o.Result.Status())
			for _, q := range o.Result.Queries {
				summary += fmt.Sprintf(" %s:%s", q.Name, q.Status)
			}
			if summary == want {
				return o
			}
			seen = append(seen, fmt.Sprint(summary, o.Result.Problems))
		case <-time.After(90 * time.Second):
			require.FailNow(e, "no such verdict", "want %q after %q", want, seen)
		}
	}
}

func TestAnEditingSession(t *testing.T) {
	t.Parallel()
	e := start(t, 0)
	e.commands <- watch.Accept
	e.await("passed find:passed")

	e.save("db/migrations/2_drop.sql", drop)
	o := e.await("failed find:failed")
	require.EqualValues(t, 2, o.Result.Queries[0].Blame[0].Version)
	require.Len(t, o.Changes, 1)
	require.Regexp(t, `^find: passed, 3 pages → failed, \d+ pages$`, o.Changes[0].String())

	e.save("db/migrations/2_drop.sql", "-- +goose Up\nDROP IND")
	require.Contains(t, e.await("error find:passed").Result.Problems[0].String(), "2_drop.sql:2")
	e.save("db/migrations/2_drop.sql", "-- +goose Up\nSELECT 1;\n")
	e.save("db/queries/find.sql", "SELECT id FROM seats WHERE")
	e.await("error find:error")

	// A burst, into a folder that did not exist.
	for i := range 300 {
		e.save("db/queries/more/count.sql", fmt.Sprintf("SELECT count(*) + %d FROM seats", i))
	}
	e.save("db/queries/find.sql", find)
	require.Contains(t, e.await("passed find:passed count:new").Result.Queries[1].SQL, "299")

	// A branch switch takes the whole tree away and brings another.
	require.NoError(t, os.RemoveAll(filepath.Join(e.dir, "db")))
	e.await("error")
	e.save("db/migrations/1_seats.sql", schema)
	e.save("db/migrations/3_drop.sql", drop)
	e.save("db/queries/find.sql", find)
	e.await("failed find:failed")

	e.save("settings", "nonsense")
	require.Equal(t, "bad settings", e.await("error").Result.Problems[0].Message)
	e.save("settings", "estimate")
	require.False(t, e.await("failed find:failed").Result.Queries[0].After.Executed)
	e.save("settings", "")

	e.save("db/seeds/1_rows.sql", "INSERT INTO seats (label) SELECT n FROM generate_series(1, 7000) n;")
	for e.await("failed find:failed").Result.Tables[0] != (planguard.Table{Name: "seats", Rows: 7000, Source: "seeds"}) {
		t.Log("the seeds have not been seen yet")
	}

	// Neither its own lock nor a save that changes nothing starts another check.
	e.commands <- watch.Accept
	e.await("passed find:passed")
	time.Sleep(50 * time.Millisecond) // file times are coarser than the clock
	e.save("db/queries/find.sql", find)
	e.save("db/queries/notes.txt", "x")
	time.Sleep(time.Second)
	require.Empty(t, e.outcomes)
}

func TestPolling(t *testing.T) {
	t.Parallel()
	e := start(t, 20*time.Millisecond)
	e.save("db/migrations/2_drop.sql", drop)
	e.await("failed find:failed")
	require.NoError(t, os.Remove(filepath.Join(e.dir, "db/migrations/2_drop.sql")))
	e.await("passed find:new")
}
