package gomigrate

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

//go:embed runner.go.txt
var runner string

// unregistered is the program's exit code when goose has no such version.
const unregistered = 86

// Program applies the package's migrations, one in each run.
type Program struct{ dir string }

// Path is that of the executable. It takes the database and the version from
// PLANGUARD_SCRATCH_URL and PLANGUARD_VERSION, and the rest from [Program.Env].
func (p *Program) Path() string { return filepath.Join(p.dir, "migrate.exe") }

// Env returns the variables that name goose's table, and the SQL that the program runs first.
func (p *Program) Env(table, session string) []string {
	return []string{"PLANGUARD_GOOSE_TABLE=" + table, "PLANGUARD_SESSION=" + session, "PLANGUARD_EMPTY_DIR=" + filepath.Join(p.dir, "empty")}
}

// Close removes the program.
func (p *Program) Close() { _ = os.RemoveAll(p.dir) } // it is in the temporary folder

// Unregistered reports whether a run failed because the migration is not in goose's registry.
func Unregistered(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == unregistered
}

// Build links the program, which the caller must close.
func (p *Package) Build(ctx context.Context) (*Program, error) {
	l, err := p.listed()
	if err != nil {
		return nil, err
	}
	if !l.imports("github.com/pressly/goose/v3") {
		return nil, errors.New("the package of this Go migration does not use github.com/pressly/goose/v3; set migrate_command")
	}
	d, err := p.driver(ctx, l)
	if err != nil {
		return nil, err
	}
	program := &Program{}
	if program.dir, err = os.MkdirTemp("", "planguard-migrations-"); err != nil {
		return nil, err
	}
	files, target := p.sources(l.own(), d)
	overlay, err := writeOverlay(program.dir, l.own().Dir, files)
	if err == nil {
		err = os.Mkdir(filepath.Join(program.dir, "empty"), 0o700)
	}
	if err == nil {
		_, err = p.goCommand(ctx, slices.Concat([]string{"build"}, l.flags(), []string{"-overlay", overlay, "-ldflags=-s -w", "-o", program.Path(), target})...)
	}
	if err != nil {
		program.Close()
		return nil, err
	}
	return program, nil
}

func (l *listing) imports(path string) bool {
	return slices.ContainsFunc(l.packages, func(p goPackage) bool { return p.ImportPath == path })
}

// driver is one for database/sql.
type driver struct{ module, path, name string }

var drivers = []driver{
	{"github.com/jackc/pgx/v5", "github.com/jackc/pgx/v5/stdlib", "pgx"},
	{"github.com/lib/pq", "github.com/lib/pq", "postgres"},
	{"github.com/jackc/pgx/v4", "github.com/jackc/pgx/v4/stdlib", "pgx"},
}

// driver returns one that the migrations import, or else that their module can build as it is.
func (p *Package) driver(ctx context.Context, l *listing) (driver, error) {
	if i := slices.IndexFunc(drivers, func(d driver) bool { return l.imports(d.path) }); i >= 0 {
		return drivers[i], nil
	}
	required, err := os.ReadFile(l.own().Module.GoMod)
	if err != nil {
		return driver{}, err
	}
	for _, d := range drivers {
		if slices.Contains(strings.Fields(string(required)), d.module) {
			if _, err := p.goCommand(ctx, slices.Concat([]string{"list"}, l.flags(), []string{"-deps", d.path})...); err == nil || ctx.Err() != nil {
				return d, err
			}
		}
	}
	return driver{}, fmt.Errorf("a Go migration needs a driver, and the module %s has neither pgx's stdlib nor lib/pq; import one, or set migrate_command", l.own().Module.Path)
}

// sources returns the files to lay over the folder, of which an empty one is absent, and the package to build.
func (p *Package) sources(own goPackage, d driver) (files map[string]string, target string) {
	files = map[string]string{}
	for name, text := range p.files {
		if onDisk, _ := os.ReadFile(filepath.Join(own.Dir, name)); strings.ReplaceAll(string(onDisk), "\r\n", "\n") != text {
			files[name] = text
		}
	}
	// The folder's other migrations may then be the same ones, renumbered.
	for _, name := range own.GoFiles {
		if _, known := p.files[name]; len(files) > 0 && isMigration(name) && !known {
			files[name] = ""
		}
	}
	files["planguardrun/run.go"] = strings.NewReplacer(
		"DRIVER_PACKAGE", strconv.Quote(d.path), "DRIVER_NAME", strconv.Quote(d.name), "UNREGISTERED", strconv.Itoa(unregistered),
	).Replace(runner)
	start := fmt.Sprintf("package main\n\nimport planguardrun %q\n", own.ImportPath+"/planguardrun")
	if own.Name == "main" {
		// A command cannot be imported. Its last init function takes over before its main does.
		files["zzzz_planguard.go"] = start + "\nfunc init() { planguardrun.Main() }\n"
		return files, "."
	}
	files["planguardrun/main/main.go"] = start + fmt.Sprintf("import _ %q\n\nfunc main() { planguardrun.Main() }\n", own.ImportPath)
	return files, "./planguardrun/main"
}

// writeOverlay puts files in temp, and returns the path of an overlay that shows them in dir.
func writeOverlay(temp, dir string, files map[string]string) (string, error) {
	replace := map[string]string{}
	for name, text := range files {
		stored := ""
		if text != "" {
			stored = filepath.Join(temp, filepath.Base(name))
			if err := os.WriteFile(stored, []byte(text), 0o600); err != nil {
				return "", err
			}
		}
		replace[filepath.Join(dir, filepath.FromSlash(name))] = stored
	}
	overlay, _ := json.Marshal(struct{ Replace map[string]string }{replace}) // strings always marshal
	path := filepath.Join(temp, "overlay.json")
	return path, os.WriteFile(path, overlay, 0o600)
}
