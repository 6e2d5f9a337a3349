package populate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// partitionConditions returns the condition for a row to have a partition that
// accepts it, and the condition for that not to be a default partition.
func partitionConditions(ctx context.Context, conn *pgconn.PgConn, t *table) (some, named string, err error) {
	leaves := slices.DeleteFunc(slices.Clone(t.partitions), func(p *pg.Table) bool { return p.Kind != pg.Ordinary })
	if len(leaves) == 0 {
		return "", "", &synth.Problem{Reason: "it has no partitions; create some in a setup file or a seed"}
	}
	var queries, all, own []string
	for _, leaf := range leaves {
		queries = append(queries, fmt.Sprintf("SELECT coalesce(pg_get_partition_constraintdef(%d), 'true')", leaf.OID))
	}
	bounds, err := firstColumn(ctx, conn, queries...)
	if err != nil {
		return "", "", err
	}
	for i, leaf := range leaves {
		condition := withoutHashes(bounds[i])
		for _, c := range leaf.Constraints {
			if c.Kind == pg.Check && !slices.ContainsFunc(t.Constraints, func(inherited pg.Constraint) bool { return inherited.Name == c.Name }) {
				condition += " AND (" + c.Expression + ") IS NOT FALSE"
			}
		}
		if all = append(all, condition); leaf.Bound != "DEFAULT" {
			own = append(own, condition)
		}
	}
	// IS TRUE keeps the bounds in one piece, which the server evaluates at once.
	if len(own) > 0 && len(own) < len(all) {
		named = "(" + strings.Join(own, " OR ") + ") IS TRUE"
	}
	return "(" + strings.Join(all, " OR ") + ") IS TRUE", named, nil
}

// withoutHashes takes every hash bound in a condition to hold. Hash partitions
// nearly always cover all values, and their conditions name OIDs.
func withoutHashes(condition string) string {
	tree, err := sqltext.ParseExpr(condition)
	if err != nil {
		return condition
	}
	for _, node := range sqltext.Find[*ast.Node](tree) {
		if name := node.GetFuncCall().GetFuncname(); len(name) == 1 && name[0].GetString_().GetSval() == "satisfies_hash_partition" {
			node.Node = &ast.Node_AConst{AConst: &ast.A_Const{Val: &ast.A_Const_Boolval{Boolval: &ast.Boolean{Boolval: true}}}}
		}
	}
	if sql, err := sqltext.DeparseExpr(tree); err == nil {
		return "(" + sql + ")"
	}
	return condition
}
