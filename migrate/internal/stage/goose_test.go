package stage

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/clock"
	"github.com/planguard/planguard/migrate/internal/layout"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
)

var histories = flag.String("histories", "", "folders of migrations, as in PATH, that TestSameAsGoose takes in place of its own")

// TestSameAsGoose applies histories as the goose command does, as a base, and as
// steps. All three must refuse the same ones, and give the same schema for the others.
func TestSameAsGoose(t *testing.T) {
	scratchtest.Provide()
	config := scratch.Config{Postgres: os.Getenv("PLANGUARD_POSTGRES"), NoCache: true, NoDownload: true}
	plain, err := scratch.Open(t.Context(), config)
	require.NoError(t, err)
	defer plain.Close()
	var builder Builder
	defer builder.Close()

	folders := filepath.SplitList(*histories)
	if len(folders) == 0 {
		archive, err := txtar.ParseFile("testdata/awkward.txtar")
		require.NoError(t, err)
		dir := t.TempDir()
		require.NoError(t, txtar.Write(archive, dir))
		folders, _ = filepath.Glob(filepath.Join(dir, "*"))
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			refusal := gooseUp(t.Context(), plain, folder)
			if *histories == "" {
				require.Equal(t, strings.HasPrefix(filepath.Base(folder), "refused_"), refusal != nil, "goose: %v", refusal)
			}
			t.Log("goose's error:", refusal)
			want := dump(t, plain)
			for _, asSteps := range []bool{false, true} {
				err := follow(t, &builder, config, folder, asSteps)
				require.Equal(t, refusal != nil, err != nil, "as steps: %t\ngoose: %v\nplanguard: %v", asSteps, refusal, err)
				if require.Equal(t, pg.Code(refusal), pg.Code(err)); err == nil {
					require.Equal(t, want, dump(t, builder.server), "as steps: %t", asSteps)
				}
			}
		})
	}
}

// gooseUp calls what "goose up" calls, on an empty database.
func gooseUp(ctx context.Context, server *scratch.Server, folder string) error {
	if err := server.Reset(ctx); err != nil {
		return err
	}
	db := stdlib.OpenDB(*server.Config())
	defer db.Close()
	goose.SetLogger(goose.NopLogger())
	return goose.RunContext(ctx, "up", db, folder)
}

// follow takes the builder through the migrations, and leaves its database as a further one would find it.
func follow(t *testing.T, b *Builder, config scratch.Config, folder string, asSteps bool) error {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "q.sql"), []byte("SELECT 1;"), 0o600))
	p, err := project.Load(project.Config{
		Dir: dir, Layout: layout.Layout{Migrations: folder, Queries: []string{"q.sql"}}, Update: true, Rows: populate.Config{Rows: 20},
	})
	if err != nil {
		return err
	}
	require.NoError(t, b.Start(t.Context(), p, config, measure.Options{Timeout: measure.DefaultTimeout, Jobs: 1, Progress: func(string, int, int) {}}))
	b.Prune(t.Context())
	route := project.Route{Base: p.History.Migrations}
	if asSteps {
		route = project.Route{Steps: p.History.Migrations}
	}
	for _, err := range b.Along(t.Context(), route) {
		if err != nil {
			return err
		}
	}
	return b.withConn(t.Context(), func(conn *pgconn.PgConn) error {
		_, err := clock.Release(t.Context(), conn)
		return err
	})
}

// restrict matches the lines in which pg_dump writes a random key.
var restrict = regexp.MustCompile(`(?m)^\\(un)?restrict .*$`)

func dump(t *testing.T, server *scratch.Server) string {
	url, env := server.Env()
	cmd := exec.CommandContext(t.Context(), filepath.Join(server.Programs(), "pg_dump"), "--schema-only", "--exclude-schema", pg.OwnSchema, url)
	cmd.Env = append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
	return restrict.ReplaceAllString(string(output), "")
}
