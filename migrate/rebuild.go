package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/pg"
)

// baseKey hashes everything that decides the database which the migrations,
// applied from nothing, and the data after them make.
func (p *project) baseKey(migrations []*history.Migration) string {
	keys := make([]string, len(migrations))
	for i, m := range migrations {
		keys[i] = m.Key()
	}
	return planguard.Digest(program(), keys, p.history.Table(), p.MigrateCommand, p.setup, p.seeds, p.Rows, p.Tables)
}

// program is a checksum of the running executable, which holds the row
// generator and any Go migrations.
var program = sync.OnceValue(func() string {
	path, _ := os.Executable()
	f, err := os.Open(path)
	if err != nil {
		return fmt.Sprint("process ", os.Getpid()) // shares no cache with other runs
	}
	defer f.Close()
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.Copy(sum, f)
	return fmt.Sprint(size, sum.Sum32(), err)
})

// rebuild makes a stage from nothing: its migrations on an empty database,
// with the seeds between them, and then generated rows.
func (w *workbench) rebuild(ctx context.Context, p *project, st *stage) error {
	w.disconnect()
	w.at, st.effect, st.remade = nil, effect{everything: true}, true
	// What an outside command does is in no hash.
	external := len(p.MigrateCommand) > 0 && slices.ContainsFunc(st.applied, func(m *history.Migration) bool { return m.Go })
	cacheable := len(st.applied) > 0 && st.parent == nil && !external

	key, cached := "", false
	if cacheable {
		key = p.baseKey(st.applied)
		meta, ok, err := w.server.Load(ctx, key)
		if err != nil {
			return err
		}
		if ok {
			// A cached cluster takes the place of the one that held the snapshots.
			for len(w.snapshots) > 0 {
				w.release(ctx, w.snapshots[0])
			}
			w.stale = nil
		}
		st.contents = contents{}
		cached = ok && json.Unmarshal(meta, &st.contents) == nil
	}
	if !cached {
		if err := w.migrateAndFill(ctx, p, st); err != nil {
			return err
		}
	}
	if cacheable && !cached {
		meta, err := json.Marshal(st.contents)
		if err == nil {
			err = w.server.Save(ctx, key, meta)
		}
		if err != nil {
			return err
		}
	}
	st.catalog = nil
	db, err := w.connect(ctx, p, st, w.server.Config())
	if err == nil {
		st.catalog = db.Catalog()
	}
	return err
}

func (w *workbench) migrateAndFill(ctx context.Context, p *project, st *stage) error {
	if err := w.server.Reset(ctx); err != nil {
		return err
	}
	st.contents = contents{Rows: &populate.State{}, Waiting: map[string]planguard.Problem{}}
	err := w.withConn(ctx, func(conn *pgconn.PgConn) (err error) {
		if st.Settings, err = pg.PlannerSettings(ctx, conn); err == nil {
			_, err = conn.Exec(ctx, p.history.Prelude()).ReadAll()
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("prepare the scratch database: %w", err)
	}
	for _, setup := range p.setup {
		if _, err := w.run(ctx, setup, false); err != nil {
			return err
		}
	}
	for i, m := range st.applied {
		p.Progress("migrations", i, len(st.applied))
		if err := w.apply(ctx, p, m, emptyTimeouts*p.Timeout); err != nil {
			return &migrationError{m, st.Loaded, err}
		}
		if err := w.loadSeeds(ctx, p, st, m); err != nil {
			return err
		}
	}

	p.Progress("rows", 0, 0)
	var cat *pg.Catalog
	err = w.withConn(ctx, func(conn *pgconn.PgConn) (err error) {
		cat, err = pg.Load(ctx, conn)
		return err
	})
	if err != nil {
		return err
	}
	connect := connector(w.server.Config())
	if _, err := populate.Fill(ctx, connect, cat, p.population(), st.Rows, p.wants); err != nil {
		return err
	}
	var all []uint32
	for _, t := range cat.Tables {
		all = append(all, t.OID)
	}
	return populate.Settle(ctx, connect, p.stored(cat, all), p.Jobs)
}

// stored returns the roots of those relations that hold rows of the application's.
func (p *project) stored(cat *pg.Catalog, oids []uint32) []uint32 {
	var roots []uint32
	for _, oid := range oids {
		if t := cat.ByOID(oid); t != nil && t.Kind != pg.View && t.Kind != pg.Foreign && t.String() != p.history.Table() {
			roots = append(roots, cat.Root(t).OID)
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// withConn calls f with a session of its own on the working database.
func (w *workbench) withConn(ctx context.Context, f func(*pgconn.PgConn) error) error {
	conn, err := connector(w.server.Config())(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return f(conn)
}
