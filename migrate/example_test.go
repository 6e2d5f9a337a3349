package migrate_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard"
)

// exampleProject writes a project whose second migration drops the index of its
// one query, and returns its configuration and a function that removes it.
func exampleProject() (migrate.Config, func()) {
	dir, _ := os.MkdirTemp("", "example")
	_ = os.CopyFS(dir, fstest.MapFS{
		"migrations/1_users.sql": {Data: []byte("-- +goose Up\nCREATE TABLE users (id int PRIMARY KEY, email text);\nCREATE INDEX by_email ON users (email);\n")},
		"migrations/2_tidy.sql":  {Data: []byte("-- +goose Up\nDROP INDEX by_email;\n")},
		"queries/users.sql":      {Data: []byte("-- name: UserByEmail :one\nSELECT id FROM users WHERE email = $1;\n")},
	})
	cfg := migrate.Config{Dir: dir, Server: migrate.ServerConfig{Postgres: os.Getenv("PLANGUARD_POSTGRES")}}
	return cfg, func() { _ = os.RemoveAll(dir) }
}

func ExampleCheck() {
	cfg, remove := exampleProject()
	defer remove()

	q := migrate.Check(context.Background(), cfg).Queries[0]
	fmt.Println(q.Name, q.Status, "by", q.Blame[0].File)
	fmt.Println(q.Advice[0].SQL)
	// Output:
	// UserByEmail failed by migrations/2_tidy.sql
	// CREATE INDEX CONCURRENTLY ON users (email)
}

func ExampleSession() {
	cfg, remove := exampleProject()
	defer remove()
	session := migrate.NewSession()
	defer session.Close()

	fmt.Println(session.Check(context.Background(), cfg).Status())
	_ = os.Remove(filepath.Join(cfg.Dir, "migrations/2_tidy.sql"))
	fmt.Println(session.Check(context.Background(), cfg).Status())
	// Output:
	// failed
	// passed
}

func ExampleCompare() {
	cfg, remove := exampleProject()
	defer remove()
	cfg.To = 1

	base := migrate.Server{Config: cfg.Server}
	target := migrate.Server{Config: cfg.Server, Settings: map[string]string{"enable_indexscan": "off", "enable_bitmapscan": "off"}}
	result := migrate.Compare(context.Background(), cfg, base, target)
	fmt.Println(result.Count(planguard.Failed), "failed, by the", result.Queries[0].Blame[0].Cause)
	// Output: 1 failed, by the environment
}
