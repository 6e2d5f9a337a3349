// Command trial measures how well planguard judges a goose project.
//
// It locks the project, then adds one migration at a time: first those that drop or
// weaken each index that a locked plan uses, which must be caught and blamed, and
// then harmless ones, which must pass. The project's files are not changed.
//
//	go run ./cmd/internal/trial [flags] PROJECT_DIR
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/query"
)

func main() {
	cfg := migrate.Config{PerQuery: map[string]query.Options{}}
	flag.StringVar(&cfg.Migrations, "migrations", "", "the folder of goose migrations, if it is not found")
	flag.StringVar(&cfg.Table, "goose-table", "", "goose's version table")
	flag.StringVar(&cfg.Setup, "setup", "", "SQL to run before the first migration")
	flag.StringVar(&cfg.Server.Postgres, "postgres", "", "a major version or a folder of binaries")
	flag.DurationVar(&cfg.Timeout, "timeout", 5*time.Second, "the limit for one statement; a cascade that lost its index can take minutes")
	flag.Func("skip", "the names of queries to leave out, with commas between", func(names string) error {
		for name := range strings.SplitSeq(names, ",") {
			cfg.PerQuery[name] = query.Options{Skip: "left out of the trial"}
		}
		return nil
	})
	only := flag.String("only", "", `run only the "drops", the "weaker" indexes, the "harmless" migrations, or the "coverage" count`)
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: trial [flags] PROJECT_DIR")
		flag.PrintDefaults()
		os.Exit(2)
	}
	cfg.Dir = flag.Arg(0)
	if err := run(cfg, *only); err != nil {
		fmt.Fprintln(os.Stderr, "trial:", err)
		os.Exit(2)
	}
}

func run(cfg migrate.Config, only string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	scratch, err := os.MkdirTemp("", "planguard-trial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	cfg.Lock = filepath.Join(scratch, "planguard.lock")

	p, err := openProject(cfg)
	if err != nil {
		return err
	}
	defer p.session.Close()
	locked, err := p.lock(ctx)
	if err != nil {
		return err
	}
	coverage(locked)
	schema, err := p.schema(ctx)
	if err == nil && only != "harmless" && only != "coverage" {
		err = p.harmIndexes(ctx, schema, locked, func(kind string) bool { return only == "" || only == "drops" == (kind == "drop") })
	}
	if err == nil && (only == "" || only == "harmless") {
		err = p.doNoHarm(ctx, schema, locked)
	}
	return errors.Join(err, ctx.Err())
}

func coverage(r *planguard.Result) {
	filled := 0
	for _, t := range r.Tables {
		if t.Rows > 0 {
			filled++
		} else {
			fmt.Printf("  empty table %s: %s\n", t.Name, t.Problem)
		}
	}
	var valid, executed, found int
	for _, q := range r.Queries {
		switch {
		case q.Status == planguard.Errored:
			fmt.Printf("  error in %s: %s\n", q.Name, q.Reasons[0].Text)
		case q.After == nil:
		case !q.After.Executed:
			valid++
			fmt.Printf("  estimated %s: %s\n", q.Name, q.After.Estimated)
		default:
			valid, executed = valid+1, executed+1
			if q.After.Rows > 0 {
				found++
			} else {
				fmt.Printf("  no row for %s\n", q.Name)
			}
		}
	}
	fmt.Printf("tables filled: %d of %d\nvalid queries executed: %d of %d\nof those, with a row: %d\n", filled, len(r.Tables), executed, valid, found)
}
