package scratch

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// ErrSnapshotGone is returned for a snapshot that was dropped, or was discarded
// by [Server.Load] or the server's death.
var ErrSnapshotGone = errors.New("the snapshot no longer exists")

// Snapshot is a copy of the working database on the same server, with the same
// OIDs. Snapshots can be restored in any order, any number of times.
type Snapshot struct {
	server *Server
	name   string
	bytes  int64
}

// Snapshot copies the working database, ending its sessions. The copy has the
// planner's statistics, but not the counters of the pg_stat views.
func (s *Server) Snapshot(ctx context.Context) (*Snapshot, error) {
	p := &Snapshot{server: s}
	err := s.do(ctx, func() error {
		p.name = s.admin.nextSnapshotName()
		err := s.host.snapshot(ctx, p.name)
		if err == nil {
			p.bytes, err = queryValue[int64](ctx, s.admin, "SELECT pg_database_size($1::name)", p.name)
		}
		if err != nil {
			// Close drops whatever this cannot.
			cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
			defer cancel()
			_ = s.host.dropSnapshot(cleanup, p.name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Config connects to the copy itself. What is committed there is part of any
// later Restore. Roles belong to the server, so the copy sees the present ones.
func (p *Snapshot) Config() *pgx.ConnConfig {
	config := p.server.Config()
	config.Database = p.name
	return config
}

// Restore makes the working database, its settings and the roles what they were
// when the copy was made. It ends the sessions of both databases.
func (p *Snapshot) Restore(ctx context.Context) error {
	return p.server.do(ctx, func() error { return p.server.host.restore(ctx, p.name) })
}

// Drop removes the copy, if it still exists. Close drops every copy.
func (p *Snapshot) Drop(ctx context.Context) error {
	err := p.server.do(ctx, func() error { return p.server.host.dropSnapshot(ctx, p.name) })
	if errors.Is(err, errClosed) {
		return nil
	}
	return err
}

// Bytes returns the size of the copy on disk.
func (p *Snapshot) Bytes() int64 { return p.bytes }
