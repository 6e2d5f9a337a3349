package stats

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Notes returns, in sentences, where the plans may differ from production's.
// What the server cannot reproduce is among them once [Model.With] has run.
func (m *Model) Notes() []string {
	var tables, others, unanalyzed, estimated, rejected []string
	for _, r := range m.Relations {
		switch {
		case r.OID != 0:
			if r.Rows < 0 && r.Pages > 0 {
				unanalyzed = append(unanalyzed, r.label())
			}
			estimated = append(estimated, r.estimates()...)
			for _, c := range r.Columns {
				if c.Number != 0 && c.Rejected {
					rejected = append(rejected, r.label()+"."+c.Name)
				}
			}
		case r.Seen:
		case len(r.Columns) > 0 && r.Columns[0].Name != "":
			tables = append(tables, r.label())
		default:
			others = append(others, r.label())
		}
	}
	var notes []string
	add := func(names []string, format string) {
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, joinNames(slices.Compact(slices.Sorted(slices.Values(names))))))
		}
	}
	add(m.Lacking, "The statistics lack these tables, which are planned on their scratch rows: %s.")
	add(tables, "The statistics describe tables that the schema lacks: %s.")
	add(others, "The statistics describe indexes or empty tables that the schema lacks: %s.")
	add(unanalyzed, "Production has never analyzed %s, so only the size is known.")
	add(estimated, "Estimated at production's scale, since the statistics lack them: %s.")
	add(rejected, "Production's values do not fit the type of %s, so only their frequencies are used.")
	add(m.Extended, "The extended statistics of %s are not in the file, so columns count as independent.")
	if !m.Clock.IsZero() {
		notes = append(notes, "For production's plans the clock stands at "+m.Clock.Format("2006-01-02 15:04 MST")+", when the statistics seem to have been gathered.")
	}
	if m.Unsized {
		notes = append(notes, "Production's sizes cannot be reproduced on this server. The planner sees production's rows in the scratch tables' few pages, "+
			"so it underrates reading from disk and parallel plans, and takes the ends of a range from the scratch rows. The private server has no such limit on Linux and macOS.")
	}
	return notes
}

// estimates names what is estimated in a table.
func (r *relation) estimates() []string {
	if r.Estimated {
		return []string{r.label()}
	}
	var names []string
	for _, c := range r.Columns {
		if c.Estimated {
			names = append(names, r.label()+"."+c.Name)
		}
	}
	for _, index := range r.Indexes {
		if index.Estimated {
			names = append(names, index.label())
		}
	}
	return names
}

// maxListed is how many names a sentence spells out.
const maxListed = 10

// joinNames joins names for a sentence, quoting those that are not plain text.
func joinNames(names []string) string {
	shown := make([]string, min(len(names), maxListed))
	for i := range shown {
		shown[i] = names[i]
		if quoted := strconv.Quote(names[i]); len(quoted) != len(names[i])+2 {
			shown[i] = quoted
		}
	}
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-maxListed)
	}
	return strings.Join(shown, ", ")
}

// counted returns a number with its noun.
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
