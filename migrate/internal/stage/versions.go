package stage

import (
	"maps"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/textfile"
)

// depth says how much of a table a step changed, in the terms of [measure.Version].
type depth int

const (
	columnsAdded depth = iota + 1
	structureChanged
	rowsChanged
)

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
		case columnsAdded:
			v.Whole = st.id
		}
		st.versions[name] = v
	}
}

// stateOf describes a stage to a Database.
func (b *Builder) stateOf(st *Stage) measure.State {
	state := measure.State{Catalog: st.Catalog, Generated: st.generated(), Memo: st.memo}
	if !b.Exhaustive {
		state.Versions = st.versions
	}
	return state
}
