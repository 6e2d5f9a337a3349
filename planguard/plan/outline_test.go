package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/plan"
)

func TestAnOutlineKeepsTheShapeAndNoConstant(t *testing.T) {
	db := newDatabase(t)
	for _, s := range samples() {
		whole := db.analyze(t, s.setup, s.sql)
		read, err := plan.FromOutline(whole.Outline())
		require.NoError(t, err, s.name)
		require.Equal(t, whole.Outline(), read.Outline(), s.name)
		require.Equal(t, whole.Shape(), read.Shape(), "%s: %q", s.name, whole.Outline())
	}
	require.Equal(t, []string{"Limit", " Index Scan using orders_status_at_idx on orders o: status"},
		db.analyze(t, "SELECT", "SELECT * FROM orders o WHERE status = 's1' ORDER BY at LIMIT 1").Outline())

	for _, damaged := range [][]string{nil, {" Limit"}, {"Limit", "Limit"}, {"Limit", "  Result"}, {""}} {
		_, err := plan.FromOutline(damaged)
		require.Error(t, err, "%q", damaged)
	}
}
