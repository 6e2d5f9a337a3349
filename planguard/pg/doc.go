// Package pg holds what every part of planguard needs to know about PostgreSQL.
//
//   - The schema: [Load] reads a [Catalog] of tables, indexes, constraints and types.
//   - Connections: [ParseURL] reads a URL without leaking its password, [Exec]
//     and [Rows] run SQL, and [SetConfig] applies settings such as [Pinned].
//   - A scratch database's standing [Clock]: [StandIns] creates it, [Clock.Pin]
//     points SQL to it, and [Unpin] hides that again.
//   - Errors: [Refusal] tells a refused statement from a failing server, [Code]
//     gives the SQLSTATE, and [Message] and [ErrorLine] word and place the error.
package pg
