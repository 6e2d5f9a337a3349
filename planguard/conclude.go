package planguard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/internal/prove"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/textfile"
)

// Subject is a query with all that a command has gathered about it.
type Subject struct {
	Probe *query.Probe
	// Was is the ID under which its baseline was found, if that is not its own.
	Was string
	// Earlier is empty if only its baseline tells how it was.
	Earlier Earlier
	// Evidence is empty for a probe that does not run.
	Evidence judge.Evidence
	// Blame names the changes behind a culprit. If it is nil, only the kind of cause is named.
	Blame      func(judge.Culprit) []judge.Blame
	Unanalyzed []rules.Unanalyzed
	Timing     *measure.Timing
}

// Review says how subjects are concluded.
type Review struct {
	// Dir is the folder that reported files are relative to.
	Dir    string
	Policy Policy
	// Database holds the state after the subjects' last events. Without one, no
	// generic plan is tried and no advice proved.
	Database measure.Measurer
	// Live is the same, if it is the user's own.
	Live *measure.Database
	// Prove tries each suggested index, and withdraws those that do not help.
	Prove bool
	// Private is set when the rows are the user's own: seeds, or a live database.
	// No value of theirs reaches the result.
	Private bool
}

// Conclude adds the subjects' results to r: their verdicts, culprits, findings
// and advice. With an error, which is the database's, it adds none.
func (r *Result) Conclude(ctx context.Context, review Review, subjects []Subject) error {
	weighDoubts(subjects)
	all := make([]*conclusion, len(subjects))
	for i, s := range subjects {
		all[i] = newConclusion(review, s)
	}
	if err := tryGenericPlans(ctx, review.Database, all); err != nil {
		return err
	}
	for _, c := range all {
		c.finish()
	}
	if review.Prove && review.Database != nil {
		if err := proveAdvice(ctx, review, all); errors.Is(err, prove.ErrNoHypoPG) {
			r.Notes = append(r.Notes, "The advice is not proved: "+err.Error()+".")
		} else if err != nil {
			return err
		}
	}
	for _, c := range all {
		r.Queries = append(r.Queries, c.result)
	}
	return nil
}

// conclusion is one subject on its way to a result.
type conclusion struct {
	review  Review
	subject Subject
	verdict judge.Verdict
	// measured is the decisive measurement as the rules may see it. Original still
	// has its values. Custom and generic have those that a generic plan is worst for.
	// Any may be nil.
	measured, original, custom, generic *measure.Measurement
	result                              QueryResult
}

func newConclusion(review Review, s Subject) *conclusion {
	s.Evidence.Skip, s.Evidence.ResultMayChange = s.Probe.Skipped(), slices.Contains(s.Probe.Off, rules.ChangedResult)
	if s.Probe.Err != nil {
		s.Evidence.Fault = textfile.NewProblem(review.Dir, s.Probe.Err).String()
	}
	var originals map[*measure.Measurement]*measure.Measurement
	if review.Private {
		originals = s.conceal()
	}
	c := &conclusion{review: review, subject: s, verdict: judge.Decide(s.Evidence, review.Policy)}
	if after := c.verdict.Decisive.After; after != nil {
		c.measured, c.original = after, cmp.Or(originals[after], after)
		if review.Private {
			disguised := *after
			disguised.Plan = c.original.Disguised(s.Probe, s.Evidence.Catalog)
			c.measured = &disguised
		}
	}
	return c
}

// task measures the query again with the values that decided its verdict.
func (c *conclusion) task() measure.Task {
	return measure.Task{Probe: c.subject.Probe, Last: measure.Profile{c.original}}
}

