package reports

import (
	"fmt"
	"strings"
)

// Progress returns one line that shows how far a run is. Without a total, it
// only says what the run is doing.
func Progress(what string, done, total int) string {
	const width = 20
	if total <= 0 {
		return "[" + strings.Repeat("·", width) + "] " + Clean(what)
	}
	full := min(width*done/total, width)
	return fmt.Sprintf("[%s%s] %d/%d %s", strings.Repeat("█", full), strings.Repeat("·", width-full), done, total, Clean(what))
}
