// Package advice suggests indexes and rewrites that make a query cheaper.
//
// [Suggest] looks at the scans that waste work (scan.go). It reads their
// conditions and join keys (condition.go) and their sort keys (order.go), works
// out the index that each scan needs (need.go), and suggests it unless an
// existing one would do (index.go). A condition that no index can serve as it
// is written gets a rewrite instead (rewrite.go). An index that a migration
// removed comes before all of these (restore.go), and scans that the plan does
// not show are traced to foreign keys (hidden.go).
//
// Nothing here touches a database. A caller proves a [Suggestion] by running
// its [Suggestion.BlockingSQL]. SQL is parsed only for a plan that wastes work.
package advice
