package synth

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// outcome is the set of results that a condition can have over many rows.
type outcome uint8

const (
	isTrue outcome = 1 << iota
	isFalse
	isNull
	raises // an error

	passes = isTrue | isNull // what a CHECK accepts
)

// undecided is the choice of a field that the search has not reached.
const undecided = -1

// formula is a condition cut at AND, OR and NOT. Its leaves are atoms.
type formula struct {
	op   ast.BoolExprType
	args []*formula
	atom *atom
}

// atom is a piece of a condition that only the server can evaluate.
type atom struct {
	sql     string
	fields  []*field
	results []result // for the combinations of options that were tried
}

type result struct {
	choices []int // an option for each of the atom's fields
	outcome outcome
}

// condition is a boolean expression on a row: a check, an index predicate or a filter.
type condition struct {
	name    string // as a user would know it
	sql     string
	formula *formula
	atoms   []*atom
	fields  []*field
}

// requirement asks that a condition has one of the wanted outcomes.
type requirement struct {
	cond *condition
	want outcome
}

// eval returns what the formula can give under a full or partial choice of options.
func (f *formula) eval(choices []int) outcome {
	if f.atom != nil {
		return f.atom.eval(choices)
	}
	o := f.args[0].eval(choices)
	switch f.op {
	case ast.BoolExprType_NOT_EXPR:
		return o.not()
	case ast.BoolExprType_AND_EXPR:
		for _, arg := range f.args[1:] {
			if o&passes != 0 {
				o = o.and(arg.eval(choices))
			}
		}
	default:
		for _, arg := range f.args[1:] {
			if o.not()&passes != 0 {
				o = o.not().and(arg.eval(choices).not()).not()
			}
		}
	}
	return o
}

func (o outcome) not() outcome { return o&(isNull|raises) | o&isTrue<<1 | o&isFalse>>1 }

// and follows the server in not evaluating next once o is false.
func (o outcome) and(next outcome) outcome {
	both := o & (isFalse | raises)
	if o&isTrue != 0 {
		both |= next
	}
	if o&isNull != 0 {
		both |= next & (isFalse | raises)
		if next&passes != 0 {
			both |= isNull
		}
	}
	return both
}

func (a *atom) eval(choices []int) outcome {
	if len(a.fields) == 1 && choices[a.fields[0].index] != undecided {
		return a.results[choices[a.fields[0].index]].outcome
	}
	var o outcome
results:
	for _, r := range a.results {
		for i, f := range a.fields {
			if c := choices[f.index]; c != undecided && c != r.choices[i] {
				continue results
			}
		}
		o |= r.outcome
	}
	if o == 0 {
		return raises // never tried, so never chosen
	}
	return o
}

// newCondition reads a condition. It returns nil if the condition is beyond this
// package, as one on the whole row is; loading the rows then decides.
func (g *generator) newCondition(name, sql string) *condition {
	tree, err := sqltext.ParseExpr(sql)
	if err != nil {
		return nil
	}
	fields, ok := g.fieldsOf(tree)
	if !ok || !slices.ContainsFunc(fields, (*field).open) {
		return nil
	}
	c := &condition{name: name, sql: sql, fields: fields}
	if c.formula, err = g.newFormula(c, tree); err != nil {
		return nil
	}
	return c
}

func (g *generator) newFormula(c *condition, tree *ast.Node) (*formula, error) {
	if b := tree.GetBoolExpr(); b != nil {
		f := &formula{op: b.GetBoolop()}
		for _, node := range b.GetArgs() {
			arg, err := g.newFormula(c, node)
			if err != nil {
				return nil, err
			}
			f.args = append(f.args, arg)
		}
		return f, nil
	}
	sql, err := sqltext.DeparseExpr(tree)
	if err != nil {
		return nil, err
	}
	a := g.atoms[sql]
	if a == nil {
		a = &atom{sql: sql}
		a.fields, _ = g.fieldsOf(tree)
		g.atoms[sql] = a
		g.atomOrder = append(g.atomOrder, a)
		g.addHints(a, tree)
	}
	c.atoms = append(c.atoms, a)
	return &formula{atom: a}, nil
}

// fieldsOf returns the fields that an expression reads, looking through
// generated columns, and whether those are all it reads.
func (g *generator) fieldsOf(tree *ast.Node) (fields []*field, ok bool) {
	ok = true
	for _, ref := range sqltext.Find[*ast.ColumnRef](tree) {
		name := sqltext.ColumnName(ref)
		if f := g.byName[name]; f != nil {
			fields = append(fields, f)
		} else if inputs, found := g.derived[name]; found {
			fields = append(fields, inputs...)
		} else {
			ok = false
		}
	}
	return sortFields(fields), ok
}

// sortFields puts fields in the table's order, each once.
func sortFields(fields []*field) []*field {
	slices.SortFunc(fields, func(a, b *field) int { return a.index - b.index })
	return slices.Compact(fields)
}
