package main

// The script commands for a pull request: git, and accepting what it does.

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/shlex"
	"github.com/rogpeppe/go-internal/testscript"
)

// cmdGit runs git, as a user with no config of their own.
func cmdGit(ts *testscript.TestScript, negated bool, args []string) {
	err := ts.Exec("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"}, args...)...)
	if (err != nil) != negated {
		ts.Fatalf("git ended with %v", err)
	}
}

// cmdCommit lays folders over the current one, and commits all that is there.
func cmdCommit(ts *testscript.TestScript, changes []string) {
	for _, change := range changes {
		layOver(ts, change, ts.MkAbs("."))
	}
	cmdGit(ts, false, []string{"add", "--all"})
	cmdGit(ts, false, []string{"commit", "--quiet", "--allow-empty", "--message", "change"})
}

// layOver copies one of the script's folders over another.
func layOver(ts *testscript.TestScript, name, dir string) {
	from := filepath.Join(ts.Getenv("WORK"), name)
	ts.Check(fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			write(ts, filepath.Join(dir, name), ts.ReadFile(filepath.Join(from, name)))
		}
		return err
	}))
}

// cmdHint runs the command that the last report gave to accept its failures.
func cmdHint(ts *testscript.TestScript, _ []string) {
	words, err := shlex.Split(texts(ts, "accept")[0])
	ts.Check(err)
	cmdRun(ts, append([]string{"0"}, words[1:]...))
}
