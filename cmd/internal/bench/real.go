package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planguard/planguard/migrate"
)

// The kinds of work on a real project.
const (
	fromNothing  = "--update from nothing"
	nothingNew   = "nothing new"
	oneMigration = "one migration"
	wholeHistory = "--all"
	historyAgain = "--all again"
	watchedBusy  = "watch, busiest table"
	watchedUsual = "watch, median table"
)

// realProject is a goose project on which two builds of planguard are timed by turns.
type realProject struct {
	// sides holds the build under test, and the one that it is compared with. Each has its own copy and cache.
	sides [2]*bench
	// migrations is the folder within a copy, and tables lists those that queries use, the busiest first.
	migrations string
	tables     []string
}

// timeRealProjects prints the times on each project, and their sums.
func timeRealProjects(ctx context.Context, model *bench, other, root string, sources []string, history bool) error {
	sums := [2]map[string]float64{{}, {}}
	var order []string
	for i, source := range sources {
		p := &realProject{}
		for side, binary := range []string{model.planguard, other} {
			dir := filepath.Join(root, fmt.Sprint(i, "-", side))
			p.sides[side] = &bench{
				planguard: binary, dir: filepath.Join(dir, "project"), cache: filepath.Join(dir, "cache"),
				postgres: model.postgres, runs: model.runs, times: map[string][]time.Duration{},
			}
			if err := os.CopyFS(p.sides[side].dir, os.DirFS(source)); err != nil {
				return err
			}
		}
		if err := p.time(ctx, history); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
		order = p.sides[0].order
		for _, work := range order {
			var medians [2]float64
			for side, b := range p.sides {
				if b.times[work] != nil {
					medians[side] = b.median(work)
					sums[side][work] += medians[side]
				}
			}
			printPair(filepath.Base(source), work, medians)
		}
	}
	for _, work := range order {
		if sums[1][work] > 0 {
			printPair("sum", work, [2]float64{sums[0][work], sums[1][work]})
		}
	}
	return nil
}

func printPair(project, work string, seconds [2]float64) {
	if fmt.Printf("%-12s %-22s %8.2f s", project, work, seconds[0]); seconds[1] > 0 {
		fmt.Printf(" against %8.2f s %7.1f×", seconds[1], seconds[1]/seconds[0])
	}
	fmt.Println()
}

func (p *realProject) time(ctx context.Context, history bool) error {
	own := p.sides[0]
	layout, err := migrate.Config{Dir: own.dir}.Layout()
	if err != nil {
		return err
	}
	p.migrations = layout.Migrations
	for run := range own.runs {
		for _, b := range p.sides {
			if err := os.RemoveAll(b.cache); err != nil {
				return err
			}
			if err := errors.Join(p.check(ctx, b, fromNothing, "--update"), p.check(ctx, b, nothingNew)); err != nil {
				return err
			}
			if err := errors.Join(p.addColumn(b, p.tables[0], run), p.check(ctx, b, oneMigration), os.Remove(p.step(b))); err != nil {
				return err
			}
		}
	}
	if history {
		if err := errors.Join(p.check(ctx, own, wholeHistory, "--all"), p.check(ctx, own, historyAgain, "--all"), p.check(ctx, p.sides[1], wholeHistory, "--all")); err != nil {
			return err
		}
	}
	return p.watch(ctx)
}

// check times one run. The build under test must pass; the other may be one that cannot run every query.
func (p *realProject) check(ctx context.Context, b *bench, work string, flags ...string) error {
	codes := []int{0}
	if b != p.sides[0] {
		codes = []int{0, 1, 2}
	}
	var output []byte
	err := b.time(work, func() (err error) {
		output, err = b.exec(ctx, codes, b.planguard, append([]string{"migrate-and-check", "--format=json"}, flags...)...)
		return err
	})
	var r report
	if err = cmp.Or(err, json.Unmarshal(output, &r)); err != nil {
		return err
	} else if r.Coverage.Executed*10 < len(r.Queries)*9 {
		return fmt.Errorf("%s: only %d of %d queries were executed", work, r.Coverage.Executed, len(r.Queries))
	}
	if p.tables == nil {
		users := map[string]int{}
		for _, q := range r.Queries {
			for _, t := range q.Tables {
				users[t.Table]++
			}
		}
		maps.DeleteFunc(users, func(table string, _ int) bool { return p.materialized(table) })
		p.tables = slices.SortedFunc(maps.Keys(users), func(a, b string) int { return cmp.Or(users[b]-users[a], cmp.Compare(a, b)) })
	}
	if len(p.tables) == 0 {
		return errors.New("no query reads a table")
	}
	return nil
}

// materialized reports whether a migration makes a materialized view of that name, to which no column can be added.
func (p *realProject) materialized(name string) bool {
	files, _ := filepath.Glob(filepath.Join(p.sides[0].dir, p.migrations, "*.sql")) // a bad pattern finds none
	return slices.ContainsFunc(files, func(file string) bool {
		text, _ := os.ReadFile(file) // the check has read it
		return strings.Contains(strings.ToLower(string(text)), "materialized view "+name)
	})
}

func (p *realProject) step(b *bench) string {
	return filepath.Join(b.dir, p.migrations, "99990101000000_remark.sql")
}

// addColumn writes a migration that no cache has seen.
func (p *realProject) addColumn(b *bench, table string, n int) error {
	text := fmt.Sprintf("-- +goose Up\nALTER TABLE %[1]s ADD COLUMN remark_%[2]d text;\n\n-- +goose Down\nALTER TABLE %[1]s DROP COLUMN remark_%[2]d;\n", table, n)
	return os.WriteFile(p.step(b), []byte(text), 0o644)
}

func (p *realProject) watch(ctx context.Context) error {
	b := p.sides[0]
	if err := p.addColumn(b, p.tables[0], 100); err != nil {
		return err
	}
	verdict, stop, err := b.startWatch(ctx, "passed")
	if err != nil {
		return err
	}
	defer stop()
	for run := range 3 {
		for i, work := range []string{watchedBusy, watchedUsual} {
			time.Sleep(thinking / 2)
			if err := b.time(work, func() error {
				return errors.Join(p.addColumn(b, p.tables[i*len(p.tables)/2], 101+run), verdict())
			}); err != nil {
				return err
			}
		}
	}
	return nil
}
