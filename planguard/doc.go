// Package planguard checks queries' plans against a baseline.
//
// [Check] and [Diff] work on captured plans and live databases; package migrate
// works on goose migrations. All of them gather evidence about each query into a
// [Subject], and hand that to [Result.Conclude], which is the one way from
// evidence to a [Result]. Every report is a view of that Result.
//
// The work is done in the packages below: query reads queries, measure runs
// them, judge decides, and rules raises findings.
package planguard
