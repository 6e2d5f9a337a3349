package measure

import (
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// A statement that has the same plan, over tables that are the same, does the
// same work. So on a scratch database every attempt is planned first, and is
// executed only if no earlier measurement has that basis.

// basis is what a measurement's figures follow from.
type basis struct {
	// Hash covers the statement, its plan and the versions of the tables in Work.
	Hash string
	Work counters
}

// basis returns the basis of an execution that has been planned, and did some work. It is
// nil if the work may depend on something that no plan shows, or that no version stands for.
func (x *execution) basis(work counters) *basis {
	at, state, statement, planText := x.attempt, x.db.state, x.prepare+x.execute, x.planText.String()
	if state.Versions == nil || at.Prelude+at.sampler != "" || at.timed || pg.ReadsCatalogs(planText) {
		return nil
	}
	var stores bool
	runsCode := state.Catalog.CalledIn(planText)
	for oid, c := range work {
		t := state.Catalog.ByOID(oid)
		stores, runsCode = stores || c.Stored > 0, runsCode || c.Written > 0 && t != nil && t.Triggers
	}
	parts := []any{statement, x.settingsSQL(at), at.binding, at.writable, at.noDigest, essence(planText), x.db.codeIn(statement + planText)}
	for _, oid := range slices.Sorted(maps.Keys(work)) {
		c, t := work[oid], state.Catalog.ByOID(oid)
		switch {
		case oid != c.Table:
			continue
		case t == nil && at.writable:
			parts = append(parts, oid) // a sequence, or a table that is gone
			continue
		// An exception block lets go of its locks, so the views that led to this table are not known.
		case t == nil || !c.Locked || t.Kind == pg.Foreign || slices.ContainsFunc(t.Indexes, x.db.modelled):
			return nil
		}
		hidden := !strings.Contains(planText, t.Name)
		switch version := state.Versions[t.Name]; {
		case c.Stored > 0:
			parts = append(parts, oid, version.Whole)
		case at.writable || runsCode || hidden || t.Kind == pg.View: // not all of its part shows in the plan
			parts = append(parts, oid, version.Structure)
		default:
			parts = append(parts, oid, version.Rows)
		}
		// A whole row may be read: as t.*, by a function, or by a trigger that stores a copy of it.
		if strings.Contains(planText, ".*") || hidden && !at.writable || stores && c.Written > 0 && (t.Triggers || state.Catalog.Root(t).Triggers) {
			parts = append(parts, len(t.Columns))
		}
		// A function's plan may rest on an index in a branch that it never got to.
		mayUseAny := runsCode || hidden && c.Pages == 0
		for _, index := range t.Indexes {
			if mayUseAny || work[index.OID].Pages > 0 || strings.Contains(planText, index.Name) {
				parts = append(parts, index.OID, index.Definition, index.Pages)
			}
		}
	}
	return &basis{textfile.Hash(parts...), work}
}

// code returns the versions of [Everything] and of the functions and types, by their names in lower case.
func (s State) code() map[string]string {
	versions := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.Versions)) {
		if s.Catalog.Find("", name) == nil || slices.Contains(s.Catalog.Calls, sqltext.Ident(name)+"(") {
			versions[strings.ToLower(name)] += s.Versions[name].Whole
		}
	}
	return versions
}

// codeIn returns the part of [State.code] that a text may name.
func (d *Database) codeIn(text string) map[string]string {
	versions, text := maps.Clone(d.code), strings.ToLower(text)
	maps.DeleteFunc(versions, func(name, _ string) bool { return !strings.Contains(text, name) })
	return versions
}

// essence returns a plan without the lists of columns that its inner nodes only hand on, since a scan
// lists all of its table's, and the wanted ones show in the node's width. Its settings are put in order.
func essence(planText string) string {
	var b strings.Builder
	for line := range strings.Lines(planText) {
		columns, output := strings.CutPrefix(strings.TrimLeft(line, " "), "Output: ")
		if settings, ok := strings.CutPrefix(strings.TrimSpace(line), "Settings: "); ok {
			b.WriteString(strings.Join(slices.Sorted(strings.SplitSeq(settings, ", ")), ", "))
		} else if !output || strings.HasPrefix(line, "  Output") || strings.ContainsAny(columns, "(':$") {
			b.WriteString(line)
		}
	}
	return b.String()
}

// repeated returns the measurement among the task's last ones that executing would only repeat, or nil.
func (x *execution) repeated() *Measurement {
	last := x.Last.With(x.set)
	if last == nil || last.Basis == nil {
		return nil
	}
	if now := x.basis(last.Basis.Work); now == nil || now.Hash != last.Basis.Hash {
		return nil
	}
	return last
}
