package synth

import (
	"slices"
	"strings"
)

// Problem says why a table got no rows.
type Problem struct {
	Reason  string
	Columns []string // whose values would have to be given; none if that cannot help
	Parent  string   // the table whose lack of rows is the cause
	Full    bool     // a unique index has no room for more
}

func (p *Problem) Error() string { return p.Reason }

// noteRejection notes why a row was rejected, in case all are.
func (g *generator) noteRejection(fields []*field, reason string) {
	if g.problem != nil && g.problem.Reason == reason {
		return
	}
	g.problem = &Problem{Reason: reason}
	for _, f := range fields {
		g.problem.Columns = append(g.problem.Columns, f.column.Name)
	}
}

// noValue explains a column that has no usable option.
func (g *generator) noValue(f *field) *Problem {
	if f.ref != nil && len(f.ref.fk.Keys) == 0 {
		return &Problem{Reason: "column " + f.column.Name + " must refer to " + f.ref.fk.Parent + ", which has no rows to refer to", Parent: f.ref.fk.Parent}
	}
	var names []string
	for _, c := range g.checks {
		if slices.Equal(c.fields, []*field{f}) {
			names = appendNew(names, c.name)
		}
	}
	if len(names) == 0 {
		names = []string{"type " + f.column.TypeName}
	}
	subject := "no value was found for column " + f.column.Name + " that satisfies "
	if f.configured {
		subject = "the configured values of column " + f.column.Name + " do not satisfy "
	}
	return &Problem{Reason: subject + strings.Join(names, " and "), Columns: []string{f.column.Name}}
}
