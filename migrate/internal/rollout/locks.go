package rollout

import (
	"slices"

	"github.com/planguard/planguard/migrate/internal/footprint"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
)

// blockages returns the statements of a step that keep deployed queries waiting for long.
// One that only prolongs the wait for the same locks is counted with the first.
func (o *Observer) blockages(s *step) (found []rules.Blockage) {
	running := o.running(s.Parent, rules.BlocksQueries)
	var remedies [][]remedy
	for _, statement := range s.statements {
		work, long := o.longWork(s, statement)
		if !long {
			continue
		}
		root := rootOf(s.Parent.Catalog, work.Table)
		b := rules.Blockage{Line: statement.Line, Work: verb(work), Table: root.String()}
		b.Rows, _ = s.productionRows(root)
		o.addWaiting(&b, s, statement.Locks, running)
		if len(b.Locks) == 0 {
			continue
		}
		way := unblock(statement, work, s.Parent.Catalog)
		if last := len(found) - 1; last >= 0 && slices.Equal(found[last].Locks, b.Locks) {
			found[last].Also, remedies[last] = append(found[last].Also, b.Line), append(remedies[last], way)
		} else {
			found, remedies = append(found, b), append(remedies, []remedy{way})
		}
	}
	for i := range found {
		found[i].Fix = fix(s.Migration(), remedies[i]...)
	}
	return found
}

func verb(w footprint.Work) string {
	switch {
	case w.Rewrote:
		return "rewrites"
	case w.Built:
		return "builds an index on"
	case w.Written > 0:
		return "updates"
	}
	return "scans"
}

// addWaiting adds to a blockage the queries that wait for any of the locks, and the locks that they wait for.
func (o *Observer) addWaiting(b *rules.Blockage, s *step, locks []footprint.Lock, running []*walk.Track) {
	cat := s.Parent.Catalog
	for _, lock := range locks {
		if !o.old(lock.Table) {
			continue
		}
		held := rules.HeldLock{Table: rootOf(cat, lock.Table).String(), Mode: lock.Mode.String(), Line: lock.Line}
		for _, t := range running {
			if !waits(cat, t.Probe, t.At(s.Parent).Outcome, lock) {
				continue
			}
			if !slices.Contains(b.Locks, held) {
				b.Locks = append(b.Locks, held)
			}
			names := &b.Reads
			if t.Probe.Kind == query.Write || slices.ContainsFunc(t.At(s.Parent).Outcome.Profile[0].Tables, written) {
				names = &b.Writes
			}
			if !slices.Contains(*names, t.Probe.Name) {
				*names = append(*names, t.Probe.Name)
			}
		}
	}
}

func written(a measure.Access) bool { return a.Written > 0 }

// waits reports whether a query takes a lock that conflicts with another.
func waits(cat *pg.Catalog, probe *query.Probe, outcome measure.Outcome, lock footprint.Lock) bool {
	if !slices.Contains(outcome.Relations, lock.Table.Name) {
		return false
	}
	root := rootOf(cat, lock.Table)
	// Relations has no schemas, so a table with a namesake must be seen to be used.
	namesake := slices.ContainsFunc(cat.Tables, func(t *pg.Table) bool { return t.Name == lock.Table.Name && t.Schema != lock.Table.Schema })
	return slices.ContainsFunc(outcome.Profile, func(m *measure.Measurement) bool {
		at := slices.IndexFunc(m.Tables, func(a measure.Access) bool { return a.Table == root.String() })
		if at < 0 && namesake && root.Kind != pg.View {
			return false
		}
		// A foreign key's check locks rows, and is no part of the plan.
		writes, locksRows := at >= 0 && written(m.Tables[at]), at >= 0 && !m.Tables[at].Planned && probe.Kind == query.Write
		for n := range m.Plan.Nodes() {
			writes = writes || n.Type == "ModifyTable" && (n.Relation == root.Name || n.Relation == lock.Table.Name)
			locksRows = locksRows || n.Type == "LockRows"
		}
		return writes || lock.Mode == footprint.AccessExclusive || lock.Mode == footprint.Exclusive && locksRows
	})
}
