package stage

import (
	"maps"
	"slices"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// depth says how much of a table a step changed, in the terms of [measure.Version].
type depth int

const (
	// lightlyChanged is for new columns, defaults, and dropped plain indexes.
	lightlyChanged depth = iota + 1
	structureChanged
	rowsChanged
)

// weighIndexes deepens the change to those of the tables whose indexes have changed in another way than by losing plain ones.
func (st *Stage) weighIndexes(changed []uint32) {
	within := func(indexes []pg.Index, index pg.Index) bool {
		return slices.ContainsFunc(indexes, func(other pg.Index) bool {
			return other.OID == index.OID && other.Definition == index.Definition && other.Valid == index.Valid && other.Pages == index.Pages
		})
	}
	for _, oid := range changed {
		was, now := st.Parent.Catalog.ByOID(oid), st.Catalog.ByOID(oid)
		if was == nil || now == nil {
			continue
		}
		gained := slices.ContainsFunc(now.Indexes, func(index pg.Index) bool { return !within(was.Indexes, index) })
		// The planner learns from a unique index, and from the statistics of an expression, without using them.
		lost := slices.ContainsFunc(was.Indexes, func(index pg.Index) bool {
			return !within(now.Indexes, index) && (index.Unique || slices.ContainsFunc(index.Keys, func(k pg.Key) bool { return k.Column == "" }))
		})
		if gained || lost {
			st.effect.add(now.Name, structureChanged)
		}
	}
}

// looseAfter returns the tables that are loose once a step has changed some, and those roots have been rewritten.
func (st *Stage) looseAfter(t touched, rewritten []uint32) (loose []uint32) {
	for _, table := range st.Catalog.Tables {
		reshaped := slices.Contains(t.reshaped, table.Name) || slices.Contains(st.Parent.Contents.Loose, table.OID)
		if reshaped && table.Kind == pg.Ordinary && !slices.Contains(rewritten, st.Catalog.Root(table).OID) {
			loose = append(loose, table.OID)
		}
	}
	return loose
}

// setVersions gives a new version to whatever a newly built stage has changed.
func (st *Stage) setVersions() {
	var inherited measure.Versions
	if st.id = textfile.Hash(st.key, st.Kind, st.mentioned); st.Parent != nil {
		st.id, inherited = textfile.Hash(st.id, st.Parent.id), st.Parent.versions
	}
	st.versions = measure.Versions{}
	maps.Copy(st.versions, inherited)
	changes := st.effect.Names
	if st.effect.Everything {
		clear(st.versions)
		changes = map[string]depth{measure.Everything: rowsChanged}
		for _, t := range st.Catalog.Tables {
			changes[t.Name] = rowsChanged
		}
	}
	for name, d := range changes {
		v := st.versions[name]
		switch d {
		case rowsChanged:
			v.Rows = st.id
			fallthrough
		case structureChanged:
			v.Structure = st.id
			fallthrough
		case lightlyChanged:
			v.Whole = st.id
		}
		st.versions[name] = v
	}
}

// stateOf describes a stage to a Database.
func (b *Builder) stateOf(st *Stage) measure.State {
	state := measure.State{Catalog: st.Catalog, Generated: st.generated(), Memo: st.memo, Loose: st.Contents.Loose}
	if !b.Exhaustive {
		state.Versions = st.versions
	}
	return state
}
