package policy

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// A policy's setting is one more parameter of every query. So it has a large
// value too, and like any other it has to fit the rest of the call.

const (
	// leastTenants is the number of values below which a column holds states, not tenants.
	leastTenants = 10
	// leastLarge is the number of rows from which a tenant is large.
	leastLarge = 20
)

// tenant is the one who has most rows in some table.
type tenant struct {
	table *pg.Table
	rows  int64
	// where finds the tenant's rows in the table that was asked about, which may be another.
	where string
}

// bindLarge returns the binding for the largest tenant, or nil if there is none
// or the query would discard many rows only because they are another tenant's.
func (s *search) bindLarge(ctx context.Context, role string, uses []use) *Binding {
	var large tenant
	var target use
	for _, u := range uses {
		r := s.reachOf(s.condition(role, u))
		if len(r.settings) == 0 || !s.admits(role, u) {
			continue
		}
		// What a policy looks up matters more than what it only filters.
		if t := s.largest(ctx, r, []*pg.Table{u.table}); t.table != nil && (large.table == nil || large.table == target.table && t.table != u.table) {
			large, target = t, use{table: u.table, command: u.command}
		}
	}
	if large.table == nil {
		return nil
	}
	rows := ask[row](ctx, s, fmt.Sprintf("SELECT %s::text FROM %s t WHERE %s ORDER BY 1 LIMIT 1", s.object(target.table, qualified("t")), target.table.SQL(), large.where))
	if len(rows) == 0 {
		return nil
	}
	target.found = rows[0]
	for _, u := range uses {
		if u.command == inserts && !u.scanned {
			s.waived = append(s.waived, s.waive(u.table)...)
		}
	}
	s.release()
	others := slices.DeleteFunc(slices.Clone(uses), func(u use) bool { return u.table == target.table })
	binding := s.bind(ctx, role, append([]use{target}, others...))[0]
	if s.hides(ctx, role, binding, target) || slices.ContainsFunc(uses, func(u use) bool {
		return u.direct && u.matches > fewRows && s.hides(ctx, role, binding, u)
	}) {
		return nil
	}
	binding.Large, binding.LargeRows = large.table.String(), large.rows
	return binding
}

// largest returns the largest tenant of the last table of a path. If the policies
// look up that table's parent, it is the parent's. A table of members is no parent:
// a person is not taken to belong to a great many tenants.
func (s *search) largest(ctx context.Context, r *reach, path []*pg.Table) tenant {
	t := path[len(path)-1]
	for _, fk := range r.links(t) {
		parent := s.cat.ByOID(fk.References)
		if slices.Contains(path, parent) {
			continue
		}
		if large := s.largest(ctx, r, append(slices.Clip(path), parent)); large.table != nil {
			large.where = fmt.Sprintf("(%s) IN (SELECT %s FROM %s WHERE %s)", list(fk.Columns), list(fk.RefColumns), parent.SQL(), large.where)
			return large
		}
	}
	var large tenant
	most := int64(leastTenants - 1)
	for _, c := range r.columns(t) {
		if t.UniqueBy(c.Name) || len(path) == 1 && !s.sees(t, c) {
			continue
		}
		if v := s.commonest(ctx, t, c); v.Rows >= leastLarge && v.Among > most {
			large, most = tenant{t, v.Rows, sqltext.Ident(c.Name) + "::text = " + sqltext.Literal(v.Value)}, v.Among
		}
	}
	return large
}

// frequency is a value that some rows have, among a number of distinct values.
type frequency struct {
	Value       string
	Rows, Among int64
}

func (s *search) commonest(ctx context.Context, t *pg.Table, c pg.Column) frequency {
	sql := fmt.Sprintf(`SELECT %[1]s::text COLLATE "C" AS value, count(*) AS rows, count(*) OVER () AS among
		FROM %[2]s WHERE %[1]s IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1`, sqltext.Ident(c.Name), t.SQL())
	if _, known := s.frequencies[sql]; !known {
		s.frequencies[sql] = append(ask[frequency](ctx, s, sql), frequency{})[0]
	}
	return s.frequencies[sql]
}

// links returns the foreign keys by which the SQL may get from a table to others
// that it reads. A column without one is taken to refer to any key of its type.
func (r *reach) links(t *pg.Table) (links []pg.Constraint) {
	free := slices.DeleteFunc(r.columns(t), func(c pg.Column) bool { return t.UniqueBy(c.Name) })
	for _, fk := range t.Constraints {
		if fk.References == 0 {
			continue
		}
		free = slices.DeleteFunc(free, func(c pg.Column) bool { return slices.Contains(fk.Columns, c.Name) })
		if slices.ContainsFunc(r.tables, func(other *pg.Table) bool { return other.OID == fk.References }) &&
			slices.ContainsFunc(fk.Columns, func(name string) bool { return r.words[name] }) {
			links = append(links, fk)
		}
	}
	for _, parent := range r.tables {
		for _, key := range r.columns(parent) {
			for _, c := range free {
				if c.Type == key.Type && parent.UniqueBy(key.Name) && (parent.Column(c.Name) == nil || c.Name == key.Name) {
					links = append(links, pg.Constraint{Columns: []string{c.Name}, References: parent.OID, RefColumns: []string{key.Name}})
				}
			}
		}
	}
	return links
}

func list(columns []string) string {
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = sqltext.Ident(name)
	}
	return strings.Join(quoted, ", ")
}

// bindOwner returns bindings for the tenant whose rows the query finds, if the
// user's settings name another and so hide them all.
func (s *search) bindOwner(ctx context.Context, role string, uses []use, given *Binding) []*Binding {
	i := slices.IndexFunc(uses, func(u use) bool { return u.found != "" })
	if i < 0 || !s.release() || !s.hides(ctx, role, given, uses[i]) {
		return nil
	}
	if bindings := s.bind(ctx, role, uses); !s.hides(ctx, role, bindings[0], uses[i]) {
		return bindings
	}
	return nil
}

// release lets the search change those of the user's settings that say who is
// asking, and reports whether there are any. Flags and modes stay as they are.
func (s *search) release() bool {
	s.released = map[string]bool{}
	for _, r := range s.reaches {
		for _, name := range r.settings {
			if value := s.request.Given[name]; value != "" && !s.isMode(name, value) {
				s.released[name] = true
			}
		}
	}
	return len(s.released) > 0
}

func (s *search) isMode(name, value string) bool {
	if _, err := strconv.Atoi(value); err == nil {
		return false
	}
	for _, r := range s.reaches {
		if slices.Contains(r.settings, name) && slices.Contains(r.constants, value) {
			return true
		}
	}
	return slices.Contains([]string{"t", "f", "true", "false", "on", "off", "yes", "no"}, strings.ToLower(value))
}

// hides reports whether a binding's settings let through none of the rows that a use finds.
func (s *search) hides(ctx context.Context, role string, binding *Binding, u use) bool {
	test := "SELECT " + u.exists
	if u.exists == "" {
		test = s.passes(role, u, u.found)
	}
	return s.try(ctx, role, test, slices.Values([]settings{binding.Chosen()})) == nil
}
