package judge

import (
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

// Status is the state of a query, a migration or a whole run.
type Status string

// A query is passed, new, failed, inconclusive, skipped or error. A migration
// is locked, passed, failed or error. A run is passed, failed or error.
const (
	Passed       Status = "passed"
	New          Status = "new"
	Failed       Status = "failed"
	Inconclusive Status = "inconclusive"
	Skipped      Status = "skipped"
	Errored      Status = "error"
	Locked       Status = "locked"
)

// Verdict is what the evidence says of a query.
type Verdict struct {
	Status Status
	// Reasons say why the status is failed, inconclusive, skipped or error.
	Reasons []Reason
	// Notes are remarks that fail nothing.
	Notes []string
	// Decisive holds the two measurements that the status rests on, and
	// Production the two estimates under production's statistics.
	Decisive, Production Pair
	// States holds the query's state after each event. It is nil under [Policy.Update].
	States []State
	// Culprits are the events that made the query worse or broke it, healed or
	// not, and ChangedResults those that changed the rows that it returns.
	Culprits, ChangedResults []Culprit
	// Stopped is set when it ran before and is now refused with every set of values, which cannot be accepted.
	Stopped bool
	// Rebased is set when the query is worse on this server than in a foreign
	// baseline before anything has happened to it, which fails nothing.
	Rebased bool
	// Excused is set when the query is skipped in place of an error, because of its [Doubt].
	Excused bool
	// Accepted is set when the query passes only because the lock has accepted its regression. Reasons then say how it is worse.
	Accepted bool
}

// Pair is two measurements with one set of values. Before is nil for a new
// query, and After for one that did not run.
type Pair struct {
	Before, After *measure.Measurement
	Changes       []plan.Change
}

// Reason is one ground for a verdict. It shows as a label, which may be empty,
// and its text, such as "pages" and "5 → 74 (14.8×)".
type Reason struct {
	Kind  Kind   `json:"kind"`
	Label string `json:"label,omitempty"`
	Text  string `json:"text"`
}

// Kind says what a [Reason] is about.
type Kind string

// The kinds of reason. A reason's label is its kind, but for the last two.
const (
	KindPages    Kind = "pages"
	KindRead     Kind = "rows read"
	KindTemp     Kind = "temp"
	KindCost     Kind = "cost"
	KindEstimate Kind = "estimate" // a row misestimate
	KindTimeout  Kind = "timeout"
	KindOrder    Kind = "order"
	KindShape    Kind = "shape"
	KindIndex    Kind = "index" // an index kept its name and changed its keys
	KindRows     Kind = "rows"  // the query returns other rows
	KindFinding  Kind = "finding"
	KindError    Kind = "error" // the server refuses the query

	KindTable    Kind = "table"    // work in one table, which is the label
	KindUnjudged Kind = "unjudged" // why there is no judgement; it has no label
)

func because(kind Kind, text string) Reason { return Reason{kind, string(kind), text} }

func unjudged(text string) Reason { return Reason{Kind: KindUnjudged, Text: text} }

// State is how a query stands after an event.
type State string

// The states.
const (
	StateInvalid State = "invalid" // not valid yet
	StateOK      State = "ok"
	StateWorse   State = "worse"
	StateBroken  State = "broken"
	StateHealed  State = "healed" // as good as it was before it became worse
)

// Culprit is an event that harmed a query.
type Culprit struct {
	Event *Event
	// Before and After are the measurements around it. After is nil if the query no longer ran.
	Before, After *measure.Measurement
	Broke         bool
	// Accepted is set when the lock has accepted the harm.
	Accepted bool
	// Difference says how the query's rows changed, if that is the harm.
	Difference string
	// HealedBy is the later event that undid the harm, if any.
	HealedBy *Event
	// Contributors are the earlier events whose small steps added up with this one.
	Contributors []*Event
}

// Blame is a [Culprit] in the user's terms.
type Blame struct {
	Cause Cause `json:"cause"`
	// Version and File name the migration. Line and Statement name its culprit
	// statement, where that can be told.
	Version   int64  `json:"version,omitempty"`
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Statement string `json:"statement,omitempty"`
	// Effect says what the migration did to the query's indexes, where the statement does not.
	Effect string `json:"effect,omitempty"`
	// Broke is set when the query no longer runs.
	Broke bool `json:"broke,omitempty"`
	// HealedBy is the later migration that undid the harm.
	HealedBy int64 `json:"healed_by,omitempty"`
	// Accepted is set for history that the lock has accepted. It fails nothing.
	Accepted bool `json:"accepted,omitempty"`
	// Reason is the one that was given to planguard accept.
	Reason string `json:"reason,omitempty"`
	// Contributors are earlier migrations whose small steps added up with this one.
	Contributors []int64 `json:"contributors,omitempty"`
}

// Open reports whether the harm is still there and counts against the run.
func (b Blame) Open() bool { return b.HealedBy == 0 && !b.Accepted }
