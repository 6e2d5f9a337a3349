package migrate

import (
	"context"
	"strings"

	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/planguard"
)

// Accept writes into the lock the regressions or findings of the named queries,
// with the reason, and no others. A name may also be a migration's file, for its
// findings, or a rule, which narrows it to that rule's findings. The result is
// that of a [Check] afterwards; if its Updated is empty, its Problems say why.
func Accept(ctx context.Context, cfg Config, reason string, names ...string) *planguard.Result {
	refuse := func(message string) *planguard.Result {
		return &planguard.Result{Command: "migrate-and-check", Problems: []planguard.Problem{{Message: message}}}
	}
	switch reason = strings.Join(strings.Fields(reason), " "); {
	case reason == "":
		return refuse("say why this is accepted, with --reason TEXT")
	case len(reason) > longestReason:
		return refuse("the reason is longer than 1,000 bytes")
	case len(names) == 0 || cfg.Update:
		return refuse("accept takes the names of queries, and no --update")
	}
	var s Session
	result := s.check(ctx, cfg, &project.Acceptance{Names: names, Reason: reason})
	if updated := result.Updated; updated != "" {
		result = s.Check(ctx, cfg)
		result.Updated = updated
	} else {
		result = &planguard.Result{Command: result.Command, Problems: result.Problems}
	}
	return s.finish(result)
}

const longestReason = 1000
