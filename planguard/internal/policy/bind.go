package policy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// Binding says how row-level security applies to a query.
type Binding struct {
	// Bound lists the tables whose row security is in force, and Unchecked those
	// whose own policies are not applied. A table is in both if its policies are
	// replaced by one that lets every row through.
	Bound, Unchecked []string
	// Named is the role, if it is one that the policies name.
	Named string
	// Replaced lists the user's settings that have another value here.
	Replaced []string
	// Large is set for [Request.Large]. The tenant has LargeRows rows in that table.
	Large     string
	LargeRows int64

	// Setup is a statement, or "", that must run first in the query's
	// transaction. It writes to the catalogs. Role and Settings follow it.
	Setup    string
	Role     string
	Settings map[string]string
}

// Chosen returns the settings that were given a value. They outrank the user's.
func (b *Binding) Chosen() map[string]string {
	chosen := map[string]string{}
	for name, value := range b.Settings {
		if value != "" {
			chosen[name] = value
		}
	}
	return chosen
}

// Notes tells a user which role was chosen, if any was, and which settings were not kept.
func (b *Binding) Notes() []string {
	if b.Setup == "" || len(b.Bound) == 0 {
		return nil
	}
	notes := []string{"it ran as " + cmp.Or(b.Named, "an ordinary role") + ", under the row-level security of " + strings.Join(b.Bound, ", ") +
		"; set role in planguard.yaml if the application has another"}
	if len(b.Replaced) > 0 {
		notes = append(notes, "it ran for another tenant than that of your "+strings.Join(b.Replaced, " and "))
	}
	return notes
}

// Request is a query that is to be bound.
type Request struct {
	// SQL has its values in place.
	SQL string
	// Tables are those with row security that it is known to reach.
	Tables []*pg.Table
	// Configure is a statement that gives a transaction the query's own
	// settings, which Given holds.
	Configure string
	Given     map[string]string
	// Drawn is set if planguard chose some of the values. Settings that hide
	// every row which those find then give way to ones that do not.
	Drawn bool
	// Large asks for the settings of the largest tenant, whatever rows the query finds.
	Large bool
}

// Owner returns the binding under which no policy applies to those tables.
func (b *Binder) Owner(tables ...*pg.Table) *Binding {
	owner := &Binding{}
	if b.user.Forced {
		owner.Setup = block(force("NO FORCE"))
	}
	for _, t := range tables {
		if b.governing(t) == t {
			owner.Unchecked = append(owner.Unchecked, t.String())
		}
	}
	return owner
}

// Bind returns the bindings to try, best first, or none if the policies admit
// no role. The first has the policies as they are, wherever settings were found
// that let rows through. The second is for a query that they refuse all the same.
// For [Request.Large] there is one at most.
//
// The connection must be idle. Afterwards the policies' settings read as empty
// strings on it, no longer as unset, so it is no longer fit for other queries.
// The only error is its loss.
func (b *Binder) Bind(ctx context.Context, conn *pgconn.PgConn, request Request) ([]*Binding, error) {
	s := &search{Binder: b, conn: conn, request: request}
	uses := s.uses(ctx)
	role := b.chooseRole(uses)
	if role == "" {
		return nil, s.lost
	}
	if request.Large {
		if binding := s.bindLarge(ctx, role, uses); binding != nil {
			return []*Binding{binding}, s.lost
		}
		return nil, s.lost
	}
	bindings := s.bind(ctx, role, uses)
	if request.Drawn {
		if fitting := s.bindOwner(ctx, role, uses, bindings[0]); fitting != nil {
			bindings = fitting
		}
	}
	return bindings, s.lost
}

// bind chooses the settings for the uses, of which the earlier have the say.
func (s *search) bind(ctx context.Context, role string, uses []use) []*Binding {
	chosen := settings{}
	adopt := func(solution settings) {
		for name, value := range solution {
			if _, taken := chosen[name]; !taken {
				chosen[name] = value
			}
		}
	}
	var all, unsolved []*pg.Table
	for _, u := range uses {
		var solution settings
		if s.admits(role, u) {
			solution = s.solve(ctx, role, u)
		}
		if all = append(all, u.table); solution == nil {
			unsolved = append(unsolved, u.table)
		}
		adopt(solution)
	}
	// A default or a trigger may read a setting that only other tables' policies do.
	for _, t := range s.cat.Tables {
		if r := s.reaches[t.OID]; r != nil && slices.ContainsFunc(r.settings, func(name string) bool { return chosen[name] == "" && !s.given(name) }) {
			adopt(s.solve(ctx, role, use{table: t, command: selects}))
		}
	}
	adopt(s.all(""))

	bindings := []*Binding{s.bindingOf(role, chosen, all, unsolved)}
	if len(unsolved) < len(all) {
		bindings = append(bindings, s.bindingOf(role, chosen, all, all))
	}
	return bindings
}

func (s *search) bindingOf(role string, chosen settings, tables, opened []*pg.Table) *Binding {
	statements, set := s.enter(role)
	statements = append(statements, s.waived...)
	binding := &Binding{Role: set, Settings: chosen}
	if role != ownRole {
		binding.Named = role
	}
	for _, t := range tables {
		binding.Bound = append(binding.Bound, t.String())
	}
	for _, t := range opened {
		statements, binding.Unchecked = append(statements, s.open(t)...), append(binding.Unchecked, t.String())
	}
	for _, name := range slices.Sorted(maps.Keys(s.released)) {
		if chosen[name] != "" && chosen[name] != s.request.Given[name] {
			binding.Replaced = append(binding.Replaced, name)
		}
	}
	slices.Sort(binding.Bound)
	binding.Setup = block(statements)
	return binding
}

// search holds the state of one [Binder.Bind]. A statement that the server
// refuses has no answer, and only the loss of the connection is an error.
type search struct {
	*Binder
	conn    *pgconn.PgConn
	request Request
	// released holds the user's settings that count as not given.
	released map[string]bool
	// waived is PL/pgSQL that every binding's set-up runs too.
	waived []string
	lost   error
}

func (s *search) given(setting string) bool {
	_, given := s.request.Given[setting]
	return given && !s.released[setting]
}

// all gives one value to every setting that a policy reads and the user has not
// given. A connection cannot unset one again, so they are always
// set, lest a query depend on those before it.
func (s *search) all(value string) settings {
	all := settings{}
	for _, r := range s.reaches {
		for _, name := range r.settings {
			all[name] = value
		}
	}
	maps.DeleteFunc(all, func(name, _ string) bool { return s.given(name) })
	return all
}

func (s *search) configure() string { return s.all("").sql() + ";" + s.request.Configure }

// survived reports whether a statement succeeded.
func (s *search) survived(err error) bool {
	if err != nil && s.lost == nil && pg.Refusal(err) == nil {
		s.lost = err
	}
	return err == nil
}

func (s *search) exec(ctx context.Context, statements ...string) bool {
	return s.survived(pg.Exec(ctx, s.conn, statements...))
}

// ask runs a query, after some statements, in a transaction that sees all rows.
func ask[T any](ctx context.Context, s *search, sql string, before ...string) []T {
	defer s.exec(ctx, "ROLLBACK")
	if !s.exec(ctx, append([]string{"BEGIN", s.Owner().Setup, s.configure(), "SET TRANSACTION READ ONLY"}, before...)...) {
		return nil
	}
	rows, err := pg.Rows[T](ctx, s.conn, sql)
	s.survived(err)
	return rows
}
