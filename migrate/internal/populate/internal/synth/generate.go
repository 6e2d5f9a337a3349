package synth

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// batchSize bounds the rows that are in memory at once.
const batchSize = 20000

// Spec describes the rows wanted for a table.
type Spec struct {
	Catalog       *pg.Catalog
	Table         *pg.Table
	Rows          int  // how many the table should end up with
	Exact         bool // even if a one-to-one key then leaves no parent free
	ForeignKeys   []ForeignKey
	Forward       []string                // columns that will refer to rows that are not there yet
	Partitions    string                  // the condition for a row to have a partition
	Preferred     string                  // a condition that most rows should meet
	Filters       []Filter                // of materialized views
	Constants     []Filter                // what queries and views ask for by name
	Distributions map[string]Distribution // by column
	Configured    map[string][]string     // the user's values for a column, by row
}

// Filter is a condition that a few rows should meet. The same row numbers meet
// the filters of one group, in every table, and other rows those of the next.
type Filter struct {
	SQL   string
	Group int
}

// generator makes the rows of one table.
type generator struct {
	spec       Spec
	conn       *pgconn.PgConn
	completing bool // the rows exist, and lack some columns

	fields  []*field
	byName  map[string]*field
	derived map[string][]*field // the inputs of each generated column
	refs    []*reference

	atoms       map[string]*atom
	atomOrder   []*atom
	checks      []*condition
	goals       []goal
	constants   []goal // those of Spec.Constants
	uniques     []*unique
	takeTurns   [][]*field             // the columns of each unique key that could all repeat
	solvers     map[*condition]*solver // of each check
	multiColumn []*solver              // those of the checks that read several columns

	problem *Problem // why the last row was rejected
}

// row is a row being generated. Its slices are indexed by field.
type row struct {
	n        int   // the row number, from 1
	choices  []int // indexes into the field's options
	attempts []int // how often the value was drawn again
	values   []string
	sample   bool // it only serves to try options
	valid    bool
}

// Columns returns the columns that [Generate] gives values for, in its order.
func Columns(t *pg.Table) []string {
	var names []string
	for _, c := range t.Columns {
		if !c.Generated {
			names = append(names, c.Name)
		}
	}
	return names
}

// Generate passes emit the rows that follow the table's existing ones, a batch
// at a time. They are fewer than asked for if the constraints leave no room. If
// there are none, the error is a [*Problem]. conn must not be in a transaction.
func Generate(ctx context.Context, conn *pgconn.PgConn, spec Spec, existing int, emit func(rows [][]string) error) error {
	g := newGenerator(conn, spec, Columns(spec.Table))
	if existing == 0 {
		g.uniques = slices.DeleteFunc(g.uniques, g.alwaysDistinct)
	} else if err := g.readTaken(ctx); err != nil {
		return err
	}
	if err := g.prepare(ctx); err != nil {
		return err
	}
	last, tree := g.spec.Rows, false
	for _, ref := range g.refs {
		tree = tree || ref.fk.Self
		if ref.oneToOne && !ref.optional() && !ref.fk.Self {
			last = min(last, g.capacity(ref))
		}
	}
	made := 0
	for from := existing + 1; from <= last; {
		to := min(last, from+batchSize-1)
		// In a table that refers to itself, end the batch with its level of the tree, so
		// that the next level refers to rows that are known to be valid.
		for tree && levelAbove(to, g.spec.Rows) >= from {
			to = levelAbove(to, g.spec.Rows)
		}
		var rows []*row
		for ; from <= to; from++ {
			rows = append(rows, g.start(g.newRow(from)))
		}
		rows, err := g.validate(ctx, rows)
		if err != nil {
			return err
		}
		values := make([][]string, len(rows))
		for i, r := range rows {
			values[i] = r.values
		}
		for _, ref := range g.refs {
			if ref.fk.Self {
				ref.addParents(rows)
			}
		}
		if made += len(rows); len(rows) > 0 {
			if err := emit(values); err != nil {
				return err
			}
		}
	}
	if made == 0 && g.problem != nil {
		return g.problem
	}
	return nil
}

// Complete returns values for some columns of existing rows, which hold all of
// [Columns] in the order of [Read]. A row that can take none keeps what it has.
func Complete(ctx context.Context, conn *pgconn.PgConn, spec Spec, columns []string, existing [][]string) ([][]string, error) {
	spec.Rows = max(spec.Rows, len(existing))
	g := newGenerator(conn, spec, columns)
	g.completing = true
	g.uniques = slices.DeleteFunc(g.uniques, g.alwaysDistinct)
	rows := make([]*row, len(existing))
	for i, values := range existing {
		rows[i] = g.newRow(i + 1)
		copy(rows[i].values, values)
	}
	for _, f := range g.fields {
		if f.kept {
			for i, choice := range f.keep(Column(existing, f.index)) {
				rows[i].choices[f.index] = choice
			}
		}
	}
	if err := g.prepare(ctx); err != nil {
		return nil, err
	}
	for _, r := range rows {
		g.start(r)
	}
	if _, err := g.validate(ctx, rows); err != nil {
		return nil, err
	}
	wanted := make([]*field, len(columns))
	for i, column := range columns {
		wanted[i] = g.byName[column]
	}
	values := make([][]string, len(rows))
	for i, r := range rows {
		if !r.valid {
			r.values = existing[i]
		}
		values[i] = r.pick(wanted)
	}
	return values, nil
}

