package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/textfile"
)

// Unused says what the project holds that a check makes no use of.
func (p *Project) Unused() []string {
	notes := slices.Clone(p.notes)
	if ignored := p.History.Ignored; len(ignored) > 0 {
		notes = append(notes, "goose does not take "+strings.Join(ignored, ", ")+" for a migration; those are named like 00001_name.sql.")
	}
	if unused := p.Selection.Unused(p.Probes); len(unused) > 0 && p.Selection.Whole {
		notes = append(notes, fmt.Sprintf("The config has settings for %s, and there is no such query.", strings.Join(unused, ", ")))
	}
	return notes
}

// Gaps says in sentences what a check of the project will leave out.
func (p *Project) Gaps() []string {
	gaps := p.Unused()
	var inGo []string
	for _, m := range p.History.Migrations {
		if m.Go {
			inGo = append(inGo, m.Name)
		}
	}
	if len(inGo) > 0 && len(p.Command) == 0 {
		gaps = append(gaps, "Go migrations that do not register with goose, unless you set migrate_command. A check needs Go to build and run "+strings.Join(inGo, ", ")+".")
	}
	for _, probe := range p.Probes {
		why := probe.Skipped()
		if probe.Err != nil && probe.Skip == "" {
			why = textfile.NewProblem(p.Dir, probe.Err).String()
		}
		if why != "" {
			gaps = append(gaps, fmt.Sprintf("%s (%s): %s.", probe.Name, probe.File, why))
		}
	}
	return append(gaps, fmt.Sprintf("SQL that a query builder or an ORM makes at run time, until planguard record writes it down; only these %d queries are read.", len(p.Probes)))
}
