package migrate

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard"
)

// placeSeeds names the seeds as reports do. A number that is no migration's
// only orders its file among the unnumbered ones.
func (p *project) placeSeeds() {
	p.seedNeeds = map[string]populate.Needs{}
	for i := range p.seeds {
		seed := &p.seeds[i]
		seed.File = p.relative(seed.File)
		if !slices.ContainsFunc(p.history.Migrations, func(m *history.Migration) bool { return m.Version == seed.Version }) {
			seed.Version = 0
		}
	}
}

// run runs a seed or setup file in a session of its own, and returns the tables
// that it wrote. Last says that no migration follows.
func (w *workbench) run(ctx context.Context, seed populate.Seed, last bool) (tables []uint32, err error) {
	if err := w.server.Guard(seed.SQL); err != nil {
		return nil, history.InFile(seed.File, err)
	}
	err = w.withConn(ctx, func(conn *pgconn.PgConn) (err error) {
		if last {
			tables, err = seed.RunLast(ctx, conn)
		} else {
			tables, err = seed.Run(ctx, conn)
		}
		return err
	})
	return tables, err
}

// loadSeeds runs the seeds that are numbered after the migration, and those
// without a number that load now.
func (w *workbench) loadSeeds(ctx context.Context, p *project, st *stage, after *history.Migration) error {
	for progress := true; progress; {
		progress = false
		for _, seed := range p.seeds {
			if slices.Contains(st.Loaded, seed.File) || seed.Version != 0 && seed.Version != after.Version {
				continue
			}
			p.Progress("seeds", len(st.Loaded), len(p.seeds))
			var tables []uint32
			var err error
			if seed.Version == 0 {
				err = w.withConn(ctx, func(conn *pgconn.PgConn) error { return p.needs(seed).Check(ctx, conn) })
			}
			if err == nil {
				tables, err = w.run(ctx, seed, after == st.migration())
			}
			switch {
			case err == nil:
				st.Rows.MarkSeeded(tables)
				st.Loaded, progress = append(st.Loaded, seed.File), true
				delete(st.Waiting, seed.File)
			case seed.Version != 0 || planguard.ServerFault(err):
				return err
			default:
				st.Waiting[seed.File] = planguard.NewProblem(p.Dir, err)
			}
		}
	}
	return nil
}

// needs returns what a seed expects of the schema.
func (p *project) needs(seed populate.Seed) populate.Needs {
	needs, known := p.seedNeeds[seed.File]
	if !known {
		needs = seed.Needs()
		p.seedNeeds[seed.File] = needs
	}
	return needs
}

// seedsDue reports whether a seed that has not run may load after the step.
func (p *project) seedsDue(ctx context.Context, st *stage, conn *pgconn.PgConn) (bool, error) {
	for _, seed := range p.seeds {
		switch {
		case slices.Contains(st.Loaded, seed.File):
		case seed.Version == st.migration().Version:
			return true, nil
		case seed.Version == 0 && (st.effect.everything || st.effect.namedIn(seed.SQL)):
			if err := p.needs(seed).Check(ctx, conn); err == nil {
				return true, nil
			} else if planguard.ServerFault(err) {
				return false, err
			}
		}
	}
	return false, nil
}
