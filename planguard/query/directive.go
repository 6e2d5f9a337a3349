package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

const maxDirectives = 1000

// directive is what follows "planguard:" on one line of a comment.
type directive struct {
	text string
	line int
}

func (src *fileText) directives(tokens []sqltext.Token) []directive {
	var found []directive
	for _, t := range tokens {
		if !t.Comment() {
			continue
		}
		for i, line := range strings.Split(commentText(t.Text), "\n") {
			if text, ok := labelled(strings.TrimLeft(line, " \t*"), "planguard"); ok {
				found = append(found, directive{text, src.line(t.Start) + i})
			}
		}
	}
	return found
}

// options reads the section's directives. Values are left out unless the
// parameters are known.
func (src *fileText) options(sec section, params []Param, known bool) (Options, error) {
	if adrift := src.directives(sec.adrift); len(adrift) > 0 {
		return Options{}, textfile.Errorf(src.file, adrift[0].line,
			`this "planguard:" comment belongs to no query; put it below a "-- name:" line`)
	}
	directives := append(src.directives(sec.above), src.directives(sec.tokens)...)
	if len(directives) > maxDirectives {
		return Options{}, textfile.Errorf(src.file, directives[maxDirectives].line,
			`a query may have at most %d "planguard:" comments`, maxDirectives)
	}
	var options Options
	for _, d := range directives {
		one, err := parseDirective(d.text)
		if !known {
			one.Cases = nil
		}
		if err == nil {
			one.Cases, err = resolve(one.Cases, params)
		}
		if err == nil {
			err = conflict(options, one)
		}
		if err != nil {
			return Options{}, &textfile.Error{File: src.file, Line: d.line, Err: err}
		}
		options.add(one)
	}
	return options, nil
}

// conflict refuses a second value for a parameter, which is most likely meant
// as another case.
func conflict(have, next Options) error {
	for _, c := range next.Cases {
		i := slices.IndexFunc(have.Cases, func(other Case) bool { return other.Name == c.Name })
		if i < 0 {
			continue
		}
		for _, name := range sortedKeys(c.Values) {
			if _, taken := have.Cases[i].Values[name]; taken {
				return fmt.Errorf(`%s already has a value; for several sets of values write "case NAME: ..."`, name)
			}
		}
	}
	return nil
}

func parseDirective(text string) (Options, error) {
	verb, rest := text, ""
	if i := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }); i >= 0 {
		if verb, rest = text[:i], text[i:]; rest[0] != ':' && strings.TrimSpace(rest[:1]) != "" {
			verb = strings.Fields(text)[0]
		}
		rest = strings.TrimSpace(strings.TrimPrefix(rest, ":"))
	}
	switch strings.ToLower(verb) {
	case "skip":
		if rest == "" {
			rest = "skipped by a planguard comment"
		}
		return Options{Skip: rest}, nil
	case "off":
		rules := strings.Fields(strings.ToLower(strings.ReplaceAll(rest, ",", " ")))
		if len(rules) == 0 {
			return Options{}, errors.New(`"off" needs the rules to turn off`)
		}
		return Options{Off: rules}, nil
	case "role":
		return parseRole(rest)
	case "set":
		return parseSetting(rest)
	case "values":
		values, err := parseValues(rest)
		return Options{Cases: []Case{{Values: values}}}, err
	case "case":
		name, list, found := strings.Cut(rest, ":")
		if name = strings.TrimSpace(name); !found || name == "" || strings.Contains(name, "=") {
			return Options{}, errors.New(`a case is written "case NAME: id=1, ..."`)
		}
		values, err := parseValues(list)
		return Options{Cases: []Case{{Name: name, Values: values}}}, err
	}
	return Options{}, fmt.Errorf("unknown planguard directive %q; use skip, off, role, set, values or case", verb)
}

func parseRole(text string) (Options, error) {
	role, quoted, rest, err := cutValue(text)
	if err != nil || role == "" || rest != "" || !quoted && len(strings.Fields(role)) > 1 {
		return Options{}, errors.New(`"role" needs one name`)
	}
	return Options{Role: role}, nil
}

// parseSetting takes the whole rest of the line as the value, since settings
// such as search_path hold commas.
func parseSetting(text string) (Options, error) {
	name, value, _ := strings.Cut(text, "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(strings.TrimSuffix(value, ";"))
	if len(strings.Fields(name)) != 1 || value == "" {
		return Options{}, errors.New(`a setting is written "set name=value"`)
	}
	if value[0] == '\'' {
		inner, _, rest, err := cutValue(value)
		if err != nil {
			return Options{}, err
		}
		if rest != "" {
			return Options{}, errors.New(`"set" takes one setting a line, with its whole value in one pair of quotes or none`)
		}
		value = inner
	} else if strings.Contains(value, "=") {
		return Options{}, errors.New(`"set" takes one setting a line; quote a value that holds "="`)
	}
	return Options{Settings: map[string]string{strings.ToLower(name): value}}, nil
}

// parseValues reads "id=42, name='a b', status=NULL".
func parseValues(text string) (map[string]*string, error) {
	values := map[string]*string{}
	for text = strings.TrimSpace(text); ; {
		name, rest, found := strings.Cut(text, "=")
		if name = strings.TrimSpace(name); !found || name == "" || strings.Contains(name, ",") {
			return nil, errors.New(`values are written "id=42, name='a, b', status=NULL"`)
		}
		if _, twice := values[name]; twice {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		value, quoted, rest, err := cutValue(rest)
		switch {
		case err != nil:
			return nil, fmt.Errorf("the value of %s: %w", name, err)
		case !quoted && value == "":
			return nil, fmt.Errorf("%s has no value; write '' for empty text, or NULL", name)
		case !quoted && value[0] != '{' && strings.Contains(value, "="), rest != "" && rest[0] != ',':
			return nil, fmt.Errorf("the value of %s must be followed by a comma; it takes no cast, and quotes go around all of it", name)
		case !quoted && strings.EqualFold(value, "null"):
			values[name] = nil
		default:
			values[name] = &value
		}
		if text = strings.TrimSpace(strings.TrimPrefix(rest, ",")); text == "" {
			return values, nil
		}
	}
}

// cutValue takes one value off the front of text: quoted as in SQL, or else
// running to the first comma outside braces and brackets.
func cutValue(text string) (value string, quoted bool, rest string, err error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "‘") || strings.HasPrefix(text, "“") {
		return "", false, "", errors.New("use straight quotes")
	}
	if text != "" && (text[0] == '\'' || text[0] == '"') {
		quote := text[:1]
		for i := 1; i < len(text); i++ {
			switch {
			case strings.HasPrefix(text[i:], quote+quote):
				i++
			case text[i] == text[0]:
				return strings.ReplaceAll(text[1:i], quote+quote, quote), true, strings.TrimSpace(text[i+1:]), nil
			}
		}
		return "", true, "", errors.New("its quote is never closed")
	}
	depth := 0
	for i, c := range text {
		switch {
		case strings.ContainsRune("{[(", c):
			depth++
		case strings.ContainsRune("}])", c):
			depth--
		case c == ',' && depth <= 0:
			return strings.TrimSpace(text[:i]), false, text[i:], nil
		}
	}
	return text, false, "", nil
}
