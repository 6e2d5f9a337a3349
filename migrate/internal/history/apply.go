package history

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"testing/fstest"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard/pin"
	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// Prelude returns the SQL that an empty database needs before the first migration.
func (h *History) Prelude() string {
	return pin.Schema() + "; CREATE SCHEMA IF NOT EXISTS " + sqltext.Ident(h.schema)
}

// Apply runs one migration on the server's working database, in a session of
// its own that has ended when Apply returns. A failure is a [*textfile.Error];
// the server's own error, if there is one, is in its chain.
func (h *History) Apply(ctx context.Context, server *scratch.Server, m *Migration) error {
	if m.unusable != nil {
		return m.unusable
	}
	if m.Go && len(h.source.Command) > 0 {
		return h.runCommand(ctx, server, m)
	}
	if err := server.Guard(m.Up()); err != nil {
		return InFile(m.File, err)
	}
	files := fstest.MapFS{}
	if !m.Go {
		files[m.Name] = &fstest.MapFile{Data: []byte(pin.Rewrite(m.Text))}
	}
	var log statementLog
	provider, err := h.provider(server.Config(), files, &log)
	if err != nil {
		return &textfile.Error{File: m.File, Err: err}
	}
	defer provider.Close()
	if _, err := provider.ApplyVersion(ctx, m.Version, true); err != nil {
		return m.failure(server, err, log.statements)
	}
	return nil
}

// registry guards goose's registered migrations, which NewProvider writes to.
var registry sync.Mutex

// provider returns a goose Provider over files, with a pool of its own. With a
// nil config it can only list migrations.
func (h *History) provider(config *pgx.ConnConfig, files fs.FS, log *statementLog) (*goose.Provider, error) {
	if config == nil {
		config = &pgx.ConnConfig{}
	}
	// A migration's DISCARD ALL or DEALLOCATE would break a statement cache.
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	db := sql.OpenDB(stdlib.GetConnector(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SELECT setseed(0)")
		return err
	})))
	registry.Lock()
	defer registry.Unlock()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName(h.schema+"."+h.table), goose.WithGoMigrations(h.source.Go...),
		goose.WithVerbose(log != nil), goose.WithSlog(slog.New(log)))
	if err != nil {
		_ = db.Close() // it has no connection yet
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
