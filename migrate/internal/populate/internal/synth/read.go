package synth

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// From names a table's own rows in a FROM clause: with its partitions, but
// without tables that inherit from it.
func From(t *pg.Table) string {
	if t.Kind == pg.Partitioned {
		return t.SQL()
	}
	return "ONLY " + t.SQL()
}

// Read returns some columns of a table's rows, in order of row number. The number
// is recovered from a generated primary key, so the order survives migrations that
// move rows. Rows without such a key come first, as they are stored.
func Read(ctx context.Context, conn *pgconn.PgConn, cat *pg.Catalog, t *pg.Table, columns []string) ([][]string, error) {
	var list []string
	for _, column := range columns {
		list = append(list, sqltext.Ident(column)+"::text")
	}
	order := "r.ctid"
	if t.Kind == pg.Partitioned { // a row from each partition in turn
		order = `row_number() OVER (PARTITION BY r.tableoid ORDER BY r.ctid), r.tableoid::regclass::text COLLATE "C"`
	}
	key := numberedColumn(cat, t)
	if key != nil {
		list = append(list, sqltext.Ident(key.Name)+"::text")
	}
	var rows [][]string
	reader := conn.ExecParams(ctx, "SELECT "+strings.Join(list, ", ")+" FROM "+From(t)+" r ORDER BY "+order, nil, nil, nil, nil)
	for reader.NextRow() {
		rows = append(rows, Texts(reader.Values()))
	}
	if _, err := reader.Close(); err != nil || key == nil {
		return rows, err
	}

	// Keys are looked for a little past the count, in case some rows are gone.
	numbers := make(map[string]int, 2*len(rows))
	keys := newTraits(cat, t, key, len(rows)+1).natural()
	for n := 2 * len(rows); n > 0; n-- {
		numbers[keys.at(n)] = n
	}
	// Part of a composite key may be a large key. Only the first row that has it is the one of that number.
	type numbered struct {
		n   int
		row []string
	}
	all, seen := make([]numbered, len(rows)), make(map[int]bool, len(rows))
	for i, row := range rows {
		n := numbers[row[len(columns)]]
		if seen[n] && n > 0 {
			n = i + 1
		}
		all[i], seen[n] = numbered{n, row[:len(columns)]}, true
	}
	slices.SortStableFunc(all, func(a, b numbered) int { return a.n - b.n })
	for i := range rows {
		rows[i] = all[i].row
	}
	return rows, nil
}

// numberedColumn returns a column of the primary key whose natural values give away the row number, or nil.
func numberedColumn(cat *pg.Catalog, t *pg.Table) *pg.Column {
	for _, key := range t.Constraints {
		for _, name := range key.Columns {
			shared := len(key.Columns) > 1 && slices.ContainsFunc(t.Constraints, func(c pg.Constraint) bool {
				return (c.Kind == pg.ForeignKey || c.Kind == pg.Check) && slices.Contains(c.Columns, name)
			})
			if key.Kind != pg.PrimaryKey || shared {
				continue
			}
			if c := newTraits(cat, t, t.Column(name), 1); c.natural().distinct && c.typ.Category != "D" {
				return t.Column(name)
			}
		}
	}
	return nil
}

// Texts copies a row from the server.
func Texts(values [][]byte) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		if texts[i] = string(v); v == nil {
			texts[i] = Null
		}
	}
	return texts
}
