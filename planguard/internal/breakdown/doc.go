// Package breakdown works out what the steps of a plan do, as findings and index
// advice both need to know it: how often a step runs, how many rows it reads
// and keeps, whether something above stops it early, and its share of the
// statement's work.
//
// [New] gives a [Step] for each node, and an [Access] for each reading of a
// table, in which the scans of its partitions count as one. The figures are
// measured where the plan was executed and estimated where it was not, so
// callers seldom need to tell the two apart. No SQL is parsed here.
package breakdown
