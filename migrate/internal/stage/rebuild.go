package stage

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/checksum"
	"github.com/planguard/planguard/migrate/internal/clock"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// baseKey hashes everything that decides the database which the migrations,
// applied from nothing, and the data after them make.
func (b *Builder) baseKey(migrations []*history.Migration) string {
	keys := make([]string, len(migrations))
	for i, m := range migrations {
		keys[i] = m.Key()
	}
	return textfile.Hash(checksum.Planguard(), keys, b.project.History.Table(), b.project.Command, b.project.Setup, b.project.Seeds, b.project.Rows.Rows, b.project.Rows.Tables,
		b.project.Rows.Constants, b.project.StatsHash)
}

// mayCache reports whether what a stage's migrations make may be kept for other runs.
func (b *Builder) mayCache(st *Stage) bool {
	// What an outside command does is in no hash.
	external := len(b.project.Command) > 0 && slices.ContainsFunc(st.applied, func(m *history.Migration) bool { return m.Go })
	return !external && !b.withheld
}

// inCache reports whether the stage's database is kept in the cache once it is built.
func (b *Builder) inCache(st *Stage) bool {
	return len(st.applied) > 0 && st.Parent == nil && b.server.Caches() && b.mayCache(st)
}

// rebuild makes a stage from nothing: its migrations on an empty database,
// with the seeds between them, and then generated rows.
func (b *Builder) rebuild(ctx context.Context, st *Stage) error {
	b.disconnect()
	b.at, st.effect, st.Remade = nil, effect{Everything: true}, true
	cacheable := b.inCache(st)

	cached := false
	if cacheable {
		meta, ok, err := b.server.Load(ctx, st.key)
		if err != nil {
			return err
		}
		if ok {
			// A cached cluster takes the place of the one that held the snapshots.
			for len(b.snapshots) > 0 {
				b.release(ctx, b.snapshots[0])
			}
			b.stale = nil
		}
		st.Contents = Contents{}
		cached = ok && json.Unmarshal(meta, &st.Contents) == nil
	}
	if cached && st.Contents.Clock.Moves() {
		err := b.withConn(ctx, func(conn *pgconn.PgConn) error {
			now, err := clock.Real(ctx, conn)
			cached = !st.Contents.outdated(now)
			return err
		})
		if err != nil {
			return err
		}
	}
	if !cached {
		if err := b.migrateAndFill(ctx, st); err != nil {
			return err
		}
	}
	if cacheable && !cached {
		meta, err := json.Marshal(st.Contents)
		if err == nil {
			err = b.server.Save(ctx, st.key, meta)
		}
		if err != nil {
			return err
		}
	}
	var err error
	st.Catalog = nil
	if b.db, err = b.dial(ctx, st, b.server.Config()); err != nil {
		return err
	}
	st.Catalog = b.db.Catalog()
	st.setVersions()
	b.enter(st)
	return nil
}

// migrateEmpty applies a stage's migrations and seeds to an empty database, and returns its schema.
func (b *Builder) migrateEmpty(ctx context.Context, st *Stage) (*pg.Catalog, error) {
	if err := b.server.Reset(ctx); err != nil {
		return nil, err
	}
	st.Contents = Contents{Rows: &populate.State{}, Waiting: map[string]textfile.Problem{}}
	if err := b.deploy(ctx, st); err != nil {
		return nil, err
	}

	var cat *pg.Catalog
	err := b.withConn(ctx, func(conn *pgconn.PgConn) (err error) {
		cat, err = pg.Load(ctx, conn)
		return err
	})
	return cat, err
}

func (b *Builder) migrateAndFill(ctx context.Context, st *Stage) error {
	cat, err := b.migrateEmpty(ctx, st)
	if err != nil {
		return err
	}
	b.opts.Progress("rows", 0, 0)
	config := b.rows(cat)
	config.Ahead = st.ahead
	connect := connector(b.server.Config())
	if _, err := populate.Fill(ctx, connect, cat, config, st.Contents.Rows, b.project.Mentions); err != nil {
		return err
	}
	var all []uint32
	for _, t := range cat.Tables {
		all = append(all, t.OID)
	}
	return populate.Settle(ctx, connect, b.stored(cat, all), nil, b.opts.Jobs)
}

// rows returns the settings for generated rows, which leave goose's own table alone.
func (b *Builder) rows(cat *pg.Catalog) populate.Config {
	config := b.project.Rows
	config.Ignore = nil
	for _, t := range cat.Tables {
		if b.project.History.Records(t) {
			config.Ignore = append(config.Ignore, t.String())
		}
	}
	return config
}

// stored returns the roots of those relations that hold rows of the application's.
func (b *Builder) stored(cat *pg.Catalog, oids []uint32) []uint32 {
	var roots []uint32
	for _, oid := range oids {
		if t := cat.ByOID(oid); t != nil && t.Kind != pg.View && t.Kind != pg.Foreign && !b.project.History.Records(t) {
			roots = append(roots, cat.Root(t).OID)
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// withConn calls f with a session of its own on the working database.
func (b *Builder) withConn(ctx context.Context, f func(*pgconn.PgConn) error) error {
	conn, err := connector(b.server.Config())(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return f(conn)
}