func tryGenericPlans(ctx context.Context, db measure.Measurer, all []*conclusion) error {
	if db == nil {
		return nil
	}
	all = slices.DeleteFunc(slices.Clone(all), func(c *conclusion) bool {
		p := c.subject.Probe
		return c.measured == nil || len(p.Params) == 0 || c.measured.TimedOut || slices.Contains(p.Off, rules.GenericPlan)
	})
	tasks := make([]measure.Task, len(all))
	for i, c := range all {
		tasks[i] = c.task()
	}
	custom, generic, err := measure.WorstGenericPlans(ctx, db, tasks)
	for i, m := range generic {
		pair := measure.Profile{custom[i], m}
		if all[i].review.Private {
			pair = pair.Conceal(all[i].subject.Probe)
		}
		all[i].custom, all[i].generic = pair[0], pair[1]
	}
	return err
}

// finish runs the rules and the adviser, and fills in the result.
func (c *conclusion) finish() {
	p, e, policy := c.subject.Probe, c.subject.Evidence, c.review.Policy
	in := c.adviceInput()
	e.Findings = rules.Check(rules.Input{
		Off: p.Off, Plan: in.Plan, Catalog: e.Catalog, Generated: in.Generated, Secured: in.Secured, Measured: e.Catalog != nil, Hidden: in.Hidden,
		Pages: cmp.Or(c.measured, &measure.Measurement{}).Pages, Limits: policy.Limits,
		Before: c.verdict.Decisive.Before, After: c.measured,
		Harms: c.harms(slices.Concat(c.verdict.Culprits, c.verdict.ChangedResults)), Unanalyzed: c.subject.Unanalyzed,
	})
	// A generic plan may be worst for other values than those that decided.
	e.Findings = append(e.Findings, rules.Check(rules.Input{Off: p.Off, Limits: policy.Limits, After: c.custom, Generic: c.generic})...)
	slices.SortStableFunc(e.Findings, judge.BySeverity)
	c.markFindings(e.Findings)
	// The rules read what the verdict compared, and their findings are evidence in turn.
	if len(e.Findings) > 0 && cmp.Or(policy.FailOn, policy.FailOnNew) != "" {
		c.verdict = judge.Decide(e, policy)
	}

	v := c.verdict
	c.result = QueryResult{
		ID: p.ID, Name: p.Name, File: p.File, Line: p.Line, SQL: p.SQL,
		Call: p.Call, excused: v.Excused, stopped: v.Stopped,
		Accepted: v.Accepted && v.Status == Passed, Was: c.subject.Was,
		Status: v.Status, Reasons: c.placedReasons(), Notes: slices.Concat(ignoredSettings(p), v.Notes, c.chosenRole(), c.sampled()),
		Before: v.Decisive.Before, After: v.Decisive.After, Changes: v.Decisive.Changes,
		Blame: c.blame(), Findings: e.Findings, Timeline: c.timeline(), Timing: c.subject.Timing,
	}
	if c.subject.Was != "" {
		c.result.Notes = append(c.result.Notes, "it was "+c.subject.Was)
	}
	if v.Production.After != nil {
		c.result.Production = &v.Production
	}
	// Advice answers a regression or a finding. An estimate may hide both.
	if in.Plan != nil && (in.Regressed || len(e.Findings) > 0 || !c.measured.Executed) {
		c.result.Advice = advice.Suggest(in)
	}
	if c.measured != nil && !c.result.unrunnable() {
		c.result.Baseline = c.baseline()
	}
}

// adviceInput has no plan for a query that did not run, or whose plan is incomplete.
func (c *conclusion) adviceInput() advice.Input {
	m, before, cat := c.measured, c.verdict.Decisive.Before, c.subject.Evidence.Catalog
	if m == nil || m.Plan.Abridged {
		return advice.Input{}
	}
	in := advice.Input{
		Plan: m.Plan, SQL: c.subject.Probe.SQL, Catalog: cat, Regressed: c.verdict.Status == Failed || c.verdict.Accepted,
		Generated: func(table string) bool { return m.Access(table).Generated },
	}
	if m.Binding != nil {
		in.Secured = m.Binding.Bound
	}
	in.Hidden = hiddenScans(m)
	if in.Regressed && before != nil {
		in.Before = before.Plan
		for table, index := range before.RemovedIndexes(cat) {
			in.Removed = append(in.Removed, advice.Removed{Table: table, Name: index.Name, Definition: index.Definition})
		}
	}
	return in
}

