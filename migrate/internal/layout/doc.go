// Package layout finds a project's migrations, queries and seeds, so that
// planguard needs no configuration.
//
// One search of the project's folders finds its goose folders and sqlc configs.
// A database is a goose folder with the queries that belong to it: those of the
// sqlc entries that list it as their schema or, without sqlc, the nearest
// folders of queries. [Discover] picks one database, [Databases] lists them all,
// and [Queries] serves commands that need no migrations.
//
// Every guess, and everything left out, is stated in [Layout].Found. Where
// nothing chooses between databases, the package does not either: its error
// gives the flags that do.
package layout
