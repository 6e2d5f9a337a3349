// Package migrate applies goose migrations to a scratch database, checks every
// query after each one, and says which migration regressed which query.
//
// [Check] is the whole job, as `planguard migrate-and-check` does it. Package
// migratetest runs it from a Go test, where Go migrations are compiled in. A
// [Session] keeps its server between checks and redoes only what changed.
// [Compare] runs one project on two servers.
package migrate
