package project

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/layout"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// sqlc's schema may list, beside the migrations, the tables of a job queue or
// another service. It may as well list a dump, or stubs that repeat for sqlc's
// parser what the migrations do. This file takes the former and not the latter.

// readOtherSchemas adds optional files to p.Setup. The user's own setup file, or a Go
// migration, may create the same tables unseen, so with either it takes nothing.
func (p *Project) readOtherSchemas() error {
	schemas := layout.OtherSchemas(p.Dir, p.Layout.Migrations)
	if len(schemas) == 0 || len(p.Setup) > 0 {
		return nil
	}
	own, mentioned := objects{}, map[string]bool{}
	for _, m := range p.History.Migrations {
		if m.Go {
			return nil
		}
		words := wordsAndDots(m.Up())
		own.add(words)
		for _, word := range words {
			mentioned[word] = true
		}
	}
	for _, files := range schemas {
		seeds, created := make([]populate.Seed, len(files)), objects{}
		for i, file := range files {
			text, err := textfile.Read(textfile.Absolute(p.Dir, file))
			if err != nil {
				return err
			}
			seeds[i] = populate.Seed{File: file, SQL: withoutRollback(text), Optional: true}
			created.add(wordsAndDots(seeds[i].SQL))
		}
		needed, repeats := false, false
		for name, isTable := range created {
			needed, repeats = needed || isTable && (p.Mentions(name) || mentioned[name]), repeats || isTable && own[name]
		}
		if !needed || repeats {
			continue
		}
		for _, seed := range seeds {
			seed.SQL = withoutStatementsOn(own, created, seed.SQL)
			p.Setup = append(p.Setup, seed)
		}
		what := files[0]
		if len(files) > 1 {
			what += " and the files after it"
		}
		p.Layout.Found = append(slices.Clip(p.Layout.Found), "more tables: "+what+" (from sqlc's schema)")
	}
	return nil
}

// objects holds the names that some SQL creates, and whether each is a table or view.
type objects map[string]bool

// add notes what the words of some SQL create, or rename something to.
func (o objects) add(words []string) {
	modifiers := []string{"or", "replace", "unlogged", "materialized", "foreign", "recursive"}
	for i, word := range words {
		rest := words[i+1:]
		skip := func(unwanted ...string) {
			for len(rest) > 0 && slices.Contains(unwanted, rest[0]) {
				rest = rest[1:]
			}
		}
		if skip(modifiers...); len(rest) < 2 {
			return
		}
		kind := rest[0]
		isTable := word == "create" && (kind == "table" || kind == "view") || word == "rename" && kind == "to"
		if isTable || word == "create" && slices.Contains([]string{"type", "domain", "function", "procedure", "sequence", "schema", "extension"}, kind) {
			rest = rest[1:]
			skip("if", "not", "exists")
			for len(rest) > 2 && rest[1] == "." {
				rest = rest[2:]
			}
			if len(rest) > 0 {
				o[rest[0]] = o[rest[0]] || isTable
			}
		}
	}
}

// withoutStatementsOn blanks the statements of sql that are about the migrations'
// own objects, going by the first object that each names. Lines stay where they are.
func withoutStatementsOn(own, others objects, sql string) string {
	var kept strings.Builder
	done := 0
	for _, statement := range sqltext.Split(sql) {
		words := wordsAndDots(statement.Text)
		for i, word := range words {
			_, isOwn := own[word]
			if _, isOther := others[word]; !isOwn && !isOther || i+1 < len(words) && words[i+1] == "." {
				continue
			}
			if isOwn {
				kept.WriteString(sql[done:statement.Start] + strings.Repeat("\n", strings.Count(statement.Text, "\n")))
				done = statement.Start + len(statement.Text)
			}
			break
		}
	}
	return kept.String() + sql[done:]
}

// withoutRollback cuts off the section that undoes a migration, in the tools' styles that sqlc knows.
func withoutRollback(sql string) string {
	at := 0
	for line := range strings.Lines(sql) {
		for _, marker := range []string{"-- +goose down", "-- +migrate down", "-- migrate:down", "---- create above / drop below ----"} {
			if strings.HasPrefix(strings.ToLower(line), marker) {
				return sql[:at]
			}
		}
		at += len(line)
	}
	return sql
}

// wordsAndDots returns the words of sql and of the bodies in it, with the dots of qualified names.
func wordsAndDots(sql string) []string { return appendWords(nil, sql, 3) }

func appendWords(words []string, sql string, depth int) []string {
	for t := range sqltext.Tokens(sql) {
		if body, ok := t.Body(); ok && depth > 0 {
			words = appendWords(words, body, depth-1)
		} else if t.Text == "." {
			words = append(words, ".")
		} else if word := t.Word(); word != "" {
			words = append(words, word)
		}
	}
	return words
}
