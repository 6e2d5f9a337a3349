package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/textfile"
	"github.com/planguard/planguard/reports"
)

// settings is what flags, the environment and the config file say. Most of it
// is the library's own configuration.
type settings struct {
	migrate.Config
	limits   judge.Limits
	allowDML bool
	format   string
	sarif    string
	verbose  bool
	file     string
	// command is the command line, and config the config file if one was read.
	command string
	config  []textfile.Input
	poll    time.Duration
}

// A flagGroup adds related flags to a command.
type flagGroup func(*settings, *pflag.FlagSet)

// allFlags lists the groups whose flags the config file may set.
func allFlags() []flagGroup {
	return []flagGroup{reportFlags, verdictFlags, lockFlags, measureFlags, projectFlags, serverFlags, historyFlags, liveFlags, watchFlags}
}

func reportFlags(s *settings, f *pflag.FlagSet) {
	s.format = reports.Formats()[0]
	f.Var(oneOf[string]{&s.format, reports.Formats()}, "format", "write the report as `FORMAT`: "+strings.Join(reports.Formats(), ", "))
	f.StringVar(&s.sarif, "sarif", "", "also write a SARIF report to `FILE`")
	f.BoolVarP(&s.verbose, "verbose", "v", false, "show every query, note and finding")
}

func verdictFlags(s *settings, f *pflag.FlagSet) {
	defaults := planguard.DefaultLimits()
	f.Float64Var(&s.limits.Threshold, "threshold", defaults.Threshold, "growth of more than `PCT` percent is worse")
	f.Int64Var(&s.limits.MinPages, "min-pages", defaults.MinPages, "growth of fewer than `N` pages is not")
	f.BoolVar(&s.limits.Strict, "strict", false, "fail on any change of a plan's shape")
	severities := []judge.Severity{judge.Low, judge.Medium, judge.High}
	f.Var(oneOf[judge.Severity]{&s.FailOn, severities}, "fail-on", "fail on findings from this `SEVERITY` up: low, medium, high")
	f.Var(oneOf[judge.Severity]{&s.FailOnNew, severities}, "fail-on-new", "fail on findings that the base did not have, from this `SEVERITY` up")
}

func lockFlags(s *settings, f *pflag.FlagSet) {
	f.StringVar(&s.Lock, "lock", "", "the lock `FILE` (default planguard.lock)")
	f.BoolVar(&s.Update, "update", false, "accept the plans as they are, and write the lock")
	f.BoolVar(&s.Prove, "prove", false, "try each suggested index, and withdraw those that do not help")
}

func measureFlags(s *settings, f *pflag.FlagSet) {
	f.BoolVar(&s.NoAnalyze, "no-analyze", false, "execute nothing; judge by estimates")
	f.DurationVar(&s.Timeout, "timeout", measure.DefaultTimeout, "the longest `DURATION` that one query may run")
	f.IntVar(&s.Jobs, "jobs", migrate.DefaultJobs(), "use `N` connections")
}

func projectFlags(s *settings, f *pflag.FlagSet) {
	f.StringVar(&s.Migrations, "migrations", "", "the `DIR` of goose migrations (default: found)")
	f.StringVar(&s.Table, "goose-table", "", "the `NAME` of goose's version table")
	f.StringVar(&s.Setup, "setup", "", "SQL `FILE` to run before the first migration")
	f.StringVar(&s.Seeds, "seeds", "", "`DIR` of SQL files with your own rows (default: seeds, beside the migrations)")
	f.StringVar(&s.Stats, "stats", "", "`FILE` of production statistics, from pg_dump or planguard stats")
	f.IntVar(&s.Rows, "rows", 0, "generate `N` rows a table (default 10000)")
	f.StringVar(&s.Server.CacheDir, "cache-dir", "", "keep the cache in `DIR` (default: the user's cache folder)")
	f.BoolVar(&s.Server.NoCache, "no-cache", false, "neither read nor write the cache")
	f.BoolVar(&s.Server.SharedCache, "shared-cache", false, "others can read the cache, so keep secrets and uncommitted rows out of it")
	f.BoolVar(&s.Server.NoDownload, "no-download", false, "never download PostgreSQL")
	f.IntVar(&s.Timing, "timing", 0, "time each query in `N` interleaved runs, as evidence only")
	f.Lookup("timing").NoOptDefVal = "15"
	f.BoolVar(&s.CheckRows, "check-rows", false, "fail a query whose result changed")
}

