package measure

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

// Measure runs the tasks and returns their outcomes in the same order. Reads run side by
// side. A write has its database to itself, and on a scratch one it is cleaned up after, so that
// no query sees another's traces. Where there are many writes, replicas of the database take them meanwhile.
//
// An error means that the database could not be used, not that a query is wrong.
func (d *Database) Measure(ctx context.Context, tasks []Task) ([]Outcome, error) {
	if err := d.prepareGuard(ctx); err != nil {
		return nil, err
	}
	q := d.newQueue(tasks)
	if err := q.runShared(ctx, d.sessions[0], &q.first); err != nil {
		return nil, err
	}
	jobs := len(d.sessions)
	// The caller's transaction is visible to its own connection alone.
	if d.Conn().TxStatus() != 'I' || d.binds() {
		jobs = 1
	}
	replicas, err := d.replicate(ctx, q.expected(q.alone), jobs-1)
	for _, replica := range replicas {
		defer replica.Release()
	}
	if err != nil {
		return nil, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, replica := range replicas {
		group.Go(func() error { return q.runOnReplica(groupCtx, replica) })
	}
	group.Go(func() error { return q.runOnOriginal(groupCtx, min(jobs-len(replicas), 1+len(q.shared)/4)) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// A replica's last read may have turned out to write.
	return q.outcomes, q.runAlone(ctx, d.sessions[0])
}

// queue hands out the tasks of one call.
type queue struct {
	db       *Database
	tasks    []Task
	outcomes []Outcome

	mu sync.Mutex
	// These hold the places of the tasks that are left, the longest first.
	// Those in first read the catalogs, which grow with each cleaning up after a write.
	first, shared, alone []int
	done                 int
}

func (d *Database) newQueue(tasks []Task) *queue {
	q := &queue{db: d, tasks: tasks, outcomes: make([]Outcome, len(tasks))}
	order, expected := make([]int, len(tasks)), make([]time.Duration, len(tasks))
	for i, task := range tasks {
		order[i], expected[i] = i, task.expected()
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(expected[b], expected[a]) })
	for _, i := range order {
		switch {
		case d.exclusive(tasks[i]):
			q.alone = append(q.alone, i)
		case d.opts.Scratch && pg.ReadsCatalogs(tasks[i].SQL):
			q.first = append(q.first, i)
		default:
			q.shared = append(q.shared, i)
		}
	}
	return q
}

// expected guesses how long a task takes. It decides the order of work and the number of replicas, and no figure.
func (t Task) expected() time.Duration {
	const unknown, perSet, perRowRead, perRowWritten = 15 * time.Millisecond, 3 * time.Millisecond, 100 * time.Nanosecond, 30 * time.Microsecond
	if t.Last == nil {
		return unknown
	}
	var total time.Duration
	for _, m := range t.Last {
		total += perSet
		for _, a := range m.Tables {
			total += time.Duration(a.RowsRead())*perRowRead + time.Duration(a.Written)*perRowWritten
		}
	}
	return total
}

func (q *queue) expected(places []int) (total time.Duration) {
	for _, i := range places {
		total += q.tasks[i].expected()
	}
	return total
}

// exclusive reports whether a task needs the database to itself.
func (d *Database) exclusive(t Task) bool {
	if t.Prelude != "" {
		return true
	}
	if t.Estimate || d.opts.NoAnalyze {
		return false
	}
	// Whether an advisory lock is granted depends on what runs beside the query.
	return t.Kind == query.Write && d.mayWrite() || strings.Contains(strings.ToLower(t.SQL), "advisory") && slices.ContainsFunc(query.Words(t.SQL), pg.IsAdvisoryLock)
}

func (q *queue) runOnOriginal(ctx context.Context, jobs int) error {
	readers, readCtx := errgroup.WithContext(ctx)
	for job := range jobs {
		readers.Go(func() error {
			s, err := q.db.session(readCtx, job)
			if err != nil {
				return err
			}
			return q.runShared(readCtx, s, &q.shared)
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	s := q.db.sessions[0]
	s.sequences, s.copies = nil, q.db.state.Copies
	return q.runAlone(ctx, s)
}

func (q *queue) runOnReplica(ctx context.Context, replica Replica) error {
	s, err := q.db.connect(ctx, replica.Config)
	if err != nil {
		return err
	}
	defer closeSessions(s)
	s.copies = replica.Copies
	if err := q.runAlone(ctx, s); err != nil {
		return err
	}
	return q.runShared(ctx, s, &q.shared)
}

// runShared runs the tasks that may have others beside them, until none is left.
func (q *queue) runShared(ctx context.Context, s *session, from *[]int) error {
	for i, ok := q.take(from); ok; i, ok = q.take(from) {
		o, err := s.measure(ctx, q.tasks[i], false)
		switch {
		case errors.Is(err, errWrites):
			q.mu.Lock()
			q.alone = append(q.alone, i)
			q.mu.Unlock()
		case err != nil:
			return err
		default:
			q.finish(i, o)
		}
	}
	return nil
}

// runAlone runs the other tasks, in a session that has its database to itself.
func (q *queue) runAlone(ctx context.Context, s *session) error {
	for i, ok := q.take(&q.alone); ok; i, ok = q.take(&q.alone) {
		if s == q.db.sessions[0] {
			q.db.wrote = true
		}
		o, err := s.measure(ctx, q.tasks[i], q.db.mayWrite())
		if err != nil {
			return err
		}
		q.finish(i, o)
	}
	return nil
}

func (q *queue) take(from *[]int) (i int, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if ok = len(*from) > 0; ok {
		i, *from = (*from)[0], (*from)[1:]
	}
	return i, ok
}

func (q *queue) finish(i int, o Outcome) {
	o.work = nil
	q.db.state.Memo.remember(q.tasks[i], o, q.db.passing(o))
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.outcomes[i], q.done = o, q.done+1; q.db.opts.Progress != nil {
		q.db.opts.Progress("queries", q.done, len(q.tasks))
	}
}
