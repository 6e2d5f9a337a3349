package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// ownRole is the role that is made for policies which name none.
const ownRole = "planguard_application"

// binding returns a table's policies that apply to a role and a command.
func (b *Binder) binding(t *pg.Table, role string, c command) []policy {
	return slices.DeleteFunc(slices.Clone(b.policies[t.OID]), func(p policy) bool {
		return p.Command != anyCommand && p.Command != c || !slices.Contains(p.Roles, role) && (role != ownRole || !p.Public)
	})
}

// admits reports whether any policy lets a role run its command on a table.
func (b *Binder) admits(role string, u use) bool {
	return slices.ContainsFunc(b.binding(u.table, role, u.command), func(p policy) bool { return p.Permissive })
}

// chooseRole returns the role that the application most likely runs the query
// as: of those that every planned table admits, the one whose rows are most
// restricted. If there is none, the application must be the owner, and it returns "".
func (b *Binder) chooseRole(uses []use) string {
	type candidate struct {
		role                           string
		admitted, unrestricted, tenant int
	}
	var roles []string
	for _, u := range uses {
		for _, p := range b.policies[u.table.OID] {
			if !p.Public {
				roles = append(roles, p.Roles...)
			}
		}
	}
	slices.Sort(roles)
	var candidates []candidate
	for _, role := range append(slices.Compact(roles), ownRole) {
		if slices.ContainsFunc(uses, func(u use) bool { return u.planned && !b.admits(role, u) }) {
			continue
		}
		c := candidate{role: role}
		for _, u := range uses {
			if !b.admits(role, u) {
				continue
			}
			c.admitted++
			policies := b.binding(u.table, role, u.command)
			if slices.ContainsFunc(policies, func(p policy) bool { return p.Permissive && cmp.Or(p.Using, p.Check) == "true" }) &&
				!slices.ContainsFunc(policies, func(p policy) bool { return !p.Permissive }) {
				c.unrestricted++
			} else if len(b.reachOf(b.condition(role, u)).settings) > 0 {
				c.tenant++
			}
		}
		if c.admitted > 0 {
			candidates = append(candidates, c)
		}
	}
	if len(candidates) == 0 {
		return ""
	}
	return slices.MinFunc(candidates, func(x, y candidate) int {
		return cmp.Or(y.admitted-x.admitted, x.unrestricted-y.unrestricted, y.tenant-x.tenant)
	}).role
}

// condition returns what a row must meet for a role to run its command on it.
func (b *Binder) condition(role string, u use) string {
	var all []string
	add := func(c command, expression func(policy) string) {
		var permissive []string
		for _, p := range b.binding(u.table, role, c) {
			switch e := expression(p); {
			case e == "":
			case p.Permissive:
				permissive = append(permissive, "("+e+")")
			default:
				all = append(all, "("+e+")")
			}
		}
		if len(permissive) > 0 {
			all = append(all, "("+strings.Join(permissive, " OR ")+")")
		}
	}
	using := func(p policy) string { return p.Using }
	add(selects, using)
	if u.command == updates || u.command == deletes {
		add(u.command, using)
	}
	if u.command == updates || u.command == inserts {
		add(u.command, func(p policy) string { return cmp.Or(p.Check, p.Using) })
	}
	return cmp.Or(strings.Join(all, " AND "), "true")
}

// grantsSQL gives the role in the variable "who" every privilege that it lacks.
// None of them exempts it from a policy.
const grantsSQL = `
	FOR statement IN
	    SELECT format('GRANT USAGE ON SCHEMA %I TO %I', nspname, who) FROM pg_namespace
	    WHERE nspname NOT LIKE 'pg\_%' AND pg_has_role(nspowner, 'USAGE') AND NOT has_schema_privilege(who, oid, 'USAGE')
	    UNION ALL
	    SELECT format('GRANT ALL ON %s TO %I', string_agg(oid::regclass::text, ', '), who) FROM pg_class
	    WHERE NOT pg_has_role(who, 'pg_write_all_data', 'USAGE') AND oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
	      AND relpersistence <> 't' AND pg_has_role(relowner, 'USAGE') HAVING count(*) > 0
	    UNION ALL
	    SELECT format('GRANT EXECUTE ON ROUTINE %s TO %I', oid::regprocedure, who) FROM pg_proc
	    WHERE oid >= 16384 AND proacl IS NOT NULL AND pg_has_role(proowner, 'USAGE') AND NOT has_function_privilege(who, oid, 'EXECUTE')
	LOOP EXECUTE statement; END LOOP`

// enter returns the PL/pgSQL that prepares a role, and the role to set afterwards.
func (b *Binder) enter(role string) (statements []string, set string) {
	name := sqltext.Ident(role)
	switch {
	case role == ownRole && !b.user.CreatesRoles:
		return force("FORCE"), "" // the owner stands in
	case role == ownRole:
		statements = append(statements, "CREATE ROLE "+name)
	}
	if b.user.Super {
		statements = append(statements, "GRANT pg_read_all_data, pg_write_all_data TO "+name)
	} else {
		// It may be a member already, without the right to grant that.
		statements = append(statements, "BEGIN GRANT "+name+" TO CURRENT_USER; EXCEPTION WHEN insufficient_privilege THEN NULL; END")
	}
	return append(statements, "DECLARE statement text; who name := "+sqltext.Literal(role)+"; BEGIN"+grantsSQL+"; END"), role
}

// force returns the PL/pgSQL that makes row security bind the tables' owner, or not.
func force(how string) []string {
	return []string{`DECLARE t regclass; BEGIN
		FOR t IN SELECT oid FROM pg_class WHERE relrowsecurity AND pg_has_role(relowner, 'USAGE')
		LOOP EXECUTE format('ALTER TABLE %s ` + how + ` ROW LEVEL SECURITY', t); END LOOP; END`}
}

// open returns the PL/pgSQL that replaces a table's policies by one which lets
// every row through. The planner cannot see that, so it still keeps conditions
// that are not leakproof away from the indexes.
func (b *Binder) open(t *pg.Table) []string {
	var statements []string
	for _, p := range b.policies[t.OID] {
		statements = append(statements, "DROP POLICY "+sqltext.Ident(p.Name)+" ON "+t.SQL())
	}
	return append(statements, "CREATE POLICY planguard ON "+t.SQL()+" USING ("+unforeseen(t)+")")
}

// waive returns the PL/pgSQL that makes a table's policies do all their work, and
// then accept the row anyway. So a row can be inserted as if it were another tenant's.
func (b *Binder) waive(t *pg.Table) []string {
	var statements []string
	for _, p := range b.policies[t.OID] {
		alter := "ALTER POLICY " + sqltext.Ident(p.Name) + " ON " + t.SQL()
		if p.Using != "" {
			alter += " USING ((" + p.Using + ") OR " + unforeseen(t) + ")"
		}
		if p.Check != "" {
			alter += " WITH CHECK ((" + p.Check + ") OR " + unforeseen(t) + ")"
		}
		statements = append(statements, alter)
	}
	return statements
}

// unforeseen returns a condition that holds under a table's policies, though the planner cannot tell.
func unforeseen(t *pg.Table) string {
	return "pg_catalog.row_security_active(" + sqltext.Literal(t.SQL()) + ")"
}

// block makes one statement of PL/pgSQL statements, or "" of none.
func block(statements []string) string {
	if len(statements) == 0 {
		return ""
	}
	return "DO " + sqltext.Literal("BEGIN "+strings.Join(statements, "; ")+"; END")
}
