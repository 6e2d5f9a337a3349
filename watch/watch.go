// Package watch checks a project again whenever its files change.
//
// File events are only hints (hints.go): after each burst, the project's inputs
// are scanned and compared by content (scan.go). A real change cancels the check
// in progress and starts another on a [migrate.Session], which redoes only what
// the change made stale. Every verdict is that of a fresh [migrate.Check].
package watch

import (
	"context"
	"errors"
	"time"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/textfile"
)

// Config configures [Run].
type Config struct {
	// Dir is the project's folder.
	Dir string
	// Load returns the configuration. It is called anew for each scan, so that an
	// edited config file takes effect. Files lists what it reads.
	Load  func() (migrate.Config, error)
	Files []string
	// Poll, if set, is the interval at which to scan in place of file events.
	Poll time.Duration
	// Commands carries the user's wishes. It may be nil.
	Commands <-chan Command
	// Started and Finished are called around each check, from Run's goroutine. A
	// check that is cancelled does not finish.
	Started  func(changed []string)
	Finished func(Outcome)
}

// Command is something that the user asks for.
type Command int

// The commands.
const (
	// Rerun checks again though nothing has changed.
	Rerun Command = iota
	// Accept writes the plans into the lock, as --update does, and checks again.
	Accept
)

// Outcome is a finished check.
type Outcome struct {
	Result *planguard.Result
	// Changes lists how the verdicts differ from the last check's.
	Changes []Change
	Elapsed time.Duration
}

// watcher is the state of one [Run].
type watcher struct {
	Config
	session *migrate.Session
	hints   *hints
	scanner scanner
	// job is the work in progress, if any. Only it uses the session.
	job  *job
	last *planguard.Result
}

// job is a check, followed by the idle work that makes the next one quick.
type job struct {
	cancel  context.CancelFunc
	command Command
	started time.Time
	result  chan *planguard.Result
	done    chan struct{}
}

// Run checks the project, and again after each change, until ctx ends.
func Run(ctx context.Context, cfg Config) (err error) {
	w := &watcher{Config: cfg, session: migrate.NewSession(), scanner: scanner{Config: cfg}}
	if w.hints, err = newHints(cfg.Poll); err != nil {
		return err
	}
	defer func() {
		w.stop()
		err = errors.Join(err, w.hints.close(), w.session.Close())
	}()

	w.scan()
	w.start(ctx, Rerun, nil)
	for {
		select {
		case <-ctx.Done():
			return nil
		case command := <-w.Commands:
			w.start(ctx, command, w.scan())
		case <-w.hints.ready:
			// The lock that an accept writes is taken in when the accept is over.
			if changed := w.scanner.without(w.scan(), w.accepting()); len(changed) > 0 {
				w.start(ctx, Rerun, changed)
			}
		case result := <-w.job.result:
			w.finish(ctx, result)
		}
	}
}

func (w *watcher) accepting() bool { return w.job.command == Accept && w.job.result != nil }

// scan returns the files that changed since the last scan. Folders are watched
// before they are read, so that no change falls between the two.
func (w *watcher) scan() []string { return w.scanner.scan(w.hints.watch) }

// start replaces the work in progress with a new check.
func (w *watcher) start(ctx context.Context, command Command, changed []string) {
	started := time.Now()
	w.stop()
	w.Started(changed)
	w.scanner.checking()
	ctx, cancel := context.WithCancel(ctx)
	results, done := make(chan *planguard.Result, 1), make(chan struct{})
	w.job = &job{cancel: cancel, command: command, started: started, result: results, done: done}
	cfg, err := w.scanner.config, w.scanner.configErr
	cfg.Update = command == Accept
	go func() {
		defer close(done)
		if err != nil {
			results <- &planguard.Result{Command: "migrate-and-check", Problems: []planguard.Problem{textfile.NewProblem(w.Dir, err)}}
			return
		}
		result := w.session.Check(ctx, cfg)
		if ctx.Err() != nil {
			return
		}
		results <- result
		// Saves often come in runs, and snapshots would compete with the next check.
		select {
		case <-ctx.Done():
		case <-time.After(idleDelay):
			_ = w.session.Prepare(ctx) // a check that needs what is missing builds it, and reports why it cannot
		}
	}()
}

const idleDelay = 200 * time.Millisecond

func (w *watcher) stop() {
	if w.job != nil {
		w.job.cancel()
		<-w.job.done
	}
}

func (w *watcher) finish(ctx context.Context, result *planguard.Result) {
	w.job.result = nil
	w.scanner.checked()
	if w.job.command == Accept && result.Updated != "" {
		// If some query could not be accepted, that is what the user needs to see.
		if changed := w.scan(); result.Status() != planguard.Errored || len(w.scanner.without(changed, true)) > 0 {
			w.start(ctx, Rerun, changed)
			return
		}
	}
	outcome := Outcome{Result: result, Elapsed: time.Since(w.job.started)}
	// A check that ended early says nothing of what changed.
	if len(result.Problems) == 0 {
		outcome.Changes, w.last = changes(w.last, result), result
	}
	w.Finished(outcome)
}
