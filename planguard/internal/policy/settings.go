package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// settings holds values by the names of settings.
type settings map[string]string

// Recursion is the server's refusal of policies that depend on themselves. No
// setting can mend that, so they stay as they are, for the query to fail on.
const Recursion pg.SQLState = "42P17"

// maxGuesses bounds one search for settings.
const maxGuesses = 300

// nothing holds values that match no row. Between them they are valid as a
// boolean, a number, a UUID, an array and JSON.
var nothing = []string{"0", "00000000-0000-0000-0000-000000000000", "{}"}

// solve returns settings under which the role may use the row that the query
// finds, or else some other row. It returns nil if there seem to be none.
func (s *search) solve(ctx context.Context, role string, u use) settings {
	condition := s.condition(role, u)
	r := s.reachOf(condition)
	names := slices.DeleteFunc(slices.Clone(r.settings), s.given)
	if len(names) == 0 && len(r.settings) > 0 {
		return settings{} // the user has chosen the rows
	}
	rows := slices.Clone(s.sample(ctx, u.table))
	if len(rows) > 0 {
		rows = append(rows[1:], rows[0]) // an average tenant before the largest
	}
	if u.found != "" {
		rows = slices.Insert(rows, 0, u.found)
	}
	// attempt tries some values, and then those that they lead to.
	attempt := func(test string, start func() []string) settings {
		key := role + "\n" + strings.Join(names, ",") + "\n" + s.request.Configure + "\n" + test
		solution, known := s.solutions[key]
		if !known {
			values := start()
			solution = s.try(ctx, role, test, guesses(names, r.spellings(values)))
			if solution == nil && len(names) > 0 && len(r.tables) > 0 {
				solution = s.try(ctx, role, test, guesses(names, r.spellings(s.related(ctx, r, u.table, values))))
			}
			s.solutions[key] = solution
		}
		return solution
	}
	for _, target := range rows {
		if solution := attempt(s.passes(role, u, target), target.values); solution != nil {
			return solution
		}
	}
	// Few rows may have what the policies look up, such as a member. So start from there.
	others := slices.DeleteFunc(slices.Clone(r.tables), func(t *pg.Table) bool { return t == u.table })
	if len(others) == 0 {
		return nil
	}
	return attempt("SELECT EXISTS (SELECT FROM "+u.table.SQL()+" WHERE "+condition+")", func() (values []string) {
		for _, t := range others {
			for _, found := range s.lookUp(ctx, r, t, "true", 1) {
				values = append(values, found.values()...)
			}
		}
		return values
	})
}

// passes returns the query that tells whether the role may use a row.
func (b *Binder) passes(role string, u use, target row) string {
	return fmt.Sprintf("SELECT (%s) IS TRUE FROM jsonb_populate_record(NULL::%s, %s) AS %s",
		b.condition(role, u), u.table.SQL(), sqltext.Literal(string(target)), sqltext.Ident(u.table.Name))
}

// values returns the strings, numbers and booleans in a row, at any depth.
func (r row) values() []string {
	var values []string
	decoder := json.NewDecoder(strings.NewReader(string(r)))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		_, bracket := token.(json.Delim)
		isKey := strings.HasPrefix(string(r[decoder.InputOffset():]), ":")
		if token != nil && !bracket && !isKey {
			values = append(values, fmt.Sprint(token))
		}
	}
	return values
}

// related adds to a row's values those in the rows that its policies may look
// up with them, such as the members of its organization, and in the rows that
// those lead to.
func (s *search) related(ctx context.Context, r *reach, own *pg.Table, values []string) []string {
	const hops, rowsPerKey = 2, 2
	values = slices.Clone(values)
	keys := values
	for range hops {
		known := len(values)
		for _, t := range r.tables {
			if t == own || len(keys) == 0 {
				continue
			}
			for _, c := range r.columns(t) {
				where := sqltext.Ident(c.Name) + "::text = ANY (" + sqltext.Literal(sqltext.Array(keys)) + ")"
				for _, found := range s.lookUp(ctx, r, t, where, rowsPerKey*len(keys)) {
					values = distinct(append(values, found.values()...))
				}
			}
		}
		keys = values[known:]
	}
	return values
}

