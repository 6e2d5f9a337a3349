package planguard

import (
	"context"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// A filter such as "$3 IS NULL OR created_at > $3" is given a value, so that its
// index is tried. That value may then stand in for the index of a filter that
// every call has. So such a query is measured with those parameters NULL too.

// measureUnfiltered measures a read without its optional filters. It returns nil if there are none.
func (s *session) measureUnfiltered(ctx context.Context, run trial, m *Measurement) (*Measurement, error) {
	if !s.db.opts.Scratch || run.Kind != query.Read || run.Generic || run.Fresh || run.Fit != nil || m.Refusal != "" {
		return nil, nil
	}
	run.values = slices.Clone(m.Values)
	cleared := false
	for _, i := range optionalParams(run.SQL, len(run.values)) {
		if _, given := run.Given[run.values[i].Name]; !given && run.values[i].Text != nil {
			run.values[i].Text, cleared = nil, true
		}
	}
	if !cleared {
		return nil, nil
	}
	o, err := s.sample(ctx, run)
	if err != nil || o.Err != nil {
		return nil, err
	}
	o.Measurement.Result = nil
	o.Measurement.Order, err = s.findOrder(ctx, run, o.Measurement)
	return o.Measurement, err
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
				arg := test.GetArg()
				for arg.GetTypeCast() != nil {
					arg = arg.GetTypeCast().GetArg()
				}
				if n := int(arg.GetParamRef().GetNumber()); n > 0 && n <= params {
					positions = append(positions, n-1)
				}
			}
			return true
		})
	}
	return positions
}

// Decisive returns the pair of measurements that shows a regression: those
// without the optional filters if only they are worse, and else the two given.
func Decisive(before, after *Measurement, limits Limits) (*Measurement, *Measurement) {
	if before == nil || after == nil || before.Unfiltered == nil || after.Unfiltered == nil ||
		judge(before, after, limits).Worse || !judge(before.Unfiltered, after.Unfiltered, limits).Worse {
		return before, after
	}
	return before.Unfiltered, after.Unfiltered
}
