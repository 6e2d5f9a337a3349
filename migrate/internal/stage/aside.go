package stage

import (
	"context"
	"errors"

	"github.com/planguard/planguard/migrate/internal/footprint"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/textfile"
)

// ErrUnfit says that a side step went through, and left rows or a clock that nothing can be measured on.
var ErrUnfit = errors.New("the generated rows do not fit the schema")

// rollout is what a stage keeps for the checks of a rollout.
type rollout struct {
	// Footprint tells what the statements of a step in SQL did. It ends before one that failed.
	Footprint []footprint.Statement
	// Filled lists the tables to which planguard gave rows or values after the step.
	Filled []string

	// aside is set for a stage that is on no route, and bare if it gets no rows or values but the migration's.
	aside, bare bool
	// failure is why a stage aside could not be built.
	failure error
	asides  map[string]*Stage
	// results holds what [Builder.Describe] has found, by the queries' hashes.
	results map[string][]ResultColumn
}

// Aside returns the stage that m makes of another, off the route. If bare, nothing is filled in
// afterwards. The error is a [*MigrationError] if m fails, whether or not because of the rows.
func (b *Builder) Aside(ctx context.Context, from *Stage, m *history.Migration, bare bool) (*Stage, error) {
	key := textfile.Hash(m.Key(), bare)
	if kept := from.asides[key]; kept.fits(b.project, key) {
		return kept, kept.failure
	}
	st := from.child(Step, key, m)
	st.aside, st.bare = true, bare
	err := b.build(ctx, st)
	if failure, ok := errors.AsType[*MigrationError](err); ok && failure.Migration == m && ctx.Err() == nil {
		st.failure = err
	} else if errors.Is(err, errRejected) {
		st.failure = ErrUnfit
	} else if err != nil {
		return nil, err
	}
	if from.asides == nil {
		from.asides = map[string]*Stage{}
	}
	from.asides[key] = st
	return st, st.failure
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
	if !st.Migration().Go {
		session.SendWith(recorder.Send)
	}
	return session, func() { st.Footprint = recorder.Statements }
}

// fill gives rows and values to what a step has left without, unless it is bare, and returns the tables that got any.
func (b *Builder) fill(ctx context.Context, st *Stage, config populate.Config) ([]uint32, error) {
	if st.Filled = nil; st.bare {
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