func serverFlags(s *settings, f *pflag.FlagSet) {
	f.StringVarP(&s.Server.URL, "database-url", "d", "", "create, then drop, the scratch database on the server at `URL` (default: a private server)")
	// The variable and the key of this flag's name may be set for production, to read it.
	f.Lookup("database-url").Annotations = map[string][]string{settingName: {"server-url"}}
	f.StringVar(&s.Server.Postgres, "postgres", "", "the private server's binaries: a `MAJOR` version or a folder (default: the lock's, else the newest)")
}

func historyFlags(s *settings, f *pflag.FlagSet) {
	f.StringVar(&s.Since, "since", "", "judge against the merge base with `REF`, or none (default: the pull request's base, else the default branch)")
	f.BoolVar(&s.All, "all", false, "check after the locked migrations too")
	f.Var(decimal{&s.To}, "to", "stop at the migration with this `VERSION`")
	f.BoolVar(&s.Exhaustive, "exhaustive", false, "measure every query after every migration")
}

func liveFlags(s *settings, f *pflag.FlagSet) {
	f.StringVarP(&s.Server.URL, "database-url", "d", "", "run SQL files on the live database at `URL`")
	f.BoolVar(&s.allowDML, "allow-dml", false, "execute writes, and roll them back")
}

func watchFlags(s *settings, f *pflag.FlagSet) {
	f.DurationVar(&s.poll, "poll", 0, "scan for changes every `DURATION`, on file systems without events")
	f.Lookup("poll").NoOptDefVal = "500ms"
}

// settingName annotates a flag whose variable and config key have another name than itself.
const settingName = "setting"

// keyOf returns a flag's key in the config file. Its variable is that in capitals, after PLANGUARD_.
func keyOf(flag *pflag.Flag) string {
	name := flag.Name
	if other := flag.Annotations[settingName]; other != nil {
		name = other[0]
	}
	return strings.ReplaceAll(name, "-", "_")
}

// newSettings adds flags to a command. The function that it returns gives the
// settings in force, and reads the config file anew each time. With an error in
// that file, it still gives the flags.
func newSettings(cmd *cobra.Command, groups ...flagGroup) func(args []string) (*settings, error) {
	register := func(f *pflag.FlagSet) *settings {
		s := &settings{}
		for _, group := range groups {
			group(s, f)
		}
		f.StringVar(&s.file, "config", "", "the config `FILE` (default planguard.yaml)")
		return s
	}
	cmd.Flags().SortFlags = false
	register(cmd.Flags())
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if choice, ok := flag.Value.(interface{ words() []string }); ok {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choice.words(), cobra.ShellCompDirectiveNoFileComp)) // the flag is there
		}
	})

	return func(args []string) (*settings, error) {
		flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
		s := register(flags)
		var faults []error
		flags.VisitAll(func(flag *pflag.Flag) {
			variable := "PLANGUARD_" + strings.ToUpper(keyOf(flag))
			if given := cmd.Flags().Lookup(flag.Name); given.Changed {
				faults = append(faults, flags.Set(flag.Name, given.Value.String()))
			} else if value := os.Getenv(variable); value != "" && flag.Name != "update" {
				if err := flags.Set(flag.Name, value); err != nil {
					faults = append(faults, fmt.Errorf("%s: %w", variable, err))
				}
			}
		})
		if err := errors.Join(faults...); err != nil {
			return nil, err
		}
		if err := s.readConfig(flags); err != nil {
			return s, err
		}
		if len(args) > 0 {
			s.Queries, s.Partial = args, true
		}
		if err := refuseDetachedValue(cmd, args); err != nil {
			return nil, err
		}
		s.Limits, s.command = &s.limits, commandLine(cmd, cmd.Name(), args, func(string) bool { return true })
		s.Server.Log = func(message string) { fmt.Fprintln(cmd.ErrOrStderr(), "planguard:", message) }
		if own := flags.Lookup("database-url"); own != nil && keyOf(own) == "server_url" && s.Server.URL == "" && os.Getenv("PLANGUARD_DATABASE_URL") != "" {
			s.Server.Log("PLANGUARD_DATABASE_URL is only ever read, so a private server is used; PLANGUARD_SERVER_URL names one for scratch databases")
		}
		if err := s.validate(flags); err != nil {
			return nil, err
		}
		return s, nil
	}
}

