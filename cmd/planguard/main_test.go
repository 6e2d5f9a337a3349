package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
)

// TestMain puts this binary on PATH as planguard, and as a project's own migration program.
func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){"planguard": main, "own-migrator": ownMigrator})
}

// suite gives all tests one cache, and keeps a developer's own settings from them.
type suite struct{ *testing.M }

func (s suite) Run() int {
	scratchtest.Provide()
	cache, err := os.MkdirTemp("", "planguard-test-cache")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(cache)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		ours := strings.HasPrefix(name, "PLANGUARD_") || strings.HasPrefix(name, "GOOSE_")
		if ours && name != "PLANGUARD_POSTGRES" && !strings.HasPrefix(name, "PLANGUARD_TEST_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("PLANGUARD_CACHE_DIR", cache)
	os.Setenv("PLANGUARD_NO_DOWNLOAD", "1")
	return scratchtest.Main(s.M)
}

// TestScripts runs the scenarios in testdata/script, whose README lists the commands.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 scripts,
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			for _, name := range []string{"PLANGUARD_CACHE_DIR", "PLANGUARD_NO_DOWNLOAD", "PLANGUARD_POSTGRES", "CONDA_PREFIX"} {
				env.Setenv(name, os.Getenv(name))
			}
			env.Values[stateKey{}] = &state{t: env.T().(testing.TB)}
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "hypopg" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			// Where HypoPG is due and missing, the script goes on and fails.
			return scratchtest.HasExtension(t, name) || os.Getenv("CI") != "" && isDebianServer(t), nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"run":     command(1, cmdRun),
			"report":  command(2, cmdReport),
			"hint":    command(0, cmdHint),
			"verdict": command(2, cmdVerdict),
			"others":  command(1, cmdOthers),
			"is":      command(1, cmdIs),
			"has":     cmdHas,

			"project":       command(1, cmdProject),
			"propose":       command(0, cmdPropose),
			"module":        command(1, cmdModule),
			"edit":          command(3, cmdEdit),
			"resave":        command(2, cmdResave),
			"follow-advice": command(1, cmdFollowAdvice),
			"lock-entry":    command(2, cmdLockEntry),

			"git":    cmdGit,
			"commit": command(0, cmdCommit),

			"database": command(0, cmdDatabase),
			"account":  command(0, cmdAccount),
			"sql":      command(1, cmdSQL),
		},
	})
}

var scripts = filepath.Join("..", "..", "testdata", "script")

// command adapts a function that takes at least so many arguments and cannot be negated.
func command(least int, f func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes %d arguments or more, and no !", least)
		}
		f(ts, args)
	}
}

// state is what the commands of one script share.
type state struct {
	t testing.TB
	// report is the last JSON report, and judged the queries that a verdict has named since.
	report map[string]any
	judged map[string]bool
}

type stateKey struct{}

func stateOf(ts *testscript.TestScript) *state { return ts.Value(stateKey{}).(*state) }

// ownMigrator is `own-migrator URL VERSION`. Its one Go migration, 4, drops an index.
func ownMigrator() {
	db, err := sql.Open("pgx", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	version, err := strconv.ParseInt(os.Args[2], 10, 64)
	if err != nil {
		log.Fatal(err)
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, os.DirFS("migrations"), goose.WithGoMigrations(
		goose.NewGoMigration(4, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, "DROP INDEX tickets_barcode")
			return err
		}}, nil)))
	if err == nil {
		_, err = provider.UpTo(context.Background(), version)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func TestEveryCommandShowsAnExample(t *testing.T) {
	root := newRootCommand()
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if cmd.Hidden {
			continue
		}
		var help strings.Builder
		cmd.SetOut(&help)
		require.NoError(t, cmd.Help())
		_, examples, _ := strings.Cut(help.String(), "\nExamples:\n")
		examples, _, _ = strings.Cut(examples, "\n\n")
		require.Contains(t, examples, cmd.CommandPath())

		for line := range strings.Lines(examples) {
			_, call, _ := strings.Cut(line, "planguard ")
			call, _, _ = strings.Cut(call, "#")
			called, args, err := newRootCommand().Find(strings.Fields(call))
			require.NoError(t, err, line)
			require.NoError(t, called.ParseFlags(args), line)
		}
	}
}
