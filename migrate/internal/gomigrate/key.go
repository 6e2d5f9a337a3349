package gomigrate

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/planguard/planguard/planguard/textfile"
)

// Keys returns for each Go migration a hash of what it is built from. Adding a
// migration changes no other's key, unless it brings a new import.
func (p *Package) Keys() map[string]string {
	l, err := p.listed()
	if err != nil {
		return nil // nothing can be applied, and so nothing is cached
	}
	shared := []string{l.toolchain}
	helpers := newSource("")
	for _, listed := range l.packages {
		if listed.Standard || listed.Module == nil {
			continue
		}
		module := listed.Module
		if module.Replace != nil {
			module = module.Replace
		}
		if module.Version != "" {
			shared = append(shared, module.Path+"@"+module.Version)
			continue
		}
		for _, name := range slices.Concat(listed.GoFiles, listed.CgoFiles, listed.EmbedFiles) {
			own := listed.ImportPath == l.own().ImportPath
			if own && isMigration(name) {
				continue
			}
			text, err := os.ReadFile(filepath.Join(listed.Dir, name))
			if shared = append(shared, textfile.Hash(listed.ImportPath, name, text, err == nil)); own && filepath.Ext(name) == ".go" {
				maps.Copy(helpers.mentions, newSource(string(text)).mentions)
			}
		}
	}
	slices.Sort(shared)
	base := textfile.Hash(slices.Compact(shared))

	sources, keys := map[string]source{}, map[string]string{}
	for name, text := range p.files {
		sources[name] = newSource(text)
	}
	for name := range p.files {
		parts := []string{base}
		for _, other := range reach(name, sources, helpers) {
			parts = append(parts, p.files[other])
		}
		keys[name] = textfile.Hash(parts)
	}
	return keys
}

func isMigration(name string) bool {
	_, err := goose.NumericComponent(name)
	return err == nil && !strings.Contains(name, "/") && !strings.HasSuffix(name, "_test.go")
}

// source is the names that a file declares for its package, and all that it has.
type source struct {
	declares []string
	mentions map[string]bool
}

func newSource(text string) source {
	s := source{mentions: map[string]bool{}}
	file, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution) // the build reports a fault
	for _, decl := range file.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			s.declares = append(s.declares, d.Name.Name)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				if named, ok := spec.(*ast.TypeSpec); ok {
					s.declares = append(s.declares, named.Name.Name)
				} else if values, ok := spec.(*ast.ValueSpec); ok {
					for _, name := range values.Names {
						s.declares = append(s.declares, name.Name)
					}
				}
			}
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if name, ok := node.(*ast.Ident); ok && name.Name != "init" && name.Name != "_" {
			s.mentions[name.Name] = true
		}
		return true
	})
	return s
}

// reach returns a migration and the others whose declarations it or the helpers may use, sorted.
func reach(name string, sources map[string]source, helpers source) []string {
	reached, mentioned := map[string]bool{name: true}, maps.Clone(helpers.mentions)
	maps.Copy(mentioned, sources[name].mentions)
	for grown := true; grown; {
		grown = false
		for other, s := range sources {
			if !reached[other] && slices.ContainsFunc(s.declares, func(declared string) bool { return mentioned[declared] }) {
				reached[other], grown = true, true
				maps.Copy(mentioned, s.mentions)
			}
		}
	}
	return slices.Sorted(maps.Keys(reached))
}
