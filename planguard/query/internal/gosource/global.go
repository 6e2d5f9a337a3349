package gosource

import (
	"go/token"
	"path/filepath"
	"slices"
	"strings"
)

// globalCell evaluates a declaration of a package, once in a run.
func (x *run) globalCell(d *decl) *value {
	if cell := x.globals[d]; cell != nil {
		return cell
	}
	typ := typeRef{d.declared, d.file}
	cell := new(value(x.derive(x.symbols[0], part{d.name, d.node.Pos()}, d.name, typ)))
	x.globals[d] = cell
	if d.fn != nil {
		*cell = function{decl: d}
	}
	if d.kind != token.CONST && d.kind != token.VAR {
		return cell
	}
	var writers []*decl
	if d.kind == token.VAR {
		writers = x.writers(d.file.folder, d.name)
	}
	if slices.ContainsFunc(writers, func(w *decl) bool { return w.name != "init" }) {
		return cell
	}
	if v := x.embedding(d); v != nil {
		*cell = v
	} else if d.init != nil {
		*cell = x.as((&frame{run: x, in: d}).eval(d.init), typ)
	} else if len(writers) > 0 {
		*cell = x.zero(typ, d.node)
	}
	for _, w := range writers {
		if w.fn != nil && !slices.Contains(x.calling, w) {
			x.enter(function{decl: w}, nil, false)
		}
	}
	if _, ok := (*cell).(text); ok {
		d.file.used = true
	}
	return cell
}

// embedding returns the value of a variable under a go:embed comment, or nil.
func (x *run) embedding(d *decl) value {
	if d.doc == nil {
		return nil
	}
	for _, comment := range d.doc.List {
		if name, ok := strings.CutPrefix(comment.Text, "//go:embed "); ok {
			files := embedded{d.file.folder.dir}
			if lastName(d.declared) == "FS" {
				return files
			}
			return x.embeddedFile(files, strings.Trim(strings.TrimSpace(name), "\"`"))
		}
	}
	return nil
}

// embeddedFile returns a file's text, or nil. As for the compiler, it must lie below its package.
func (r *reader) embeddedFile(in embedded, name string) value {
	path := filepath.Join(in.dir, filepath.FromSlash(name))
	if _, known := r.embeds[path]; !known && filepath.IsLocal(name) {
		r.embeds[path] = readEmbedded(path)
	}
	if content := r.embeds[path]; content != "" {
		return text{s: content}
	}
	return nil
}
