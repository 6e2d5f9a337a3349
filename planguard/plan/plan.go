package plan

// Plan is one statement's EXPLAIN output. Its JSON form uses PostgreSQL's own
// keys, so a stored plan opens in any plan viewer. Times are in milliseconds.
type Plan struct {
	Root            *Node             `json:"Plan"`
	QueryText       string            `json:"Query Text,omitempty"`
	QueryParameters string            `json:"Query Parameters,omitempty"`
	Settings        map[string]string `json:"Settings,omitempty"`
	Triggers        []Trigger         `json:"Triggers,omitempty"`
	JIT             *jit              `json:"JIT,omitempty"`
	PlanningTime    float64           `json:"Planning Time,omitempty"`
	ExecutionTime   float64           `json:"Execution Time,omitempty"`
	// Line is where the plan starts in the text that it was read from.
	Line int `json:"-"`
	// Abridged is set for a text plan whose last steps were left out above its
	// summary. Its totals hold, and its tree is only the start of the real one.
	Abridged bool `json:"-"`
}

// Trigger is the summary of one trigger's calls. The text format gives a
// constraint's trigger a Name only under VERBOSE, and a Relation only when the
// statement fired triggers on several tables.
type Trigger struct {
	Name       string  `json:"Trigger Name,omitempty"`
	Constraint string  `json:"Constraint Name,omitempty"`
	Relation   string  `json:"Relation,omitempty"`
	Time       float64 `json:"Time,omitempty"`
	Calls      float64 `json:"Calls,omitempty"`
}

// jit is the summary of just-in-time compilation.
type jit struct {
	Functions int64 `json:"Functions,omitempty"`
	// Timing is the time spent compiling, summed over all processes.
	Timing struct {
		Total float64 `json:"Total,omitempty"`
	} `json:"Timing,omitzero"`
}

