package plan

// ChangeKind says what sort of difference a [Change] is.
type ChangeKind string

// The kinds of [Change].
const (
	AccessChanged    ChangeKind = "access"
	ConditionChanged ChangeKind = "condition"
	JoinChanged      ChangeKind = "join"
	JoinOrderChanged ChangeKind = "join-order"
	SortChanged      ChangeKind = "sort"
	SpillChanged     ChangeKind = "spill"
	EstimateChanged  ChangeKind = "estimate"
	RowsChanged      ChangeKind = "rows"
	StepChanged      ChangeKind = "step"
)

// Change is one difference between two plans, in words for a user. Reports show
// it as "Subject  Before → After".
type Change struct {
	Kind    ChangeKind `json:"kind"`
	Subject string     `json:"subject"` // a table, or a word such as "sort"
	Before  string     `json:"before"`
	After   string     `json:"after"`
	// BeforeNode and AfterNode are the nodes concerned, where there are any.
	BeforeNode *Node `json:"-"`
	AfterNode  *Node `json:"-"`
	// BeforeNodes and AfterNodes are all of them, when one change stands for
	// several, as for the partitions of a table.
	BeforeNodes []*Node `json:"-"`
	AfterNodes  []*Node `json:"-"`
}
