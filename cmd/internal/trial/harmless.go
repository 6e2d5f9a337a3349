package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// indexRounds is the number of migrations that each add an index to every table.
const indexRounds = 4

// harmless is a kind of migration that must fail no query. Its function gives
// the statements for one table; a trial applies them to all tables at once.
type harmless struct {
	name       string
	statements func(*pg.Table) string
}

func harmlessKinds(schema *pg.Catalog, queries []planguard.QueryResult) []harmless {
	each := func(format string) func(*pg.Table) string {
		return func(t *pg.Table) string { return strings.ReplaceAll(format, "{table}", t.SQL()) }
	}
	kinds := []harmless{
		{"comment", each("COMMENT ON TABLE {table} IS 'reviewed';")},
		{"add a column", each("ALTER TABLE {table} ADD COLUMN trial_note text;")},
		{"add a column with a default", each("ALTER TABLE {table} ADD COLUMN trial_flag boolean NOT NULL DEFAULT false;")},
		{"backfill", each("ALTER TABLE {table} ADD COLUMN trial_code text;\nUPDATE {table} SET trial_code = md5(ctid::text);")},
		{"rename indexes", func(t *pg.Table) (sql string) {
			for _, index := range t.Indexes {
				// A query may name a constraint, in ON CONFLICT.
				if !slices.ContainsFunc(t.Constraints, func(c pg.Constraint) bool { return c.Name == index.Name }) {
					sql += fmt.Sprintf("ALTER INDEX %s RENAME TO trial_%d;\n", sqltext.Ident(t.Schema, index.Name), index.OID)
				}
			}
			return sql
		}},
	}
	kinds = append(kinds, harmless{"an audit trigger", auditTrigger}, harmless{"a list CHECK", listCheck(schema, queries)}, harmless{"drop redundant prefixes", dropPrefixes})
	for round := range indexRounds {
		kinds = append(kinds, harmless{fmt.Sprintf("add an index (%d)", round+1), func(t *pg.Table) string {
			// Booleans, dates, enums, numbers, strings and UUIDs have a B-tree order.
			columns := slices.DeleteFunc(slices.Clone(t.Columns), func(c pg.Column) bool {
				base := schema.Base(c.Type)
				return base == nil || !strings.ContainsAny(base.Category, "BDENS") && base.Name != "uuid"
			})
			if len(columns) == 0 {
				return ""
			}
			column := columns[(1+round*max(len(columns)/indexRounds, 1))%len(columns)]
			return "CREATE INDEX ON " + t.SQL() + " (" + sqltext.Ident(column.Name) + ");"
		}})
	}
	return kinds
}

// auditTrigger logs every write of a table's rows in a table with two indexes.
func auditTrigger(t *pg.Table) string {
	return `CREATE TABLE IF NOT EXISTS trial_audit (id bigserial PRIMARY KEY, source text NOT NULL, at timestamptz NOT NULL DEFAULT now());
CREATE INDEX IF NOT EXISTS trial_audit_source ON trial_audit (source, at);
CREATE OR REPLACE FUNCTION trial_audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO trial_audit (source) VALUES (TG_TABLE_NAME); RETURN NULL; END';
CREATE TRIGGER trial_audit AFTER INSERT OR UPDATE OR DELETE ON ` + t.SQL() + " FOR EACH ROW EXECUTE FUNCTION trial_audit();"
}

// listCheck limits a plain text column that is named like a state to the words that
// the project's SQL has for it, and a few more.
func listCheck(schema *pg.Catalog, queries []planguard.QueryResult) func(*pg.Table) string {
	return func(t *pg.Table) string {
		for _, c := range t.Columns {
			free := !slices.ContainsFunc(t.Constraints, func(k pg.Constraint) bool { return slices.Contains(k.Columns, c.Name) })
			if !free || schema.Types[c.Type].Name != "text" || !slices.Contains([]string{"status", "state", "kind", "type", "role", "source"}, c.Name) {
				continue
			}
			words := []string{"'first'", "'second'", "'third'"}
			texts := []string{c.Default}
			for _, q := range queries {
				if mentioned := query.Words(q.SQL); slices.Contains(mentioned, t.Name) && slices.Contains(mentioned, c.Name) {
					texts = append(texts, q.SQL)
				}
			}
			for token := range sqltext.Tokens(strings.Join(texts, "\n")) {
				if token.Kind == ast.Token_SCONST && !slices.Contains(words, token.Text) {
					words = append(words, token.Text)
				}
			}
			return fmt.Sprintf("ALTER TABLE %s ADD CHECK (%s IN (%s));", t.SQL(), sqltext.Ident(c.Name), strings.Join(words, ", "))
		}
		return ""
	}
}

// dropPrefixes drops each plain index whose keys begin a longer one.
func dropPrefixes(t *pg.Table) (sql string) {
	left := *t
	for _, index := range t.Indexes {
		if !index.Unique && covered(&left, index) {
			sql += "DROP INDEX " + sqltext.Ident(t.Schema, index.Name) + ";\n"
			left.Indexes = slices.DeleteFunc(slices.Clone(left.Indexes), func(other pg.Index) bool { return other.OID == index.OID })
		}
	}
	return sql
}

// doNoHarm applies each harmless kind of migration, and counts the failures and the new findings.
func (p *project) doNoHarm(ctx context.Context, schema *pg.Catalog, locked *planguard.Result) error {
	var t harmlessTally
	for _, kind := range harmlessKinds(schema, locked.Queries) {
		var sql strings.Builder
		for _, table := range schema.Tables {
			filled := slices.ContainsFunc(locked.Tables, func(f planguard.Table) bool { return f.Name == table.String() })
			if filled && table.Kind != pg.Materialized {
				sql.WriteString(kind.statements(table) + "\n")
			}
		}
		if strings.TrimSpace(sql.String()) == "" {
			continue
		}
		r, err := p.try(ctx, sql.String(), nil)
		if err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
		t.add(kind.name, locked, r)
	}
	err := p.joinInViews(ctx, schema, &t)
	fmt.Printf("harmless migrations: %d\nfailures: %d in %d verdicts\nverdicts that gained a finding: %d\n", t.migrations, t.failures, t.verdicts, t.flagged)
	return err
}

// harmlessTally counts what came of harmless migrations.
type harmlessTally struct{ migrations, verdicts, failures, flagged int }

func (t *harmlessTally) add(kind string, locked, r *planguard.Result) {
	t.migrations++
	t.verdicts += r.Count(planguard.Passed) + r.Count(planguard.Failed)
	for i, q := range r.Queries {
		if q.Status == planguard.Failed {
			t.failures++
			fmt.Printf("  FALSE ALARM after %q: %s %v\n", kind, q.Name, q.Reasons)
			for _, change := range q.Changes {
				fmt.Printf("      %s: %s → %s\n", change.Subject, change.Before, change.After)
			}
		}
		if j := slices.IndexFunc(q.Findings, func(f judge.Finding) bool {
			return !slices.ContainsFunc(locked.Queries[i].Findings, func(old judge.Finding) bool { return old.Rule == f.Rule })
		}); j >= 0 {
			t.flagged++
			fmt.Printf("  finding after %q: %s %s: %s\n", kind, q.Name, q.Findings[j].Rule, q.Findings[j].Message)
		}
	}
}
