package synth

import (
	"encoding/binary"
	"slices"
)

const (
	variants = 12   // solutions for the same starting options, so that rows differ
	maxSteps = 5000 // of one search
)

// solver chooses options for the fields that some requirements tie together.
type solver struct {
	requirements []requirement
	fields       []*field
	solutions    map[string][]int // by starting choices; nil where there is none
}

// newSolver returns a solver for the requirements and for all checks that share
// columns with them, directly or through other checks.
func (g *generator) newSolver(requirements ...requirement) *solver {
	s := &solver{requirements: requirements, solutions: map[string][]int{}}
	for _, r := range requirements {
		s.fields = appendNew(s.fields, r.cond.fields...)
	}
	for i := 0; i < len(s.fields); i++ {
		for _, c := range g.checks {
			if len(c.fields) > 1 && slices.Contains(c.fields, s.fields[i]) {
				s.requirements = appendNew(s.requirements, requirement{c, passes})
				s.fields = appendNew(s.fields, c.fields...)
			}
		}
	}
	s.fields = sortFields(s.fields)
	return s
}

// solve changes as few of the row's choices as it readily can to meet the
// requirements, and reports whether it did meet them. Unless it must be certain, it
// accepts options that meet them on some rows only.
func (s *solver) solve(r *row, certain bool) bool {
	variant := randomBelow(7, r.n, variants)
	key := []byte{byte(variant), 0}
	if certain {
		key[1] = 1
	}
	for _, f := range s.fields {
		key = binary.AppendUvarint(key, uint64(r.choices[f.index]))
	}
	solution, known := s.solutions[string(key)]
	if !known {
		solution = s.search(r.choices, variant, certain)
		s.solutions[string(key)] = solution
	}
	if solution != nil {
		for _, f := range s.fields {
			r.choices[f.index] = solution[f.index]
		}
	}
	return solution != nil
}

// possible reports whether the requirements on a field, or all of them if it is
// nil, can still be met under a full or partial choice of options.
func (s *solver) possible(choices []int, f *field, certain bool) bool {
	open := func(f *field) bool { return choices[f.index] == undecided }
	for _, r := range s.requirements {
		if f != nil && !slices.Contains(r.cond.fields, f) {
			continue
		}
		if o := r.cond.formula.eval(choices); o&r.want == 0 || certain && o&^r.want != 0 && !slices.ContainsFunc(r.cond.fields, open) {
			return false
		}
	}
	return true
}

// search returns options that meet the requirements and stay close to start, or nil.
func (s *solver) search(start []int, variant int, certain bool) []int {
	choices := slices.Clone(start)
	if s.possible(choices, nil, certain) {
		return choices
	}
	// The earlier a field is in the search, the likelier it keeps its option. Fields with
	// a list of constants come first, so that every constant appears in some row. The
	// others take turns, so that each is non-NULL in some rows.
	var lists, others []*field
	for _, f := range s.fields {
		switch {
		case f.kept:
			continue
		case f.listed():
			lists = append(lists, f)
		default:
			others = append(others, f)
		}
		choices[f.index] = undecided
	}
	priority := func(f *field) int {
		if f.nullable() {
			return len(f.usual) - plenty
		}
		return len(f.usual)
	}
	slices.SortStableFunc(lists, func(a, b *field) int { return priority(b) - priority(a) })
	if !certain {
		others = rotate(others, variant)
	}
	order := slices.Concat(lists, others)

	steps := 0
	var descend func(depth int) bool
	descend = func(depth int) bool {
		if depth == len(order) {
			return s.possible(choices, nil, certain)
		}
		f := order[depth]
		for _, choice := range f.preferences(start[f.index], variant) {
			if steps++; steps > maxSteps {
				break
			}
			choices[f.index] = choice
			if s.possible(choices, f, certain) && descend(depth+1) {
				return true
			}
		}
		choices[f.index] = undecided
		return false
	}
	if !descend(0) {
		return nil
	}
	return choices
}

// preferences returns the usable options in the order to try them.
func (f *field) preferences(current, variant int) []int {
	var before, related, listed, after []int
	for _, choice := range f.usable {
		switch t := f.options[choice].tier; {
		case choice == current:
		case t < tierListed:
			before = append(before, choice)
		case t == tierListed:
			listed = append(listed, choice)
		case t == tierRelated:
			related = append(related, choice)
		default:
			after = append(after, choice)
		}
	}
	if listed = rotate(listed, variant); f.listed() || f.traits.typ.Category == "S" {
		return slices.Concat([]int{current}, before, listed, related, after)
	}
	// For a check such as low < high, prefer values that vary by row to a constant from the check.
	return slices.Concat([]int{current}, before, related, listed, after)
}

func rotate[T any](list []T, by int) []T {
	if len(list) == 0 {
		return list
	}
	by %= len(list)
	return slices.Concat(list[by:], list[:by])
}
