// Command bench times a planguard binary, side by side with a peer.
//
// It writes a synthetic goose project, or takes one, and reports the median of
// several runs of each kind of work. If PLANGUARD_BENCH_PEER names a RegreSQL
// binary, that is timed on the same server, rows and queries, by turns.
//
//	go run ./cmd/internal/bench [flags] PLANGUARD_BINARY
//
// With -against it times real projects instead, by turns with another build of planguard.
//
//	go run ./cmd/internal/bench -against OTHER_BINARY [-all] PLANGUARD_BINARY PROJECT...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"
)

// bench is one run of the benchmark.
type bench struct {
	planguard, peer string
	// dir holds a copy of the project, and cache planguard's cache.
	dir, cache string
	postgres   string
	runs       int
	times      map[string][]time.Duration
	order      []string
}

func main() {
	b := &bench{peer: os.Getenv("PLANGUARD_BENCH_PEER"), times: map[string][]time.Duration{}}
	size := projectSize{}
	source := flag.String("project", "", "a folder with db/migrations, db/queries, and a pull request's migrations in next (default: a synthetic one)")
	flag.IntVar(&size.scale, "scale", 1, "multiplies the synthetic project's 40 tables, 400 queries, and 200 + 20 migrations")
	flag.BoolVar(&size.generated, "generated", false, "leave the synthetic project's rows and values to planguard")
	flag.StringVar(&b.postgres, "postgres", "", "a major version or a folder of binaries")
	flag.IntVar(&b.runs, "runs", 3, "runs of each kind of work")
	extras := flag.Bool("extras", false, "also time --all, --prove and each report format")
	against := flag.String("against", "", "another planguard binary, to time the real projects that follow the first by turns with")
	history := flag.Bool("all", false, "with -against, also time --all, once")
	flag.Parse()
	if flag.NArg() == 0 || flag.NArg() > 1 != (*against != "") {
		fmt.Fprintln(os.Stderr, "usage: bench [flags] PLANGUARD_BINARY [PROJECT...]")
		flag.PrintDefaults()
		os.Exit(2)
	}
	err := b.run(flag.Arg(0), func(ctx context.Context, root string) error {
		if *against == "" {
			return b.timeSynthetic(ctx, root, *source, size, *extras)
		}
		other, err := locate(*against)
		if err != nil {
			return err
		}
		return timeRealProjects(ctx, b, other, root, flag.Args()[1:], *history)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func locate(binary string) (string, error) {
	path, err := exec.LookPath(binary)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// run does some work in a temporary folder, until it is interrupted.
func (b *bench) run(binary string, work func(ctx context.Context, root string) error) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if b.planguard, err = locate(binary); err != nil {
		return err
	}
	root, err := os.MkdirTemp("", "planguard-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	return work(ctx, root)
}

func (b *bench) timeSynthetic(ctx context.Context, root, source string, size projectSize, extras bool) (err error) {
	b.dir, b.cache = filepath.Join(root, "project"), filepath.Join(root, "cache")
	if source != "" {
		err = os.CopyFS(b.dir, os.DirFS(source))
	} else {
		err = os.CopyFS(b.dir, size.files())
	}
	if err != nil {
		return err
	}

	err = b.pullRequest(ctx, extras)
	if err == nil {
		err = b.watch(ctx)
	}
	return errors.Join(err, b.print())
}

// time records how long a piece of work takes.
func (b *bench) time(name string, work func() error) error {
	start := time.Now()
	if err := work(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if b.times[name] == nil {
		b.order = append(b.order, name)
	}
	b.times[name] = append(b.times[name], time.Since(start))
	return nil
}

func (b *bench) median(name string) float64 {
	sorted := slices.Sorted(slices.Values(b.times[name]))
	return sorted[len(sorted)/2].Seconds()
}

// The names of the work that is compared.
const (
	checkLive     = "check -d"
	peerTest      = "regresql test"
	coldRun       = "pull request, nothing cached"
	cachedRun     = "pull request, base cached"
	repeatedRun   = "pull request, checked before"
	peerLoop      = "the loop around regresql"
	watchedStep   = "watch, last migration saved"
	watchedMiddle = "watch, middle migration saved"
	watchedQuery  = "watch, query saved"
)

func (b *bench) print() error {
	against := map[string]string{
		checkLive: peerTest, coldRun: peerLoop, cachedRun: peerLoop, repeatedRun: peerLoop,
		watchedStep: coldRun, watchedMiddle: coldRun, watchedQuery: coldRun,
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "work\tmedian s\tleast\tmost\tratio")
	for _, name := range b.order {
		ratio := ""
		if other := against[name]; b.times[other] != nil {
			ratio = fmt.Sprintf("%.1f× as fast as %s", b.median(other)/b.median(name), other)
		}
		fmt.Fprintf(out, "%s\t%.3f\t%.3f\t%.3f\t%s\n", name, b.median(name), slices.Min(b.times[name]).Seconds(), slices.Max(b.times[name]).Seconds(), ratio)
	}
	return out.Flush()
}
