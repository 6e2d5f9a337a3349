package planguard

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/internal/inputs"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/textfile"
)

// The parts of a [CheckConfig].
type (
	// Selection says which queries to check. The path "-" is standard input.
	Selection = query.Selection
	// Policy says what fails a query.
	Policy = judge.Policy
	// Options say how queries are measured.
	Options = measure.Options
)

// DefaultLimits returns the limits that apply unless the user sets others.
func DefaultLimits() judge.Limits { return judge.DefaultLimits() }

// CheckConfig configures [Check].
type CheckConfig struct {
	Selection Selection
	Policy    Policy
	// Prove tries each suggested index and withdraws those that do not help.
	Prove bool
	// Stdin is read for the path "-".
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
	if cfg.Database != nil && len(cfg.Selection.Go.Paths) == 0 {
		cfg.Selection.Paths, cfg.Selection.Go = query.SplitPaths(cfg.Selection.Dir, cfg.Selection.Paths)
	}
	found := inputs.Gather(cfg.Selection.Dir, cfg.Selection.Paths, cfg.Stdin, cfg.Database != nil)
	result := NewResult("check", cfg.Policy, cfg.Options)
	result.Problems, result.Provenance.Inputs = found.Problems, found.Files
	if len(found.PassedOver) > 0 && len(found.Plans) > 0 {
		result.Notes = append(result.Notes, "No plan in "+strings.Join(found.PassedOver, ", ")+".")
	}

	var captured []Subject
	for _, p := range found.Plans {
		s := capturedSubject(cfg.Selection, p)
		if b := cfg.Baselines[s.Probe.ID]; b != nil {
			s.Evidence.Measured.Baseline = b.Profile
		}
		captured = append(captured, s)
	}
	review := Review{Dir: cfg.Selection.Dir, Policy: cfg.Policy}
	_ = result.Conclude(ctx, review, captured) // only a database can fail it

	inGo, read, err := cfg.Selection.Go.Read(cfg.Selection.Dir)
	if err != nil {
		result.Problems = append(result.Problems, textfile.NewProblem(review.Dir, err))
	}
	probes, notes := query.Admit(cfg.Selection.Probes(append(found.Queries, inGo...), rules.Exists), cfg.Baselines, cfg.Policy.Update)
	result.Notes, result.Provenance.Inputs, err = append(result.Notes, notes...), append(result.Provenance.Inputs, read...), nil
	moved := cfg.follow(probes)
	live := slices.ContainsFunc(probes, (*query.Probe).Runs)
	if live {
		err = cfg.checkLive(ctx, result, probes, moved)
	} else if cfg.Prove {
		result.Notes = append(result.Notes, "The advice is not proved: --prove needs the queries' SQL and a database.")
	}
	if err != nil {
		result.Problems = append(result.Problems, textfile.NewProblem(review.Dir, err))
	}
	if err != nil || !live {
		unchecked := make([]Subject, len(probes))
		for i, p := range probes {
			unchecked[i] = Subject{Probe: p, Evidence: judge.Evidence{Fault: "not checked, because the run ended early"}}
		}
		_ = result.Conclude(ctx, review, unchecked)
	}

	slices.SortStableFunc(result.Queries, func(a, b QueryResult) int { return cmp.Compare(a.File, b.File) })
	origins := []judge.Origin{judge.Captured}
	if cfg.Database != nil {
		origins = append(origins, judge.Live)
	}
	result.Complete(cfg.Selection, cfg.Baselines, origins...)
	return result
}

// follow gives moved and renamed queries their live baselines, and returns their former IDs.
func (cfg *CheckConfig) follow(probes []*query.Probe) map[string]string {
	former := map[string]string{}
	for id, b := range cfg.Baselines {
		if b.Origin == judge.Live {
			former[id] = b.SQL
		}
	}
	moved := cfg.Selection.Trace(probes, former)
	cfg.Baselines = maps.Clone(cfg.Baselines)
	for now, was := range moved {
		cfg.Baselines[now] = cfg.Baselines[was]
		delete(cfg.Baselines, was)
	}
	return moved
}

func capturedSubject(selection Selection, p inputs.Plan) Subject {
	probe := selection.Probe(p.Query)
	outcome := measure.Outcome{Profile: measure.Profile{measure.FromPlan(p.Plan)}}
	return Subject{Probe: probe, Evidence: judge.Evidence{Origin: judge.Captured, Measured: judge.History{Events: []*judge.Event{{Outcome: outcome}}}}}
}

// Diff compares two captured plans, or the plans of two files pairwise.
func Diff(dir, before, after string, stdin io.Reader, policy Policy) *Result {
	result := NewResult("diff", policy, Options{})
	var sides [2][]inputs.Plan
	for i, path := range []string{before, after} {
		found := inputs.Gather(dir, []string{path}, stdin, false)
		sides[i], result.Problems = found.Plans, append(result.Problems, found.Problems...)
		result.Provenance.Inputs = append(result.Provenance.Inputs, found.Files...)
		for _, q := range found.Queries {
			result.Problems = append(result.Problems, textfile.NewProblem(dir, q.Err))
		}
	}
	if len(result.Problems) == 0 && len(sides[0]) != len(sides[1]) {
		result.Problems = append(result.Problems, Problem{Message: fmt.Sprintf(
			"cannot pair the plans: %s holds %d and %s holds %d", before, len(sides[0]), after, len(sides[1]))})
	}
	if len(result.Problems) > 0 {
		return result
	}
	subjects := make([]Subject, len(sides[1]))
	for i, p := range sides[1] {
		subjects[i] = capturedSubject(Selection{Dir: dir, Root: dir}, p)
		subjects[i].Evidence.Measured.Baseline = measure.Profile{measure.FromPlan(sides[0][i].Plan)}
	}
	_ = result.Conclude(context.Background(), Review{Dir: dir, Policy: policy}, subjects) // only a database can fail it
	result.Complete(Selection{}, nil)
	return result
}
