// Package history reads a folder of goose migrations and applies them one at a
// time, through goose's own Provider.
package history

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/planguard/planguard/migrate/internal/checksum"
	"github.com/planguard/planguard/migrate/internal/gomigrate"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// Source says where migrations come from.
type Source struct {
	// FS holds the migration files at its top level.
	FS fs.FS
	// Dir is the folder's name in reports.
	Dir string
	// Table is goose's version table. Empty means goose's default.
	Table string
	// Go holds Go migrations beside those in goose's global registry.
	Go []*goose.Migration
	// Command applies Go migrations that are not compiled in. Without one, they are built from Dir.
	Command Command
	// WorkDir is the folder in which Go migrations run, from which Dir starts, and where .env may be.
	WorkDir string
}

// History is a snapshot of a project's migrations.
type History struct {
	// Migrations are sorted by version.
	Migrations []*Migration
	// Ignored lists the SQL files that goose passes over, such as 1_a.SQL.
	Ignored []string

	source Source
	table  versionTable
	// code is the package of the Go migrations that must be built.
	code *gomigrate.Package
}

// Migration is one goose migration.
type Migration struct {
	Version int64
	Name    string // the file's name
	File    string // its path in reports
	// Text is the file's content, with LF line ends.
	Text string
	// Hash changes when the file is edited, in more than its layout.
	Hash string
	Go   bool
	// unusable says why the migration cannot be applied. It is reported only when its turn comes.
	unusable error
	// variables is nil unless the file uses ENVSUB.
	variables variables
	// builtFrom is set for a Go migration that must be built, and returns a hash of its sources.
	builtFrom func() string
	// reversed is set if its Down section is to be applied, and part if only some of its Up section.
	reversed bool
	part     *batches
	// found holds what is dear to find out about a large text. It is nil for a migration that was not read from a file.
	found *found
}

// found is filled as it is asked for.
type found struct {
	sum, upHash string
	// statements holds those of the Up section, and then those of the Down section.
	statements [2][]sqltext.Statement
}

// Load reads the migrations. It makes no connection.
func Load(source Source) (*History, error) {
	table, err := parseVersionTable(source.Table)
	if err != nil {
		return nil, err
	}
	h := &History{source: source, table: table}
	entries, err := fs.ReadDir(source.FS, ".")
	if err != nil {
		return nil, textfile.Errorf(source.Dir, 0, "cannot read the migrations: %w", cmp.Or(errors.Unwrap(err), err))
	}
	byVersion := map[int64]*Migration{}
	for _, entry := range entries {
		name := entry.Name()
		version, err := goose.NumericComponent(name)
		switch {
		case entry.IsDir() || strings.HasSuffix(name, "_test.go"):
		case err != nil && path.Ext(name) == ".sql" && !litter(name):
			return nil, textfile.Errorf(path.Join(source.Dir, name), 0,
				"goose refuses a folder that holds this file; name it like 00001_name.sql, or move it elsewhere")
		case err != nil:
			if strings.EqualFold(path.Ext(name), ".sql") && !strings.HasPrefix(name, ".") {
				h.Ignored = append(h.Ignored, path.Join(source.Dir, name))
			}
		case byVersion[version] != nil:
			return nil, textfile.Errorf(path.Join(source.Dir, name), 0, "%s has version %d too, which goose does not allow", byVersion[version].Name, version)
		default:
			if byVersion[version], err = h.read(name, version); err != nil {
				return nil, err
			}
			h.Migrations = append(h.Migrations, byVersion[version])
		}
	}
	if err := h.addRegistered(byVersion); err != nil {
		return nil, err
	}
	if len(h.Migrations) == 0 {
		return nil, textfile.Errorf(source.Dir, 0, "holds no goose migrations, which are named like 00001_name.sql")
	}
	slices.SortFunc(h.Migrations, func(a, b *Migration) int { return cmp.Compare(a.Version, b.Version) })
	h.readVariables()
	return h, nil
}

// litter reports whether a file is one that an editor or a file manager leaves beside another, and that is not deployed.
func litter(name string) bool { return strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "._") }

