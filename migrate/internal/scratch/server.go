package scratch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/planguard/planguard/migrate/internal/scratch/internal/cluster"
)

// closeTimeout bounds the clean-up on a server that has stopped answering.
const closeTimeout = 30 * time.Second

// ErrServerDied matches, with [errors.Is], an error which says that the private
// server has ended by itself. Its methods and [Server.Explain] return such errors.
var ErrServerDied = cluster.ErrDied

var errClosed = errors.New("the scratch server is closed")

// Config says where the scratch database comes from. The zero value asks for a
// private server of the newest PostgreSQL installed.
type Config struct {
	// URL names a server on which to create, then drop, scratch databases. When
	// it is set, the other fields but Log have no effect.
	URL string
	// Postgres is a major version, or a bin folder or its parent.
	Postgres string
	// PreferMajor is used if Postgres is empty, and it is installed or can be downloaded.
	PreferMajor int
	// CacheDir defaults to planguard's folder in the user's cache.
	CacheDir string
	// NoCache neither reads nor writes cached clusters.
	NoCache bool
	// SharedCache says that others may read the cache, as in CI. The caller then caches nothing that the repository does not show.
	SharedCache bool
	// NoDownload makes a missing PostgreSQL an error.
	NoDownload bool
	// Log receives what the user should know, such as that a download has
	// begun. It may be nil.
	Log func(message string)
}

// Version is a server's version.
type Version struct {
	Major int
	Full  string // such as "18.6"
	// Shortfall says why this is not the preferred major, if that could not be had.
	Shortfall string
}

// Server holds the working database. Its methods are safe for concurrent use.
// After one of them fails, the working database is undefined until a Reset,
// Load or Restore succeeds.
type Server struct {
	version Version
	session *pgx.ConnConfig // for the working database
	url     string          // as the user gave it; "" for a keyword/value string
	admin   *admin
	private *private // nil on a user's server
	remote  *remote  // nil on a private one
	host    host     // whichever of the two is set

	mu     sync.Mutex
	closed bool
}

// host is what the two kinds of server each do in their own way.
type host interface {
	reset(ctx context.Context) error
	// snapshot copies the working database to a new one of that name.
	snapshot(ctx context.Context, name string) error
	restore(ctx context.Context, name string) error
	dropSnapshot(ctx context.Context, name string) error
	close(ctx context.Context) error
}

// Open finds the server's programs or connects to the user's server. There is
// no working database until [Server.Reset] or [Server.Load] makes one.
func Open(ctx context.Context, config Config) (*Server, error) {
	if config.Log == nil {
		config.Log = func(string) {}
	}
	if config.URL != "" {
		return openRemote(ctx, config)
	}
	return openPrivate(ctx, config)
}

// Version returns the server's version.
func (s *Server) Version() Version { return s.version }

// Private reports whether the server is planguard's own.
func (s *Server) Private() bool { return s.private != nil }

// DataDir returns the data folder of a running private server, or "". When
// planguard runs as root, files made there must be given to the folder's owner.
func (s *Server) DataDir() string {
	if s.private == nil || !s.private.cluster.Running() {
		return ""
	}
	return s.private.cluster.Folder.DataDir()
}

// Programs returns the folder of a private server's programs, or "".
func (s *Server) Programs() string {
	if s.private == nil {
		return ""
	}
	return s.private.programs
}

// Config returns a fresh copy of the settings that connect to the working
// database. They stay valid until Close.
func (s *Server) Config() *pgx.ConnConfig { return s.session.Copy() }

// Reset makes the working database a new, empty one, and removes the roles that
// were created since Open. It ends the working database's sessions, and keeps
// snapshots.
func (s *Server) Reset(ctx context.Context) error {
	return s.do(ctx, func() error { return s.host.reset(ctx) })
}

// Save keeps the working database and the roles in the cache under key, with
// meta. It restarts the server, which ends every session. It does nothing
// without a cache, and a cache that cannot be written is only logged.
func (s *Server) Save(ctx context.Context, key string, meta []byte) error {
	if s.private == nil {
		return nil
	}
	return s.do(ctx, func() error { return s.private.save(ctx, key, meta) })
}

// Load is like [Server.Reset], but to the state saved under key, and a hit
// discards every snapshot. A missing or damaged entry is a miss.
func (s *Server) Load(ctx context.Context, key string) (meta []byte, ok bool, err error) {
	if s.private == nil {
		return nil, false, nil
	}
	err = s.do(ctx, func() error {
		meta, ok, err = s.private.load(ctx, key)
		return err
	})
	return meta, ok, err
}

// Caches reports whether there is a cache.
func (s *Server) Caches() bool { return s.private != nil && s.private.cache != nil }

// SaveResults keeps what was found on a database in the cache, under key. It needs no running server.
func (s *Server) SaveResults(ctx context.Context, key string, results []byte) {
	if p := s.private; p != nil && p.cache != nil {
		p.report(ctx, p.results().Put(ctx, p.identity+key, "", results))
	}
}

// LoadResults returns what [Server.SaveResults] kept, or nil.
func (s *Server) LoadResults(ctx context.Context, key string) (results []byte) {
	if p := s.private; p != nil && p.cache != nil {
		results, _, _ = p.results().Get(ctx, p.identity+key, "", nil) // damaged ones are found anew
	}
	return results
}

// Guard must see each migration, setup and seed text just before it runs. On a
// user's server it refuses a statement that would change something outside the
// working database, with a [*textfile.Error] whose File the caller fills in,
// and notes the roles that the text creates, so that they are dropped again.
func (s *Server) Guard(sql string) error {
	if s.remote == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return s.do(ctx, func() error { return s.remote.guard(ctx, sql) })
}

// HoldAutovacuum turns autovacuum off for the working database's tables. Call
// it after each migration, before loading rows. It costs nothing on a server
// that runs no autovacuum, as a private one does not.
func (s *Server) HoldAutovacuum(ctx context.Context) error {
	if s.remote == nil || !s.remote.autovacuum {
		return nil
	}
	return s.do(ctx, func() error { return s.remote.holdAutovacuum(ctx) })
}

// Explain returns err, or in its place an [ErrServerDied] with the end of the
// server's log if the private server has died. Pass it any error that ends a run.
func (s *Server) Explain(err error) error {
	if s.private == nil || err == nil {
		return err
	}
	return s.private.explain(err)
}

// Close removes everything that the server made. It takes no context, since it
// has to work after an interrupt, and it may be called more than once.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return s.host.close(ctx)
}

// do runs one operation at a time.
func (s *Server) do(ctx context.Context, operation func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := operation(); err != nil {
		return cmp.Or(ctx.Err(), s.Explain(err))
	}
	return nil
}
