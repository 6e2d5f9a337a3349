package planguard

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// CheckConfig configures [Check].
type CheckConfig struct {
	Selection
	Policy
	// Stdin is read for the path [Stdin].
	Stdin io.Reader
	// Database is the live database to run SQL files on. Without one, only
	// captured plans can be checked.
	Database *pgconn.Config
	Options  Options
	// Baselines are the lock's entries by ID.
	Baselines map[string]*Baseline
}

// Check judges captured plans, and queries on a live database, against their
// baselines. Whatever goes wrong is reported in the Result.
func Check(ctx context.Context, cfg CheckConfig) *Result {
	in := inputs{Selection: cfg.Selection, stdin: cfg.Stdin, live: cfg.Database != nil}
	in.gather()
	result := &Result{Command: "check", FailOn: cfg.FailOn, Problems: in.problems, Evidence: NewEvidence(cfg.Limits, cfg.Options)}
	result.Evidence.Inputs = in.read
	if len(in.passedOver) > 0 && len(in.plans) > 0 {
		result.Notes = append(result.Notes, "No plan in "+strings.Join(in.passedOver, ", ")+".")
	}

	for _, c := range in.plans {
		result.Queries = append(result.Queries, cfg.checkCaptured(c))
	}
	probes := cfg.Probes(in.queries)
	queries := make([]QueryResult, len(probes))
	var subjects []Subject
	for i, p := range probes {
		if queries[i] = NewQueryResult(cfg.Dir, p); queries[i].Status == "" {
			subjects = append(subjects, Subject{Probe: p, Result: &queries[i]})
		}
	}
	if len(subjects) > 0 {
		if err := cfg.checkLive(ctx, result, subjects); err != nil {
			result.Problems = append(result.Problems, NewProblem(cfg.Dir, err))
			for _, s := range subjects {
				*s.Result = NewQueryResult(cfg.Dir, s.Probe)
				s.Result.set(Errored, "not checked, because the run ended early")
			}
		}
	} else if cfg.Prove {
		result.Notes = append(result.Notes, "The advice is not proved: --prove needs the queries' SQL and a database.")
	}
	result.Queries = append(result.Queries, queries...)
	slices.SortStableFunc(result.Queries, func(a, b QueryResult) int { return cmp.Compare(a.File, b.File) })
	result.Gone = cfg.Gone(result, cfg.Baselines, func(s Source) bool { return s == SourceCaptured || in.live })
	result.RequireVerdict()
	return result
}

func (cfg CheckConfig) checkCaptured(c captured) QueryResult {
	r := NewQueryResult(cfg.Dir, c.probe)
	if r.Status != "" {
		return r
	}
	var before *Measurement
	if b := cfg.Baselines[r.ID]; b != nil {
		before = &b.Measurement
	}
	r.Assess(before, c.measurement, cfg.Policy)
	if r.Status == Inconclusive && (before == nil || cfg.Update) {
		r.Status, r.Reasons = New, nil // with nothing to compare it with, its findings are the verdict
	}
	const abridged = "the plan's last steps were left out"
	switch {
	case !c.measurement.Plan.Abridged:
		Subject{Probe: c.probe, Result: &r, Measured: c.measurement}.examine(nil)
	case r.Status == Passed:
		r.set(Inconclusive, abridged)
	default:
		r.Notes = append(r.Notes, abridged)
	}
	r.Enforce(c.probe, cfg.Policy)
	if cfg.Update {
		r.Baseline = NewBaseline(SourceCaptured, c.probe, c.measurement)
	}
	return r
}

// Diff compares two captured plans, or the plans of two files pairwise.
func Diff(dir, before, after string, stdin io.Reader, policy Policy) *Result {
	result := &Result{Command: "diff", FailOn: policy.FailOn, Evidence: NewEvidence(policy.Limits, Options{})}
	var sides [2][]captured
	for i, path := range []string{before, after} {
		in := inputs{Selection: Selection{Dir: dir, Root: dir, Paths: []string{path}}, stdin: stdin}
		in.gather()
		sides[i], result.Problems = in.plans, append(result.Problems, in.problems...)
		result.Evidence.Inputs = append(result.Evidence.Inputs, in.read...)
		for _, q := range in.queries {
			result.Problems = append(result.Problems, NewProblem(dir, q.Err))
		}
	}
	if len(result.Problems) == 0 && len(sides[0]) != len(sides[1]) {
		result.Problems = append(result.Problems, Problem{Message: fmt.Sprintf(
			"cannot pair the plans: %s holds %d and %s holds %d", before, len(sides[0]), after, len(sides[1]))})
	}
	if len(result.Problems) > 0 {
		return result
	}
	for i, c := range sides[1] {
		cfg := CheckConfig{Policy: policy, Baselines: map[string]*Baseline{c.probe.ID: {Measurement: *sides[0][i].measurement}}}
		result.Queries = append(result.Queries, cfg.checkCaptured(c))
	}
	result.RequireVerdict()
	return result
}
