package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// thinking is the pause between two saves, in which watch takes its snapshots.
const thinking = 3 * time.Second

// startWatch starts watch and awaits its first report. Verdict awaits the next. Each must have that result.
func (b *bench) startWatch(ctx context.Context, result string) (verdict func() error, stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	cmd := b.command(ctx, b.planguard, "watch", "--format", "json")
	stop = func() {
		cancel()
		_ = cmd.Wait() // it was interrupted
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	decoder := json.NewDecoder(stdout)
	verdict = func() error {
		var r report
		if err := decoder.Decode(&r); err != nil {
			return err
		} else if r.Result != result {
			return fmt.Errorf("the result should be %s, and is %s", result, r.Result)
		}
		return nil
	}
	if err == nil {
		err = verdict()
	}
	if err != nil {
		stop()
	}
	return verdict, stop, err
}

// watch times the way from a save to the end of its report.
func (b *bench) watch(ctx context.Context) error {
	verdict, stop, err := b.startWatch(ctx, "failed")
	if err != nil {
		return err
	}
	defer stop()

	// The patterns are sound.
	next, _ := filepath.Glob(filepath.Join(b.dir, "next/*.sql"))
	queries, _ := filepath.Glob(filepath.Join(b.dir, "db/queries/*.sql"))
	if len(next) == 0 || len(queries) == 0 {
		return errors.New("the project needs migrations in next and queries in db/queries")
	}
	time.Sleep(3 * thinking)
	for run := range 3 * b.runs {
		// Each save changes what the server runs, and no two are alike.
		editQuery := func(text string) string { return strings.Replace(text, "SELECT ", fmt.Sprintf("SELECT %d, ", run), 1) }
		editMigration := func(text string) string { return text + fmt.Sprintf("SELECT %d;\n", run) }
		for _, save := range []struct {
			name, file string
			edit       func(string) string
		}{
			{watchedQuery, queries[run*7%len(queries)], editQuery},
			{watchedStep, filepath.Join(b.dir, "db/migrations", filepath.Base(next[len(next)-1])), editMigration},
			{watchedMiddle, filepath.Join(b.dir, "db/migrations", filepath.Base(next[len(next)/2])), editMigration},
		} {
			time.Sleep(thinking)
			text, err := os.ReadFile(save.file)
			if err == nil {
				err = b.time(save.name, func() error {
					return errors.Join(os.WriteFile(save.file, []byte(save.edit(string(text))), 0o644), verdict())
				})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
