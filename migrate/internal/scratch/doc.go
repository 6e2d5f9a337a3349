// Package scratch provides the throw-away database that migrations run on.
//
// [Open] gives a [Server] of one of two kinds. A private server is started from
// installed programs in a temporary folder, reachable only through a socket
// there. A user's server is named by a URL; planguard creates databases on it
// and drops them again, and [Server.Guard] refuses SQL that would change anything else.
//
// Either kind has one working database, which [Server.Config] connects to:
//
//	server, err := scratch.Open(ctx, scratch.Config{})
//	defer server.Close()
//	meta, ok, err := server.Load(ctx, key) // as an earlier run saved it
//	if !ok {
//		err = server.Reset(ctx) // empty
//		// migrate, load rows
//		err = server.Save(ctx, key, meta)
//	}
//
// [Server.Save] and [Server.Load] carry a private server's state from run to
// run. A [Snapshot] holds it within one run, on either kind.
//
// Nothing outlives a run. If planguard is killed, the private server stops, and
// the next run removes the folder or databases that were left.
//
// Below internal, install finds or downloads the programs, cluster runs them,
// cache stores their files, and serverwide finds the statements that Guard refuses.
package scratch
