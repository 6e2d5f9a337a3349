package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/textfile"
)

// Acceptance asks for some of a result's regressions and findings to be accepted.
type Acceptance struct {
	// Names are those of queries, migrations and rules. Rules narrow it to their
	// findings: in the named queries and migrations, or else in all.
	Names  []string
	Reason string
}

// Accept writes into the lock the entries of what is named, and changes nothing
// else. The new migrations stay steps, and so go on failing any other query.
func (p *Project) Accept(ctx context.Context, a Acceptance, r Route, env lock.Environment, result *planguard.Result) error {
	c := choice{Acceptance: a, project: p, route: r, result: result, entries: map[string]*planguard.Baseline{}}
	if err := c.choose(); err != nil {
		return fmt.Errorf("nothing was accepted: %w", err)
	}
	err := lock.Update(ctx, p.LockPath, func(f *lock.File) {
		if f.Environment == nil {
			f.Environment = &env
		}
		for id, entry := range c.entries {
			if was := p.Moved[id]; was != "" {
				f.Rename(map[string]string{id: was})
			}
			if entry.Profile != nil {
				f.Queries[id] = entry
			} else if kept := f.Queries[id]; kept != nil {
				kept.Accepted = entry.Accepted
			}
		}
		f.Findings = append(f.Findings, c.findings...)
	})
	if err == nil {
		result.Updated = textfile.Relative(p.Dir, p.LockPath)
	}
	return err
}

// choice works out what an acceptance takes.
type choice struct {
	Acceptance
	project *Project
	route   Route
	result  *planguard.Result
	rules   []string

	// An entry with no figures only adds to the one that the lock has.
	entries  map[string]*planguard.Baseline
	findings []lock.Finding
}

