package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/query"
)

// rival is a long-lived server with the project on it, as a team would set it up
// for RegreSQL. It has the same tuning as planguard's own, and its start is not timed.
type rival struct {
	*bench
	server *scratchtest.Server
	seeds  []string
	// locked is the last version before the pull request.
	locked int64
}

// startRival returns nil for a project without seeds, which no peer can run.
func (b *bench) startRival(ctx context.Context) (*rival, error) {
	seeds, _ := filepath.Glob(filepath.Join(b.dir, "db/seeds/*.sql")) // the pattern is sound
	if len(seeds) == 0 {
		return nil, nil
	}
	server, err := scratchtest.Start(ctx, b.postgres)
	return &rival{bench: b, server: server, seeds: seeds}, err
}

func (r *rival) close() {
	if r != nil {
		_ = r.server.Close() // the figures stand either way
	}
}

// load migrates, seeds and analyzes the empty database, then calls after for each later migration.
func (r *rival) load(ctx context.Context, after func() error) error {
	db := stdlib.OpenDB(*r.server.Config())
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, os.DirFS(filepath.Join(r.dir, "db/migrations")))
	if err != nil {
		return err
	}
	if sources := provider.ListSources(); r.locked == 0 {
		r.locked = sources[len(sources)-1].Version
	}
	if _, err := provider.UpTo(ctx, r.locked); err != nil {
		return err
	}
	for _, seed := range r.seeds {
		sql, err := os.ReadFile(seed)
		if err == nil {
			_, err = db.ExecContext(ctx, string(sql))
		}
		if err != nil {
			return err
		}
	}
	for first := true; ; first = false {
		if _, err := db.ExecContext(ctx, "VACUUM ANALYZE"); err != nil {
			return err
		}
		if !first {
			if err := after(); err != nil {
				return err
			}
		}
		if _, err := provider.UpByOne(ctx); errors.Is(err, goose.ErrNoNextVersion) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// timeChecks takes both tools' baselines on the live database, and times their checks by turns.
func (r *rival) timeChecks(ctx context.Context) error {
	if r == nil {
		return nil
	}
	if err := r.server.Reset(ctx); err != nil {
		return err
	}
	if err := r.load(ctx, nil); err != nil {
		return err
	}
	url, _ := r.server.Env()
	live := []string{"check", "-d", url, "--lock", "live.lock", "db/queries"}
	if err := errors.Join(r.check(ctx, 0, append(live, "--update")...), r.baseline(ctx, url)); err != nil {
		return err
	}
	for range 3 * r.runs {
		err := r.time(checkLive, func() error { return r.check(ctx, 0, live...) })
		if err == nil && r.peer != "" {
			err = r.time(peerTest, func() error { return r.test(ctx, 0) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rival) baseline(ctx context.Context, url string) error {
	if r.peer == "" {
		return nil
	}
	files := fstest.MapFS{"regress.yaml": {Data: fmt.Appendf(nil, "pguri: %q\nignore: [db/migrations/, db/seeds/, next/]\n", url)}}
	queries, _, err := query.SQLFiles{"db/queries"}.Read(r.dir)
	if err != nil {
		return err
	}
	for _, q := range queries {
		files["plans/db/queries/"+strings.TrimSuffix(filepath.Base(q.File), ".sql")+"_"+q.Name+".yaml"] = &fstest.MapFile{Data: []byte("{}\n")}
	}
	if err := os.CopyFS(filepath.Join(r.dir, "regresql"), files); err != nil {
		return err
	}
	if _, err := r.exec(ctx, []int{0}, r.peer, "baseline", "--analyze"); err != nil {
		return err
	}
	// It exits with 0 even if it wrote none.
	if written, _ := filepath.Glob(filepath.Join(r.dir, "regresql/baselines/db/queries/*")); len(written) != len(files)-1 {
		return fmt.Errorf("the peer wrote %d baselines for %d queries", len(written), len(files)-1)
	}
	return nil
}

func (r *rival) test(ctx context.Context, codes ...int) error {
	_, err := r.exec(ctx, codes, r.peer, "test", "--format", "json", "-o", "peer.json")
	return err
}

// timeLoop times the script that gives the peer planguard's job: load the base,
// then apply, analyze and test for each new migration.
func (r *rival) timeLoop(ctx context.Context) error {
	if r == nil || r.peer == "" {
		return nil
	}
	if err := r.server.Reset(ctx); err != nil {
		return err
	}
	return r.time(peerLoop, func() error { return r.load(ctx, func() error { return r.test(ctx, 0, 1) }) })
}
