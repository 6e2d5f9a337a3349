package recording

import (
	"fmt"
	"slices"
	"strings"

	goast "go/ast"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// reason says why statements are left out, after their number.
type reason string

const (
	fromTests      reason = "from test code"
	fromMigrations reason = "from migrations"
	fromLibraries  reason = "from libraries alone"
	checkedAlready reason = "that are checked already"
	noPlan         reason = "with no plan to check"
	notParsed      reason = "that are not PostgreSQL's SQL"
)

// Project is what a recording needs to know of the program's repository.
type Project struct {
	// Dir is absolute, and lies in or above the program's module.
	Dir string
	// Walk calls visit with the absolute path of each Go file below root.
	Walk func(root string, visit func(file string))
	// Migrations holds the texts of goose's SQL files, and VersionTable the name of its table.
	Migrations   []string
	VersionTable string
	// Checked holds the statements that a check has from elsewhere.
	Checked []string
}

// Set collects the shapes of an application's statements.
type Set struct {
	code         *code
	vocabulary   vocabulary
	versionTable string
	// checked and migrated hold the fingerprints of the project's other statements.
	checked, migrated map[string]bool

	sent   int
	shapes map[origin]shape
	// leftOut holds hashes of the statements, to count each once.
	leftOut map[reason]map[string]bool
}

// origin identifies a query. Callers do not share one, so that an edit to either is judged as an edit.
type origin struct{ file, caller, key string }

// New returns an empty Set.
func New(p Project) *Set {
	s := &Set{
		code: newCode(p.Dir), checked: map[string]bool{}, migrated: map[string]bool{},
		vocabulary: vocabulary{
			phrases: map[string]bool{}, indexed: map[string]bool{},
			constants: map[string][]string{}, named: map[*goast.FuncDecl]map[string]bool{},
		},
		shapes: map[origin]shape{}, leftOut: map[reason]map[string]bool{},
	}
	for t := range sqltext.Tokens(p.VersionTable) {
		s.versionTable = t.Word()
	}
	p.Walk(s.code.root, func(file string) {
		if syntax := s.code.parse(textfile.Relative(s.code.root, file)); syntax != nil {
			s.vocabulary.learnGo(syntax)
		}
	})
	for _, text := range p.Migrations {
		for _, statement := range sqltext.Split(text) {
			s.migrated[exactly(statement.Text)] = true
			if sqltext.Tree(statement.Text).GetIndexStmt() != nil {
				learn(s.vocabulary.indexed, statement.Text)
			}
		}
	}
	for _, sql := range p.Checked {
		if found, why := s.read(sql, caller{}); why == "" {
			s.checked[found.fingerprint()] = true
		}
	}
	return s
}

// exactly is the same for texts that differ only in layout and comments.
func exactly(sql string) string {
	var words []string
	for t := range sqltext.Tokens(sql) {
		if !t.Comment() {
			words = append(words, t.Text)
		}
	}
	return textfile.Hash(words)
}

// fingerprint is the key with the constants.
func (s shape) fingerprint() string {
	parts := []string{s.key()}
	for _, value := range s.values() {
		parts = append(parts, value.text)
	}
	return textfile.Hash(parts)
}

func (s *Set) leaveOut(why reason, sql string) {
	if s.leftOut[why] == nil {
		s.leftOut[why] = map[string]bool{}
	}
	s.leftOut[why][exactly(sqltext.MaskConstants(sql))] = true
}

// add takes a text as it was sent, which may have several statements.
func (s *Set) add(text string, from caller) {
	for _, statement := range sqltext.Split(text) {
		found, why := s.read(statement.Text, from)
		switch {
		case why != "":
		case from.name == "" && s.migrated[exactly(statement.Text)]:
			why = fromMigrations
		case strings.HasPrefix(text, "-- name: "): // sqlc's, in a log
			why = checkedAlready
		}
		if why != "" {
			s.leaveOut(why, statement.Text)
			continue
		}
		at := origin{from.file, from.name, found.key()}
		if earlier := s.shapes[at]; earlier != nil {
			found = earlier.merged(found)
		}
		s.shapes[at] = found
	}
}

func (s *Set) read(sql string, from caller) (shape, reason) {
	nodes, err := sqltext.Parse(sql)
	if err != nil || len(nodes) != 1 {
		return nil, notParsed
	}
	if !hasPlan(nodes[0]) {
		return nil, noPlan
	}
	if slices.ContainsFunc(sqltext.Find[*ast.RangeVar](nodes[0]), func(r *ast.RangeVar) bool { return r.GetRelname() == s.versionTable }) {
		return nil, fromMigrations
	}
	return newShape(sql, nodes[0], func(tokens []sqltext.Token, i int, r role) bool { return s.vocabulary.spells(from, tokens, i, r) }), ""
}

// hasPlan reports whether a statement may read or write the application's tables.
// Drivers and ORMs ask much of the catalog.
func hasPlan(statement *ast.Node) bool {
	switch n := statement.GetNode().(type) {
	case *ast.Node_InsertStmt, *ast.Node_UpdateStmt, *ast.Node_DeleteStmt, *ast.Node_MergeStmt:
		return true
	case *ast.Node_SelectStmt:
		if n.SelectStmt.GetIntoClause() != nil {
			return false
		}
	default:
		return false
	}
	if relations := sqltext.Find[*ast.RangeVar](statement); len(relations) > 0 {
		return !slices.ContainsFunc(relations, func(r *ast.RangeVar) bool {
			return r.GetSchemaname() == "information_schema" || r.GetSchemaname() == "pg_catalog" || strings.HasPrefix(r.GetRelname(), "pg_")
		})
	}
	return slices.ContainsFunc(sqltext.Find[*ast.FuncCall](statement), func(call *ast.FuncCall) bool {
		name := sqltext.LastName(call.GetFuncname())
		return !strings.HasPrefix(name, "pg_") && !strings.HasPrefix(name, "current_") &&
			!slices.Contains([]string{"version", "now", "set_config", "hashtext", "hashtextextended", "to_regclass", "setval", "lastval"}, name)
	})
}

// Sent reports whether any statement was seen, of whatever kind.
func (s *Set) Sent() bool { return s.sent > 0 }

// LeftOut counts the statements that are not in the file, as in "3 from test code". It is whole once [Set.File] has run.
func (s *Set) LeftOut() (counts []string) {
	for _, why := range []reason{fromTests, fromMigrations, fromLibraries, checkedAlready, noPlan, notParsed} {
		if n := len(s.leftOut[why]); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, why))
		}
	}
	return counts
}
