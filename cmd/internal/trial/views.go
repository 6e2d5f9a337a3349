package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// joinInViews tries a key join in a view. Few projects have a view to add one to,
// so it makes a view of each table that has a foreign key, locks three reads of
// each, and then has every view fetch a column of the parent.
func (p *project) joinInViews(ctx context.Context, schema *pg.Catalog, t *harmlessTally) error {
	var plain, joined, queries strings.Builder
	for n, table := range schema.Tables {
		i := slices.IndexFunc(table.Constraints, func(c pg.Constraint) bool { return c.Kind == pg.ForeignKey && len(c.Columns) == 1 })
		if i < 0 || table.Parent != 0 {
			continue
		}
		key, view := table.Constraints[i], fmt.Sprint("trial_view_", n)
		parent, column := schema.ByOID(key.References), sqltext.Ident(key.Columns[0])
		fmt.Fprintf(&plain, "CREATE VIEW %s AS SELECT t.* FROM %s t;\n", view, table.SQL())
		fmt.Fprintf(&joined, "CREATE OR REPLACE VIEW %s AS SELECT t.*, p.%s::text AS trial_parent FROM %s t LEFT JOIN %s p ON p.%s = t.%s;\n",
			view, sqltext.Ident(parent.Columns[len(parent.Columns)-1].Name), table.SQL(), parent.SQL(), sqltext.Ident(key.RefColumns[0]), column)
		fmt.Fprintf(&queries, "-- name: All%d\nSELECT * FROM %s;\n-- name: ByParent%[1]d\nSELECT * FROM %[2]s WHERE %s = $1;\n", n, view, column)
		fmt.Fprintf(&queries, "-- name: ByFirstColumn%d\nSELECT * FROM %s WHERE %s = $1;\n", n, view, sqltext.Ident(table.Columns[0].Name))
	}
	if plain.Len() == 0 {
		return nil
	}
	file := filepath.Join(filepath.Dir(p.config.Lock), "views.sql")
	if err := os.WriteFile(file, []byte(queries.String()), 0o666); err != nil {
		return err
	}

	views, layout := *p, *p.config.Located
	layout.Queries, views.files = []string{file}, maps.Clone(p.files)
	views.files[fmt.Sprintf("%d_views.sql", added-1)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + plain.String())}
	views.config.Located, views.config.FS, views.config.Lock = &layout, views.files, p.config.Lock+".views"
	locked, err := views.lock(ctx)
	if err != nil {
		return err
	}
	r, err := views.try(ctx, joined.String(), nil)
	if err == nil {
		t.add("a key join in a view", locked, r)
	}
	return err
}
