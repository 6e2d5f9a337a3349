package populate

import (
	"maps"
	"slices"
)

// Unfilled returns the sorted names, without their tables, of the columns that
// were added since their table was filled and are still without values.
func (s *State) Unfilled() []string {
	var names []string
	for _, e := range s.Entries {
		names = slices.AppendSeq(names, maps.Values(e.Unfilled))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
