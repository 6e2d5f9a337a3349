package stage

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/textfile"
)

// Builder makes stages on one server. The zero value is ready for
// [Builder.Start]. A Builder is not safe for concurrent use.
type Builder struct {
	// Resumes asks for snapshots to resume from, because more checks will follow.
	// SnapshotBase asks for one of the base alone.
	Resumes, SnapshotBase bool
	// Exhaustive has everything measured anew at each stage.
	Exhaustive bool

	server *scratch.Server
	// serverKey and preferred are the configuration that the server was opened with.
	serverKey string
	preferred int

	// These belong to the current check. used holds the keys of the bases that it has passed.
	project   *project.Project
	opts      measure.Options
	seedNeeds map[string]populate.Needs
	used      map[string]bool
	// withheld is set if others may read the cache, and must not see the project's databases.
	withheld bool

	// bases holds the first stage of each kept route.
	bases map[string]*Stage
	// at is the stage that the working database holds. It is nil while that is
	// being changed, so a failed or cancelled change leaves nothing to trust.
	at *Stage
	// db is open on the stage called opened: on its snapshot, or on the working
	// database. beside is a stage that the current check has opened as well.
	db             *measure.Database
	opened, beside *Stage
	copies         *scratch.Copies
	// signatures are the working database's, if nothing but reads has happened on db since they were taken.
	signatures map[uint32]signature
	// prepared is the session that has the statement for them.
	prepared *pgconn.PgConn
	// snapshots lists the stages that have one, least recently used first.
	snapshots []*Stage
	// stale lists the snapshots that await an idle moment to be dropped.
	stale []*scratch.Snapshot
}

// Start begins a check of the project. It opens the server that config asks
// for, unless that is open already.
func (b *Builder) Start(ctx context.Context, p *project.Project, config scratch.Config, opts measure.Options) (err error) {
	if env := p.Lock.Environment; env != nil && config.PreferMajor == 0 {
		config.PreferMajor = env.Postgres
	}
	key := textfile.Hash(config.URL, config.Postgres, config.CacheDir, config.NoCache, config.SharedCache)
	if b.server == nil || key != b.serverKey || config.PreferMajor != b.preferred && config.PreferMajor != b.Major() {
		if err := b.Close(); err != nil {
			return err
		}
		if b.server, err = scratch.Open(ctx, config); err != nil {
			return err
		}
		b.serverKey, b.preferred, b.bases = key, config.PreferMajor, map[string]*Stage{}
	}
	if opts.Scratch = true; opts.Jobs != b.opts.Jobs || opts.Timeout != b.opts.Timeout || opts.NoAnalyze != b.opts.NoAnalyze {
		b.disconnect()
	}
	b.withheld = config.SharedCache && p.Confidential(ctx)
	b.project, b.opts, b.seedNeeds, b.used, b.beside = p, opts, map[string]populate.Needs{}, map[string]bool{}, nil
	return nil
}

// Major returns the server's major version.
func (b *Builder) Major() int { return b.server.Version().Major }

// Server describes the server for a report.
func (b *Builder) Server() string {
	if v := b.server.Version(); v.Shortfall != "" {
		return "PostgreSQL " + v.Full + ", private server (not the lock's version: " + v.Shortfall + ")"
	} else if b.server.Private() {
		return "PostgreSQL " + b.server.Version().Full + ", private server"
	}
	return "PostgreSQL " + b.server.Version().Full + ", scratch database"
}

// Abandon gives up on whatever a check that ended with err may have left half
// done. It returns the error to report, which says so if the server has died.
func (b *Builder) Abandon(ctx context.Context, err error) error {
	b.distrust(ctx)
	if ctx.Err() != nil || b.server == nil {
		return cmp.Or(ctx.Err(), err)
	}
	if err = b.server.Explain(err); errors.Is(err, scratch.ErrServerDied) {
		_ = b.Close() // the next check starts another
	}
	return err
}

// Close stops the server and removes its files. The Builder can be used again.
func (b *Builder) Close() error {
	if b.server == nil {
		return nil
	}
	b.disconnect()
	var saving sync.WaitGroup
	saving.Go(func() { b.save(context.Background()) })
	err := b.server.Close()
	saving.Wait()
	*b = Builder{Resumes: b.Resumes, SnapshotBase: b.SnapshotBase, Exhaustive: b.Exhaustive}
	return err
}

