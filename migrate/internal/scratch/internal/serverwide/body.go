package serverwide

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// withoutControlFlow returns a PL/pgSQL statement without the BEGIN, IF … THEN and LOOP
// that lead up to it.
func (s statement) withoutControlFlow() statement {
	for {
		switch {
		case s.is(0, "begin", "else", "loop"):
			s = s[1:]
		case s.is(0, "<<") && len(s) > 3:
			s = s[3:]
		case s.is(0, "declare") && s.is(1, "begin"):
			s = s[2:]
		case s.is(0, "if", "elsif", "elseif", "case", "when", "exception", "for", "foreach", "while"):
			s = s[s.afterCondition():]
		default:
			return s
		}
	}
}

// afterCondition returns the position after the THEN or LOOP that ends a
// statement's head, passing over those of CASE expressions.
func (s statement) afterCondition() int {
	depth := 0
	for i := 1; i < len(s); i++ {
		switch {
		case s.is(i, "case"):
			depth++
		case s.is(i, "end"):
			depth--
		case s.is(i, "then", "loop") && depth <= 0:
			return i + 1
		}
	}
	return len(s)
}

// block reads the body of DO or a routine. One that does not scan is in another language.
func (s statement) block(routines Routines) []Effect {
	var effects []Effect
	for _, t := range s {
		if !isString(t) {
			continue
		}
		body := value(t)
		found, _ := scan(body, scope{procedural: true, routines: routines})
		// Quoting moves the offsets, but not the lines.
		read, at := 0, 0
		for _, e := range found {
			if e.Offset < read {
				read, at = 0, 0
			}
			for range strings.Count(body[read:e.Offset], "\n") {
				at += strings.IndexByte(t.Text[at:], '\n') + 1
			}
			read, e.Offset = e.Offset, t.Start+at
			effects = append(effects, e)
		}
	}
	return effects
}

// dynamic reads the SQL that a statement builds from strings.
func (s statement) dynamic(routines Routines) []Effect {
	var effects []Effect
	for i, t := range s {
		if !isString(t) || s.is(i-1, "||") {
			continue
		}
		text, in := s[i:].template()
		in.routines = routines
		found, _ := scan(text, in)
		for _, e := range found {
			e.Offset = t.Start
			effects = append(effects, e)
		}
	}
	return effects
}

// template returns the text of the expression that starts s with a string, with
// a placeholder for each computed piece.
func (s statement) template() (text string, in scope) {
	text = value(s[0])
	if s.is(1, "||") {
		for _, piece := range s.split("||")[1:] {
			if len(piece) > 0 && isString(piece[0]) {
				text += value(piece[0])
				continue
			}
			if piece.isCurrentDatabase() {
				in.current = append(in.current, len(text))
			}
			text += "%s"
		}
		return text, in
	}
	at := 0
	for _, argument := range s.split(",")[1:] { // of format()
		next := strings.IndexByte(text[at:], '%')
		if next < 0 {
			break
		}
		if argument.isCurrentDatabase() {
			in.current = append(in.current, at+next)
		}
		at += next + 1
	}
	return text, in
}

// split cuts the expression that starts s at each separator outside parentheses.
func (s statement) split(separator string) []statement {
	var pieces []statement
	start, depth, i := 0, 0, 0
	for ; i < len(s) && (depth > 0 || !s.is(i, ")")); i++ {
		switch {
		case s.is(i, "("):
			depth++
		case s.is(i, ")"):
			depth--
		case s.is(i, separator) && depth == 0:
			pieces, start = append(pieces, s[start:i]), i+1
		}
	}
	return append(pieces, s[start:i])
}

// isCurrentDatabase reports whether the expression is the database's name and no more.
func (s statement) isCurrentDatabase() bool {
	for i := range s {
		if !s.is(i, "current_database", "current_catalog", "quote_ident", "pg_catalog", ".", "(", ")", "::", "text") {
			return false
		}
	}
	return s.find("current_database", "current_catalog") < len(s)
}

func isString(t sqltext.Token) bool { return t.Kind == ast.Token_SCONST || t.Kind == ast.Token_USCONST }

func value(t sqltext.Token) string {
	node, _ := sqltext.ParseExpr(t.Text)
	return node.GetAConst().GetSval().GetSval()
}
