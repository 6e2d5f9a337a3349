package rules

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
	rank := map[Severity]int{Low: 1, Medium: 2, High: 3}
	return rank[limit] > 0 && rank[s] >= rank[limit]
}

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
}
