package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate/internal/git"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/textfile"
)

// noSince is the value of since that leaves git alone.
const noSince = "none"

// Release is the project as it was at the merge base: what is taken to be
// deployed. It is held in memory, and its paths read like the working tree's.
type Release struct {
	git.Base
	// Lock is empty if there was none, or none that can be read.
	Lock    *lock.File
	History *history.History
	// Probes are its queries, from all sources, under today's config file.
	Probes []*query.Probe
	// Own is set when the base is the branch that is being checked, so that there
	// is no one else to answer for what was wrong with it already.
	Own bool

	backlog backlog
}

// ReadRelease has the project judged against itself at the merge base with since, which
// is empty for the default. It leaves Release nil if there is no base, or if the
// working tree is the base itself. Only a base that was asked for must be found.
func (p *Project) ReadRelease(ctx context.Context, since string, code *ReleasedCode) error {
	if strings.EqualFold(since, noSince) {
		return nil
	}
	repository, err := git.Open(p.Dir)
	var base *git.Base
	if err == nil {
		base, err = repository.Base(ctx, since, os.Getenv)
	}
	switch {
	case err != nil && since != "":
		return fmt.Errorf("--since %s: %w", since, err)
	case err != nil && !errors.Is(err, git.ErrNoRepository):
		p.notes = append(p.notes, "What this branch has accepted is not shown, since its base cannot be read: "+err.Error())
		return ctx.Err()
	case base == nil:
		return nil
	}

	temp, err := os.MkdirTemp("", "planguard-since-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	inputs := p.releaseInputs(code, base.Commit)
	dir, err := p.export(ctx, repository, base.Commit, temp, inputs)
	var r *Release
	if err == nil {
		r, err = p.readRelease(dir, !p.checksCode() && p.sameSources(inputs, temp, repository.Top, dir), code)
	}
	switch {
	case err != nil:
		why := strings.ReplaceAll(textfile.NewProblem(dir, err).String(), dir+string(filepath.Separator), "")
		p.notes = append(p.notes, fmt.Sprintf("Nothing is compared with %s, where the project cannot be read: %s", base.Ref, why))
	case r != nil && (!base.AtHead || !p.same(r)):
		r.Base, r.Own = *base, since == "" && base.OnBranch
		p.judgeAgainst(r)
	}
	return ctx.Err()
}

// export copies into temp what the project may be read from, and returns the
// project's folder there. Sources read files, so this serves any of them: it
// takes every file of the kinds that they read today, around where they do.
func (p *Project) export(ctx context.Context, repository git.Repository, commit, temp string, inputs []textfile.Input) (string, error) {
	home, err := filepath.EvalSymlinks(p.Dir)
	if err != nil {
		return "", err
	}
	fromTop := func(name string) string {
		name = textfile.Absolute(home, textfile.Relative(p.Dir, name))
		if target, err := filepath.EvalSymlinks(name); err == nil {
			name = target
		}
		return textfile.Relative(repository.Top, name)
	}
	kinds := map[string]bool{".sql": true}
	roots := map[string]bool{fromTop("."): true, fromTop(p.Layout.Migrations): true}
	for _, input := range inputs {
		kinds[strings.ToLower(path.Ext(input.File))], roots[path.Dir(fromTop(input.File))] = true, true
	}
	for dir := home; kinds[".go"] && strings.HasPrefix(dir, repository.Top) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			roots[fromTop(dir)] = true
			break
		}
	}
	migrations, lockFile, seeds := fromTop(p.Layout.Migrations), fromTop(p.LockPath), ""
	if p.Layout.Seeds != "" {
		seeds = fromTop(p.Layout.Seeds)
	}
	err = repository.Export(ctx, commit, temp, func(name string) bool {
		dir, file := path.Dir(name), path.Base(name)
		if name == lockFile || dir == migrations {
			return true
		}
		configures := strings.HasPrefix(file, "sqlc.") || kinds[".go"] && slices.Contains([]string{"go.mod", "go.sum", "go.work", "modules.txt"}, file)
		if !configures && !kinds[strings.ToLower(path.Ext(name))] || dir == seeds || strings.HasSuffix(file, "_test.go") {
			return false
		}
		for !roots[dir] && dir != "." {
			dir = path.Dir(dir)
		}
		return roots[dir]
	})
	return filepath.Join(temp, fromTop(".")), err
}

