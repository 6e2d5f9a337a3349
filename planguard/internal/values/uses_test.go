package values_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/internal/values"
)

func TestUses(t *testing.T) {
	t.Parallel()
	db := open(t, shop)
	type use struct {
		how            values.How
		column         string
		wrapped, upper bool
	}
	for sql, want := range map[string][]use{
		`SELECT * FROM receipts WHERE buyer = $1::text AND $2 > total AND number = ANY($3) LIMIT $4`: {
			{how: values.Equality, column: "people.email"}, {how: values.Range, column: "orders.total", upper: true},
			{how: values.List, column: "orders.id"}, {how: values.Limit},
		},
		`UPDATE people SET name = $1 WHERE lower(email) = $2 AND tags @> $3 AND $4`: {
			{how: values.Written, column: "people.name"}, {how: values.Equality, column: "people.email", wrapped: true},
			{how: values.Other, column: "people.tags", wrapped: true}, {how: values.Other},
		},
		`SELECT FROM orders WHERE placed_at > now() - $1::interval`: {{how: values.Range, column: "orders.placed_at", wrapped: true}},
	} {
		var got []use
		for _, u := range db.chooser.Uses(db.request(t, sql)) {
			g := use{how: u.How, wrapped: u.Wrapped, upper: u.Upper}
			if u.Table != nil {
				g.column = u.Table.Name + "." + u.Column
			}
			got = append(got, g)
		}
		require.Equal(t, want, got, sql)
	}
}
