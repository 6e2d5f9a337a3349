package scratch_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/scratch"
)

func TestExtensionHintNamesItsOwnPackage(t *testing.T) {
	t.Parallel()
	server := open(t, scratch.Config{})
	// The messages are written out, since the server under test may have these extensions.
	hint := func(message string) string {
		return server.ExtensionHint(&pgconn.PgError{Routine: "parse_extension_control_file", Message: message})
	}
	prefix := fmt.Sprintf("postgresql-%d-", server.Version().Major)
	require.Contains(t, hint(`extension "postgis" is not available`), prefix+"postgis-3)")
	require.Contains(t, hint(`could not open extension control file "/usr/share/extension/vector.control": No such file`), prefix+"pgvector)")
	require.NotContains(t, hint(`extension "sea_charts" is not available`), prefix)
	require.Empty(t, server.ExtensionHint(errors.New("another error")))
}
