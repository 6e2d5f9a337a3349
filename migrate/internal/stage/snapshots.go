package stage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard/measure"
)

// snapshotBudget is the disk space that a session's snapshots may take.
const snapshotBudget = 3 << 30

// A check may have to go back to a step of its route, for its Down or a part of its file.
// So that this never means replaying a long history, a snapshot is taken once a replay would take
// this long: seldom on the way forward, and more often once the check has begun to go back.
const longReplay, repeatedReplay = 600 * time.Millisecond, 400 * time.Millisecond

// snapshotIfDear takes a snapshot of the working database before it is changed to hold st, if it would be dear to make again.
func (b *Builder) snapshotIfDear(ctx context.Context, st *Stage) {
	limit, from := longReplay, st.Parent
	switch down, _ := st.Migration().Reversed(); {
	case from.next != nil:
		limit = repeatedReplay
	case down == nil && !st.Migration().WithoutTransaction():
		return
	default:
		limit *= time.Duration(1 + 12*b.snapshotBytes()/snapshotBudget) // so that the budget lasts for a long route
	}
	var replay time.Duration
	for at := from; at != nil && at.snapshot == nil; at = at.Parent {
		if replay += at.took; at.Remade {
			break
		}
	}
	if replay > limit && !from.aside {
		_ = b.Snapshot(ctx, from) // without room for it, the check only takes longer
	}
}

// replicate copies the working database, for as long as one call of [measure.Database.Measure].
func (b *Builder) replicate(ctx context.Context) (measure.Replica, error) {
	b.sweep(ctx)
	snapshot, err := b.server.Snapshot(ctx)
	if err != nil {
		return measure.Replica{}, err
	}
	copies := b.server.Copies()
	return measure.Replica{Config: forMeasuring(snapshot.Config()), Copies: copies, Release: func() {
		copies.Clear()
		b.retire(ctx, snapshot)
	}}, nil
}

// Snapshot takes a snapshot of a stage, if it has none.
func (b *Builder) Snapshot(ctx context.Context, st *Stage) (err error) {
	if st.snapshot != nil {
		return nil
	}
	if err := b.restore(ctx, st); err != nil {
		return err
	}
	b.disconnect()
	b.sweep(ctx)
	if st.snapshot, err = b.server.Snapshot(ctx); err != nil {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	b.snapshots = append(b.snapshots, st)
	for len(b.snapshots) > 2 && b.snapshotBytes() > snapshotBudget {
		b.release(ctx, b.snapshots[0])
	}
	return nil
}

func (b *Builder) snapshotBytes() (total int64) {
	for _, st := range b.snapshots {
		total += st.snapshot.Bytes()
	}
	return total
}

func (b *Builder) touch(st *Stage) {
	b.snapshots = append(slices.DeleteFunc(b.snapshots, func(s *Stage) bool { return s == st }), st)
}

// release gives up a stage's snapshot.
func (b *Builder) release(ctx context.Context, st *Stage) {
	if st.snapshot == nil {
		return
	}
	if b.opened == st {
		b.disconnect()
	}
	b.retire(ctx, st.snapshot)
	st.snapshot = nil
	b.snapshots = slices.DeleteFunc(b.snapshots, func(s *Stage) bool { return s == st })
}

// retire has a snapshot dropped at the next chance.
func (b *Builder) retire(ctx context.Context, snapshot *scratch.Snapshot) {
	// On a user's server a snapshot may hold on to a role that has to go.
	if b.stale = append(b.stale, snapshot); !b.server.Private() {
		b.sweep(context.WithoutCancel(ctx))
	}
}

// sweep drops the stale snapshots, until ctx ends.
func (b *Builder) sweep(ctx context.Context) {
	for ; len(b.stale) > 0 && ctx.Err() == nil; b.stale = b.stale[1:] {
		_ = b.stale[0].Drop(context.WithoutCancel(ctx)) // closing the server removes what is left
	}
}