// refuseDetachedValue catches "--timing 9". A flag whose value is optional takes
// it only after an equals sign, and leaves the number to be read as a path.
func refuseDetachedValue(cmd *cobra.Command, args []string) error {
	for name, unit := range map[string]string{"timing": "s", "poll": ""} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Value.String() == flag.NoOptDefVal && len(args) > 0 {
			if _, err := time.ParseDuration(args[0] + unit); err == nil {
				return fmt.Errorf("write --%s=%s, with the equals sign", name, args[0])
			}
		}
	}
	return nil
}

// The limits on settings, all far above real use.
const mostRows, mostJobs, mostRuns = migrate.MaxRows, 64, 10_000

func (s *settings) validate(flags *pflag.FlagSet) error {
	if slices.ContainsFunc(slices.Concat(s.Queries, []string{s.Lock, s.Migrations, s.Setup, s.Seeds, s.Stats, s.sarif, s.Server.Postgres}), looksLikeConnection) {
		return errors.New("a database URL stands where a path belongs")
	}
	switch measures := flags.Lookup("jobs") != nil; {
	case s.limits.Threshold < 0 || math.IsNaN(s.limits.Threshold) || math.IsInf(s.limits.Threshold, 0):
		return errors.New("threshold must be a percentage, 0 or more")
	case s.limits.MinPages < 0:
		return errors.New("min-pages must be 0 or more")
	case measures && s.Timeout < time.Millisecond:
		return errors.New("timeout must be 1ms or more")
	case measures && (s.Jobs < 1 || s.Jobs > mostJobs):
		return fmt.Errorf("jobs must be from 1 to %d", mostJobs)
	case s.Rows < 0 || s.Rows > mostRows:
		return fmt.Errorf("rows must be from 1 to %d", mostRows)
	case s.Timing != 0 && (s.Timing < measure.FewestRuns || s.Timing > mostRuns):
		return fmt.Errorf("timing must be from %d to %d runs", measure.FewestRuns, mostRuns)
	}
	return nil
}

// oneOf is a flag that takes one of a few words.
type oneOf[T ~string] struct {
	value   *T
	allowed []T
}

func (o oneOf[T]) String() string { return string(*o.value) }
func (o oneOf[T]) Type() string   { return "string" }

func (o oneOf[T]) words() (words []string) {
	for _, word := range o.allowed {
		words = append(words, string(word))
	}
	return words
}

func (o oneOf[T]) Set(text string) error {
	word := T(strings.ToLower(text))
	if !slices.Contains(o.allowed, word) {
		return fmt.Errorf("want one of %s", strings.Join(o.words(), ", "))
	}
	*o.value = word
	return nil
}

// decimal is a flag for a migration's version, whose leading zeros do not make it octal.
type decimal struct{ value *int64 }

func (d decimal) String() string { return strconv.FormatInt(*d.value, 10) }
func (d decimal) Type() string   { return "int" }

func (d decimal) Set(text string) (err error) {
	if *d.value, err = strconv.ParseInt(text, 10, 64); err != nil || *d.value < 1 {
		return errors.New("want a migration's version, such as 90")
	}
	return nil
}
