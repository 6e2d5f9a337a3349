package plan

// Plan is one statement's EXPLAIN output. Its JSON form uses PostgreSQL's own
// keys, so a stored plan opens in any plan viewer.
type Plan struct {
	Root          *Node             `json:"Plan"`
	QueryText     string            `json:"Query Text,omitempty"`
	Settings      map[string]string `json:"Settings,omitempty"`
	Triggers      []Trigger         `json:"Triggers,omitempty"`
	PlanningTime  float64           `json:"Planning Time,omitempty"`
	ExecutionTime float64           `json:"Execution Time,omitempty"`
	// Line is where the plan starts in the text that it was read from.
	Line int `json:"-"`
}

// Trigger is the summary of one trigger's calls.
type Trigger struct {
	Name       string  `json:"Trigger Name,omitempty"`
	Constraint string  `json:"Constraint Name,omitempty"`
	Relation   string  `json:"Relation,omitempty"`
	Time       float64 `json:"Time,omitempty"`
	Calls      float64 `json:"Calls,omitempty"`
}

// Node is one step of a plan. Rows are per loop; blocks include the children's.
type Node struct {
	Type         string `json:"Node Type"`
	Relationship string `json:"Parent Relationship,omitempty"`
	Schema       string `json:"Schema,omitempty"`
	Relation     string `json:"Relation Name,omitempty"`
	Alias        string `json:"Alias,omitempty"`
	Index        string `json:"Index Name,omitempty"`

	StartupCost float64 `json:"Startup Cost,omitempty"`
	TotalCost   float64 `json:"Total Cost,omitempty"`
	PlanRows    float64 `json:"Plan Rows,omitempty"`
	ActualRows  float64 `json:"Actual Rows,omitempty"`
	ActualLoops float64 `json:"Actual Loops,omitempty"`

	IndexCond string `json:"Index Cond,omitempty"`
	Filter    string `json:"Filter,omitempty"`

	SharedHit   int64 `json:"Shared Hit Blocks,omitempty"`
	SharedRead  int64 `json:"Shared Read Blocks,omitempty"`
	TempWritten int64 `json:"Temp Written Blocks,omitempty"`

	Children []*Node `json:"Plans,omitempty"`
}
