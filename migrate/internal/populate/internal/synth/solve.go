package synth

import (
	"encoding/binary"
	"slices"
)

const (
	variants = 12   // different answers that rows get to the same question
	maxSteps = 5000 // of one search
)

// puzzle is the part of a row that has to be chosen together to meet some demands.
type puzzle struct {
	demands []demand
	fields  []*field
	answers map[string][]int // by starting choices; nil where there is none
}

// newPuzzle gathers the checks that share columns with the demands, directly or not.
func (g *generator) newPuzzle(demands ...demand) *puzzle {
	p := &puzzle{demands: demands, answers: map[string][]int{}}
	for _, d := range demands {
		p.fields = appendNew(p.fields, d.rule.fields...)
	}
	for i := 0; i < len(p.fields); i++ {
		for _, r := range g.checks {
			if len(r.fields) > 1 && slices.Contains(r.fields, p.fields[i]) {
				p.demands = appendNew(p.demands, demand{r, passes})
				p.fields = appendNew(p.fields, r.fields...)
			}
		}
	}
	p.fields = sortFields(p.fields)
	return p
}

// solve changes as few of the row's choices as it readily can to meet the
// demands, and reports whether it did meet them. Unless it must be certain, it
// accepts options that meet them on some rows only.
func (p *puzzle) solve(r *row, certain bool) bool {
	variant := below(7, r.n, variants)
	key := []byte{byte(variant), 0}
	if certain {
		key[1] = 1
	}
	for _, f := range p.fields {
		key = binary.AppendUvarint(key, uint64(r.choices[f.index]))
	}
	answer, known := p.answers[string(key)]
	if !known {
		answer = p.search(r.choices, variant, certain)
		p.answers[string(key)] = answer
	}
	if answer != nil {
		for _, f := range p.fields {
			r.choices[f.index] = answer[f.index]
		}
	}
	return answer != nil
}

func (p *puzzle) met(choices []int, certain bool) bool {
	for _, d := range p.demands {
		if o := d.rule.formula.eval(choices); o&d.want == 0 || certain && o&^d.want != 0 {
			return false
		}
	}
	return true
}

func (p *puzzle) search(start []int, variant int, certain bool) []int {
	choices := slices.Clone(start)
	if p.met(choices, certain) {
		return choices
	}
	// Early fields keep their choice. Lists come first, so that all their values
	// survive; the others take turns, so that each is non-NULL in some rows.
	var lists, others []*field
	for _, f := range p.fields {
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
			return p.met(choices, certain)
		}
		f := order[depth]
		for _, choice := range f.preferences(start[f.index], variant) {
			if steps++; steps > maxSteps {
				break
			}
			choices[f.index] = choice
			if p.promising(choices, f, certain) && descend(depth+1) {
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

// promising reports whether the demands on a field that was just chosen can still be met.
func (p *puzzle) promising(choices []int, f *field, certain bool) bool {
	for _, d := range p.demands {
		if !slices.Contains(d.rule.fields, f) {
			continue
		}
		o := d.rule.formula.eval(choices)
		complete := !slices.ContainsFunc(d.rule.fields, func(f *field) bool { return choices[f.index] == undecided })
		if o&d.want == 0 || certain && complete && o&^d.want != 0 {
			return false
		}
	}
	return true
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
	if listed = rotate(listed, variant); f.listed() || f.shape.typ.Category == "S" {
		return slices.Concat([]int{current}, before, listed, related, after)
	}
	// Between two measures, an order is better kept by values that vary than by a bound.
	return slices.Concat([]int{current}, before, related, listed, after)
}

func rotate[T any](list []T, by int) []T {
	if len(list) == 0 {
		return list
	}
	by %= len(list)
	return slices.Concat(list[by:], list[:by])
}
