package gosource

import (
	"bytes"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// maxFile is the size of the largest file that is read, in bytes. Only generators write larger ones.
const maxFile = 4 << 20

// tree holds a project's Go files. A file is parsed only once it is needed.
type tree struct {
	fset    *token.FileSet
	files   []*file
	folders map[string]*folder
	// modules maps a module's path to its folder.
	modules map[string]string
	// embeds holds the files that go:embed asked for, empty if they cannot be used.
	embeds map[string]string

	types map[ast.Expr]*decl
	lists map[*ast.FieldList][]field
}

// folder is a package.
type folder struct {
	dir       string
	files     []*file
	found     map[string]*decl
	assigned  map[string][]*decl // see [tree.writers]
	mentioned map[string]bool
}

type file struct {
	path   string
	folder *folder
	src    []byte
	// err is set if the file cannot be read or parsed.
	err     error
	syntax  *ast.File
	imports map[string]string // paths by their name in the file
	decls   []*decl
	// used is set once a statement may have taken text from the file.
	used bool
}

// Ignored reports whether a folder of that name holds no code of the application.
func Ignored(name string) bool {
	switch strings.ToLower(name) {
	case "vendor", "node_modules", "third_party", "testdata", "test", "tests", "e2e", "testutil", "testutils", "testhelper", "testhelpers", "mocks":
		return true
	}
	return name[0] == '.' || name[0] == '_'
}

// IsSource reports whether a file of that name is Go code other than a test.
func IsSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && name[0] != '.' && name[0] != '_'
}

// newTree reads the files under some folders.
func newTree(roots []string) *tree {
	t := &tree{
		fset: token.NewFileSet(), folders: map[string]*folder{}, modules: map[string]string{}, embeds: map[string]string{},
		types: map[ast.Expr]*decl{}, lists: map[*ast.FieldList][]field{},
	}
	for _, root := range roots {
		t.addModuleAbove(root)
		t.walk(root, true)
	}
	slices.SortFunc(t.files, func(a, b *file) int { return strings.Compare(a.path, b.path) })
	inParallel(t.files, (*file).read)
	return t
}

func inParallel(files []*file, do func(*file)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for some := range slices.Chunk(files, 8) {
		group.Go(func() error {
			for _, f := range some {
				do(f)
			}
			return nil
		})
	}
	_ = group.Wait() // each file keeps its own error
}

func (t *tree) walk(dir string, root bool) {
	entries, _ := os.ReadDir(dir) // the go command cannot build what cannot be listed
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name })
	}
	if t.folders[dir] != nil || !root && has(".git") {
		return
	}
	if has("go.mod") {
		t.addModule(dir)
	}
	t.files = append(t.files, t.addFolder(dir, entries).files...)
	for _, e := range entries {
		if e.IsDir() && !Ignored(e.Name()) {
			t.walk(filepath.Join(dir, e.Name()), false)
		}
	}
}

func (t *tree) addFolder(dir string, entries []os.DirEntry) *folder {
	p := &folder{dir: dir, found: map[string]*decl{}, mentioned: map[string]bool{}}
	for _, e := range entries {
		if !e.IsDir() && IsSource(e.Name()) {
			p.files = append(p.files, &file{path: filepath.Join(dir, e.Name()), folder: p})
		}
	}
	t.folders[dir] = p
	return p
}

func (t *tree) addModule(dir string) bool {
	text, _ := readFile(filepath.Join(dir, "go.mod"))
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "module" {
			t.modules[strings.Trim(words[1], `"`)] = dir
			return true
		}
	}
	return false
}

// readFile returns nothing for a file that is too large, or is a pipe or a device.
func readFile(name string) ([]byte, error) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, err
	}
	return os.ReadFile(name)
}

func readEmbedded(name string) string {
	content, _ := readFile(name) // the statement is then reported as not read
	if len(content) > maxText || !whole(string(content)) {
		return ""
	}
	return strings.TrimPrefix(string(content), "\uFEFF")
}

// read leaves a file empty if it is no part of any build.
func (f *file) read() {
	f.src, f.err = readFile(f.path)
	for line := range bytes.Lines(f.head()) {
		if expr, err := constraint.Parse(strings.TrimSpace(string(line))); err == nil && expr.String() == "ignore" {
			f.src = nil
		}
	}
}

// head returns what precedes the package clause.
func (f *file) head() []byte {
	src := bytes.TrimPrefix(f.src, []byte("\uFEFF"))
	if bytes.HasPrefix(src, []byte("package ")) {
		return nil
	}
	head, _, _ := bytes.Cut(src, []byte("\npackage "))
	return head
}

func (f *file) generatedBy(tool string) bool {
	return bytes.Contains(f.head(), []byte("// Code generated by "+tool))
}

func (f *file) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(f.src, []byte(word)) })
}

// parse may be called for different files at once.
func (t *tree) parse(f *file) {
	if f.syntax != nil || f.err != nil || f.src == nil {
		return
	}
	syntax, err := parser.ParseFile(t.fset, f.path, f.src, parser.ParseComments|parser.SkipObjectResolution)
	if f.err = err; err == nil {
		f.syntax = syntax
		f.declare()
	}
}

// mentioning parses and returns those of the files that hold one of the words.
func (t *tree) mentioning(files []*file, words ...string) []*file {
	files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return !f.mentions(words...) })
	inParallel(slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.syntax != nil }), t.parse)
	return files
}

// imported returns the package with that import path, or nil if it is not in the project's modules.
func (t *tree) imported(importPath string) *folder {
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		root, ok := t.modules[module]
		if !ok {
			continue
		}
		dir := filepath.Join(root, filepath.FromSlash(importPath[len(module):]))
		if t.folders[dir] == nil {
			entries, _ := os.ReadDir(dir)
			inParallel(t.addFolder(dir, entries).files, (*file).read)
		}
		return t.folders[dir]
	}
	return nil
}

// importPath returns the path of the package that a file calls name, or "".
func (t *tree) importPath(f *file, name string) string {
	if f.imports == nil {
		f.imports = map[string]string{}
		for _, spec := range f.syntax.Imports {
			importPath, _ := strconv.Unquote(spec.Path.Value)
			if spec.Name != nil {
				f.imports[spec.Name.Name] = importPath
			} else {
				f.imports[t.packageName(importPath)] = importPath
			}
		}
	}
	return f.imports[name]
}

func (t *tree) packageName(importPath string) string {
	if p := t.imported(importPath); p != nil {
		for _, f := range p.files {
			clause := bytes.TrimPrefix(f.src, []byte("\uFEFF"))[len(f.head()):]
			if words := bytes.Fields(clause[:min(len(clause), 100)]); len(words) > 1 {
				return string(words[1])
			}
		}
	}
	return libraryName(importPath)
}

// libraryName guesses a package's name from its import path.
func libraryName(importPath string) string {
	name := path.Base(importPath)
	if len(name) > 1 && name[0] == 'v' && strings.Trim(name[1:], "0123456789") == "" {
		name = path.Base(path.Dir(importPath))
	}
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "go-"), ".")
	return strings.TrimSuffix(name, "-go")
}

func (t *tree) line(pos token.Pos) int { return t.fset.PositionFor(pos, false).Line }

func holds(node ast.Node, pos token.Pos) bool { return node.Pos() <= pos && pos < node.End() }
