package migrate

import (
	"cmp"
	"context"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate/internal/git"
	"github.com/planguard/planguard/planguard/textfile"
)

// Resolve mends the project's lock after a merge conflict, with [lock.Resolve].
// It needs no database, and returns the lock's path relative to the project.
func Resolve(ctx context.Context, cfg Config) (string, error) {
	path := textfile.Absolute(cfg.Dir, cmp.Or(cfg.Lock, lock.DefaultName))
	var sides [3]string
	// Without git, the markers in the file will do.
	if repository, err := git.Open(textfile.Absolute(path, "..")); err == nil {
		sides = repository.Conflict(ctx, path)
	}
	return textfile.Relative(cfg.Dir, path), lock.Resolve(ctx, path, sides[0], sides[1], sides[2])
}