// lookUp returns what the policies can see of the first few matching rows of a table that they read.
func (s *search) lookUp(ctx context.Context, r *reach, t *pg.Table, where string, limit int) []row {
	var names []string
	for _, c := range r.columns(t) {
		names = append(names, sqltext.Ident(c.Name))
	}
	return ask[row](ctx, s, fmt.Sprintf("SELECT DISTINCT jsonb_build_array(%s)::text FROM %s WHERE %s ORDER BY 1 LIMIT %d",
		strings.Join(names, ", "), t.SQL(), where, limit))
}

// spellings returns what a setting may have to hold, likeliest first, to stand for one of the values.
func (r *reach) spellings(values []string) []string {
	lead := min(len(values), 2)
	all := slices.Concat(values[:lead], nothing, values[lead:])
	for _, value := range values {
		if len(r.paths) > 0 {
			all = append(all, r.claims(value))
		}
		if r.words["any"] || r.words["unnest"] {
			all = append(all, sqltext.Array([]string{value}))
		}
	}
	return distinct(slices.Concat(all, r.constants, []string{"true", ""}))
}

// claims returns a JSON object that has the value at every path that the policies read.
func (r *reach) claims(value string) string {
	var object func(paths [][]string) string
	object = func(paths [][]string) string {
		below := map[string][][]string{}
		for _, path := range paths {
			if len(path) > 0 {
				below[path[0]] = append(below[path[0]], path[1:])
			}
		}
		if len(below) == 0 {
			return quote(value)
		}
		var members []string
		for _, key := range slices.Sorted(maps.Keys(below)) {
			members = append(members, quote(key)+":"+object(below[key]))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	return object(r.paths)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always can be
	return string(quoted)
}

// distinct keeps the first of equal items.
func distinct(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// guesses yields up to [maxGuesses] ways to give each name an option, ordered
// by the sum of the options' positions.
func guesses(names, options []string) iter.Seq[settings] {
	return func(yield func(settings) bool) {
		guess, left := settings{}, maxGuesses
		var assign func(names []string, sum int) bool
		assign = func(names []string, sum int) bool {
			if len(names) == 0 {
				left--
				return yield(maps.Clone(guess)) && left > 0
			}
			for i := max(sum-(len(names)-1)*(len(options)-1), 0); i <= min(sum, len(options)-1); i++ {
				if guess[names[0]] = options[i]; !assign(names[1:], sum-i) {
					return false
				}
			}
			return true
		}
		for sum := 0; sum <= len(names)*(len(options)-1); sum++ {
			if !assign(names, sum) {
				return
			}
		}
	}
}

// try returns the first guess under which a test is true for the role, or nil.
func (s *search) try(ctx context.Context, role, test string, guesses iter.Seq[settings]) settings {
	statements, set := s.enter(role)
	defer s.exec(ctx, "ROLLBACK")
	if !s.exec(ctx, "BEGIN", block(statements), s.configure(), settings{"role": cmp.Or(set, "none")}.sql(), "SET TRANSACTION READ ONLY", "SAVEPOINT guess") {
		return nil
	}
	for guess := range guesses {
		results, err := s.conn.Exec(ctx, "ROLLBACK TO guess; "+guess.sql()+"; "+test).ReadAll()
		if s.survived(err) && string(results[len(results)-1].Rows[0][0]) == "t" || pg.Code(err) == Recursion {
			return guess
		} else if s.lost != nil || pg.Code(err) == pg.QueryCanceled {
			break
		}
	}
	return nil
}

// sql returns the statement that applies the settings to a transaction.
func (s settings) sql() string { return pg.SetConfig(true, s) }
