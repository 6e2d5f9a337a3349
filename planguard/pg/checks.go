package pg

import (
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Domains returns the domains between a type and its base type, outermost first.
func (c *Catalog) Domains(oid uint32) (domains []*Type) {
	for t := c.Types[oid]; t != nil && t.Kind == "d"; t = c.Types[t.Element] {
		domains = append(domains, t)
	}
	return domains
}

// DomainChecks returns the CHECK constraints that a column has through its
// domains, each named after its domain. They read as the table's own do: the
// column stands in place of VALUE.
func (c *Catalog) DomainChecks(column *Column) (checks []Constraint) {
	for _, domain := range c.Domains(column.Type) {
		for _, check := range domain.Checks {
			var b strings.Builder
			done := 0
			for t := range sqltext.Tokens(check) {
				if t.Text == "VALUE" {
					b.WriteString(check[done:t.Start] + sqltext.Ident(column.Name))
					done = t.End
				}
			}
			checks = append(checks, Constraint{Name: domain.Name, Kind: Check, Expression: b.String() + check[done:]})
		}
	}
	return checks
}
