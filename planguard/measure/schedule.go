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
	jobs := len(d.sessions)
	// The caller's transaction is visible to its own connection alone.
	if d.Conn().TxStatus() != 'I' || d.binds() {
		jobs = 1
	}
	// A write whose last measurement stands needs no replica, so those are found first.
	if d.replicasFor(q.expected(q.alone), jobs-1) > 0 {
		q.tryPlansFirst()
	}
	if err := q.runSideBySide(ctx, jobs, &q.first); err != nil {
		return nil, err
	}
	q.longestFirst(q.alone)
	replicas, err := d.replicate(ctx, d.replicasFor(q.expected(q.alone), jobs-1))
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
	group.Go(func() error { return q.runOnOriginal(groupCtx, jobs-len(replicas)) })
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
	times    []time.Duration // from [Task.expected]

	mu sync.Mutex
	// These hold the places of the tasks that are left, the longest first. Those in first
	// run before any write, such as the readers of the catalogs, which grow with each cleaning up.
	first, shared, alone []int
	done                 int
}

func (d *Database) newQueue(tasks []Task) *queue {
	q := &queue{db: d, tasks: slices.Clone(tasks), outcomes: make([]Outcome, len(tasks)), times: make([]time.Duration, len(tasks))}
	order := make([]int, len(tasks))
	for i, task := range tasks {
		order[i], q.times[i] = i, task.expected()
	}
	q.longestFirst(order)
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

func (q *queue) longestFirst(places []int) {
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(q.times[b], q.times[a]) })
}

// tryPlansFirst has the writes that were measured before planned beside each other. Those that must be executed come back.
func (q *queue) tryPlansFirst() {
	q.alone = slices.DeleteFunc(q.alone, func(i int) bool {
		t := &q.tasks[i]
		if t.planOnly = q.db.state.Versions != nil && t.Prelude == "" && t.Last != nil && t.Last[0].Basis != nil; t.planOnly {
			q.first = append(q.first, i)
		}
		return t.planOnly
	})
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
		total += q.times[i]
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

// runSideBySide runs tasks on some of the original's sessions.
func (q *queue) runSideBySide(ctx context.Context, jobs int, from *[]int) error {
	const tasksPerSession = 4
	q.mu.Lock()
	jobs = min(jobs, 1+len(*from)/tasksPerSession)
	q.mu.Unlock()
	readers, readCtx := errgroup.WithContext(ctx)
	for job := range jobs {
		readers.Go(func() error {
			s, err := q.db.session(readCtx, job)
			if err != nil {
				return err
			}
			return q.runShared(readCtx, s, from)
		})
	}
	return readers.Wait()
}

func (q *queue) runOnOriginal(ctx context.Context, jobs int) error {
	if err := q.runSideBySide(ctx, jobs, &q.shared); err != nil {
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
		o, err := s.measure(ctx, q.tasks[i], q.tasks[i].planOnly)
		switch {
		case errors.Is(err, errWrites):
			q.mu.Lock()
			q.alone, q.tasks[i].planOnly = append(q.alone, i), false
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
