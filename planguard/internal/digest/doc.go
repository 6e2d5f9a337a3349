// Package digest fingerprints the rows that a query returns, so that a change
// to them can be told from what SQL leaves open: the order of rows, the order
// inside an aggregate, ties under a LIMIT, and volatile values.
//
// [For] reads the statement and says whether and how it can be fingerprinted.
// [Read] hashes its rows, [Steady] drops what two runs disagree on, and
// [Compare] words the difference between two fingerprints.
package digest
