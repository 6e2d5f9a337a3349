package pg

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
	tables, err := loadTables(ctx, conn, "")
	if err != nil {
		return nil, err
	}
	types, err := Rows[*Type](ctx, conn, typesSQL)
	if err != nil {
		return nil, fmt.Errorf("read the schema's types: %w", err)
	}
	functions, err := Rows[struct{ Name string }](ctx, conn, "SELECT DISTINCT proname AS name FROM pg_proc WHERE provolatile = 'v'")
	if err != nil {
		return nil, fmt.Errorf("read the schema's functions: %w", err)
	}
	c := New(tables, types)
	if c.RoleSettings, err = roleSettings(ctx, conn); err != nil {
		return nil, fmt.Errorf("read the roles' settings: %w", err)
	}
	c.Volatile = make(map[string]bool, len(functions))
	for _, f := range functions {
		c.Volatile[f.Name] = true
	}
	return c, nil
}

// Refresh returns a new Catalog in which the relations with those OIDs are read
// again, added or dropped. Everything else is taken to be unchanged.
func (c *Catalog) Refresh(ctx context.Context, conn *pgconn.PgConn, oids []uint32) (*Catalog, error) {
	if len(oids) == 0 {
		return c, nil
	}
	tables, err := loadTables(ctx, conn, "WHERE oid = ANY ('"+OIDs(oids)+"'::oid[])")
	if err != nil {
		return nil, err
	}
	stale := make(map[uint32]bool, len(oids))
	for _, oid := range oids {
		stale[oid] = true
	}
	for _, t := range c.Tables {
		if !stale[t.OID] {
			tables = append(tables, t)
		}
	}
	fresh := New(tables, nil)
	fresh.Types, fresh.Volatile, fresh.RoleSettings = c.Types, c.Volatile, c.RoleSettings
	return fresh, nil
}

func loadTables(ctx context.Context, conn *pgconn.PgConn, where string) ([]*Table, error) {
	tables, err := Rows[*Table](ctx, conn, "WITH relations AS NOT MATERIALIZED (SELECT * FROM pg_class "+where+")\n"+tablesSQL)
	if err != nil {
		return nil, fmt.Errorf("read the schema: %w", err)
	}
	return tables, nil
}

// OIDs writes an array of OIDs in PostgreSQL's text form.
func OIDs(oids []uint32) string {
	return "{" + strings.ReplaceAll(strings.Trim(fmt.Sprint(oids), "[]"), " ", ",") + "}"
}

// New indexes tables and types as a Catalog.
func New(tables []*Table, types []*Type) *Catalog {
	slices.SortFunc(tables, func(a, b *Table) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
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
