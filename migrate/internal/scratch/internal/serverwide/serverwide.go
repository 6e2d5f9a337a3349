// Package serverwide finds the statements in SQL text that change something outside
// the database they run in.
//
// It reads tokens, so it sees into DO blocks, the routines that the text
// calls, and the strings that they EXECUTE. It guards against accidents; it
// is not a sandbox.
package serverwide

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Kind is what a statement changes.
type Kind int

// The kinds of effect.
const (
	Server      Kind = iota // settings, databases, tablespaces or files
	NewRole                 // creates Role, or renames a role to it
	ChangedRole             // alters or drops Role, or changes its members
)

// Effect is one change that a statement may make.
type Effect struct {
	Kind      Kind
	Statement string // its first words, such as "ALTER SYSTEM"
	Role      string // "" if the text does not spell it out
	Routine   string // the function or procedure that holds the statement, if any
	Offset    int    // of the statement, or of the string or call that leads to it
}

// Effects returns the effects of sql in order, on a database that has those
// routines, which it uses up. It fails only if sql is not a series of tokens.
func Effects(sql string, existing Routines) ([]Effect, error) {
	return scan(sql, scope{routines: existing})
}

// scope is where a piece of text was found.
type scope struct {
	procedural bool // in the body of a DO block or a routine
	// current has the offsets of the placeholders that stand for current_database().
	current []int
	// routines are those that exist and have not been read yet.
	routines Routines
}

func scan(sql string, in scope) ([]Effect, error) {
	tokens, err := sqltext.Code(sql)
	if err != nil {
		return nil, err
	}
	var effects []Effect
	for len(tokens) > 0 {
		whole := statement(tokens)
		whole = whole[:whole.find(";")]
		tokens = tokens[min(len(whole)+1, len(tokens)):]
		s := whole
		if in.procedural {
			s = s.withoutControlFlow()
		}
		effects = append(effects, whole[:len(whole)-len(s)].calls(in.routines)...)
		if name := s.routine(); name != "" {
			in.routines[name] = append(in.routines[name], sql[s[0].Start:s[len(s)-1].End])
			continue
		}
		if !s.onlyNames() {
			effects = append(append(effects, s.calls(in.routines)...), s.catalogWrites()...)
		}
		effects = append(effects, s.effects(in)...)
	}
	return effects, nil
}

// statement is the tokens of one statement.
type statement []sqltext.Token

// is reports whether the token at i is one of the unquoted words or signs.
func (s statement) is(i int, texts ...string) bool {
	return i >= 0 && i < len(s) && slices.ContainsFunc(texts, func(text string) bool { return strings.EqualFold(text, s[i].Text) })
}

// find returns the position of the first of the words, or the statement's length.
func (s statement) find(words ...string) int {
	i := 0
	for i < len(s) && !s.is(i, words...) {
		i++
	}
	return i
}

func (s statement) effects(in scope) []Effect {
	switch {
	case s.is(0, "do"):
		return s.block(in.routines)
	case in.procedural && (s.is(0, "execute", "declare") || s.is(1, "=") || s.find(":=") < len(s)):
		return s.dynamic(in.routines)
	case s.is(1, "user") && s.is(2, "mapping") && s.is(3, "for", "if"):
		return nil
	case s.is(0, "create", "alter", "drop") && s.is(1, "role", "user", "group") && len(s) > 2:
		return s.roleCommand(in)
	case s.is(0, "grant", "revoke") && s.find("on") == len(s):
		first := 1
		if s.is(2, "option") {
			first = 4 // REVOKE ADMIN OPTION FOR
		}
		return s.roles(ChangedRole, first, 1)
	case s.is(0, "drop", "reassign") && s.is(1, "owned"):
		return s.roles(ChangedRole, 3, 2) // reaches the role's databases and tablespaces too
	case s.is(0, "comment", "security") && s.is(s.find("on")+1, "role"):
		return s.roles(ChangedRole, s.find("on")+2, s.find("on")+2)
	}
	if words := s.serverCommand(in); words > 0 {
		return []Effect{{Kind: Server, Statement: s.name(words), Offset: s[0].Start}}
	}
	return nil
}

// serverCommand returns how many words name the statement if it changes the
// server, and otherwise 0.
func (s statement) serverCommand(in scope) int {
	switch {
	case s.is(0, "alter") && s.is(1, "database") && s.ownDatabase(2, in) && s.is(4, "set", "reset") && !s.is(5, "tablespace"):
	case s.is(0, "create", "alter", "drop") && s.is(1, "system", "database", "tablespace", "subscription"):
		return 2
	case s.is(0, "grant", "revoke", "comment", "security"):
		on := s.find("on")
		named := !s.is(on+2, ".", ",", "to", "from") // otherwise it is a table's name
		if s.is(on+1, "database", "tablespace", "parameter") && named && !s.ownDatabase(on+2, in) {
			return 1
		}
	case s.is(0, "copy"):
		for i := range len(s) - 1 {
			if s.is(i, "to", "from") && s.is(i+1, "program") && i+2 < len(s) && isString(s[i+2]) || s.is(i, "to") && isString(s[i+1]) && !s.is(i-1, "similar") {
				return 1
			}
		}
	case s.is(0, "prepare") && s.is(1, "transaction") && len(s) == 3: // would keep the database from being dropped
		return 2
	}
	return 0
}

// ownDatabase reports whether the name at i is a placeholder for current_database().
func (s statement) ownDatabase(i int, in scope) bool {
	return s.is(i, "%") && slices.Contains(in.current, s[i].Start) && !s.is(i+2, ",", "%")
}

// roleCommand reads CREATE, ALTER and DROP ROLE.
func (s statement) roleCommand(in scope) []Effect {
	switch {
	case s.is(0, "drop") && s.is(2, "if"):
		return s.roles(ChangedRole, 4, 2)
	case s.is(0, "create"):
		effects := s.roles(NewRole, 2, 2)
		if at := s.find("in"); s.is(at+1, "role", "group") {
			effects = append(effects, s.roles(ChangedRole, at+2, 2)...)
		}
		return effects
	case s.is(3, "rename"):
		return append(s.roles(ChangedRole, 2, 2), s.roles(NewRole, 5, 2)...)
	case s.is(s.find("in")+1, "database") && s.ownDatabase(s.find("in")+2, in):
		return nil // the setting goes with the database
	}
	return s.roles(ChangedRole, 2, 2)
}

// roles returns an effect for each name in the list that starts at i.
func (s statement) roles(kind Kind, i, words int) []Effect {
	var effects []Effect
	for ; ; i += 2 {
		e := Effect{Kind: kind, Statement: s.name(words), Offset: s[0].Start}
		if i < len(s) && !s.is(i, "current_user", "current_role", "session_user", "all") && !s.is(i+1, "%") && !strings.Contains(s[i].Text, "%") {
			e.Role = s[i].Word()
		}
		effects = append(effects, e)
		if !s.is(i+1, ",") {
			return effects
		}
	}
}

func (s statement) name(words int) string {
	var parts []string
	for _, t := range s[:min(words, len(s))] {
		parts = append(parts, strings.ToUpper(t.Text))
	}
	return strings.Join(parts, " ")
}