// newGenerator reads the table's definition, to give values to the open columns.
func newGenerator(conn *pgconn.PgConn, spec Spec, open []string) *generator {
	g := &generator{
		spec: spec, conn: conn, byName: map[string]*field{}, derived: map[string][]*field{},
		atoms: map[string]*atom{}, solvers: map[*condition]*solver{},
	}
	for i, name := range Columns(spec.Table) {
		c := spec.Table.Column(name)
		f := &field{
			index: i, column: c, traits: newTraits(spec.Catalog, spec.Table, c, spec.Rows),
			null: undecided, kept: !slices.Contains(open, name),
		}
		if slices.Contains(spec.Forward, name) {
			f.traits.name = splitName("forward_id")
		}
		if values := spec.Configured[name]; len(values) > 0 && f.open() {
			f.configured = true
			f.options = []option{varying(tierNatural, func(n int) string { return values[(n-1)%len(values)] })}
		}
		g.fields, g.byName[name] = append(g.fields, f), f
	}
	for _, c := range spec.Table.Columns {
		if inputs, ok := g.fieldsIn(c.Default); c.Generated && ok {
			g.derived[c.Name] = inputs
		}
	}
	g.addReferences()
	g.addConditions()
	g.spread()
	return g
}

// prepare works out the options of each column.
func (g *generator) prepare(ctx context.Context) error {
	for _, f := range g.fields {
		if f.listOptions(); len(f.options) == 0 && f.open() {
			return g.noValue(f)
		}
	}
	if err := g.probe(ctx); err != nil {
		return err
	}
	for _, c := range g.checks {
		g.solvers[c] = g.newSolver(requirement{c, passes})
		covered := slices.ContainsFunc(g.multiColumn, func(s *solver) bool { return slices.Contains(s.fields, c.fields[0]) })
		if len(c.fields) > 1 && !covered {
			g.multiColumn = append(g.multiColumn, g.solvers[c])
		}
	}
	for i, goal := range g.goals {
		g.goals[i].solver = g.newSolver(requirement{goal.cond, isTrue})
	}
	// Every one of a list of constants has its share of the rows already.
	g.constants = slices.DeleteFunc(g.constants, func(c goal) bool {
		return !slices.ContainsFunc(c.cond.fields, func(f *field) bool { return f.open() && (!f.listed() || f.nullable() && f.nullRate == 0) })
	})
	for i, goal := range g.constants {
		g.constants[i].solver = g.newSolver(requirement{goal.cond, isTrue})
	}
	for _, u := range g.uniques {
		if u.predicate != nil {
			u.avoid = g.newSolver(requirement{u.predicate, isFalse | isNull})
		}
	}
	return nil
}

func (g *generator) newRow(n int) *row {
	size := len(g.fields)
	numbers := make([]int, 2*size)
	return &row{n: n, choices: numbers[:size], attempts: numbers[size:], values: make([]string, size)}
}

// start chooses the row's options.
func (g *generator) start(r *row) *row {
	for _, f := range g.fields {
		if f.open() {
			r.choices[f.index] = f.start(r.n)
		}
	}
	g.satisfyChecks(r)
	// Where goals disagree the later wins, so queries take turns at being last.
	for _, goal := range append(rotate(g.constants, r.n), g.goals...) {
		if goal.applies(r.n) {
			goal.solver.solve(r, true)
		}
	}
	return r
}

// satisfyChecks makes the row's options agree with the checks across columns.
func (g *generator) satisfyChecks(r *row) {
	for _, s := range g.multiColumn {
		s.solve(r, false)
	}
}

// render computes the row's values, and returns a foreign key that has no parent for them, if any.
func (g *generator) render(r *row) (broken *reference) {
	for _, f := range g.fields {
		g.renderField(r, f)
	}
	for _, ref := range g.refs {
		if !g.resolve(ref, r) && broken == nil {
			broken = ref
		}
	}
	return broken
}

// renderSome computes the values of at least those fields.
func (g *generator) renderSome(r *row, fields []*field) {
	for _, f := range fields {
		if f.ref != nil {
			g.render(r)
			return
		}
		g.renderField(r, f)
	}
}

func (g *generator) renderField(r *row, f *field) {
	if f.kept && !r.sample || len(f.options) == 0 {
		return
	}
	if at := f.options[r.choices[f.index]].at; at != nil {
		n, _ := g.valueNumber(r, f)
		r.values[f.index] = at(n)
	}
}

func (r *row) pick(fields []*field) []string {
	values := make([]string, len(fields))
	for i, f := range fields {
		values[i] = r.values[f.index]
	}
	return values
}
