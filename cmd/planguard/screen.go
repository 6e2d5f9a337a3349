package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/reports"
	"github.com/planguard/planguard/watch"
)

// screen is watch's view on a terminal: a status line, the last report and the keys.
type screen struct {
	options  reports.Options
	commands chan watch.Command
	saved    *term.State

	mu     sync.Mutex
	closed bool
	status string
	bar    string
	body   string
	scroll int
	drawn  time.Time
}

const (
	// The alternate screen, without a cursor and without line wrapping.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	mostChanges = 8
)

func openScreen(options reports.Options, quit func()) (*screen, error) {
	saved, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	fmt.Print(enterScreen)
	s := &screen{options: options, commands: make(chan watch.Command, 1), saved: saved}
	go s.readKeys(quit)
	return s, nil
}

func (s *screen) close() {
	s.update(func() { s.closed = true })
	fmt.Print(leaveScreen)
	_ = term.Restore(int(os.Stdin.Fd()), s.saved) // there is nothing else to try
}

func (s *screen) readKeys(quit func()) {
	defer quit()
	send := func(command watch.Command) {
		select {
		case s.commands <- command:
		default:
		}
	}
	for buffer := make([]byte, 64); ; {
		n, err := os.Stdin.Read(buffer)
		if err != nil {
			return
		}
		// A command comes alone. Pasted text does not, and must not accept anything.
		switch keys := string(buffer[:n]); keys {
		case "q", "\x03", "\x04":
			return
		case "r":
			send(watch.Rerun)
		case "a":
			send(watch.Accept)
		default:
			s.update(func() {
				for key, lines := range map[string]int{"j": 1, "\x1b[B": 1, "k": -1, "\x1b[A": -1, " ": 20, "\x1b[6~": 20, "\x1b[5~": -20} {
					s.scroll += lines * strings.Count(keys, key)
				}
			})
		}
	}
}

// followSize redraws the screen when the terminal's size changes. Not every
// system has a signal for that.
func (s *screen) followSize(ctx context.Context) {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for size := [2]int{}; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if width, height, _ := term.GetSize(int(os.Stdout.Fd())); size != [2]int{width, height} {
			size = [2]int{width, height}
			s.update(func() {})
		}
	}
}

func (s *screen) started(changed []string) {
	s.update(func() { s.status, s.bar = checking(changed)+" …", "" })
}

func (s *screen) log(message string) { s.update(func() { s.status = reports.Clean(message) }) }

func (s *screen) progress(what string, done, total int) {
	s.mu.Lock()
	due := s.options.Color && time.Since(s.drawn) > 50*time.Millisecond && strings.HasSuffix(s.status, "…")
	s.mu.Unlock()
	if due {
		s.update(func() { s.bar = reports.Progress(what, done, total) })
	}
}

func (s *screen) finished(o watch.Outcome) {
	var text strings.Builder
	if len(o.Changes) > 0 {
		text.WriteString("Since the last run:\n")
		for _, change := range o.Changes[:min(len(o.Changes), mostChanges)] {
			text.WriteString("  " + reports.Clean(change.String()) + "\n")
		}
		if more := len(o.Changes) - mostChanges; more > 0 {
			fmt.Fprintf(&text, "  and %d more\n", more)
		}
		text.WriteString("\n")
	}
	if o.Result.Updatable() {
		o.Result.Accept = "press a"
	}
	_ = reports.Write(&text, "text", o.Result, s.options) // a builder takes all it is given

	verdict := strings.ToUpper(string(o.Result.Status()))
	if s.options.Color {
		colour := map[planguard.Status]string{planguard.Passed: "32", planguard.Failed: "31", planguard.Errored: "33"}[o.Result.Status()]
		verdict = "\x1b[1;7;" + colour + "m " + verdict + " \x1b[0m"
	}
	s.update(func() {
		s.status = fmt.Sprintf("%s  at %s, in %s", verdict, time.Now().Format(time.TimeOnly), o.Elapsed.Round(time.Millisecond))
		s.bar, s.scroll, s.body = "", 0, strings.TrimRight(text.String(), "\n")
	})
}

// update applies a change and draws the screen over its last content.
func (s *screen) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if change(); s.closed {
		return
	}
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || height < 5 || width < 20 {
		width, height = 80, 24
	}
	room, body := height-4, strings.Split(ansi.Wrap(s.body, width-1, ""), "\n")
	s.scroll = max(min(s.scroll, len(body)-room), 0)
	keys := "r rerun · a accept into the lock · q quit"
	if len(body) > room {
		keys += fmt.Sprintf(" · j/k scroll (line %d of %d)", s.scroll+1, len(body))
	}
	lines := append([]string{s.status, s.bar}, body[s.scroll:min(s.scroll+room, len(body))]...)
	fmt.Print("\x1b[H" + strings.Join(append(lines, "", keys), "\x1b[K\r\n") + "\x1b[J")
	s.drawn = time.Now()
}