// sameSources reports whether the exported files, of which dir holds the project's,
// would give today's queries. That spares reading them twice.
func (p *Project) sameSources(inputs []textfile.Input, temp, top, dir string) bool {
	for _, input := range inputs {
		if _, err := os.Stat(textfile.Absolute(dir, input.File)); err != nil {
			return false
		}
	}
	lockFile := textfile.Absolute(dir, textfile.Relative(p.Dir, p.LockPath))
	return filepath.WalkDir(temp, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || name == lockFile {
			return err
		}
		was, err := os.ReadFile(name)
		if now, _ := os.ReadFile(filepath.Join(top, strings.TrimPrefix(name, temp))); err == nil && !bytes.Equal(was, now) {
			return fs.ErrInvalid
		}
		return err
	}) == nil
}

// readRelease reads the copy of the project in dir. It returns nil if there is none.
func (p *Project) readRelease(dir string, sameSources bool, code *ReleasedCode) (*Release, error) {
	was := &Project{Dir: dir, Layout: p.Layout, Selection: p.Selection, Probes: p.Probes}
	was.Layout.Migrations = textfile.Relative(p.Dir, p.Layout.Migrations)
	exists := func(name string) bool {
		_, err := os.Stat(textfile.Absolute(dir, name))
		return err == nil
	}
	// The folders may have been elsewhere, and sqlc's config may have listed other files.
	if !sameSources && p.config.Locate != nil {
		if found, err := p.config.Locate(dir); err == nil && (found.Migrations == was.Layout.Migrations || !exists(was.Layout.Migrations)) {
			was.Layout = found
		}
	}
	if !exists(textfile.Relative(p.Dir, was.Layout.Migrations)) {
		return nil, nil
	}

	r := &Release{}
	source := p.config.Migrations
	source.Dir, source.Table, source.WorkDir = textfile.Relative(p.Dir, was.Layout.Migrations), p.Layout.Table, p.Dir
	source.FS = os.DirFS(textfile.Absolute(dir, source.Dir))
	var err error
	if r.History, err = history.Load(source); err != nil {
		return nil, err
	}
	// A Go migration that is compiled in and had no file then may be the branch's own.
	r.History.Migrations = slices.DeleteFunc(r.History.Migrations, func(m *history.Migration) bool { return m.Go && m.Text == "" })

	lockFile := textfile.Absolute(dir, textfile.Relative(p.Dir, p.LockPath))
	if r.Lock, err = lock.Read(lockFile); err != nil {
		r.Lock = lock.New()
	}
	if !sameSources {
		var paths []string
		for _, name := range was.Layout.Queries {
			name = textfile.Relative(p.Dir, name)
			if _, err := query.Files([]string{textfile.Absolute(dir, name)}); err == nil || exists(name) && filepath.Ext(name) != "" {
				paths = append(paths, name)
			}
		}
		was.Layout.Queries, was.Probes = paths, nil
		was.Selection.Dir, was.Selection.Root, was.Selection.Paths = dir, filepath.Dir(lockFile), paths
		was.Layout.Go = query.GoFiles{}
		if err := was.readQueries(); err != nil {
			return nil, err
		}
		inGo, err := p.readReleasedCode(code, dir)
		if err != nil {
			return nil, err
		}
		was.Probes, _ = query.Admit(append(was.Probes, was.Selection.Probes(inGo, rules.Exists)...), p.Lock.Queries, p.config.Update)
	}
	r.Probes = was.Probes
	return r, nil
}

// same reports whether the project's lock, migrations and queries are the release's.
func (p *Project) same(r *Release) bool {
	inFiles := slices.DeleteFunc(slices.Clone(p.History.Migrations), func(m *history.Migration) bool { return m.Go && m.Text == "" })
	return slices.Equal(p.Lock.Source, r.Lock.Source) &&
		slices.EqualFunc(inFiles, r.History.Migrations, func(a, b *history.Migration) bool { return a.Version == b.Version && a.Hash == b.Hash }) &&
		slices.EqualFunc(p.Probes, r.Probes, func(a, b *query.Probe) bool { return a.ID == b.ID && a.Hash == b.Hash })
}
