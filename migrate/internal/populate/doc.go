// Package populate gives the tables of a scratch database rows and statistics,
// so that plans on it mean something.
//
// [LoadSeeds] and [Seed.Run] load the user's own rows. [Fill] generates rows for
// the other tables, and is called again after each migration to catch up with
// the schema; a [State] carries what it has done from one call to the next.
// [Settle] then brings each table whose rows changed to one canonical physical
// state, and [Analyze] renews statistics alone.
//
// The same schema, config and seeds give the same rows, sizes and statistics,
// for a superuser and for the database's owner, with any number of sessions.
//
// Fill's steps are: see what needs doing (pending.go), order the tables by their
// foreign keys (order.go), make each table's rows (generate.go, and the internal
// package synth), write them (write.go) with triggers turned off (suspend.go),
// and refresh materialized views (views.go).
package populate
