package stats

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

var (
	//go:embed relations.sql
	relationsSQL string
	//go:embed labels.sql
	labelsSQL string
)

// beginCapture spells values as pg_dump does, and gives up rather than queue
// behind a schema change.
func beginCapture() string {
	return "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = '10s'; " + pg.SetConfig(true, pg.Pinned(),
		map[string]string{"search_path": "pg_catalog, pg_temp", "bytea_output": "hex", "row_security": "on"})
}

// CaptureOptions adjust [Capture].
type CaptureOptions struct {
	// RealValues keeps the values of every type. Without it, only those of
	// booleans and enums are kept; the other columns keep their frequencies alone.
	RealValues bool
}

// Summary says what a capture holds.
type Summary struct {
	Tables, Indexes int
	Kept            int      // columns whose values are in the file
	Withheld        int      // columns whose values were left out
	RealValues      bool     // as asked for
	Unreadable      []string // tables and expression indexes whose statistics the user may not read
	Unanalyzed      []string // tables that have none
	Extended        []string // tables with extended statistics, which the format cannot hold
	Settings        []string // planner settings that differ from the defaults, as name=value
}

// String returns the summary for people, one sentence a line.
func (s Summary) String() string {
	lines := []string{fmt.Sprintf("Captured the sizes of %s and %s, and the statistics of %s.",
		counted(s.Tables, "table", "tables"), counted(s.Indexes, "index", "indexes"), counted(s.Kept+s.Withheld, "column", "columns"))}
	add := func(when bool, format string, arg string) {
		if when {
			lines = append(lines, fmt.Sprintf(format, arg))
		}
	}
	kept := counted(s.Kept, "column", "columns")
	add(s.Kept > 0 && s.RealValues, "The file holds real values of %s: treat it as production data.", kept)
	add(s.Kept > 0 && !s.RealValues, "The file holds the labels of %s of booleans and enums.", kept)
	add(s.Withheld > 0, "The values of %s of text, numbers, dates and other types were left out, and their frequencies kept; --real-values keeps both.", counted(s.Withheld, "column", "columns"))
	add(len(s.Unreadable) > 0, "Only sizes could be read for %s: statistics need SELECT without row-level security, and those of an expression index need its owner or pg_read_all_data.", joinNames(s.Unreadable))
	add(len(s.Unanalyzed) > 0, "ANALYZE has gathered no statistics for %s.", joinNames(s.Unanalyzed))
	add(len(s.Extended) > 0, "The file cannot hold the extended statistics of %s.", joinNames(s.Extended))
	add(len(s.Settings) > 0, "The file does not hold the planner's settings, which differ from the defaults here: %s.", strings.Join(s.Settings, ", "))
	return strings.Join(lines, "\n")
}

// captured is a row of relations.sql.
type captured struct {
	OID                             uint32
	Schema, Name, Rows              string
	Pages, AllVisible               int64
	Index, BTree, Partitioned       bool
	Readable, Extended, Expressions bool
}

// capture is all that [Capture] reads from the server.
type capture struct {
	version   string
	settings  []string
	relations []captured
	columns   map[uint32][]statsRow
	labels    []uint32 // the types whose values are kept by default
}

// Capture writes the statistics of conn's database to w, in the format of
// pg_dump --statistics-only. It reads only catalogs, in a read-only
// transaction, and needs no privilege but SELECT on the tables. It writes
// nothing unless all was read.
func Capture(ctx context.Context, conn *pgconn.PgConn, w io.Writer, opts CaptureOptions) (Summary, error) {
	var s capture
	if err := rolledBack(ctx, conn, beginCapture(), func() error { return s.read(ctx, conn) }); err != nil {
		return Summary{}, fmt.Errorf("read the statistics: %w", err)
	}
	if len(s.relations) == 0 {
		return Summary{}, errors.New("the database has no tables, and so no statistics")
	}
	summary := Summary{RealValues: opts.RealValues, Settings: s.settings}
	var b bytes.Buffer
	b.WriteString("-- Planner statistics, captured by planguard stats.\n")
	for _, r := range s.relations {
		summary.count(r, len(s.columns[r.OID]) > 0)
		s.writeCallStart(&b, relationFunction, r)
		fmt.Fprintf(&b, ",\n\t'relpages', '%d'::integer,\n\t'reltuples', '%s'::real,\n\t'relallvisible', '%d'::integer\n);\n", r.Pages, r.Rows, r.AllVisible)
		for _, c := range s.columns[r.OID] {
			// Only in a B-tree is an attribute's type that of its expression.
			keep := opts.RealValues || slices.Contains(s.labels, c.Type) && (!r.Index || r.BTree)
			if keep {
				summary.Kept++
			} else {
				summary.Withheld++
			}
			s.writeColumn(&b, r, c, keep)
		}
	}
	if _, err := b.WriteTo(w); err != nil {
		return Summary{}, fmt.Errorf("write the statistics: %w", err)
	}
	return summary, nil
}

