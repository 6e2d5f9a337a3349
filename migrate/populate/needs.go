package populate

import (
	"context"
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
		// The head ends before the first value, which may be long.
		head, _, _ := strings.Cut(st.sql[:min(len(st.sql), 8<<10)], "'")
		tokens, _ := sqltext.Code(head)
		if len(tokens) < 3 {
			continue
		}
		switch tokens[0].Word() {
		case "insert":
			tokens = tokens[2:]
		case "copy":
			tokens = tokens[1:]
		case "create", "alter", "do", "call":
			return needs
		case "set":
			if tokens[1].Word() == "search_path" || tokens[2].Word() == "search_path" {
				return needs
			}
			continue
		default:
			continue
		}
		if probe := selectFrom(tokens); !seen[probe] {
			seen[probe] = true
			needs.probes = append(needs.probes, statement{sql: probe, line: st.line})
		}
	}
	return needs
}

// selectFrom turns "table (columns) ..." into a SELECT of those columns.
func selectFrom(tokens []sqltext.Token) string {
	table, columns := tokens[0].Text, ""
	for tokens = tokens[1:]; len(tokens) > 1 && tokens[0].Text == "."; tokens = tokens[2:] {
		table += "." + tokens[1].Text
	}
	for i := 0; i+2 < len(tokens) && (tokens[i].Text == "(" && i == 0 || tokens[i].Text == ","); i += 2 {
		if after := tokens[i+2].Text; tokens[i+1].Word() == "" || after != "," && after != ")" {
			break
		}
		columns += ", " + tokens[i+1].Text
	}
	return "SELECT 1" + columns + " FROM " + table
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
