package populate

import (
	"maps"
	"slices"
	"strings"
)

// Version is the version of the generator. It changes whenever the same schema
// would get other rows.
const Version = 2

// Where a table's rows came from.
const (
	SourceGenerated  = "generated"
	SourceSeeds      = "seeds"
	SourceMigrations = "migrations"
)

// Table says what became of one table or materialized view.
type Table struct {
	OID    uint32
	Name   string // as pg.Label gives it
	Rows   int
	Source string // one of the Source constants, or "" for an empty table
	// Generated is set when planguard made most of the rows, even if they follow a few from seeds.
	Generated bool
	Problem   string // why it could not be filled
	Fix       string // the planguard.yaml text that would help, if any would
	// Backfilled names the columns that the last [Fill] gave values, if it changed nothing else that has statistics.
	Backfilled []string `json:",omitempty"`
}

// State is what [Fill] has done to one database. The zero value means nothing.
// It knows tables by OID and columns by number, so it follows renames, and it
// holds for a physical copy of the database. It survives a trip through JSON.
type State struct {
	// Entries is exported for encoding only.
	Entries map[uint32]entry `json:"tables,omitempty"`
}

type entry struct {
	Table
	LastColumn    int            // columns up to this number were there when it was last seen
	Unfilled      map[int]string `json:",omitempty"`      // columns without values
	FailedAttempt string         `json:"Tried,omitempty"` // the [filler.attemptHash] of the last attempt, if it left work undone
	Reseeded      bool           `json:",omitempty"`      // seeds wrote to it since the last Fill
}

// Clone returns a copy that shares nothing with s.
func (s *State) Clone() *State {
	clone := &State{Entries: maps.Clone(s.Entries)}
	for oid, e := range clone.Entries {
		e.Unfilled = maps.Clone(e.Unfilled)
		clone.Entries[oid] = e
	}
	return clone
}

// Tables returns the tables as of the last [Fill], sorted by name.
func (s *State) Tables() []Table {
	var tables []Table
	for _, e := range s.Entries {
		if e.Name != "" {
			tables = append(tables, e.Table)
		}
	}
	slices.SortFunc(tables, func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	return tables
}

// MarkSeeded notes the root tables that the user's seeds put rows in. [Fill]
// adds rows to them only if they are few, or if [TableConfig.Rows] asks for more.
func (s *State) MarkSeeded(oids []uint32) {
	if s.Entries == nil {
		s.Entries = map[uint32]entry{}
	}
	for _, oid := range oids {
		old := s.Entries[oid]
		s.Entries[oid] = entry{Table: Table{OID: oid, Name: old.Name, Rows: old.Rows, Source: SourceSeeds}, Reseeded: true}
	}
}
