package stage

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

// ResultColumn is one of the columns that a query returns. Its type has no modifier.
type ResultColumn struct{ Name, Type string }

// Describe returns the columns of each query at a stage, without running it. One that the server refuses has none.
func (b *Builder) Describe(ctx context.Context, st *Stage, probes []*query.Probe) ([][]ResultColumn, error) {
	unknown := slices.DeleteFunc(slices.Clone(probes), func(p *query.Probe) bool {
		_, known := st.results[p.Hash]
		return known
	})
	if len(unknown) > 0 {
		db, err := b.Open(ctx, st)
		if err != nil {
			return nil, err
		}
		found, err := describe(ctx, db.Conn(), st.Catalog, unknown)
		if err != nil {
			return nil, fmt.Errorf("describe the queries' columns: %w", err)
		}
		maps.Copy(found, st.results)
		st.results, st.saved = found, false
	}
	all := make([][]ResultColumn, len(probes))
	for i, p := range probes {
		all[i] = st.results[p.Hash]
	}
	return all, nil
}

func describe(ctx context.Context, conn *pgconn.PgConn, cat *pg.Catalog, probes []*query.Probe) (map[string][]ResultColumn, error) {
	fields := map[string][]pgconn.FieldDescription{}
	var types []uint32
	for _, p := range probes {
		own, err := fieldsOf(ctx, conn, cat, p)
		if err != nil && pg.Refusal(err) == nil {
			return nil, err
		}
		fields[p.Hash] = own
		for _, f := range own {
			types = append(types, f.DataTypeOID)
		}
	}
	slices.Sort(types)
	types = slices.Compact(types)
	names, err := pg.Rows[string](ctx, conn, "SELECT format_type(oid, NULL) FROM unnest($1::oid[]) oid ORDER BY oid", pg.OIDs(types))
	if err != nil {
		return nil, err
	}
	columns := map[string][]ResultColumn{}
	for hash, own := range fields {
		columns[hash] = nil
		for _, f := range own {
			at, _ := slices.BinarySearch(types, f.DataTypeOID)
			columns[hash] = append(columns[hash], ResultColumn{f.Name, names[at]})
		}
	}
	return columns, nil
}

func fieldsOf(ctx context.Context, conn *pgconn.PgConn, cat *pg.Catalog, p *query.Probe) ([]pgconn.FieldDescription, error) {
	if p.Role != "" || len(p.Settings) > 0 {
		defer func() { _ = pg.Exec(ctx, conn, "ROLLBACK") }() // a lost connection fails the next call
		role := map[string]string{}
		if p.Role != "" {
			role["role"] = p.Role
		}
		if err := pg.Exec(ctx, conn, "BEGIN", pg.SetConfig(true, cat.RoleSettings[p.Role], p.Settings, role)); err != nil {
			return nil, err
		}
	}
	described, err := conn.Prepare(ctx, "", p.SQL, nil)
	if err != nil {
		return nil, err
	}
	return described.Fields, nil
}
