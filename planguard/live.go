package planguard

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// nearEqual is the relative difference in cost within which the next ANALYZE
// may well turn the planner's choice around.
const nearEqual = 0.05

// checkLive measures and judges the subjects on the user's own database.
func (cfg CheckConfig) checkLive(ctx context.Context, result *Result, subjects []Subject) error {
	db, err := Open(ctx, cfg.Database, nil, cfg.Options)
	if err != nil {
		return err
	}
	defer db.Close()
	version, major := db.version()
	result.Server = "PostgreSQL " + version + ", live database"
	settings, err := pg.PlannerSettings(ctx, db.Conn())
	if err != nil {
		return err
	}
	maps.Copy(result.Evidence.Settings, settings)

	tasks := make([]Task, len(subjects))
	for i, s := range subjects {
		tasks[i] = Task{Probe: s.Probe}
	}
	outcomes, err := db.Measure(ctx, tasks)
	if err != nil {
		return err
	}
	var measured []Subject
	for i, s := range subjects {
		if s.Measured = outcomes[i].Measurement; cfg.assessLive(s, outcomes[i].Err, major) {
			measured = append(measured, s)
		}
	}
	if err := db.doubt(ctx, measured, cfg.Limits); err != nil {
		return err
	}
	notes, err := db.Review(ctx, measured, cfg.Policy)
	if err != nil {
		return err
	}
	result.Notes = append(result.Notes, notes...)
	if cfg.Update && slices.ContainsFunc(measured, func(s Subject) bool { return cfg.Baselines[s.ID] != nil && cfg.Baselines[s.ID].Source == SourceScratch }) {
		result.Notes = append(result.Notes, "These figures replace those of migrate-and-check in the lock. To keep both, give this database its own with --lock.")
	}
	for _, s := range measured {
		s.Result.Enforce(s.Probe, cfg.Policy)
		if cfg.Update && s.Result.Status != Errored {
			s.Result.Baseline = NewBaseline(SourceLive, s.Probe, s.Result.After)
			s.Result.Baseline.Postgres = major
		}
	}
	return nil
}

// version returns the server's version, such as "18.6", and its major part.
func (d *Database) version() (full string, major int) {
	full, _, _ = strings.Cut(d.Conn().ParameterStatus("server_version"), " ")
	major, _ = strconv.Atoi(full[:len(full)-len(strings.TrimLeft(full, "0123456789"))])
	return full, major
}

// assessLive judges one subject, and reports whether it was measured.
func (cfg CheckConfig) assessLive(s Subject, fault *QueryError, major int) bool {
	r, baseline := s.Result, cfg.Baselines[s.ID]
	if fault != nil {
		status := Errored
		if baseline != nil && baseline.Source != SourceScratch && baseline.Hash == s.Hash && !cfg.Update && fault.invalid() && fault.Code != codeForbidden {
			status, r.Before = Failed, &baseline.Measurement
		}
		r.Refuse(status, s.Probe, fault)
		return false
	}
	after := conceal(s.Probe, s.Measured)
	switch {
	case baseline == nil:
		r.Assess(nil, after, cfg.Policy)
	case baseline.Generated():
		if r.Assess(nil, after, cfg.Policy); r.Status == New && !cfg.Update {
			r.set(Inconclusive, "it was locked on generated rows, which cannot be compared with a live database; keep a second lock with --lock")
		}
	default:
		r.Assess(&baseline.Measurement, after, cfg.Policy)
	}
	if r.Status != Failed {
		return true
	}
	resized := func(a Access) bool {
		was := baseline.Access(a.Table).TableRows
		return was > 0 && cfg.exceeded(float64(was), float64(a.TableRows))
	}
	switch {
	case baseline.Hash != s.Hash:
		r.Blame = []Blame{{Cause: CauseQuery}}
	case slices.ContainsFunc(r.After.Tables, resized):
		r.Blame = []Blame{{Cause: CauseData}}
	case baseline.Postgres != 0 && baseline.Postgres != major:
		r.Blame = []Blame{{Cause: CauseEnvironment}}
		r.Notes = append(r.Notes, fmt.Sprintf("it was locked on PostgreSQL %d", baseline.Postgres))
	}
	return true
}

// doubt looks again at the queries that failed on a live database, where data
// and statistics move, and calls a failure inconclusive if it may be chance.
func (d *Database) doubt(ctx context.Context, subjects []Subject, limits Limits) error {
	var failed []*QueryResult
	var tasks []Task
	for _, s := range subjects {
		if r := s.Result; r.Status == Failed && !r.After.TimedOut && !limits.Strict {
			failed, tasks = append(failed, r), append(tasks, Task{Probe: s.Probe, Last: s.Measured})
		}
	}
	again, err := d.Measure(ctx, tasks)
	if err != nil {
		return err
	}
	for i, r := range failed {
		var why string
		switch second := again[i].Measurement; {
		case second != nil && second.Shape != r.After.Shape:
			why = "its plan changed between two measurements"
		case second != nil && !Judge(r.Before, second, limits).Worse:
			why = "it was worse in one measurement and not in the next"
		case len(r.Blame) == 0 && r.Before.Shape != r.After.Shape && len(r.Before.RemovedIndexes(d.catalog)) == 0 &&
			math.Abs(r.After.Cost-r.Before.Cost) <= nearEqual*r.Before.Cost && !r.After.hidesMore(r.Before):
			why = fmt.Sprintf("its plan flipped between two of nearly equal cost (%s and %s)", figure(r.Before.Cost), figure(r.After.Cost))
		default:
			continue
		}
		r.Status, r.Blame, r.Reasons = Inconclusive, nil, append([]Reason{{Text: why}}, r.Reasons...)
	}
	return nil
}

func (m *Measurement) hidesMore(before *Measurement) bool {
	return slices.ContainsFunc(m.Tables, func(a Access) bool { return a.HiddenRows > before.Access(a.Table).HiddenRows })
}

// conceal returns a copy of m without what was read from a live database's
// rows: the chosen values, the constants that stand for them in the plan, and
// the server's message, which may quote them.
func conceal(p *Probe, m *Measurement) *Measurement {
	if len(p.Given) == len(p.Params) && m.Refusal == "" {
		return m
	}
	m = m.Stable()
	if m.Refusal != "" && !m.TimedOut {
		m.Estimated = "the server refused to execute it, with SQLSTATE " + m.Refusal
	}
	m.Values = slices.DeleteFunc(slices.Clone(m.Values), func(v query.Value) bool {
		_, own := p.Given[v.Name]
		return !own
	})
	m.Plan.MapExpressions(sqltext.MaskConstants)
	return m
}
