package scratch_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/migrate/scratchtest"
)

const (
	cacheVariable = "SCRATCH_TEST_CACHE" // shared by the tests, so that initdb runs once
	childVariable = "SCRATCH_TEST_CHILD" // makes the test binary act as planguard
	urlVariable   = "SCRATCH_TEST_URL"
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		if err := child(); err != nil {
			log.Fatal(err)
		}
		return
	}
	scratchtest.Provide()
	dir, err := os.MkdirTemp("", "scratch-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	_ = os.Setenv(cacheVariable, dir)
	m.Run()
}

// child is a run that migrates, says so, and then is busy until it is interrupted.
func child() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := scratch.Open(ctx, scratch.Config{
		URL: os.Getenv(urlVariable), Postgres: os.Getenv("PLANGUARD_POSTGRES"), CacheDir: os.Getenv(cacheVariable), NoDownload: true,
	})
	if err != nil {
		return err
	}
	defer server.Close()
	const migration = "CREATE ROLE child; CREATE TABLE t (id int); GRANT SELECT ON t TO child"
	if err := server.Reset(ctx); err != nil {
		return err
	}
	if err := server.Guard(migration); err != nil {
		return err
	}
	if err := server.Save(ctx, "child", nil); err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, server.Config())
	if err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, migration); err != nil {
		return err
	}
	fmt.Println("ready")
	_, _ = conn.Exec(ctx, "DO $$ BEGIN LOOP PERFORM pg_sleep(0.01); END LOOP; END $$")
	return server.Close()
}