func (h *History) read(name string, version int64) (*Migration, error) {
	m := &Migration{Version: version, Name: name, File: path.Join(h.source.Dir, name), Go: path.Ext(name) == ".go"}
	if info, err := fs.Stat(h.source.FS, name); err == nil && info.Size() > textfile.MaxSize {
		return nil, textfile.Errorf(m.File, 0, "larger than the limit of %d MiB", textfile.MaxSize>>20)
	}
	// The bytes are not decoded: a file that goose would refuse must fail here too.
	data, err := fs.ReadFile(h.source.FS, name)
	if err != nil {
		return nil, &textfile.Error{File: m.File, Err: cmp.Or(errors.Unwrap(err), err)}
	}
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		if !m.Go && bytes.HasPrefix(data, []byte(mark)) {
			m.unusable = textfile.Errorf(m.File, 1, "goose refuses a file that starts with a byte order mark; save it as UTF-8 without one")
		}
	}
	m.Text = strings.ReplaceAll(string(data), "\r\n", "\n")
	m.Hash, m.found = hashText(m.Text), &found{sum: fmt.Sprintf("%x", sha256.Sum256(data))}
	return m, nil
}

// addRegistered adds the Go migrations that are compiled in, and makes sure
// that there is a way to run every Go file.
func (h *History) addRegistered(byVersion map[int64]*Migration) error {
	registered := map[int64]bool{}
	db := stdlib.OpenDB(pgx.ConnConfig{}) // listing makes no connection
	defer db.Close()
	provider, err := h.provider(db, fstest.MapFS{}, nil, nil)
	if err != nil && !errors.Is(err, goose.ErrNoMigrations) {
		return err
	} else if err == nil {
		for _, source := range provider.ListSources() {
			registered[source.Version] = true
			if byVersion[source.Version] == nil {
				name := fmt.Sprintf("%05d_registered.go", source.Version)
				if source.Path != "" {
					name = path.Base(source.Path)
				}
				h.Migrations = append(h.Migrations, &Migration{Version: source.Version, Name: name, File: path.Join(h.source.Dir, name), Hash: "go", Go: true})
			}
		}
	}
	if len(h.source.Command) == 0 {
		h.buildOthers(registered)
	}
	return nil
}

// Key returns a hash of everything that decides what the migration does.
func (m *Migration) Key() string {
	if m.builtFrom != nil {
		return textfile.Hash(m.Name, m.Text, m.builtFrom())
	} else if m.Go {
		return textfile.Hash(m.Name, m.Text, checksum.Program())
	}
	return textfile.Hash(m.Name, cmp.Or(m.found, &found{sum: m.Text}).sum, m.variables, m.reversed, fmt.Sprint(m.part))
}

// UpHash changes only when what the migration does changes: not with its
// comments or its Down section.
func (m *Migration) UpHash() string {
	if m.Go {
		return m.Hash
	}
	known := cmp.Or(m.found, &found{})
	if known.upHash == "" {
		known.upHash = textfile.Hash(query.Hash(m.Text[:m.upEnd()]), m.WithoutTransaction(), m.count("ENVSUB"))
	}
	return known.upHash
}

// WithoutTransaction reports whether the file may ask goose to run it outside a transaction.
func (m *Migration) WithoutTransaction() bool { return m.count("NO TRANSACTION") > 0 }

// count returns how often the file has some words, which are in upper case, in any case.
func (m *Migration) count(words string) (n int) {
	for line := range strings.Lines(m.Text) {
		n += strings.Count(strings.ToUpper(line), words)
	}
	return n
}

// Statements returns those of [Migration.Up], as [sqltext.Abridge] leaves them. The caller must not change them.
func (m *Migration) Statements() []sqltext.Statement {
	kept := &cmp.Or(m.found, &found{}).statements[0]
	if m.reversed && m.found != nil {
		kept = &m.found.statements[1]
	}
	if *kept == nil {
		*kept = sqltext.Split(m.Up())
		for i, s := range *kept {
			(*kept)[i].Text = sqltext.Abridge(s.Text)
		}
	}
	return *kept
}

// Up returns the text of the Up section, on the lines that it has in the file.
// For a migration from [Migration.Reversed] that is the Down section.
func (m *Migration) Up() string {
	if m.Go {
		return ""
	}
	end := m.upEnd()
	if m.reversed {
		return strings.Repeat("\n", strings.Count(m.Text[:end], "\n")) + m.Text[end:]
	}
	return m.Text[:end]
}

// upEnd returns the offset at which the Down section starts.
func (m *Migration) upEnd() (end int) {
	for line := range strings.Lines(m.Text) {
		if annotation(line) == "down" {
			break
		}
		end += len(line)
	}
	return end
}