func (c *choice) choose() error {
	var names []string
	for _, name := range c.Names {
		if rules.Exists(name) && len(c.queries(name)) == 0 {
			c.rules = append(c.rules, name)
		} else {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return c.takeEverywhere()
	}
	var faults []error
	for _, name := range names {
		faults = append(faults, c.take(name))
	}
	return errors.Join(faults...)
}

// queries returns the queries of a name or an ID, with all their cases.
func (c *choice) queries(name string) []*planguard.QueryResult {
	var found []*planguard.QueryResult
	for i := range c.result.Queries {
		q := &c.result.Queries[i]
		if q.Name == name || q.ID == name || strings.HasPrefix(q.Name, name+"/") || strings.HasPrefix(q.ID, name+"/") && strings.Contains(name, "#") {
			found = append(found, q)
		}
	}
	return found
}

func (c *choice) take(name string) error {
	queries := c.queries(name)
	if i := slices.IndexFunc(queries, func(q *planguard.QueryResult) bool { return q.File != queries[0].File }); i >= 0 {
		return fmt.Errorf("%s is in several files; write %s or %s", name, queries[0].ID, queries[i].ID)
	}
	known, taken := len(queries) > 0, false
	for _, q := range queries {
		took, err := c.takeQuery(q)
		if err != nil {
			return err
		}
		taken = taken || took
	}
	version, _ := strconv.ParseInt(name, 10, 64) // what is no number is no version
	for _, m := range c.result.Migrations {
		if len(queries) == 0 && (m.File == name || path.Base(m.File) == name || m.Version == version) {
			known, taken = true, c.takeMigration(m)
		}
	}
	switch {
	case !known:
		return fmt.Errorf("no query, migration or rule is named %s", name)
	case !taken && len(queries) == 0:
		return fmt.Errorf("%s has no finding to accept; a regression is accepted by its query's name", name)
	case !taken:
		return fmt.Errorf("%s has no regression or finding to accept", name)
	}
	return nil
}

func (c *choice) takeEverywhere() error {
	for i := range c.result.Queries {
		if q := &c.result.Queries[i]; len(c.chosen(q.Findings)) > 0 {
			if _, err := c.takeQuery(q); err != nil {
				return err
			}
		}
	}
	for _, m := range c.result.Migrations {
		c.takeMigration(m)
	}
	if len(c.entries)+len(c.findings) == 0 {
		return fmt.Errorf("there is no finding of %s to accept", strings.Join(c.rules, " or "))
	}
	return nil
}

// chosen returns the rules of the findings to accept: those that were named, or else those that fail.
func (c *choice) chosen(findings []judge.Finding) []string {
	return rulesOf(findings, func(f judge.Finding) bool {
		return slices.Contains(c.rules, f.Rule) || c.rules == nil && f.Fails(c.result.FailOn, c.result.FailOnNew)
	})
}

// chosenOrAny is chosen for what was named for its findings, though none of them fails: the new ones, or else all.
func (c *choice) chosenOrAny(findings []judge.Finding) []string {
	if chosen := c.chosen(findings); len(chosen) > 0 || c.rules != nil {
		return chosen
	}
	if fresh := rulesOf(findings, func(f judge.Finding) bool { return !f.Old }); len(fresh) > 0 {
		return fresh
	}
	return rulesOf(findings, func(judge.Finding) bool { return true })
}

func rulesOf(findings []judge.Finding, keep func(judge.Finding) bool) (ids []string) {
	for _, f := range findings {
		if f.Accepted == "" && keep(f) && !slices.Contains(ids, f.Rule) {
			ids = append(ids, f.Rule)
		}
	}
	return ids
}

// takeQuery reports whether the query has anything to accept.
func (c *choice) takeQuery(q *planguard.QueryResult) (bool, error) {
	if q.Baseline == nil && q.Status != planguard.Skipped {
		return false, fmt.Errorf("%s cannot be accepted, because it does not run: %s", q.Name, q.Reasons[0].Text)
	}
	regression, findings := c.rules == nil && (q.Regressed() || q.Accepted), c.chosen(q.Findings)
	if !regression {
		if findings = c.chosenOrAny(q.Findings); len(findings) == 0 {
			return false, nil
		}
	}

	entry, was := new(*q.Baseline), c.project.WorkingLock().Queries[q.ID]
	switch same := was != nil && was.Origin == judge.Scratch && was.Hash == entry.Hash; {
	case regression:
		entry.Accepted = planguard.Acceptance{Reason: c.Reason, Migrations: c.culprits(q)}
		if same {
			entry.Accepted.Findings = was.Accepted.Findings
		}
	case same:
		entry = &planguard.Baseline{Accepted: was.Accepted}
	case q.Regressed():
		return false, fmt.Errorf("%s has regressed too, and its finding cannot be accepted without that", q.Name)
	}
	reasons := map[string]string{}
	maps.Copy(reasons, entry.Accepted.Findings)
	for _, rule := range findings {
		reasons[rule] = c.Reason
	}
	entry.Accepted.Findings, c.entries[q.ID] = reasons, entry
	if slices.Contains(findings, rules.ChangedResult) {
		c.takeResultChanges(q)
	}
	return true, nil
}

// takeResultChanges records which migrations changed a query's result, so that a later change is not taken as accepted.
func (c *choice) takeResultChanges(q *planguard.QueryResult) {
	for _, m := range c.project.History.Migrations {
		changed := slices.ContainsFunc(q.Findings, func(f judge.Finding) bool { return f.Rule == rules.ChangedResult && f.File == m.File })
		if f := (lock.Finding{Migration: m.Name, Up: m.UpHash(), Rule: rules.ChangedResult, Reason: c.Reason}); changed && !slices.Contains(c.findings, f) {
			c.findings = append(c.findings, f)
		}
	}
}

// culprits returns the hashes of the steps that harmed a query.
func (c *choice) culprits(q *planguard.QueryResult) (hashes []string) {
	for _, m := range c.route.Steps {
		// Seeds that a step makes due are blamed without its version.
		if slices.ContainsFunc(q.Blame, func(b judge.Blame) bool {
			return b.HealedBy == 0 && (b.Version == m.Version || b.Cause == judge.CauseData)
		}) {
			hashes = append(hashes, m.UpHash())
		}
	}
	return hashes
}

func (c *choice) takeMigration(named planguard.Migration) bool {
	ids := c.chosenOrAny(named.Findings)
	for _, m := range c.project.History.Migrations {
		for _, rule := range ids {
			if m.Version == named.Version {
				c.findings = append(c.findings, lock.Finding{Migration: m.Name, Up: m.UpHash(), Rule: rule, Reason: c.Reason})
			}
		}
	}
	return len(ids) > 0
}
