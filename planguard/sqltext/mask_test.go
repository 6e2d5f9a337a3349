package sqltext_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/sqltext"
)

func TestMaskConstants(t *testing.T) {
	for expr, want := range map[string]string{
		"((t1.id = 42) AND (price > 1.5e3))":           "((t1.id = ?) AND (price > ?))",
		"((name)::text = 'it''s 1'::text)":             "((name)::text = ?::text)",
		"(id = ANY ('{1,2}'::integer[]))":              "(id = ANY (?::integer[]))",
		"(a = '1'::numeric(10,2)) AND (2 = b)":         "(a = ?::numeric(10,2)) AND (? = b)",
		"(a::character varying(20) = left(b, 3))":      "(a::character varying(20) = left(b, ?))",
		"(a::vector(3) = b) OR (c::text || (1))":       "(a::vector(3) = b) OR (c::text || (?))",
		"(a::int + (1))":                               "(a::int + (?))",
		"(NOT (hashed SubPlan 2)) OR (a = $0)":         "(NOT (hashed SubPlan 2)) OR (a = $0)",
		"(a = (InitPlan 1).col1)":                      "(a = (InitPlan 1).col1)",
		`("*VALUES*".column1 = B'01' AND "1" = 1)`:     `("*VALUES*".column1 = ? AND "1" = ?)`,
		"(a IS NOT NULL AND b IS TRUE AND c = false)":  "(a IS NOT NULL AND b IS TRUE AND c = ?)",
		"COALESCE(NULL::text, E'a\\'b', $$c$$, U&'d')": "COALESCE(?::text, ?, ?, ?)",
		"(a = 1 AND b = 'cut sh":                       "(a = ? AND b = ?",
	} {
		require.Equal(t, want, sqltext.MaskConstants(expr))
	}
}
