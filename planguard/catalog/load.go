package catalog

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	//go:embed tables.sql
	tablesSQL string
	//go:embed types.sql
	typesSQL string
)

// Load reads the schema. It needs no privileges and writes nothing.
func Load(ctx context.Context, conn *pgconn.PgConn) (*Catalog, error) {
	tables, err := Rows[*Table](ctx, conn, tablesSQL)
	if err != nil {
		return nil, fmt.Errorf("read the schema: %w", err)
	}
	types, err := Rows[*Type](ctx, conn, typesSQL)
	if err != nil {
		return nil, fmt.Errorf("read the schema's types: %w", err)
	}
	return New(tables, types), nil
}

// New indexes tables and types as a Catalog.
func New(tables []*Table, types []*Type) *Catalog {
	c := &Catalog{Tables: tables, Types: map[uint32]*Type{}, byOID: map[uint32]*Table{}, byName: map[string][]*Table{}}
	for _, t := range tables {
		c.byOID[t.OID] = t
		c.byName[t.Name] = append(c.byName[t.Name], t)
	}
	for _, t := range types {
		c.Types[t.OID] = t
	}
	return c
}

// Rows runs a query and decodes each row into a T, matching column names to
// fields as encoding/json does. Arguments are sent as text.
func Rows[T any](ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) ([]T, error) {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	result := conn.ExecParams(ctx, "SELECT pg_catalog.row_to_json(r) FROM ("+sql+"\n) r", values, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, result.Err
	}
	rows := make([]T, len(result.Rows))
	for i, row := range result.Rows {
		if err := json.Unmarshal(row[0], &rows[i]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}
