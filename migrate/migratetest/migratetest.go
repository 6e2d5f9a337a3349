// Package migratetest runs planguard's check from a Go test, where a project's
// embedded migrations and registered Go migrations are at hand:
//
//	func TestPlans(t *testing.T) {
//		migratetest.Check(t, migrate.Config{Dir: "..", FS: migrations.FS, Queries: []string{"db/queries"}})
//	}
//
// Run the test with PLANGUARD_UPDATE=1 to write the lock.
package migratetest

import (
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/reports"
)

// TB is the part of [testing.TB] that [Check] uses.
type TB interface {
	Helper()
	Context() context.Context
	Log(args ...any)
	Error(args ...any)
}

// Check runs [migrate.Check], and fails the test with the text report unless
// the run passed. It honours PLANGUARD_UPDATE, and PLANGUARD_SERVER_URL and
// PLANGUARD_POSTGRES where cfg chooses no server. It does not read planguard.yaml.
func Check(t TB, cfg migrate.Config) *planguard.Result {
	t.Helper()
	if update, _ := strconv.ParseBool(os.Getenv("PLANGUARD_UPDATE")); update {
		cfg.Update = true
	}
	if cfg.Server.URL == "" && cfg.Server.Postgres == "" {
		cfg.Server.URL, cfg.Server.Postgres = os.Getenv("PLANGUARD_SERVER_URL"), os.Getenv("PLANGUARD_POSTGRES")
	}
	result := migrate.Check(t.Context(), cfg)
	if result.Updatable() {
		result.Accept = "run this test with PLANGUARD_UPDATE=1"
	}

	var report strings.Builder
	_ = reports.Write(&report, "text", result, reports.Options{}) // a builder takes all it is given
	if result.Status() == planguard.Passed {
		t.Log("\n" + report.String())
	} else {
		t.Error("\n" + report.String())
	}
	return result
}