// Node is one step of a plan. Rows and times are per loop; blocks are totals
// and include the children's. Sizes are in kB. Whatever format a node was read
// from, its fields have the values of the JSON format: "HashAggregate" is the
// Type "Aggregate" with the Strategy "Hashed".
type Node struct {
	Type          string `json:"Node Type"`
	Strategy      string `json:"Strategy,omitempty"`     // Plain, Sorted, Hashed, Mixed
	PartialMode   string `json:"Partial Mode,omitempty"` // Simple, Partial, Finalize
	Operation     string `json:"Operation,omitempty"`    // Insert, Update, Delete, Merge, Select
	Command       string `json:"Command,omitempty"`      // of a SetOp: Except, Intersect All
	Provider      string `json:"Custom Plan Provider,omitempty"`
	Relationship  string `json:"Parent Relationship,omitempty"` // Outer, Inner, Member, Subquery, InitPlan, SubPlan
	SubplanName   string `json:"Subplan Name,omitempty"`        // "SubPlan 1", "CTE totals"
	ParallelAware bool   `json:"Parallel Aware,omitempty"`
	AsyncCapable  bool   `json:"Async Capable,omitempty"`
	JoinType      string `json:"Join Type,omitempty"` // Inner, Left, Right, Full, Semi, Anti, Right Semi, Right Anti
	InnerUnique   bool   `json:"Inner Unique,omitempty"`
	// Disabled is reported from PostgreSQL 18 on. Earlier versions add 1e10 to
	// the cost instead.
	Disabled bool `json:"Disabled,omitempty"`

	ScanDirection string `json:"Scan Direction,omitempty"`
	Index         string `json:"Index Name,omitempty"`
	Schema        string `json:"Schema,omitempty"` // only under VERBOSE
	Relation      string `json:"Relation Name,omitempty"`
	Function      string `json:"Function Name,omitempty"`
	CTE           string `json:"CTE Name,omitempty"`
	Alias         string `json:"Alias,omitempty"`

	StartupCost       float64 `json:"Startup Cost,omitempty"`
	TotalCost         float64 `json:"Total Cost,omitempty"`
	PlanRows          float64 `json:"Plan Rows,omitempty"`
	PlanWidth         int64   `json:"Plan Width,omitempty"`
	ActualStartupTime float64 `json:"Actual Startup Time,omitempty"`
	ActualTotalTime   float64 `json:"Actual Total Time,omitempty"`
	ActualRows        float64 `json:"Actual Rows,omitempty"`
	ActualLoops       float64 `json:"Actual Loops,omitempty"`

	Output         []string `json:"Output,omitempty"`
	FunctionCall   string   `json:"Function Call,omitempty"`
	IndexCond      string   `json:"Index Cond,omitempty"`
	OrderBy        string   `json:"Order By,omitempty"`
	RecheckCond    string   `json:"Recheck Cond,omitempty"`
	TIDCond        string   `json:"TID Cond,omitempty"`
	HashCond       string   `json:"Hash Cond,omitempty"`
	MergeCond      string   `json:"Merge Cond,omitempty"`
	JoinFilter     string   `json:"Join Filter,omitempty"`
	OneTimeFilter  string   `json:"One-Time Filter,omitempty"`
	RunCondition   string   `json:"Run Condition,omitempty"`
	Filter         string   `json:"Filter,omitempty"`
	ConflictFilter string   `json:"Conflict Filter,omitempty"`
	CacheKey       string   `json:"Cache Key,omitempty"`
	SortKey        []string `json:"Sort Key,omitempty"`
	PresortedKey   []string `json:"Presorted Key,omitempty"`
	GroupKey       []string `json:"Group Key,omitempty"`

	RemovedByFilter         float64 `json:"Rows Removed by Filter,omitempty"`
	RemovedByJoinFilter     float64 `json:"Rows Removed by Join Filter,omitempty"`
	RemovedByRecheck        float64 `json:"Rows Removed by Index Recheck,omitempty"`
	RemovedByConflictFilter float64 `json:"Rows Removed by Conflict Filter,omitempty"`

	// These are totals over all loops.
	HeapFetches     int64 `json:"Heap Fetches,omitempty"`
	IndexSearches   int64 `json:"Index Searches,omitempty"`
	ExactHeapBlocks int64 `json:"Exact Heap Blocks,omitempty"`
	LossyHeapBlocks int64 `json:"Lossy Heap Blocks,omitempty"`
	SubplansRemoved int64 `json:"Subplans Removed,omitempty"`

	memory
	HashBuckets         int64  `json:"Hash Buckets,omitempty"`
	HashBatches         int64  `json:"Hash Batches,omitempty"`
	OriginalHashBatches int64  `json:"Original Hash Batches,omitempty"`
	PlannedPartitions   int64  `json:"Planned Partitions,omitempty"`
	Storage             string `json:"Storage,omitempty"` // Memory, Disk
	MaximumStorage      int64  `json:"Maximum Storage,omitempty"`
	CacheHits           int64  `json:"Cache Hits,omitempty"`
	CacheMisses         int64  `json:"Cache Misses,omitempty"`
	CacheEvictions      int64  `json:"Cache Evictions,omitempty"`

	WorkersPlanned int64 `json:"Workers Planned,omitempty"`
	// WorkersLaunched is nil when the plan does not say.
	WorkersLaunched *int64   `json:"Workers Launched,omitempty"`
	Workers         []worker `json:"Workers,omitempty"`

	ConflictResolution string   `json:"Conflict Resolution,omitempty"` // NOTHING, UPDATE
	ConflictIndexes    []string `json:"Conflict Arbiter Indexes,omitempty"`
	ConflictingTuples  float64  `json:"Conflicting Tuples,omitempty"`
	TuplesInserted     float64  `json:"Tuples Inserted,omitempty"`
	TuplesUpdated      float64  `json:"Tuples Updated,omitempty"`
	TuplesDeleted      float64  `json:"Tuples Deleted,omitempty"`

	SharedHit     int64 `json:"Shared Hit Blocks,omitempty"`
	SharedRead    int64 `json:"Shared Read Blocks,omitempty"`
	SharedDirtied int64 `json:"Shared Dirtied Blocks,omitempty"`
	SharedWritten int64 `json:"Shared Written Blocks,omitempty"`
	LocalHit      int64 `json:"Local Hit Blocks,omitempty"`
	LocalRead     int64 `json:"Local Read Blocks,omitempty"`
	TempRead      int64 `json:"Temp Read Blocks,omitempty"`
	TempWritten   int64 `json:"Temp Written Blocks,omitempty"`

	Children []*Node `json:"Plans,omitempty"`
}

// memory is how one process sorted or hashed. Sizes are in kB. It is embedded
// because EXPLAIN puts these keys among those of a node or a worker.
type memory struct {
	SortMethod      string     `json:"Sort Method,omitempty"`
	SortSpaceUsed   int64      `json:"Sort Space Used,omitempty"`
	SortSpaceType   string     `json:"Sort Space Type,omitempty"` // Memory, Disk
	FullSortGroups  sortGroups `json:"Full-sort Groups,omitzero"`
	PresortedGroups sortGroups `json:"Pre-sorted Groups,omitzero"`
	HashAggBatches  int64      `json:"HashAgg Batches,omitempty"`
	PeakMemory      int64      `json:"Peak Memory Usage,omitempty"`
	DiskUsage       int64      `json:"Disk Usage,omitempty"`
}

// sortGroups describes the batches of an Incremental Sort.
type sortGroups struct {
	Count   int64    `json:"Group Count,omitempty"`
	Methods []string `json:"Sort Methods Used,omitempty"`
}

// worker is one parallel worker's use of memory in a node.
type worker struct {
	Number int64 `json:"Worker Number"`
	memory
}
