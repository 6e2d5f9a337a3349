package judge

import "slices"

// Severity ranks findings.
type Severity string

// The severities, from least to most.
const (
	Low    Severity = "low"
	Medium Severity = "medium"
	High   Severity = "high"
)

// Reaches reports whether s is at least as severe as limit. Nothing reaches
// the empty limit.
func (s Severity) Reaches(limit Severity) bool {
	return limit.rank() > 0 && s.rank() >= limit.rank()
}

func (s Severity) rank() int { return slices.Index([]Severity{Low, Medium, High}, s) + 1 }

// Finding is something that a rule noticed about a query or a migration.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix,omitempty"`
	// File and Line name the migration statement that the finding is about.
	// They are empty when it is about the query itself.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Old is set when it was there before the changes under review.
	Old bool `json:"old,omitempty"`
	// Accepted is the reason for which it was accepted, if it was.
	Accepted string `json:"accepted,omitempty"`
}

// Fails reports whether the finding fails a run in which findings do from one
// severity up, and new findings from another.
func (f Finding) Fails(on, onNew Severity) bool {
	return f.Accepted == "" && (f.Severity.Reaches(on) || !f.Old && f.Severity.Reaches(onNew))
}

// BySeverity orders findings from the most severe.
func BySeverity(a, b Finding) int { return b.Severity.rank() - a.Severity.rank() }
