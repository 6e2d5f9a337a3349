package migrate

import (
	"context"

	"github.com/planguard/planguard/migrate/internal/run"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// Server is one side of a [Compare].
type Server struct {
	Config ServerConfig
	// Settings apply to every query on this side.
	Settings map[string]string
}

// Compare runs the same migrations, rows and queries on two servers, and judges
// the target against the base: by plans, pages and results, and by costs only
// within one major version. It reads no baselines from the lock and writes none.
func Compare(ctx context.Context, cfg Config, base, target Server) *planguard.Result {
	opts := cfg.options()
	result := planguard.NewResult("compare", opts.Policy, opts.Measure)
	var sides [2]run.Side
	var err error
	for i, server := range []Server{base, target} {
		side := cfg
		side.Update, side.Defaults = true, cfg.Defaults.Merge(query.Options{Settings: server.Settings})
		if sides[i].Server = server.Config; err == nil {
			sides[i].Project, err = side.load()
		}
	}
	if err == nil {
		err = run.Compare(ctx, sides[0], sides[1], opts, result)
	}
	if err != nil {
		result.Problems = append(result.Problems, textfile.NewProblem(cfg.Dir, err))
	}
	return withoutSecrets(result, sides[0].Project)
}
