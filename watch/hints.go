package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// A burst of events is over after quiet, or at the latest after patience.
	quiet    = 15 * time.Millisecond
	patience = 500 * time.Millisecond
	// Even with events, the project is scanned this often, for what no watch
	// covers: an sqlc config elsewhere, or the target of a link.
	backstop = 3 * time.Second
	// fallback is the interval once the system has refused a watch.
	fallback = 500 * time.Millisecond
)

// hints says when it is worth scanning the project.
type hints struct {
	// ready holds a signal when a scan is due.
	ready   chan struct{}
	events  *fsnotify.Watcher // nil when polling
	refused atomic.Bool
	stop    chan struct{}
}

func newHints(poll time.Duration) (*hints, error) {
	h := &hints{ready: make(chan struct{}, 1), stop: make(chan struct{})}
	if poll > 0 {
		go h.run(poll, nil, nil)
		return h, nil
	}
	var err error
	if h.events, err = fsnotify.NewWatcher(); err != nil {
		return nil, fmt.Errorf("watch for file events: %w; try --poll", err)
	}
	go h.run(backstop, h.events.Events, h.events.Errors)
	return h, nil
}

// watch asks for a folder's events. Asking again renews a watch that ended with its folder.
func (h *hints) watch(dir string) {
	if h.events == nil {
		return
	}
	if err := h.events.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.refused.Store(true)
	}
}

func (h *hints) run(interval time.Duration, events <-chan fsnotify.Event, faults <-chan error) {
	timer := time.NewTimer(interval)
	defer timer.Stop()
	var burst time.Time
	for {
		select {
		case <-h.stop:
			return
		case <-timer.C:
			select {
			case h.ready <- struct{}{}:
			default:
			}
			burst = time.Time{}
			if h.refused.Load() {
				interval = fallback
			}
			timer.Reset(interval)
			continue
		case event := <-events:
			if event.Op == fsnotify.Chmod {
				continue
			}
		case _, open := <-faults:
			// After an overflow, a scan finds what the lost events told of.
			if !open {
				return
			}
		}
		if burst.IsZero() {
			burst = time.Now()
		}
		timer.Reset(min(quiet, patience-time.Since(burst)))
	}
}

func (h *hints) close() error {
	close(h.stop)
	if h.events == nil {
		return nil
	}
	return h.events.Close()
}
