// Package cluster runs one private PostgreSQL server in a temporary folder:
// its files, its account and its processes. It speaks no SQL.
package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/planguard/planguard/migrate/internal/scratch/internal/install"
)

const (
	// Superuser is the name of the cluster's first role.
	Superuser = "postgres"
	// Port only names the socket: the server listens on no network.
	Port = 5432

	serverTimeout = 2 * time.Minute
	logLines      = 12
)

// ErrDied is in the chain of the error that [Cluster.Died] returns.
var ErrDied = errors.New("the private PostgreSQL server died")

// Cluster is a data folder and the server that may be running on it. Only
// [Cluster.Died] may be called beside another method.
type Cluster struct {
	Folder   *Folder
	programs install.Installation
	// closedBin is where the programs are installed, if the server's account cannot go there.
	closedBin  string
	supervisor *supervisor
	server     atomic.Pointer[process]
}

// process is a started program.
type process struct {
	*os.Process
	done chan struct{}
	err  error // how it ended; set before done is closed
}

// New prepares to run the programs in folder, which it takes over.
func New(folder *Folder, programs install.Installation) *Cluster {
	return &Cluster{Folder: folder, programs: programs}
}

// InitOptions returns the choices that shape a new cluster.
func (c *Cluster) InitOptions() []string {
	options := []string{
		"--username=" + Superuser, "--auth=trust", "--encoding=UTF8", "--locale=C",
		"--no-sync", "--no-instructions",
		"--wal-segsize=1", // every copy of the cluster holds a segment
	}
	if c.programs.Major >= 18 {
		options = append(options, "--no-data-checksums")
	}
	return options
}

// settings are given on the command line, where ALTER SYSTEM cannot undo them.
func (c *Cluster) settings() []string {
	settings := []string{
		"listen_addresses=", fmt.Sprint("port=", Port), `unix_socket_directories="` + c.Folder.SocketDir() + `"`,

		// Nothing here has to survive a crash. Commits stay synchronous, or else
		// VACUUM could not mark fresh pages all-visible.
		"fsync=off", "full_page_writes=off", "synchronous_commit=on", "restart_after_crash=off",
		"wal_level=minimal", "max_wal_senders=0", "wal_init_zero=off", "wal_recycle=off",

		// No background work may change files or statistics between measurements.
		"autovacuum=off", "checkpoint_timeout=1d", "bgwriter_lru_maxpages=0", "max_logical_replication_workers=0",

		// Room for some 30,000 locks at once; each one adds to the start-up time.
		"max_connections=100", "max_locks_per_transaction=256", "shared_buffers=256MB", "huge_pages=off",

		// The log is shown when the server dies, so it never holds the user's SQL.
		"log_min_messages=log", "log_min_error_statement=panic", "log_error_verbosity=terse",
		"log_checkpoints=off", "log_line_prefix=",
	}
	if c.programs.Major >= 18 {
		settings = append(settings, "io_method=sync")
	}
	return append(settings, systemSettings()...)
}

// Init stops the server and replaces the data with a new cluster.
func (c *Cluster) Init(ctx context.Context) error {
	_, err := c.Replace(func(dir string) (bool, error) {
		if err := c.prepare(); err != nil {
			return false, err
		}
		p, err := c.spawn("initdb", append(c.InitOptions(), "--pgdata="+dir)...)
		if err != nil {
			return false, err
		}
		select {
		case <-p.done:
		case <-ctx.Done():
			c.Kill()
			<-p.done
			return false, ctx.Err()
		}
		if p.err != nil {
			return false, c.failure("initdb failed", p.err)
		}
		return true, nil
	})
	return err
}

// Replace has fill write a cluster into an empty folder. If it reports that it
// did, the server is stopped and that folder becomes the data.
func (c *Cluster) Replace(fill func(dir string) (bool, error)) (bool, error) {
	next := c.Folder.DataDir() + ".next"
	defer os.RemoveAll(next)
	if err := c.Folder.mkdir(next); err != nil {
		return false, err
	}
	if ok, err := fill(next); !ok {
		return false, err
	}
	if c.server.Load() != nil {
		c.Kill()
	}
	if err := os.RemoveAll(c.Folder.DataDir()); err != nil {
		return false, err
	}
	err := os.Rename(next, c.Folder.DataDir())
	return err == nil, err
}

// Start starts the server and waits until it accepts connections.
func (c *Cluster) Start(ctx context.Context) error {
	if err := c.prepare(); err != nil {
		return err
	}
	args := []string{"-D", c.Folder.DataDir()}
	for _, setting := range c.settings() {
		args = append(args, "-c", setting)
	}
	p, err := c.spawnServer(args)
	if err != nil {
		return err
	}
	c.server.Store(p)
	timeout := time.After(serverTimeout)
	for !c.ready() {
		select {
		case <-time.After(time.Millisecond):
			continue
		case <-p.done:
			err = c.failure("the private PostgreSQL server did not start", p.err)
		case <-timeout:
			err = c.failure("the private PostgreSQL server did not start", fmt.Errorf("not ready after %v", serverTimeout))
		case <-ctx.Done():
			err = ctx.Err()
		}
		c.Kill()
		return err
	}
	return nil
}

