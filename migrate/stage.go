package migrate

import (
	"slices"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
)

// A kind says how a stage came from its parent.
type kind int

const (
	isBase kind = iota
	isStep
	// isSeeding has the seeds that the step before it made due.
	isSeeding
	// isRefresh has the same schema with rows made anew. It comes before a step
	// that rejects the rows, so that the step is judged between like databases.
	isRefresh
)

// stage is one state of the scratch database. A [Session] keeps its stages for
// as long as nothing that led to them changes.
type stage struct {
	// key is a hash of what turns the parent into this stage.
	key          string
	parent, next *stage
	// applied lists the migrations so far. The last is this stage's own, if it is a step.
	applied []*history.Migration
	kind    kind

	contents
	catalog *pg.Catalog
	// model ties production's statistics to the stage, if there are any.
	model  *stats.Model
	effect effect
	// remade is set when the rows were made anew rather than carried over.
	remade bool
	// wanted records which new columns the queries mentioned when it was built.
	wanted map[string]bool
	// seedsDue is set when seeds can be loaded after this step.
	seedsDue bool
	// rejection says how the migration failed on rows, if it did.
	rejection *rules.Finding
	// unanalyzed lists the columns that the migration left without statistics.
	unanalyzed []column
	// written names the tables whose rows the migration changed.
	written []string
	// lost lists the indexes that the migration removed.
	lost []lostIndex

	memo     *planguard.Memo
	snapshot *scratch.Snapshot
}

// contents says where a database's rows came from. It is cached with the base.
type contents struct {
	Rows *populate.State
	// Loaded lists the seed files that have run, and Waiting says why others have not.
	Loaded  []string
	Waiting map[string]planguard.Problem
	// Settings holds the planner settings that are not at their defaults.
	Settings map[string]string
}

// migration returns the last migration that was applied, or nil.
func (st *stage) migration() *history.Migration {
	if len(st.applied) == 0 {
		return nil
	}
	return st.applied[len(st.applied)-1]
}

// version returns the version that the stage stands for in a timeline.
func (st *stage) version() int64 {
	if st.parent == nil {
		return 0
	}
	return st.migration().Version
}

// generated returns a test for the tables that hold generated rows.
func (st *stage) generated() func(table uint32) bool {
	generated := map[uint32]bool{}
	for _, t := range st.Rows.Tables() {
		generated[t.OID] = t.Source == populate.SourceGenerated
	}
	return func(table uint32) bool { return generated[table] }
}

// fits reports whether a kept stage is what the project would build now.
func (st *stage) fits(p *project, key string) bool {
	if st == nil || st.key != key {
		return false
	}
	for column, wanted := range st.wanted {
		if p.wants(column) != wanted {
			return false
		}
	}
	return true
}

// child returns an unbuilt stage after st. Only a step takes a migration.
func (st *stage) child(kind kind, key string, m *history.Migration) *stage {
	child := &stage{kind: kind, key: key, parent: st, applied: st.applied}
	if kind == isStep {
		child.applied = append(slices.Clip(st.applied), m)
	}
	return child
}
