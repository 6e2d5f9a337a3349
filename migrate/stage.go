package migrate

import (
	"slices"

	"github.com/planguard/planguard/migrate/history"
	"github.com/planguard/planguard/migrate/populate"
	"github.com/planguard/planguard/migrate/scratch"
	"github.com/planguard/planguard/migrate/stats"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/catalog"
	"github.com/planguard/planguard/planguard/rules"
)

// stage is one state of the scratch database: the base, the state after a
// step, or that after seeds which a step made due. A [Session] keeps its stages
// for as long as nothing that led to them changes.
type stage struct {
	// key is a hash of what turns the parent into this stage.
	key          string
	parent, next *stage
	// applied lists the migrations so far. The last is this stage's own, if it is a step.
	applied []*history.Migration
	isStep  bool

	contents
	catalog *catalog.Catalog
	// model ties production's statistics to the stage, if there are any.
	model  *stats.Model
	effect effect
	// remade is set when the rows were made anew rather than carried over.
	remade bool
	// wanted records which new columns the queries mentioned when it was built.
	wanted map[string]bool
	// seedsDue is set when seeds can be loaded after this step.
	seedsDue bool
	// findings are about the step's migration.
	findings []rules.Finding
	// unanalyzed lists the columns that the migration left without statistics.
	unanalyzed []column
	// lost lists the indexes that the migration removed.
	lost []lostIndex

	memo     planguard.Memo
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

// child returns an unbuilt stage after st. With a nil migration, it stands for seeds.
func (st *stage) child(key string, m *history.Migration) *stage {
	child := &stage{key: key, parent: st, applied: st.applied, isStep: m != nil}
	if m != nil {
		child.applied = append(slices.Clip(st.applied), m)
	}
	return child
}
