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
	st.versions = maps.Clone(inherited)
	changes := st.effect.Names
	if st.effect.Everything {
		st.versions, changes = measure.Versions{}, map[string]depth{measure.Everything: rowsChanged}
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
