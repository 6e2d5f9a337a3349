package populate

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// statement is one statement of a seed file.
type statement struct {
	sql    string
	line   int
	copies bool   // it is COPY FROM STDIN
	data   string // what it copies
}

// script cuts a seed file into statements. Three things in such a file are not
// SQL, and all take whole lines: psql's commands, goose's annotations and the
// data after COPY FROM STDIN.
type script struct {
	statements []statement
	plain      bool // the file runs as it is, and not within one transaction
	inside     bool // the file has begun a transaction of its own and not ended it
}

func splitScript(file, text string) ([]statement, error) { return new(script).split(file, text) }

func (s *script) split(file, text string) ([]statement, error) {
	text += "\n"
	start, startLine := 0, 1 // of the SQL not yet cut
	down, copying := false, false
	for at, number := 0, 1; at < len(text); number++ {
		line, _, _ := strings.Cut(text[at:], "\n")
		next := at + len(line) + 1
		trimmed := strings.ToLower(strings.TrimSpace(line))
		annotation := gooseAnnotation(trimmed)
		copying = copying || strings.HasPrefix(trimmed, "copy") || strings.Contains(trimmed, "from stdin")
		switch {
		case down:
			down = annotation != "up"
		case annotation == "envsub on":
			return nil, textfile.Errorf(file, number, "seeds and the setup file cannot use ENVSUB: rows must not depend on the environment")
		case annotation == "down" && !endsInQuote(text[start:at]):
			s.cut(text[start:at], startLine)
			down = true
		case strings.HasPrefix(trimmed, `\`) && !endsInQuote(text[start:at]):
			s.cut(text[start:at], startLine)
			if !harmlessCommand(trimmed) {
				return nil, textfile.Errorf(file, number, "seeds and the setup file cannot use psql's %s command", strings.Fields(line)[0])
			}
		case copying && strings.Contains(line, ";") && endsInCopy(text[start:next]):
			s.cut(text[start:next], startLine)
			data, rest, closed := strings.Cut(text[next-1:], "\n\\.\n")
			if !closed {
				return nil, textfile.Errorf(file, number, `the data of this COPY does not end with a line holding \.`)
			}
			if last := &s.statements[len(s.statements)-1]; data != "" {
				last.data = data[1:] + "\n"
			}
			number += strings.Count(data, "\n") + 1
			next = len(text) - len(rest)
		default:
			at, copying = next, copying && !strings.Contains(line, ";")
			continue
		}
		at, start, startLine, copying = next, next, number+1, false
	}
	s.cut(text[start:], startLine)
	return slices.DeleteFunc(s.statements, func(st statement) bool { return st.sql == "" }), nil
}

func gooseAnnotation(line string) string {
	words := strings.Fields(strings.TrimPrefix(line, "--"))
	if !strings.HasPrefix(line, "--") || len(words) == 0 || words[0] != "+goose" {
		return ""
	}
	return strings.Join(words[1:], " ")
}

// harmlessCommand reports whether a psql command has no bearing on the rows.
func harmlessCommand(line string) bool {
	words := strings.Fields(line)
	return slices.Contains([]string{`\restrict`, `\unrestrict`, `\echo`, `\timing`, `\pset`}, words[0]) ||
		words[0] == `\set` && len(words) > 1 && slices.Contains([]string{"on_error_stop", "quiet", "verbosity", "echo"}, words[1])
}

// endsInCopy reports whether sql ends with a whole COPY FROM STDIN.
func endsInCopy(sql string) bool {
	statements := sqltext.Split(sql)
	if len(statements) == 0 {
		return false
	}
	last := statements[len(statements)-1]
	return strings.Contains(sql[last.Start+len(last.Text):], ";") && isCopy(last.Text)
}

func isCopy(sql string) bool {
	words := leadingWords(sql, 1)
	return words[0] == "copy" && slices.Contains(leadingWords(sql, len(sql)), "stdin")
}

// leadingWords returns the words of the first tokens of sql: "" for any other token, and past the end.
func leadingWords(sql string, count int) []string {
	var words []string
	for t := range sqltext.Tokens(sql) {
		if len(words) == count {
			break
		}
		if !t.Comment() {
			words = append(words, t.Word())
		}
	}
	return append(words, "", "")
}

// endsInQuote reports whether sql ends inside a quote or a comment.
func endsInQuote(sql string) bool {
	open := false
	for t := range sqltext.Tokens(sql) {
		open = t.Kind == sqltext.Unclosed
	}
	return open
}

// cut adds the statements in sql, which starts at the given line.
func (s *script) cut(sql string, line int) {
	for _, st := range sqltext.Split(sql) {
		s.statements = append(s.statements, statement{sql: s.adapt(st.Text), line: line + st.Line - 1, copies: isCopy(st.Text)})
	}
}

// adapt returns what to run in a statement's place, since the whole file runs
// in one transaction on a database that is already migrated.
func (s *script) adapt(sql string) string {
	words := leadingWords(sql, 5)
	inside := s.inside
	switch {
	case words[0] == "set" && words[1] == "transaction_timeout": // older servers do not know it
	// A dump of a whole database holds goose's own table too.
	case (words[0] == "copy" || words[0] == "insert") && slices.Contains(words, "goose_db_version"):
	case slices.Contains(words, "setval") && strings.Contains(sql, "goose_db_version_id_seq"):
	case s.plain:
		return sql
	case words[0] == "begin", words[0] == "start":
		if s.inside = true; !inside {
			return "SAVEPOINT planguard_seed"
		}
	case words[0] == "commit", words[0] == "end":
		if s.inside = false; inside {
			return "RELEASE planguard_seed"
		}
	case (words[0] == "rollback" || words[0] == "abort") && !slices.Contains(words, "to"):
		if s.inside = false; inside {
			return "ROLLBACK TO planguard_seed"
		}
	case words[0] == "vacuum", words[0] == "prepare" && words[1] == "transaction":
	case words[0] == "set" && words[1] == "transaction":
	default:
		return sql
	}
	return ""
}
