package populate

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Needs is what a seed expects of the schema. It tells cheaply that a seed
// cannot load yet, so that a long one is not run up to its last table again
// after every migration.
type Needs struct {
	seed   Seed
	probes []statement
}

// Needs lists the tables and columns that the seed's INSERT and COPY statements
// fill, up to its first statement that may create them or move the search path.
func (s Seed) Needs() Needs {
	needs := Needs{seed: s}
	statements, _ := splitScript(s.File, s.SQL) // Run reports a script that does not split
	seen := map[string]bool{}
	for _, st := range statements {
		table, columns, adds := st.insertsInto()
		switch verb := st.verb(); {
		case slices.Contains([]string{"create", "alter", "do", "call"}, verb), verb == "set" && strings.Contains(strings.ToLower(st.sql), "search_path"):
			return needs
		case adds:
			if probe := "SELECT " + strings.Join(columns, ", ") + " FROM " + table; !seen[probe] {
				seen[probe] = true
				needs.probes = append(needs.probes, statement{sql: probe, line: st.line})
			}
		}
	}
	return needs
}

// head returns a statement's tokens up to its first value, which may be long.
func (st statement) head() []sqltext.Token {
	head, _, _ := strings.Cut(st.sql[:min(len(st.sql), 8<<10)], "'")
	tokens, _ := sqltext.Code(head) // what does not scan is left to the server
	return tokens
}

// verb returns the statement's first word, in lower case.
func (st statement) verb() string {
	return leadingWords(st.sql[:min(len(st.sql), 16)], 1)[0]
}

// insertsInto returns the table that an INSERT or COPY adds rows to, and the columns that it lists.
func (st statement) insertsInto() (table string, columns []string, adds bool) {
	tokens := st.head()
	switch {
	case len(tokens) > 2 && st.verb() == "insert":
		tokens = tokens[2:]
	case len(tokens) > 2 && st.copies:
		tokens = tokens[1:]
	default:
		return "", nil, false
	}
	table = tokens[0].Text
	for tokens = tokens[1:]; len(tokens) > 1 && tokens[0].Text == "."; tokens = tokens[2:] {
		table += "." + tokens[1].Text
	}
	for i := 0; i+2 < len(tokens) && (tokens[i].Text == "(" && i == 0 || tokens[i].Text == ","); i += 2 {
		if after := tokens[i+2].Text; tokens[i+1].Word() == "" || after != "," && after != ")" {
			break
		}
		columns = append(columns, tokens[i+1].Text)
	}
	return table, columns, true
}

// Check returns the server's complaint about the first thing that is missing.
func (n Needs) Check(ctx context.Context, conn *pgconn.PgConn) error {
	for _, probe := range n.probes {
		if _, err := conn.Prepare(ctx, "", probe.sql, nil); err != nil {
			return n.seed.locate(probe.line, err)
		}
	}
	return nil
}
