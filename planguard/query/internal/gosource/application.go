package gosource

import (
	"path/filepath"
	"slices"
	"strings"
)

// Application returns the text of a file below root if it is the application's
// own code, as [Read] tells that from tests, migrations and generated code.
func Application(root, relative string) []byte {
	parts := strings.Split(relative, "/")
	if !IsSource(parts[len(parts)-1]) || slices.ContainsFunc(parts[:len(parts)-1], Ignored) {
		return nil
	}
	f := &file{path: filepath.Join(root, filepath.FromSlash(relative))}
	if f.read(); !f.isApplication() {
		return nil
	}
	return f.src
}

// Module returns the folder and the path of the module that holds dir. If none does, they are dir and "".
func Module(dir string) (root, path string) {
	t := &tree{modules: map[string]string{}}
	t.addModuleAbove(dir)
	for path, root := range t.modules {
		return root, path
	}
	return dir, ""
}

func (t *tree) addModuleAbove(dir string) {
	for !t.addModule(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
}
