package measure

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Replica is a copy of a scratch database on the same server.
type Replica struct {
	Config *pgconn.Config
	Copies Copies
	// Release is called when it is no longer needed.
	Release func()
}

// replicasFor returns how many replicas, up to a limit, pay for themselves against the time
// that the writes are expected to take. Measurements do not depend on their number.
func (d *Database) replicasFor(writes time.Duration, most int) (n int) {
	if d.state.Replicate == nil || writes == 0 {
		return 0
	}
	const perDatabase, perPage = 100 * time.Millisecond, 7 * time.Microsecond
	cost := perDatabase
	for _, t := range d.Catalog().Tables {
		cost += time.Duration(t.Pages) * perPage
		for _, index := range t.Indexes {
			cost += time.Duration(index.Pages) * perPage
		}
	}
	// The n-th replica saves a share of 1/n - 1/(n+1).
	for n < most && writes/time.Duration((n+1)*(n+2)) > cost*3/2 {
		n++
	}
	return n
}

// replicate makes up to n replicas.
func (d *Database) replicate(ctx context.Context, n int) (replicas []Replica, err error) {
	for range n {
		closeSessions(d.sessions...)
		clear(d.sessions)
		replica, err := d.state.Replicate(ctx)
		if err != nil {
			break // the original can do it all, and if it cannot, says why
		}
		replicas = append(replicas, replica)
	}
	_, err = d.session(ctx, 0)
	return replicas, err
}

// The server tells all its sessions, of every database, of each change to a catalog, through a
// queue of 4,096 messages. A session that is busy while more than that go by forgets all it has cached,
// and its statement reads some metapages again. So the cleaning up pauses before it has sent that many.
const mostMessages = 3000

// turnstile lets cleaning up wait for the measurements that are under way.
type turnstile struct {
	measuring sync.RWMutex
	messages  atomic.Int64
}

// pass records that about so many messages were sent, and waits if need be.
func (t *turnstile) pass(messages int) {
	if t.messages.Add(int64(messages)) > mostMessages {
		t.measuring.Lock()
		defer t.measuring.Unlock()
		t.messages.Store(0)
	}
}
