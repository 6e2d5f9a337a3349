package git

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/planguard/planguard/planguard/textfile"
)

// Conflict returns a file that is being merged as the common ancestor and the
// two sides have it. A text that git does not hold is empty.
func (r Repository) Conflict(ctx context.Context, path string) (texts [3]string) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	for i := range texts {
		texts[i], _ = r.output(ctx, "cat-file", "blob", fmt.Sprintf(":%d:%s", i+1, textfile.Relative(r.Top, path)))
	}
	return texts
}
