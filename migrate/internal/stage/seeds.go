package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// run runs a seed or setup file in a session of its own, and returns the tables
// that it wrote. Last says that no migration follows.
func (b *Builder) run(ctx context.Context, seed populate.Seed, last bool) (tables []uint32, err error) {
	if err := b.server.Guard(seed.SQL); err != nil {
		return nil, history.InFile(seed.File, err)
	}
	err = b.withConn(ctx, func(conn *pgconn.PgConn) (err error) {
		if last {
			tables, err = seed.RunLast(ctx, conn)
		} else {
			tables, err = seed.Run(ctx, conn)
		}
		return err
	})
	if placed, ok := errors.AsType[*textfile.Error](err); ok && b.server.ExtensionHint(err) != "" {
		placed.Err = fmt.Errorf("%w\n%s", placed.Err, b.server.ExtensionHint(err))
	}
	return tables, err
}

// loadSeeds runs the seeds that are numbered after the migration, and those
// without a number that load now.
func (b *Builder) loadSeeds(ctx context.Context, st *Stage, after *history.Migration) error {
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
				tables, err = b.run(ctx, seed, after == st.Migration())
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
	for _, seed := range b.project.Seeds {
		switch {
		case slices.Contains(st.Contents.Loaded, seed.File):
		case seed.Version == st.Migration().Version:
			return true, nil
		case seed.Version == 0 && (st.effect.everything || st.effect.namedIn(seed.SQL)):
			if err := b.needs(seed).Check(ctx, conn); err == nil {
				return true, nil
			} else if pg.Refusal(err) == nil {
				return false, err
			}
		}
	}
	return false, nil
}