// hiddenScans returns the scans that the plan does not show.
func hiddenScans(m *measure.Measurement) (scans []advice.HiddenScan) {
	for _, a := range m.Tables {
		if a.HiddenRows > 0 {
			scans = append(scans, advice.HiddenScan{
				Table: a.Table, Rows: a.HiddenRows,
				Scans: max(a.SeqScans*a.HiddenRows/a.SeqRows, 1), Pages: a.HeapPages * a.HiddenRows / a.SeqRows,
			})
		}
	}
	return scans
}

// placedReasons adds to the server's refusal its place in the query's file.
func (c *conclusion) placedReasons() []judge.Reason {
	reasons, p := c.verdict.Reasons, c.subject.Probe
	if c.verdict.Excused {
		reasons[0].Text = textfile.Place(p.File, p.Line) + ": does not run here: " + reasons[0].Text
	}
	if c.measured != nil || reasons[0].Kind != judge.KindError {
		return reasons
	}
	events := c.subject.Evidence.Measured.Events
	problem := textfile.Problem{File: p.File, Line: p.Line, Message: reasons[0].Text}
	if line := events[len(events)-1].Outcome.Err.Line; line > 0 && p.SQLLine > 0 {
		problem.Line = p.SQLLine + line - 1
	}
	reasons[0].Text = problem.String()
	return reasons
}

// chosenRole says, of a query that failed under row-level security, whom planguard ran it as.
func (c *conclusion) chosenRole() []string {
	if c.verdict.Status != Failed || c.measured == nil || c.measured.Binding == nil {
		return nil
	}
	return c.measured.Binding.Notes()
}

// sampled says that the figures are not those of a whole run, if so.
func (c *conclusion) sampled() []string {
	if c.measured == nil || !c.measured.Sampled {
		return nil
	}
	return []string{fmt.Sprintf("it would read more than %s rows, so it wrote one row in %d, and its figures are worked out from those",
		plan.Number(measure.RowBudget), measure.SampleStep)}
}

func ignoredSettings(p *query.Probe) (notes []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
		if measure.Pinned(name) {
			notes = append(notes, "the setting "+name+" is ignored, because measuring depends on it")
		}
	}
	return notes
}

func (c *conclusion) baseline() *Baseline {
	p, e := c.subject.Probe, c.subject.Evidence
	b := NewBaseline(p, e.Origin)
	b.Profile = e.Measured.Events[len(e.Measured.Events)-1].Outcome.Profile.Stable()
	if c.review.Private {
		withoutDigests(b.Profile)
	}
	if e.Origin == judge.Captured {
		b.withoutConstants()
	}
	b.Drawn = drawn(b.Profile[0])
	if estimate := c.verdict.Production.After; estimate != nil {
		b.Production = measure.Profile{estimate}.Stable()
	}
	if e.Origin == judge.Live {
		_, b.Postgres = c.review.Live.Version()
	}
	return b
}

func proveAdvice(ctx context.Context, review Review, all []*conclusion) (err error) {
	var prover *prove.Prover
	for _, c := range all {
		r := &c.result
		if !slices.ContainsFunc(r.Advice, func(s advice.Suggestion) bool { return s.SQL != "" }) {
			continue
		}
		if prover == nil {
			if prover, err = prove.New(ctx, review.Database, review.Live, review.Private); err != nil {
				return err
			}
		}
		var notes []string
		if r.Advice, notes, err = prover.Prove(ctx, c.task(), r.Advice); err != nil {
			return err
		}
		r.Notes = append(r.Notes, notes...)
	}
	return nil
}
