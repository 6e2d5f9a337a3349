package migrate

import (
	"context"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/layout"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/planguard/pg"
)

type (
	Layout         = layout.Layout
	TableConfig    = populate.TableConfig
	ServerConfig   = scratch.Config
	CaptureOptions = stats.CaptureOptions
)

const MaxRows = populate.MaxRows

var FindQueries = layout.Queries
var Databases = layout.Databases

func CaptureStatistics(ctx context.Context, url string, w io.Writer, opts CaptureOptions) (string, error) {
	config, err := pg.ParseURL(url)
	if err != nil {
		return "", err
	}
	conn, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	summary, err := stats.Capture(ctx, conn, w, opts)
	return summary.String(), err
}
