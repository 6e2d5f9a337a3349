package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/plan"
)

func TestNumbers(t *testing.T) {
	t.Parallel()
	for f, want := range map[float64]string{0: "0", 12.3456: "12.35", 100.4: "100", 12345: "12,345", -123456: "-123,456"} {
		require.Equal(t, want, plan.Number(f))
	}
	require.Equal(t, "5 → 7400.25 (1480.0×)", plan.Growth(5, 7400.25))
	require.Equal(t, "0 → 3", plan.Growth(0, 3))
}

func TestBaseAlias(t *testing.T) {
	t.Parallel()
	for alias, want := range map[string]string{"orders_12": "orders", "a_1_2": "a_1", "t1": "t1", "t_": "t_", "_1": "_1", "": ""} {
		require.Equal(t, want, plan.BaseAlias(alias))
	}
}
