package stage

import (
	"context"
	"errors"
	"fmt"

	"github.com/planguard/planguard/migrate/internal/footprint"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/textfile"
)

// AsideFailure says why a stage aside cannot be had.
type AsideFailure struct {
	// Rejection says how its migration failed, with the server's Code. It is nil if that is not at fault.
	Rejection *rules.Rejection
	Code      pg.SQLState
	Why       string
}

func (f *AsideFailure) Error() string { return f.Why }

func unfit(since string) *AsideFailure {
	return &AsideFailure{Why: "it cannot be tried on this database, since " + since}
}

// Upkeep says what is done for a stage's rows after its migration.
type Upkeep int

// The kinds of upkeep.
const (
	// Refilled is that of any step: what is new gets rows and values, and what changed is vacuumed and analyzed.
	Refilled Upkeep = iota
	// Unfilled leaves out the rows and values.
	Unfilled
	// Untouched leaves out all of it, so that a query may seem worse than it is. No footprint is taken either.
	Untouched
)

// rollout is what a stage keeps for the checks of a rollout.
type rollout struct {
	// Footprint tells what the statements of a step in SQL did. It ends before one that failed.
	Footprint []footprint.Statement
	// Filled lists the tables to which planguard gave rows or values after the step.
	Filled []string

	// aside is set for a stage that is on no route.
	aside  bool
	upkeep Upkeep
	// failure is why a stage aside could not be built.
	failure *AsideFailure
	asides  map[string]*Stage
	// results holds what [Builder.Describe] has found, by the queries' hashes.
	results map[string][]ResultColumn
}

// Aside returns the stage that m makes of another, off the route.
// The error is an [*AsideFailure] if m fails, whether or not because of the rows.
func (b *Builder) Aside(ctx context.Context, from *Stage, m *history.Migration, upkeep Upkeep) (*Stage, error) {
	key := textfile.Hash(m.Key(), upkeep)
	st := from.child(Step, key, m)
	if kept := from.asides[key]; kept.fits(b.project, key) {
		kept.adopt(st.applied)
		return kept.asideResult()
	}
	st.aside, st.upkeep = true, upkeep
	err := b.build(ctx, st)
	switch failure, failed := errors.AsType[*MigrationError](err); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case failed && failure.Migration != m:
		return nil, fmt.Errorf("go back to an earlier migration: %w", failure.err)
	case failed && b.server.Guard(m.Up()) != nil:
		st.failure = unfit("it would reach beyond it on your server")
	case failed:
		st.failure = &AsideFailure{b.rejection(m, failure.err), pg.Code(err), err.Error()}
	case errors.Is(err, errRejected):
		st.failure = unfit("the generated rows do not fit what it leaves")
	case err != nil:
		return nil, err
	}
	if from.asides == nil {
		from.asides = map[string]*Stage{}
	}
	from.asides[key] = st
	return st.asideResult()
}

func (st *Stage) asideResult() (*Stage, error) {
	if st.failure != nil {
		return nil, st.failure
	}
	return st, nil
}

// Return forgets a stage aside that the working database holds, so that no snapshot is taken of it.
func (b *Builder) Return() {
	if b.at != nil && b.at.aside {
		b.disconnect()
		b.at = nil
	}
}

// ProductionRows returns a table's size by production's statistics, if they give one.
func (st *Stage) ProductionRows(schema, table string) (rows float64, ok bool) {
	if st.model == nil {
		return 0, false
	}
	for _, r := range st.model.Relations {
		if r.Schema == schema && r.Name == table && r.OID != 0 && !r.Estimated && r.Rows >= 0 {
			return r.Rows, true
		}
	}
	return 0, false
}

// begin starts the session for a step's migration. The function keeps the footprint, once the migration has run.
func (b *Builder) begin(st *Stage) (*history.Session, func()) {
	session := b.project.History.Begin(b.server, st.Parent.Contents.Session)
	recorder := footprint.NewRecorder(st.Parent.Catalog)
	if !st.Migration().Go && st.upkeep != Untouched {
		session.SendWith(recorder.Send)
	}
	return session, func() { st.Footprint = recorder.Statements }
}

// fill gives rows and values to what a step has left without, if its upkeep has that, and returns the tables that got any.
func (b *Builder) fill(ctx context.Context, st *Stage, config populate.Config) ([]uint32, error) {
	if st.Filled = nil; st.upkeep != Refilled {
		return nil, nil
	}
	filled, err := populate.Fill(ctx, connector(b.server.Config()), st.Catalog, config, st.Contents.Rows, func(column string) bool {
		st.mentioned[column] = b.project.Mentions(column)
		return st.mentioned[column]
	})
	for _, oid := range filled {
		st.Filled = append(st.Filled, st.Catalog.ByOID(oid).String())
	}
	return filled, err
}