// ready reads the status line of the server's lock file, as pg_ctl does.
func (c *Cluster) ready() bool {
	text, _ := os.ReadFile(filepath.Join(c.Folder.DataDir(), "postmaster.pid"))
	lines := bytes.Split(text, []byte("\n"))
	return len(lines) > 7 && bytes.HasPrefix(lines[7], []byte("ready"))
}

// Running reports whether the server was started and has not ended.
func (c *Cluster) Running() bool { return c.server.Load() != nil && c.Died(0) == nil }

// Died returns an error with the end of the log if the server has ended by
// itself, or does so within wait.
func (c *Cluster) Died(wait time.Duration) error {
	p := c.server.Load()
	if p == nil {
		return nil
	}
	select {
	case <-p.done:
	case <-time.After(wait):
	}
	select {
	case <-p.done:
		if c.server.Load() == p {
			return fmt.Errorf("%w %w", ErrDied, c.withLog(p.err))
		}
	default:
	}
	return nil
}

// Stop shuts the server down cleanly, so that its files can be copied.
func (c *Cluster) Stop() error {
	if err := c.Died(0); err != nil {
		return err
	}
	p := c.server.Swap(nil)
	if p == nil {
		return errors.New("the private PostgreSQL server is not running")
	}
	err := c.requestShutdown(p)
	if err == nil {
		select {
		case <-p.done:
			if p.err == nil {
				return nil
			}
			err = c.failure("the private PostgreSQL server did not stop cleanly", p.err)
		case <-time.After(serverTimeout):
			err = c.failure("the private PostgreSQL server did not stop", fmt.Errorf("still running after %v", serverTimeout))
		}
	}
	c.server.Store(p)
	c.Kill()
	return err
}

// Kill ends every process at once, leaving the data unfit for use.
func (c *Cluster) Kill() {
	p := c.server.Swap(nil)
	if c.supervisor != nil {
		c.supervisor.release()
		c.supervisor = nil
	}
	if p == nil {
		return
	}
	select {
	case <-p.done:
	case <-time.After(10 * time.Second): // the server gives its own children five
		_ = p.Kill()
		<-p.done
	}
}

// Close ends the server and removes the folder.
func (c *Cluster) Close() error {
	c.Kill()
	return c.Folder.Remove()
}

// prepare starts the supervisor, and makes sure that the server's account can run the programs.
func (c *Cluster) prepare() (err error) {
	given := c.programs.Bin
	if c.programs.Bin, err = c.Folder.account.runnableBin(c.programs.Bin, filepath.Join(c.Folder.Dir, "programs")); err != nil {
		return err
	}
	if c.programs.Bin != given {
		c.closedBin = given
	}
	if c.supervisor == nil {
		c.supervisor, err = newSupervisor()
	}
	return err
}

// spawn starts a program under the supervisor, writing to a fresh log.
func (c *Cluster) spawn(program string, args ...string) (*process, error) {
	log, err := os.Create(c.logPath())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(c.programs.Program(program), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Folder.SocketDir(), log, log
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "PG") || strings.HasPrefix(v, "PLANGUARD_") || strings.HasPrefix(v, "LANG")
	}), "LC_ALL=C", "TZ=UTC")
	if err := c.supervisor.start(cmd, c.Folder.account); err != nil {
		return nil, err
	}
	return watch(cmd.Process, cmd.Wait), nil
}

func watch(started *os.Process, wait func() error) *process {
	p := &process{Process: started, done: make(chan struct{})}
	go func() {
		p.err = wait()
		close(p.done)
	}()
	return p
}

func (c *Cluster) logPath() string { return filepath.Join(c.Folder.Dir, "log") }

func (c *Cluster) failure(what string, cause error) error {
	if c.closedBin != "" {
		return fmt.Errorf("%s %w\nPostgreSQL does not run as root, and the account that runs it cannot enter %s, so a copy was used. "+
			"If the log speaks of permissions, install PostgreSQL elsewhere, as under /opt, or run planguard as another user", what, c.withLog(cause), c.closedBin)
	}
	return fmt.Errorf("%s %w", what, c.withLog(cause))
}

// withLog returns the end of a sentence about a program that ended: the cause
// in parentheses, and the last lines of its log.
func (c *Cluster) withLog(cause error) error {
	cause = cmp.Or(cause, errors.New("it was shut down"))
	log, _ := os.ReadFile(c.logPath())
	lines := strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return fmt.Errorf("(%w) and left no log; is the disk of %s full?", cause, filepath.Dir(c.Folder.Dir))
	}
	return fmt.Errorf("(%w); its log ends:\n  %s", cause, strings.Join(lines[max(0, len(lines)-logLines):], "\n  "))
}
