package query

import (
	"errors"
	"maps"
	"slices"

	"github.com/planguard/planguard/planguard/query/internal/gosource"
	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// Call is the call in Go code that sends a [Query]. The variants of a statement share one.
type Call struct {
	// Func is the function's name, after that of its receiver, and Name the
	// statement's, which differs if the function has several.
	Func, Name string
	// Unread says why the call has no variants, or not all.
	Unread string
	// Mapper is set for what is no call, but stands for the statements that an ORM writes.
	Mapper bool
	// Unasked is that of the [GoFiles] that it was read from.
	Unasked bool

	variants int
}

func (g GoFiles) queries(site *gosource.Site) (queries []Query) {
	call := &Call{Func: site.Func, Name: site.Name, Unread: site.Unread, Mapper: site.Mapper, variants: len(site.Variants), Unasked: g.Unasked}
	for _, v := range site.Variants {
		q := Query{Name: v.Name, File: site.File, Line: site.Line, Call: call, Doubtful: v.Doubtful}
		q.parseVariant(v, site.Comments)
		queries = append(queries, q)
	}
	if len(queries) == 0 {
		q := Query{Name: site.Name, File: site.File, Line: site.Line, Call: call}
		if q.Options, q.Err = q.goOptions(site.Comments, nil); q.Skip == "" && q.Err == nil {
			q.Skip = textfile.Place(site.File, site.Line) + ": not read: " + site.Unread
		}
		queries = append(queries, q)
	}
	return queries
}

// parseVariant fills in the query from a text that a Go program sends.
func (q *Query) parseVariant(v gosource.Variant, comments []gosource.Comment) {
	src := newFileText(q.File, v.SQL)
	sec := section{tokens: slices.Collect(src.tokens(0, len(v.SQL)))}
	statements := sqltext.SplitTokens(sec.tokens)
	place := func(line int) int {
		if v.Line == 0 {
			return q.Line
		}
		return v.Line + line - 1
	}
	fault := errors.New("there is no statement")
	if len(statements) > 0 {
		if fault = src.statement(q, sec, statements); v.Line > 0 {
			q.SQLLine = place(src.line(statements[0][0].Start))
		}
	}
	inner := src.directives(sec.tokens)
	for i := range inner {
		inner[i].line = place(inner[i].line)
	}
	if q.Options, q.Err = q.goOptions(comments, inner); q.Err != nil || q.Skip != "" || fault == nil {
		return
	}
	problem := textfile.NewProblem("", fault)
	if q.Err = textfile.Errorf(q.File, place(max(problem.Line, 1)), "%s", problem.Message); q.Doubtful || q.Call.variants > 1 {
		q.Skip, q.Err = q.Err.Error(), nil
	}
}

// goOptions reads the "planguard:" comments in Go, and then those in the SQL.
func (q *Query) goOptions(comments []gosource.Comment, inner []directive) (Options, error) {
	var options Options
	apply := func(file string, d directive) error {
		one, err := parseDirective(d.text)
		if err == nil {
			one.Cases, err = resolve(q.ownValues(one.Cases), q.Params)
		}
		if err == nil {
			err = conflict(options, one)
		}
		if err != nil {
			return &textfile.Error{File: file, Line: d.line, Err: err}
		}
		options.add(one)
		return nil
	}
	for _, c := range comments {
		if text, ok := labelled(c.Text, "planguard"); ok {
			if err := apply(c.File, directive{text, c.Line}); err != nil {
				return Options{}, err
			}
		}
	}
	for _, d := range inner {
		if err := apply(q.File, d); err != nil {
			return Options{}, err
		}
	}
	return options, nil
}

// ownValues drops the values that may be meant for another variant or statement of the query's function.
func (q *Query) ownValues(cases []Case) []Case {
	if q.Call == nil || q.Call.variants == 1 && q.Call.Name == q.Call.Func && q.SQL != "" {
		return cases
	}
	var own []Case
	for _, c := range cases {
		c.Values = maps.Clone(c.Values)
		maps.DeleteFunc(c.Values, func(key string, _ *string) bool {
			_, err := lookUp(key, q.Params)
			return err != nil
		})
		if len(c.Values) > 0 {
			own = append(own, c)
		}
	}
	return own
}
