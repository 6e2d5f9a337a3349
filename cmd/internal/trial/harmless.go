package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/pg"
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

func harmlessKinds(schema *pg.Catalog) []harmless {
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

// doNoHarm applies each harmless kind of migration, and counts the failures.
func (p *project) doNoHarm(ctx context.Context, schema *pg.Catalog, locked *planguard.Result) error {
	kinds, verdicts, failures := harmlessKinds(schema), 0, 0
	for _, kind := range kinds {
		var sql strings.Builder
		for _, t := range schema.Tables {
			filled := slices.ContainsFunc(locked.Tables, func(f planguard.Table) bool { return f.Name == t.String() })
			if filled && t.Kind != pg.Materialized {
				sql.WriteString(kind.statements(t) + "\n")
			}
		}
		r, err := p.try(ctx, sql.String())
		if err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
		verdicts += r.Count(planguard.Passed) + r.Count(planguard.Failed)
		for _, q := range r.Queries {
			if q.Status == planguard.Failed {
				failures++
				fmt.Printf("  FALSE ALARM after %q: %s %v\n", kind.name, q.Name, q.Reasons)
				for _, change := range q.Changes {
					fmt.Printf("      %s: %s → %s\n", change.Subject, change.Before, change.After)
				}
			}
		}
	}
	fmt.Printf("harmless migrations: %d\nfailures: %d in %d verdicts\n", len(kinds), failures, verdicts)
	return nil
}
