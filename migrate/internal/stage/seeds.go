package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// run has a seed or setup file loaded in a session of its own.
func (b *Builder) run(ctx context.Context, seed populate.Seed, config *pgx.ConnConfig, load func(*pgconn.PgConn) error) error {
	if err := b.server.Guard(seed.SQL); err != nil {
		return history.InFile(seed.File, err)
	}
	conn, err := connector(config)(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	err = load(conn)
	if placed, ok := errors.AsType[*textfile.Error](err); ok && b.server.ExtensionHint(err) != "" {
		placed.Err = fmt.Errorf("%w\n%s", placed.Err, b.server.ExtensionHint(err))
	}
	return err
}

// seed loads a seed on the standing clock, and returns the tables that it wrote.
// Last says that no migration follows.
func (d *deployment) seed(ctx context.Context, seed populate.Seed, last bool) (tables []uint32, err error) {
	if !d.running.IsZero() {
		if err := d.stopClock(ctx); err != nil {
			return nil, err
		}
	}
	load := seed.Run
	if last {
		load = seed.RunLast
	}
	err = d.run(ctx, seed, d.server.Config(), func(conn *pgconn.PgConn) (err error) {
		tables, err = load(ctx, conn)
		return err
	})
	return tables, err
}

// loadSeeds runs the seeds that are numbered after the migration, and those
// without a number that load now.
func (d *deployment) loadSeeds(ctx context.Context, after *history.Migration) error {
	b, st := d.Builder, d.st
	for progress := true; progress; {
		progress = false
		for _, seed := range b.project.Seeds {
			if slices.Contains(st.Contents.Loaded, seed.File) || seed.Version != 0 && seed.Version != after.Version {
				continue
			}
			b.opts.Progress("seeds", len(st.Contents.Loaded), len(b.project.Seeds))
			var tables []uint32
			var err error
			if seed.Version == 0 {
				err = b.withConn(ctx, func(conn *pgconn.PgConn) error { return b.needs(seed).Check(ctx, conn) })
			}
			if err == nil {
				tables, err = d.seed(ctx, seed, after == st.Migration())
			}
			switch err = concealSeed(err); {
			case err == nil:
				st.Contents.Rows.MarkSeeded(tables)
				st.Contents.Loaded, progress = append(st.Contents.Loaded, seed.File), true
				delete(st.Contents.Waiting, seed.File)
			case seed.Version != 0 || pg.Refusal(err) == nil:
				return err
			default:
				st.Contents.Waiting[seed.File] = textfile.NewProblem(b.project.Dir, err)
			}
		}
	}
	return nil
}

// needs returns what a seed expects of the schema.
func (b *Builder) needs(seed populate.Seed) populate.Needs {
	needs, known := b.seedNeeds[seed.File]
	if !known {
		needs = seed.Needs()
		b.seedNeeds[seed.File] = needs
	}
	return needs
}

// seedsDue reports whether a seed that has not run may load after the step.
func (b *Builder) seedsDue(ctx context.Context, st *Stage, conn *pgconn.PgConn) (bool, error) {
	for _, seed := range slices.Concat(b.project.Setup, b.project.Seeds) {
		switch {
		case slices.Contains(st.Contents.Loaded, seed.File), slices.Contains(st.Contents.SetUp, seed.File):
		case seed.Version == st.Migration().Version:
			return true, nil
		case seed.Version == 0 && (st.effect.Everything || st.effect.namedIn(seed.SQL)):
			if err := b.needs(seed).Check(ctx, conn); err == nil {
				return true, nil
			} else if pg.Refusal(err) == nil {
				return false, err
			}
		}
	}
	return false, nil
}