// Along yields the stages of a route, each when the working database holds it or
// it is known from an earlier check. It ends after the first error.
func (b *Builder) Along(ctx context.Context, r project.Route) iter.Seq2[*Stage, error] {
	return func(yield func(*Stage, error) bool) {
		st, err := b.base(ctx, r.Base)
		if err == nil && r.Locked {
			st.fromLock(b.project)
		}
		for i := 0; yield(st, err) && err == nil; {
			switch {
			case st.seedsDue:
				st, err = b.seeded(ctx, st)
			case i == len(r.Steps):
				b.discard(ctx, st.next)
				st.next = nil
				return
			default:
				b.opts.Progress(r.Steps[i].Name, i, len(r.Steps))
				if st, err = b.toward(ctx, st, r.Steps[i]); st.Kind == Step {
					i++
				}
			}
		}
	}
}

// base returns the stage that the migrations make from nothing.
func (b *Builder) base(ctx context.Context, migrations []*history.Migration) (*Stage, error) {
	st := &Stage{key: b.baseKey(migrations), applied: migrations}
	// A memo depends on how queries are measured, and a stage names its migration's file.
	key := textfile.Hash(st.key, b.project.Dir, b.project.Layout.Migrations, b.opts.Timeout, b.opts.NoAnalyze, b.Exhaustive)
	if b.used[key] = true; b.bases[key] == nil && b.mayCache(st) {
		if err := b.load(ctx, key, migrations); err != nil {
			return nil, err
		}
	}
	if kept := b.bases[key]; kept != nil && !kept.Contents.outdated(time.Now()) {
		kept.adopt(migrations)
		return kept, nil
	}
	b.discard(ctx, b.bases[key])
	delete(b.bases, key)
	if err := b.build(ctx, st); err != nil {
		return nil, err
	}
	b.bases[key] = st
	return st, nil
}

// toward returns the stage that follows parent on the way to having m applied:
// the step itself, or a refresh before it.
func (b *Builder) toward(ctx context.Context, parent *Stage, m *history.Migration) (*Stage, error) {
	st := parent.child(Step, m.Key(), m)
	if kept := parent.next; kept.fits(b.project, st.key) {
		kept.adopt(parent.child(kept.Kind, "", m).applied)
		return kept, nil
	}
	// The base is dear to make, and a migration that was just edited will be again.
	if b.Resumes && parent.next != nil || parent.Kind == Base && (b.Resumes || b.SnapshotBase) {
		if err := b.Snapshot(ctx, parent); err != nil {
			return st, err
		}
	}
	if parent.Kind == Refresh {
		st.Rejection = parent.Rejection
	}
	err := b.attach(ctx, st)
	if errors.Is(err, errRejected) {
		return b.retry(ctx, st)
	}
	return st, err
}

// seeded returns the stage that has the seeds which parent made due.
func (b *Builder) seeded(ctx context.Context, parent *Stage) (*Stage, error) {
	if parent.next != nil {
		parent.next.adopt(parent.applied)
		return parent.next, nil
	}
	st := parent.child(Seeding, "seeds", nil)
	return st, b.attach(ctx, st)
}

// attach builds a stage in place of whatever followed its parent.
func (b *Builder) attach(ctx context.Context, st *Stage) error {
	b.discard(ctx, st.Parent.next)
	st.Parent.next = nil
	if err := b.build(ctx, st); err != nil {
		return err
	}
	st.Parent.next = st
	return nil
}

// Prune drops the stages and outcomes that the current check had no use for.
func (b *Builder) Prune(ctx context.Context) {
	maps.DeleteFunc(b.bases, func(key string, base *Stage) bool {
		if !b.used[key] {
			b.discard(ctx, base)
		}
		for st := base; st != nil; st = st.next {
			st.memo.Age()
		}
		return !b.used[key]
	})
}

// Prepare takes the snapshots that the next check may resume from, those of the
// latest steps first in line. Cancelling it loses nothing but the snapshot in progress.
func (b *Builder) Prepare(ctx context.Context) (err error) {
	if b.project == nil {
		return nil
	}
	b.save(ctx)
	b.sweep(ctx)
	if b.at != nil {
		err = b.Snapshot(ctx, b.at)
	}
	for _, base := range b.bases {
		var stages []*Stage
		for st := base; st != nil; st = st.next {
			stages = append(stages, st)
		}
		if len(b.snapshots) > 0 {
			room := max(int(snapshotBudget/max(b.snapshots[0].snapshot.Bytes(), 1))/len(b.bases)-2, 1)
			stages = stages[max(len(stages)-room, 0):]
		}
		for _, st := range stages {
			if err == nil {
				err = b.Snapshot(ctx, st)
			}
		}
	}
	if err != nil {
		b.distrust(ctx)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return err
}
