// Package migrate applies goose migrations to a scratch database, checks every
// query after each one, and says which migration regressed which query.
//
// [Check] is the whole job, as `planguard migrate-and-check` does it. Package
// migratetest runs it from a Go test, where Go migrations are compiled in. A
// [Session] keeps its server between checks and redoes only what changed.
//
// A check takes four moves. The project is read once (project.go) and split
// into a base, which the lock has accepted, and steps (route.go). Each state of
// the database on the way is a stage (stage.go), which the workbench builds
// (rebuild.go, step.go). The walk measures a query again wherever a step's
// effect may reach it (effect.go, walk.go). A pure function then follows those
// measurements to their culprits (story.go, culprit.go), and verdict.go puts
// the Result together.
package migrate
