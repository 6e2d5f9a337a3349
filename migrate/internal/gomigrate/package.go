// Package gomigrate builds a program from a folder of Go migrations, in the
// user's own module and with its versions of goose and the driver. The program's
// source reaches the go command through an overlay, so no file of the user's changes.
package gomigrate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// Package is a folder of migrations. It asks the go command about it once, when first needed.
type Package struct {
	dir string
	// files holds the texts of the Go migrations by name. They may be another commit's than the folder's.
	files  map[string]string
	listed func() (*listing, error)
}

// Open returns the package in the absolute folder dir.
func Open(dir string, files map[string]string) *Package {
	p := &Package{dir: dir, files: files}
	p.listed = sync.OnceValues(p.list)
	return p
}

// listing is what the go command says of the package.
type listing struct {
	// toolchain is its version and default flags.
	toolchain string
	// packages ends with the migrations' own, after all that it imports.
	packages []goPackage
}

type goPackage struct {
	Dir, ImportPath, Name         string
	Standard                      bool
	GoFiles, CgoFiles, EmbedFiles []string
	Module                        *goModule
}

type goModule struct {
	Path, Version, GoMod string
	Replace              *goModule
}

func (l *listing) own() goPackage { return l.packages[len(l.packages)-1] }

// flags keeps the go command from editing go.mod.
func (l *listing) flags() []string {
	if strings.Contains(l.toolchain, "-mod=mod") {
		return []string{"-buildvcs=false", "-mod=readonly"}
	}
	return []string{"-buildvcs=false"}
}

// listTimeout allows for the download of a module's dependencies.
const listTimeout = 10 * time.Minute

func (p *Package) list() (*listing, error) {
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	if _, err := os.Stat(p.dir); err != nil {
		return nil, errors.New("this Go migration is not registered with goose, and its folder is not on disk to be built")
	}
	if _, err := exec.LookPath("go"); err != nil {
		return nil, errors.New("a Go migration must be built, and there is no go command on PATH; install Go, or set migrate_command")
	}
	env, err := p.goCommand(ctx, "env", "GOVERSION", "GOFLAGS")
	if err != nil {
		return nil, err
	}
	if module, err := p.goCommand(ctx, "env", "GOMOD"); err == nil && strings.TrimSpace(string(module)) == os.DevNull {
		return nil, errors.New("a Go migration must be built, and no go.mod is above this one; add one, or set migrate_command")
	}
	l := &listing{toolchain: string(env)}
	output, err := p.goCommand(ctx, append(append([]string{"list"}, l.flags()...), "-deps", "-json=Dir,ImportPath,Name,Standard,GoFiles,CgoFiles,EmbedFiles,Module", ".")...)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var listed goPackage
		if err := decoder.Decode(&listed); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		l.packages = append(l.packages, listed)
	}
	if len(l.packages) == 0 || l.own().Module == nil {
		return nil, errors.New("a Go migration must be built, and the go command finds it in no module; set migrate_command")
	}
	return l, nil
}

// goCommand runs the go command in the folder. Its error has the first lines that it printed.
func (p *Package) goCommand(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = p.dir, &stderr, time.Second
	output, err := cmd.Output()
	if err == nil || ctx.Err() != nil {
		return output, ctx.Err()
	}
	const most = 12
	lines := []string{}
	for line := range strings.Lines(stderr.String()) {
		if len(lines) < most && !strings.HasPrefix(line, "# ") && !strings.HasPrefix(line, "go: downloading") {
			lines = append(lines, strings.TrimPrefix(line, "./"))
		}
	}
	if len(lines) == 0 {
		lines = append(lines, err.Error())
	}
	return nil, fmt.Errorf("the package of Go migrations does not build:\n%s", strings.TrimSpace(strings.Join(lines, "")))
}
