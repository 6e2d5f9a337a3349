package sqltext_test

import (
	"testing"

	"github.com/sqlc-dev/oliphant/ast"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/sqltext"
)

func TestTree(t *testing.T) {
	tree, err := sqltext.ParseExpr("a AND (t.b::text::integer[] AND (c OR d))")
	require.NoError(t, err)
	parts := sqltext.Operands(tree, ast.BoolExprType_AND_EXPR)
	require.Len(t, parts, 3)
	require.Len(t, sqltext.Operands(parts[2], ast.BoolExprType_OR_EXPR), 2)
	require.Empty(t, sqltext.Operands(nil, ast.BoolExprType_AND_EXPR))
	require.Equal(t, "_int4", sqltext.TypeName(parts[1].GetTypeCast().GetTypeName()))
	require.Equal(t, "b", sqltext.LastName(sqltext.Uncast(parts[1]).GetColumnRef().GetFields()))

	var names []string
	for _, ref := range sqltext.Find[*ast.ColumnRef](tree) {
		names = append(names, sqltext.ColumnName(ref))
	}
	require.Equal(t, []string{"a", "", "c", "d"}, names)
}

func TestArrayWithNull(t *testing.T) {
	require.Equal(t, `{"a\"b",NULL,"NULL"}`, sqltext.Array([]string{`a"b`, sqltext.Null, "NULL"}))
}
