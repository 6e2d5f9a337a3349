package rollout

import (
	"slices"

	"github.com/planguard/planguard/migrate/internal/footprint"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
)

// fewRows is the size below which a table is worked through in a moment.
const fewRows = 1000

// step is a migration's stage, with the evidence on it.
type step struct {
	*stage.Stage
	// statements is its footprint on the rows that are most like production's.
	statements []footprint.Statement
	found      *rules.Rollout
	// plain is set if it has a Down, and [step.onlyTables] holds.
	plain bool
}

// old reports whether production has a table before the step's deployment starts.
func (o *Observer) old(t *pg.Table) bool {
	base := o.main.Stages[0].Catalog
	return !o.main.Route.Locked || base.Find(t.Schema, t.Name) != nil || base.ByOID(t.OID) != nil
}

// invented reports whether a table is new in this deployment, and has rows only because planguard made some.
func (o *Observer) invented(w footprint.Work) bool {
	return w.Table != nil && !o.old(w.Table) && slices.ContainsFunc(o.main.Stages, func(st *stage.Stage) bool {
		return st.Remade && st.Parent != nil || slices.Contains(st.Filled, rootOf(st.Catalog, w.Table).String())
	})
}

// rootOf returns the top of a table's partition tree. The table may be from another copy of the catalog.
func rootOf(cat *pg.Catalog, t *pg.Table) *pg.Table {
	if own := cat.Find(t.Schema, t.Name); own != nil {
		return cat.Root(own)
	}
	return t
}

// productionRows returns the size of a table, with its partitions, by production's statistics.
func (s *step) productionRows(root *pg.Table) (total float64, known bool) {
	for _, t := range s.Parent.Catalog.Tables {
		if t.Kind != pg.Partitioned && s.Parent.Catalog.Root(t) == root {
			rows, ok := s.Parent.ProductionRows(t.Schema, t.Name)
			total, known = total+rows, known || ok
		}
	}
	return total, known
}

// small reports whether production's statistics or the user's settings say that a table has few rows.
func (o *Observer) small(s *step, t *pg.Table) bool {
	root := rootOf(s.Parent.Catalog, t)
	if rows, known := s.productionRows(root); known {
		return rows < fewRows
	}
	rows := o.project.Rows.Tables[root.String()].Rows
	return rows != nil && *rows < fewRows
}

// longWork returns the work of a statement that grows with one of production's tables, if it has any.
func (o *Observer) longWork(s *step, statement footprint.Statement) (footprint.Work, bool) {
	// Rows that production will not have may be all that led it to the other tables.
	misled := slices.ContainsFunc(statement.Work, func(w footprint.Work) bool { return o.invented(w) && w.Read > 0 })
	var long []footprint.Work
	for _, w := range statement.Work {
		switch {
		case w.Table == nil || o.project.History.Records(w.Table) || o.invented(w) || o.small(s, w.Table):
		case (w.Rewrote || w.Built) && w.Scans+w.Read > 0 && statement.Tree().GetTruncateStmt() == nil:
			return w, true
		case misled:
		// A parallel scan shows only the leader's share. A table that could not be filled shows only that it is scanned.
		case w.Rows > 0 && w.Read*4 >= w.Rows && w.Read > 1, w.Rows == 0 && w.Scans > 0 && statement.Tree().GetAlterTableStmt() != nil:
			long = append(long, w)
		}
	}
	if len(long) == 0 {
		return footprint.Work{}, false
	}
	return long[max(slices.IndexFunc(long, func(w footprint.Work) bool { return w.Written > 0 }), 0)], true
}

// rereads returns the statements that read a table over and over. Work that is in
// proportion to a table reads it a few times, whatever its size; the other kind the more often the larger it is.
func (o *Observer) rereads(s *step) (found []rules.Reread) {
	const leastPasses, rowsPerPass, leastRows = 20, 200, 200
	for _, statement := range s.statements {
		if slices.ContainsFunc(statement.Work, o.invented) {
			continue
		}
		var largest int64
		for _, w := range statement.Work {
			largest = max(largest, w.Rows)
		}
		for _, w := range statement.Work {
			// A table that is much smaller than the others is a list to look things up in.
			if w.Rows < max(leastRows, largest/20) || w.Table != nil && o.small(s, w.Table) {
				continue
			}
			if w.Read >= largest*max(leastPasses, w.Rows/rowsPerPass) {
				found = append(found, rules.Reread{Line: statement.Line, Table: w.Name, Rows: w.Rows, Read: w.Read, Scans: w.Scans})
				break
			}
		}
	}
	return found
}
