package history

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"

	"github.com/planguard/planguard/migrate/internal/clock"
	"github.com/planguard/planguard/migrate/internal/gomigrate"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// Session applies migrations as one run of the goose command does: as they are
// written, on the real clock, and all over one connection.
type Session struct {
	history *History
	server  *scratch.Server
	db      *sql.DB
	relay   *relay
	began   []time.Time
	// program is built for the first Go migration that needs it.
	program *gomigrate.Program
}

// Begin starts a Session on the server's working database. It has the settings
// that [Session.Settings] returned for an earlier one.
func (h *History) Begin(server *scratch.Server, settings string) *Session {
	config := server.Config()
	config.RuntimeParams[clock.Migrating] = "on"
	// A migration's DISCARD ALL or DEALLOCATE would break a statement cache.
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	r := &relay{Connector: stdlib.GetConnector(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		return pg.Exec(ctx, conn.PgConn(), settings)
	}))}
	return &Session{history: h, server: server, db: sql.OpenDB(r), relay: r}
}

// SendWith has send carry goose's statements to the server. It must come before the first [Session.Apply].
func (s *Session) SendWith(send Sender) { s.relay.send = send }

// Close ends the session's connections.
func (s *Session) Close() {
	_ = s.db.Close() // the server cleans up after a connection that just drops
	if s.program != nil {
		s.program.Close()
	}
}

// Apply runs one migration. A failure is a [*textfile.Error]; the server's own
// error, if there is one, is in its chain.
func (s *Session) Apply(ctx context.Context, m *Migration) error {
	if m.unusable != nil {
		return m.unusable
	}
	if m.Go && len(s.history.source.Command) > 0 {
		return s.runCommand(ctx, m)
	} else if m.builtFrom != nil {
		return s.runProgram(ctx, m)
	}
	if err := s.server.Guard(m.Up()); err != nil {
		return InFile(m.File, err)
	}
	if _, err := s.db.ExecContext(ctx, "SELECT pg_catalog.setseed(0)"); err != nil {
		return InFile(m.File, err)
	}
	var files fs.FS = fstest.MapFS{}
	if m.reversed {
		files = oneFile{m.Name, []string{m.Text}}
	} else if !m.Go {
		files = oneFile{m.Name, m.withEmptyDown()}
	}
	var log statementLog
	s.relay.follow(m, &log)
	provider, err := s.history.provider(s.db, files, &log, &s.began, goose.WithDisableVersioning(m.part != nil))
	if err != nil {
		return &textfile.Error{File: m.File, Err: err}
	}
	defer m.variables.export()()
	if _, err := provider.ApplyVersion(ctx, m.Version, !m.reversed); err != nil {
		return m.failure(s.server, err, log.statements)
	}
	return nil
}

// Transactions returns what now() was in each migration since the last call.
func (s *Session) Transactions() []time.Time {
	began := s.began
	s.began = nil
	return began
}

// Settings returns the SQL that gives another session what the migrations
// have SET in this one, since goose carries that from each file into the next.
func (s *Session) Settings(ctx context.Context) (string, error) {
	var script sql.NullString
	err := s.db.QueryRowContext(ctx, `
		SELECT string_agg(format('SELECT pg_catalog.set_config(%L, %L, false)', name, current_setting(name)), ';' ORDER BY turn, name)
		FROM (SELECT name, 1 FROM pg_catalog.pg_settings
		      WHERE source = 'session' AND name NOT IN ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
		      UNION ALL SELECT 'session_authorization', 2 WHERE session_user <> $1
		      UNION ALL SELECT 'role', 3 WHERE current_user <> session_user) s (name, turn)`, s.server.Config().User).Scan(&script)
	return script.String, err
}

// withEmptyDown returns the file with only the annotations of its Down section.
// On its way up the goose command reads no more of it, whereas a Provider would.
func (m *Migration) withEmptyDown() []string {
	pieces := []string{m.Up()}
	for line := range strings.Lines(m.Text[len(pieces[0]):]) {
		if strings.HasPrefix(strings.TrimSpace(line), "--") {
			pieces = append(pieces, line)
		}
	}
	return pieces
}

// oneFile is a folder with a file that is made of pieces of text, which may be too large to copy.
type oneFile struct {
	name   string
	pieces []string
}

func (f oneFile) Open(name string) (fs.File, error) {
	file, err := fstest.MapFS{f.name: {}}.Open(name)
	if err != nil || name != f.name {
		return file, err
	}
	var readers []io.Reader
	for _, piece := range f.pieces {
		readers = append(readers, strings.NewReader(piece))
	}
	return piecedFile{file, io.MultiReader(readers...)}, nil
}

type piecedFile struct {
	fs.File
	text io.Reader
}

func (f piecedFile) Read(p []byte) (int, error) { return f.text.Read(p) }

// registry guards goose's registered migrations, which NewProvider writes to.
var registry sync.Mutex

// provider returns a goose Provider over files, which notes when its transactions began.
func (h *History) provider(db *sql.DB, files fs.FS, log *statementLog, began *[]time.Time, more ...goose.ProviderOption) (*goose.Provider, error) {
	store, err := database.NewStore(goose.DialectPostgres, h.table.written)
	if err != nil {
		return nil, fmt.Errorf("goose: %w", err)
	}
	registry.Lock()
	defer registry.Unlock()
	provider, err := goose.NewProvider(goose.DialectCustom, db, files, append(more,
		goose.WithStore(versionStore{store, began}), goose.WithGoMigrations(h.source.Go...),
		goose.WithVerbose(log != nil), goose.WithSlog(slog.New(log)))...)
	if err != nil {
		return nil, fmt.Errorf("goose: %w", err)
	}
	return provider, nil
}

// statementLog collects the statements that goose logs before it runs them.
// goose's errors name no statement, and its parser is not exported.
type statementLog struct{ statements []string }

func (l *statementLog) Enabled(context.Context, slog.Level) bool { return l != nil }
func (l *statementLog) WithAttrs([]slog.Attr) slog.Handler       { return l }
func (l *statementLog) WithGroup(string) slog.Handler            { return l }

func (l *statementLog) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if attr.Key == "statement" {
			l.statements = append(l.statements, attr.Value.String())
		}
	}
	return nil
}
