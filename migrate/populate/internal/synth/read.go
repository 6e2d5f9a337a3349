package synth

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/catalog"
	"github.com/planguard/planguard/planguard/sqltext"
)

// From names a table's own rows in a FROM clause: with its partitions, but
// without tables that inherit from it.
func From(t *catalog.Table) string {
	if t.Kind == catalog.Partitioned {
		return t.SQL()
	}
	return "ONLY " + t.SQL()
}

// Read returns some columns of a table's rows, by row number. That is told from
// the primary key where it was generated, so that it survives migrations that
// move rows. Other rows come first, as they are stored.
func Read(ctx context.Context, conn *pgconn.PgConn, cat *catalog.Catalog, t *catalog.Table, columns []string) ([][]string, error) {
	var list []string
	for _, column := range columns {
		list = append(list, sqltext.Ident(column)+"::text")
	}
	order := "ctid"
	if t.Kind == catalog.Partitioned {
		order += `, tableoid::regclass::text COLLATE "C"`
	}
	key := primaryColumn(t)
	if key != nil {
		list = append(list, sqltext.Ident(key.Name)+"::text")
	}
	var rows [][]string
	reader := conn.ExecParams(ctx, "SELECT "+strings.Join(list, ", ")+" FROM "+From(t)+" r ORDER BY r."+order, nil, nil, nil, nil)
	for reader.NextRow() {
		rows = append(rows, Texts(reader.Values()))
	}
	if _, err := reader.Close(); err != nil || key == nil {
		return rows, err
	}

	// Keys are looked for a little past the count, in case some rows are gone.
	numbers := make(map[string]int, 2*len(rows))
	s := newShape(cat, t, key, len(rows)+1)
	if keys := s.natural(); keys.distinct && s.typ.Category != "D" {
		for n := 2 * len(rows); n > 0; n-- {
			numbers[keys.at(n)] = n
		}
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return numbers[a[len(columns)]] - numbers[b[len(columns)]] })
	for i := range rows {
		rows[i] = rows[i][:len(columns)]
	}
	return rows, nil
}

func primaryColumn(t *catalog.Table) *catalog.Column {
	for _, ix := range t.Indexes {
		if ix.Primary && len(ix.Keys) == 1 {
			return t.Column(ix.Keys[0].Column)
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
