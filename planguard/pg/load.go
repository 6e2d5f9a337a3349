package pg

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	//go:embed tables.sql
	tablesSQL string
	//go:embed types.sql
	typesSQL string
)

const callsSQL = `
	WITH written AS (
	    SELECT oid, proname FROM pg_proc p WHERE oid >= 16384 AND probin IS NULL
	       AND pronamespace::regnamespace::text NOT IN ('pg_catalog', $1)
	       AND NOT EXISTS (SELECT FROM pg_proc own WHERE (own.proname, own.prosrc) = (p.proname, p.prosrc) AND own.pronamespace = to_regnamespace($1)))
	SELECT quote_ident(proname) || '(' FROM written
	UNION SELECT oprname FROM pg_operator WHERE oid >= 16384 AND oprcode IN (SELECT oid FROM written)
	UNION SELECT '::' FROM pg_cast WHERE oid >= 16384 AND castfunc IN (SELECT oid FROM written)
	UNION SELECT quote_ident(typname) FROM pg_type t WHERE oid >= 16384 AND typtype = 'd' AND EXISTS (
	    SELECT FROM pg_constraint k JOIN pg_depend d ON d.classid = 'pg_constraint'::regclass AND d.objid = k.oid
	    WHERE k.contypid = t.oid AND d.refclassid = 'pg_proc'::regclass AND d.refobjid IN (SELECT oid FROM written))
	ORDER BY 1`

// Load reads the schema. It needs no privileges and writes nothing.
func Load(ctx context.Context, conn *pgconn.PgConn) (*Catalog, error) {
	tables, err := loadTables(ctx, conn, "")
	if err != nil {
		return nil, err
	}
	types, err := Rows[Type](ctx, conn, typesSQL)
	if err != nil {
		return nil, fmt.Errorf("read the schema's types: %w", err)
	}
	functions, err := Rows[string](ctx, conn, "SELECT DISTINCT proname FROM pg_proc WHERE provolatile = 'v'")
	if err != nil {
		return nil, fmt.Errorf("read the schema's functions: %w", err)
	}
	c := &Catalog{Types: make(map[uint32]*Type, len(types))}
	c.setTables(tables)
	for i, t := range types {
		c.Types[t.OID] = &types[i]
	}
	if c.RoleSettings, err = roleSettings(ctx, conn); err != nil {
		return nil, fmt.Errorf("read the roles' settings: %w", err)
	}
	if c.Clock, err = ReadClock(ctx, conn); err != nil {
		return nil, err
	}
	if c.Calls, err = Rows[string](ctx, conn, callsSQL, OwnSchema); err != nil {
		return nil, fmt.Errorf("read the schema's functions: %w", err)
	}
	c.Volatile = make(map[string]bool, len(functions))
	for _, name := range functions {
		c.Volatile[name] = true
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
	return c.WithTables(tables), nil
}

// WithTables returns a Catalog that has other tables.
func (c *Catalog) WithTables(tables []*Table) *Catalog {
	fresh := *c
	fresh.setTables(tables)
	return &fresh
}

func loadTables(ctx context.Context, conn *pgconn.PgConn, where string) ([]*Table, error) {
	rows, err := Rows[Table](ctx, conn, "WITH relations AS NOT MATERIALIZED (SELECT * FROM pg_class "+where+")\n"+tablesSQL)
	if err != nil {
		return nil, fmt.Errorf("read the schema: %w", err)
	}
	tables := make([]*Table, len(rows))
	for i := range rows {
		tables[i] = &rows[i]
	}
	return tables, nil
}

// setTables sorts the tables and indexes them by OID and by name.
func (c *Catalog) setTables(tables []*Table) {
	slices.SortFunc(tables, func(a, b *Table) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	c.Tables, c.byOID, c.byName = tables, map[uint32]*Table{}, map[string][]*Table{}
	for _, t := range tables {
		c.byOID[t.OID] = t
		c.byName[t.Name] = append(c.byName[t.Name], t)
	}
}
