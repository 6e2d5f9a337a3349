package pg

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Kind is a relation's relkind.
type Kind string

// The kinds of relation that a [Catalog] holds.
const (
	Ordinary     Kind = "r"
	Partitioned  Kind = "p"
	View         Kind = "v"
	Materialized Kind = "m"
	Foreign      Kind = "f"
)

// Catalog is the user's part of a schema at one moment. It is read-only once
// loaded.
type Catalog struct {
	Tables []*Table // sorted by schema and name
	Types  map[uint32]*Type
	// RoleSettings holds what ALTER ROLE ... SET gives each role when it logs in.
	RoleSettings map[string]map[string]string
	// Volatile holds the names of the volatile functions.
	Volatile map[string]bool
	// Calls holds what shows in a plan where it runs code that a user wrote: a function's name
	// with its parenthesis, an operator, or a cast.
	Calls []string
	Clock Clock

	byOID  map[uint32]*Table
	byName map[string][]*Table
}

// Table is a table, partition, view or materialized view.
type Table struct {
	OID          uint32
	Schema, Name string
	Kind         Kind
	Visible      bool // found on the search path without its schema
	Extension    bool // belongs to an extension
	Triggers     bool // it has triggers of the user's
	Inherited    bool // other tables inherit from it, and are not its partitions
	Owned        bool // by a role whose privileges the session has
	RowSecurity  bool
	Parent       uint32  // the table it is a partition of, or 0
	PartitionKey string  // such as "RANGE (created_at)"
	Bound        string  // a partition's "FOR VALUES ..." or "DEFAULT"
	Definition   string  // a view's query
	Rows         float64 // reltuples; -1 when never analyzed
	Pages        int64
	Columns      []Column
	Indexes      []Index
	Constraints  []Constraint
}

// Column is a column of a [Table].
type Column struct {
	Number    int // attnum
	Name      string
	Type      uint32
	TypeName  string // with its modifier, such as "character varying(20)"
	Modifier  int    // atttypmod
	NotNull   bool
	Default   string // the default or generation expression
	Identity  string // "a" always, "d" by default, or ""
	Generated bool
}

// Index is an index of a [Table].
type Index struct {
	OID        uint32
	Name       string
	Method     string // "btree", "gin", ...
	Unique     bool
	Primary    bool
	Valid      bool
	Keys       []Key
	Predicate  string // of a partial index
	Definition string // its CREATE INDEX statement
	Pages      int64
}

// Key is one key of an [Index].
type Key struct {
	Column     string // "" for an expression
	Expression string // the key as SQL, for columns too
	OpClass    string
	Descending bool
}

// ConstraintKind is a constraint's contype.
type ConstraintKind string

// The kinds of [Constraint].
const (
	Check      ConstraintKind = "c"
	ForeignKey ConstraintKind = "f"
	PrimaryKey ConstraintKind = "p"
	Unique     ConstraintKind = "u"
	Exclusion  ConstraintKind = "x"
)

// Constraint is a table constraint.
type Constraint struct {
	Name       string
	Kind       ConstraintKind
	Columns    []string
	Expression string // of a CHECK
	Definition string
	References uint32 // the table that a foreign key points at
	RefColumns []string
	OnDelete   string // confdeltype: "a", "r", "c", "n" or "d"
	Deferrable bool
}

// Type is a data type.
type Type struct {
	OID      uint32
	Name     string // typname, such as "int4"
	SQL      string // as written in a cast, without a modifier
	Kind     string // typtype: "b", "c", "d", "e", "r", "m" or "p"
	Category string // typcategory
	Element  uint32 // an array's element, a domain's base or a range's subtype
	Modifier int    // a domain's modifier of its base type
	NotNull  bool   // of a domain
	Labels   []string
	Checks   []string // a domain's CHECK expressions, over VALUE
	Fields   []uint32 // the types of a composite's fields
}

// ByOID returns the table with that OID, or nil.
func (c *Catalog) ByOID(oid uint32) *Table { return c.byOID[oid] }

// Find returns the table of that name, or nil. Without a schema it prefers the
// table on the search path, and else takes the only one so named.
func (c *Catalog) Find(schema, name string) *Table {
	named := c.byName[name]
	for _, t := range named {
		if t.Schema == schema || schema == "" && (t.Visible || len(named) == 1) {
			return t
		}
	}
	return nil
}

// Labelled returns the table with that [Label], or nil.
func (c *Catalog) Labelled(label string) *Table {
	if t := c.Find("public", label); t != nil {
		return t
	}
	if schema, name, qualified := strings.Cut(label, "."); qualified {
		return c.Find(schema, name)
	}
	return nil
}

// Index returns the first index of that name with its table, or nils.
func (c *Catalog) Index(name string) (*Table, *Index) {
	for _, t := range c.Tables {
		for i := range t.Indexes {
			if t.Indexes[i].Name == name {
				return t, &t.Indexes[i]
			}
		}
	}
	return nil, nil
}

// Root returns the top of t's partition tree, which is t for most tables.
func (c *Catalog) Root(t *Table) *Table {
	for c.byOID[t.Parent] != nil {
		t = c.byOID[t.Parent]
	}
	return t
}

// CalledIn reports whether a plan, as EXPLAIN VERBOSE words it, may run code that a user wrote.
func (c *Catalog) CalledIn(plan string) bool {
	return slices.ContainsFunc(c.Calls, func(call string) bool { return strings.Contains(plan, call) })
}

// Base returns the type with that OID, looking through domains.
func (c *Catalog) Base(oid uint32) *Type {
	t := c.Types[oid]
	for t != nil && t.Kind == "d" {
		t = c.Types[t.Element]
	}
	return t
}

// SQL returns the table's qualified and quoted name.
func (t *Table) SQL() string { return sqltext.Ident(t.Schema, t.Name) }

// String returns the table's name as reports and the config spell it.
func (t *Table) String() string { return Label(t.Schema, t.Name) }

// Label names a relation for people: with its schema, unless that is public.
func Label(schema, name string) string {
	if schema == "public" || schema == "" {
		return name
	}
	return schema + "." + name
}

// Column returns the column of that name, or nil.
func (t *Table) Column(name string) *Column {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		return nil
	}
	return &t.Columns[i]
}
