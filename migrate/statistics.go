package migrate

import (
	"context"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/planguard/pg"
)

// CaptureOptions say which values [CaptureStatistics] keeps.
type CaptureOptions = stats.CaptureOptions

// CaptureStatistics writes the planner statistics of the database at url to w,
// as [Config.Stats] reads them, and says in sentences what they hold.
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
