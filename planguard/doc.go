// Package planguard measures queries and judges them against a baseline.
//
// Data flows one way. [Probes] turns queries into the cases to run. A
// [Database] measures each as a [Measurement], always in a transaction that is
// rolled back. [Judge], a pure function, compares two measurements.
// [Database.Review] adds findings, index advice and its proof. What comes of it
// all is a [Result], of which every report is a view.
//
// [Check] runs that sequence once, for captured plans and for a live database.
// Package migrate runs it after each goose migration.
package planguard