func (s *Summary) count(r captured, analyzed bool) {
	label := pg.Label(r.Schema, r.Name)
	if r.Index {
		s.Indexes++
	} else {
		s.Tables++
	}
	if r.Extended {
		s.Extended = append(s.Extended, label)
	}
	switch {
	case analyzed || r.Index && !r.Expressions:
	case !r.Readable:
		s.Unreadable = append(s.Unreadable, label)
	case r.Pages != 0 || r.Partitioned:
		s.Unanalyzed = append(s.Unanalyzed, label)
	}
}

func (s *capture) read(ctx context.Context, conn *pgconn.PgConn) error {
	server, err := pg.Rows[struct {
		Version  string
		Settings []string
	}](ctx, conn, `
		SELECT current_setting('server_version_num') AS version,
		       array(SELECT name || '=' || current_setting(name) FROM pg_settings
		             WHERE setting <> boot_val AND name NOT LIKE 'jit%'
		               AND (name ~ '^enable_|_cost$|_collapse_limit$|^min_parallel_'
		                    OR name IN ('effective_cache_size', 'work_mem', 'hash_mem_multiplier', 'max_parallel_workers_per_gather'))
		             ORDER BY name) AS settings`)
	if err != nil {
		return err
	}
	s.version, s.settings = server[0].Version, server[0].Settings
	if s.relations, err = pg.Rows[captured](ctx, conn, relationsSQL); err != nil {
		return err
	}
	if s.labels, err = pg.Rows[uint32](ctx, conn, labelsSQL); err != nil {
		return err
	}
	oids := make([]uint32, len(s.relations))
	for i, r := range s.relations {
		oids[i] = r.OID
	}
	rows, err := readStats(ctx, conn, "c.oid = ANY ($1::oid[])", pg.OIDs(oids))
	s.columns = map[uint32][]statsRow{}
	for _, row := range rows {
		s.columns[row.Relation] = append(s.columns[row.Relation], row)
	}
	return err
}

// writeCallStart writes a call up to the arguments that name its relation.
func (s *capture) writeCallStart(b *bytes.Buffer, function string, r captured) {
	fmt.Fprintf(b, "SELECT * FROM pg_catalog.%s(\n\t'version', '%s'::integer,\n\t'schemaname', %s,\n\t'relname', %s",
		function, s.version, sqltext.Literal(r.Schema), sqltext.Literal(r.Name))
}

func (s *capture) writeColumn(b *bytes.Buffer, r captured, c statsRow, keepValues bool) {
	s.writeCallStart(b, columnFunction, r)
	if r.Index {
		fmt.Fprintf(b, ",\n\t'attnum', '%d'::smallint", c.Number)
	} else {
		fmt.Fprintf(b, ",\n\t'attname', %s", sqltext.Literal(c.Name))
	}
	fmt.Fprintf(b, ",\n\t'inherited', '%t'::boolean", c.Inherited)
	for _, f := range statsFields() {
		if value, ok := c.Values[f.name]; ok && (keepValues || !f.values) {
			fmt.Fprintf(b, ",\n\t'%s', %s::%s", f.name, sqltext.Literal(value), f.cast)
		}
	}
	b.WriteString("\n);\n")
}
