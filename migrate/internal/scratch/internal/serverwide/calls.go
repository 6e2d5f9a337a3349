package serverwide

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Routines holds the CREATE statements of functions and procedures, by name.
type Routines map[string][]string

// routine returns the name of the function or procedure that s defines, or "".
func (s statement) routine() string {
	if !s.is(0, "create") || !s.is(1, "function", "procedure") && !s.is(3, "function", "procedure") {
		return ""
	}
	return s[s.find("(")-1].Word()
}

// onlyNames reports whether s may name a routine, but neither runs it nor arranges for it to be run.
func (s statement) onlyNames() bool {
	return s.is(0, "grant", "revoke", "comment", "security", "drop") || s.is(0, "alter") && s.is(1, "function", "procedure", "routine", "extension")
}

// calls returns the effects of the routines that s mentions. A trigger, default
// or view counts as a call, since nothing is guarded when it runs.
func (s statement) calls(routines Routines) []Effect {
	var effects []Effect
	for i, t := range s {
		if !s.is(i+1, "(") {
			continue
		}
		name := t.Word()
		if sqltext.ActsOnServer(name) {
			effects = append(effects, Effect{Kind: Server, Statement: name + "()", Offset: t.Start})
		}
		// A routine is read once, which also ends recursion.
		definitions := routines[name]
		delete(routines, name)
		for _, definition := range definitions {
			tokens, _ := sqltext.Code(definition)
			body := statement(tokens)
			body = body[body.find("("):]
			for _, e := range slices.Concat(body.block(routines), body.calls(routines), body.catalogWrites()) {
				e.Offset, e.Routine = t.Start, cmp.Or(e.Routine, name)
				effects = append(effects, e)
			}
		}
	}
	return effects
}

// catalogWrites returns an effect for each write to a catalog that all databases share.
func (s statement) catalogWrites() []Effect {
	const shared = `pg_authid pg_auth_members pg_database pg_db_role_setting pg_parameter_acl pg_replication_origin
		pg_shdepend pg_shdescription pg_shseclabel pg_subscription pg_tablespace`
	var effects []Effect
	for i := range s {
		if !s.is(i, "update", "insert", "merge", "delete", "truncate") && (i > 0 || !s.is(i, "copy") || s.find("from") > s.find("to")) {
			continue
		}
		at := i + 1
		for s.is(at, "into", "from", "table", "only", "pg_catalog", `"pg_catalog"`, ".") {
			at++
		}
		if at < len(s) && slices.Contains(strings.Fields(shared), s[at].Word()) {
			effects = append(effects, Effect{Kind: Server, Statement: s[i:].name(1) + " of " + s[at].Word(), Offset: s[i].Start})
		}
	}
	return effects
}
