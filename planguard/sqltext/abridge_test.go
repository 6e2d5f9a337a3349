package sqltext_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/sqltext"
)

func TestAbridge(t *testing.T) {
	rows := func(n int) string {
		return strings.Repeat("(1, 'a), (', ((2), (3))), -- (\n", n-1) + "(1, 'a), (', ((2), (3)))"
	}
	for _, around := range [][2]string{
		{"INSERT INTO t (a, b, c) VALUES ", " ON CONFLICT (a) DO NOTHING"},
		{"UPDATE t SET b = v.b FROM (VALUES ", ") v (a, b, c), (SELECT 1) w WHERE t.a = v.a"},
	} {
		short := around[0] + rows(100) + around[1]
		require.Equal(t, short, sqltext.Abridge(short))
		require.Equal(t, around[0]+rows(20)+" /* and more rows */"+around[1], sqltext.Abridge(around[0]+rows(5000)+around[1]))
	}
}
