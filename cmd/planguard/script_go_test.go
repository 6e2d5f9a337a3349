package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// cmdModule makes the current folder a module with this one's requirements, so that it builds from the same caches.
func cmdModule(ts *testscript.TestScript, args []string) {
	const ours = "github.com/planguard/planguard"
	dir, err := filepath.Abs(root)
	ts.Check(err)
	mod := strings.Replace(ts.ReadFile(filepath.Join(dir, "go.mod")), ours, args[0], 1)
	mod += "require " + ours + " v0.0.0\nreplace " + ours + " => " + dir + "\n"
	ts.Check(os.WriteFile(ts.MkAbs("go.mod"), []byte(mod), 0o644))
	ts.Check(os.WriteFile(ts.MkAbs("go.sum"), []byte(ts.ReadFile(filepath.Join(dir, "go.sum"))), 0o644))

	names := []string{"GOCACHE", "GOMODCACHE", "GOFLAGS", "CGO_ENABLED", "GOROOT"}
	values, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	ts.Check(err)
	for i, value := range strings.Split(string(values), "\n")[:len(names)] {
		ts.Setenv(names[i], value)
	}
	ts.Setenv("GOPROXY", "off")
}
