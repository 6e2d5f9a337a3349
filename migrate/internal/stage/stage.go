// Package stage builds the states of the scratch database that a check passes
// through, and keeps them for the next check.
//
// A [Builder] owns the server. [Builder.Along] yields each [Stage] of a route: the
// base, built from nothing or taken from the cache (rebuild.go), and then one
// for each migration (step.go), with what that migration changed (effect.go).
// One working database serves them all; database.go brings it back to an earlier
// stage from a snapshot or by replaying migrations. saved.go keeps the stages for
// the next run, which builds one only when measurer.go has something new to measure.
package stage

import (
	"iter"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/clock"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/textfile"
)

// Kind says how a stage came from its parent.
type Kind int

// The kinds.
const (
	Base Kind = iota
	Step
	// Seeding has the seeds that the step before it made due.
	Seeding
	// Refresh has the same schema with rows made anew. It comes before a step
	// that rejects the rows, so that the step is judged between like databases.
	Refresh
)

// Stage is one state of the scratch database. A [Builder] keeps its stages for
// as long as nothing that led to them changes.
type Stage struct {
	Kind     Kind
	Parent   *Stage `json:"-"`
	Contents Contents
	Catalog  *pg.Catalog `json:"-"`
	// Remade is set when the rows were made anew rather than carried over.
	Remade bool
	// Rejection says how the migration failed on generated rows, if it did.
	Rejection *rules.Rejection
	// Invented names, for a refresh, the next step's constraint if it rejected only values that planguard made up.
	Invented string
	// Lost lists the indexes that the migration removed and left no equal of, and
	// Added those that it made and that no constraint needs.
	Lost  []judge.DroppedIndex
	Added []AddedIndex
	// Unanalyzed lists the columns that the migration left without statistics.
	Unanalyzed []Column
	// Written names the tables whose rows the migration changed.
	Written []string
	rollout

	// key is a hash of what turns the parent into this stage, and id one of all that led to it.
	key, id  string
	versions measure.Versions
	next     *Stage
	// applied lists the migrations so far. The last is this stage's own, if it is a step.
	applied []*history.Migration
	effect  effect
	// model ties production's statistics to the stage, if there are any.
	model *stats.Model
	// mentioned records which new columns the queries mentioned when it was built.
	mentioned map[string]bool
	// ahead is, for a refresh, the schema after the step that rejected the rows.
	ahead *pg.Catalog
	// violation is the server's error, if the migration failed with one.
	violation *pgconn.PgError
	// needsEmpty is set for a step that rejects even those rows, and so is applied to an empty database.
	needsEmpty bool
	// seedsDue is set when seeds can be loaded after this step.
	seedsDue bool

	// cacheable is set if the cache may have the stage, and saved if it has it as it is.
	cacheable, saved bool

	memo     *measure.Memo
	snapshot *scratch.Snapshot
	// took is how long it would take to build again from its parent.
	took time.Duration
}

// Contents says where a database's rows came from. It is cached with the base.
type Contents struct {
	Rows *populate.State
	// SetUp and Loaded list the setup and seed files that have run, and Waiting says why others have not.
	SetUp, Loaded []string
	Waiting       map[string]textfile.Problem
	// Settings holds the planner settings that are not at their defaults.
	Settings map[string]string
	// Loose lists the tables that have gained or lost columns since their rows were stored.
	Loose []uint32
	// Session is the SQL that restores what the migrations have SET.
	Session string
	// Clock says where the clock stands, and Built what the real time was when the first migration ran.
	Clock clock.State
	Built time.Time
}

// Migration returns the last migration that was applied, or nil.
func (st *Stage) Migration() *history.Migration {
	if len(st.applied) == 0 {
		return nil
	}
	return st.applied[len(st.applied)-1]
}

// kept yields those of the relations that both a step and its parent have, as they were and as they are.
func (st *Stage) kept(oids []uint32) iter.Seq2[*pg.Table, *pg.Table] {
	return func(yield func(was, now *pg.Table) bool) {
		for _, oid := range oids {
			if was, now := st.Parent.Catalog.ByOID(oid), st.Catalog.ByOID(oid); was != nil && now != nil && !yield(was, now) {
				return
			}
		}
	}
}

// generated returns the OIDs of the tables that hold generated rows.
func (st *Stage) generated() map[uint32]bool {
	generated := map[uint32]bool{}
	for _, t := range st.Contents.Rows.Tables() {
		generated[t.OID] = t.Generated
	}
	return generated
}

// fits reports whether a kept stage is what the project would build now.
func (st *Stage) fits(p *project.Project, key string) bool {
	if st == nil || st.key != key {
		return false
	}
	for column, mentioned := range st.mentioned {
		if p.Mentions(column) != mentioned {
			return false
		}
	}
	return true
}

// child returns an unbuilt stage after st. Only a step takes a migration.
func (st *Stage) child(kind Kind, key string, m *history.Migration) *Stage {
	child := &Stage{Kind: kind, key: key, Parent: st, applied: st.applied}
	if kind == Step {
		child.applied = append(slices.Clip(st.applied), m)
	}
	return child
}
