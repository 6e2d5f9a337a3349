package measure

import (
	"context"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Set names one of the sets of values that a query is measured with. Two
// measurements are compared only if they have the same Set.
type Set string

// The sets.
const (
	// Main holds the values that were chosen to find a few rows.
	Main Set = ""
	// Unfiltered has NULL for the parameters of optional filters, such as
	// "$3 IS NULL OR created_at > $3". With a value, such a filter's index may
	// stand in for that of a filter which every call has.
	Unfiltered Set = "unfiltered"
)

// valueSet is a [Set] with its values.
type valueSet struct {
	set    Set
	values []query.Value
}

// profile measures the query with its other sets of values, given the
// measurement with the main one. A set that the server refuses is left out.
func (s *session) profile(ctx context.Context, at attempt, main *Measurement) (Profile, error) {
	profile := Profile{main}
	if at.generic || at.timed || at.Fit != nil {
		return profile, nil
	}
	for _, other := range s.otherSets(at, main) {
		at.values = other.values
		o, err := s.run(ctx, at)
		if err != nil {
			return nil, err
		}
		if m := o.Profile.First(); m != nil {
			m.Set, m.Result = other.set, nil
			profile = append(profile, m)
		}
	}
	for _, m := range profile {
		var err error
		if m.Order, err = s.findOrder(ctx, at, m); err != nil {
			return nil, err
		}
	}
	return profile, nil
}

func (s *session) otherSets(at attempt, main *Measurement) []valueSet {
	if !s.db.opts.Scratch || at.Kind != query.Read || main.Refusal != nil {
		return nil
	}
	unfiltered, cleared := slices.Clone(main.Values), false
	for _, i := range optionalParams(at.SQL, len(unfiltered)) {
		if _, given := at.Given[unfiltered[i].Name]; !given && unfiltered[i].Text != nil {
			unfiltered[i].Text, cleared = nil, true
		}
	}
	if !cleared {
		return nil
	}
	return []valueSet{{Unfiltered, unfiltered}}
}

// optionalParams returns the positions of the parameters that the query tests for NULL.
func optionalParams(sql string, params int) []int {
	if params == 0 || !strings.Contains(strings.ToLower(sql), "null") {
		return nil
	}
	var positions []int
	nodes, _ := sqltext.Parse(sql) // a failed parse only loses detail
	for _, node := range nodes {
		sqltext.Walk(node, func(m proto.Message) bool {
			if test, ok := m.(*ast.NullTest); ok {
				if n := int(sqltext.Uncast(test.GetArg()).GetParamRef().GetNumber()); n > 0 && n <= params {
					positions = append(positions, n-1)
				}
			}
			return true
		})
	}
	return positions
}
