package populate

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// maxAttempts bounds, at about five seconds, the wait for other transactions to end.
const maxAttempts = 9

// relationsSQL describes the partition trees that some tables belong to, largest relation first.
const relationsSQL = `
	SELECT c.oid, root, c.oid::regclass::text AS name, c.relkind AS kind,
	       c.reltuples AS rows, c.relpages AS pages, c.relallvisible AS visible,
	       pg_relation_size(c.oid) / current_setting('block_size')::int AS size,
	       (SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum LIMIT 1) AS column,
	       EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attstattarget >= 0) AS tuned,
	       EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = c.oid) AS extended,
	       c.relkind = 'r' AND c.relhassubclass AS inherited,
	       next::text::int8 AS nextxid, next::text::int8 + age(next::xid) - age(c.relfrozenxid) AS horizon
	FROM pg_snapshot_xmax(pg_current_snapshot()) next,
	     (SELECT DISTINCT coalesce(pg_partition_root(oid)::oid, oid) FROM pg_class WHERE oid = ANY (%s)) roots (root),
	     LATERAL (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) tree (oid),
	     LATERAL (SELECT * FROM pg_class WHERE oid = tree.oid OFFSET 0) c
	WHERE c.relkind IN ('r', 'p', 'f') OR c.relkind = 'm' AND c.relispopulated
	ORDER BY size DESC, name`

type relation struct {
	OID, Root      uint32
	Name           string
	Kind           pg.Kind
	Rows           float64
	Pages, Visible int64  // as pg_class has them
	Size           int64  // pages in the file
	Column         string // any one
	Tuned          bool   // a column has a statistics target of its own
	Extended       bool   // it has statistics objects
	Inherited      bool   // ANALYZE also samples the tables that inherit from it
	NextXID        int64  // every transaction that has ended is older
	Horizon        int64  // after a rewrite: rows deleted by older transactions were left out
}

func (r relation) allVisible() bool { return r.Visible == r.Pages }

func describeRelations(ctx context.Context, p pool, tables []uint32) (relations []relation, err error) {
	if len(tables) == 0 {
		return nil, nil
	}
	err = p.with(ctx, func(conn *pgconn.PgConn) error {
		relations, err = pg.Rows[relation](ctx, conn, fmt.Sprintf(relationsSQL, oidArray(tables)))
		return err
	})
	return relations, err
}

// Settle brings tables, with their partitions, and materialized views to the
// one state that their rows determine: a compact heap in which every page is
// all-visible, freshly built indexes, an exact row count, and statistics taken
// from every row. OIDs of anything else are ignored.
//
// A table that is listed in only has just those columns analyzed.
// No other session may have a transaction open on the database.
func Settle(ctx context.Context, connect Connect, tables []uint32, only map[uint32][]string, jobs int) error {
	p := newPool(ctx, connect, jobs)
	defer p.Close()
	return settle(ctx, p, tables, only)
}

func settle(ctx context.Context, p pool, tables []uint32, only map[uint32][]string) error {
	relations, err := describeRelations(ctx, p, tables)
	if err != nil {
		return err
	}
	pending := slices.DeleteFunc(relations, func(r relation) bool { return r.Kind != pg.Ordinary && r.Kind != pg.Materialized })
	for attempt := 0; len(pending) > 0; attempt++ {
		if attempt == maxAttempts {
			return fmt.Errorf("vacuum %s: an open transaction or a replication slot on the server keeps its rows from becoming visible to all", pending[0].Name)
		}
		select {
		case <-time.After(time.Duration(attempt*(attempt-1)) * 30 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
		if pending, err = compact(ctx, p, pending, attempt > 0); err != nil {
			return err
		}
	}
	return analyze(ctx, p, tables, only)
}

// compact rewrites and vacuums relations, and returns those that need it again.
//
// The steps must not overlap, since the snapshot of a rewrite keeps a VACUUM
// beside it from marking pages. A transaction in another database can spoil
// either step: it makes a rewrite copy dead rows, and it lends its age to the
// brief snapshots of parallel VACUUMs. It cannot hold back a VACUUM that runs
// alone, and after that there are no dead rows to copy.
func compact(ctx context.Context, p pool, relations []relation, again bool) ([]relation, error) {
	before := map[uint32]relation{}
	for _, r := range relations {
		before[r.OID] = r
	}
	oids := slices.Collect(maps.Keys(before))
	if err := vacuum(ctx, p, "FULL", relations...); err != nil {
		return nil, err
	}
	rewritten, err := describeRelations(ctx, p, oids)
	if err != nil {
		return nil, err
	}
	noDeadRows := map[uint32]bool{}
	for _, r := range rewritten {
		old := before[r.OID]
		noDeadRows[r.OID] = r.Horizon >= old.NextXID || again && old.allVisible()
	}
	size := len(relations)
	if again {
		size = 1
	}
	for group := range slices.Chunk(relations, size) {
		if err := vacuum(ctx, p, "FREEZE", group...); err != nil {
			return nil, err
		}
	}
	after, err := describeRelations(ctx, p, oids)
	return slices.DeleteFunc(after, func(r relation) bool {
		_, wanted := before[r.OID]
		return !wanted || noDeadRows[r.OID] && r.allVisible()
	}), err
}

func vacuum(ctx context.Context, p pool, options string, relations ...relation) error {
	return each(ctx, p, relations, func(ctx context.Context, conn *pgconn.PgConn, r relation) error {
		if err := pg.Exec(ctx, conn, "VACUUM ("+options+") "+r.Name); err != nil {
			return fmt.Errorf("vacuum %s: %w", r.Name, err)
		}
		return nil
	})
}

// Analyze renews the statistics of tables whose definition changed but whose
// rows did not. Like [Settle], it reads every row rather than a random sample.
// A table that is listed in only has just those columns analyzed.
func Analyze(ctx context.Context, connect Connect, tables []uint32, only map[uint32][]string, jobs int) error {
	p := newPool(ctx, connect, jobs)
	defer p.Close()
	return analyze(ctx, p, tables, only)
}

func analyze(ctx context.Context, p pool, tables []uint32, only map[uint32][]string) error {
	relations, err := describeRelations(ctx, p, tables)
	if err != nil {
		return err
	}
	trees := map[uint32][]relation{}
	var roots []relation
	for _, r := range relations {
		if trees[r.Root] = append(trees[r.Root], r); r.OID == r.Root {
			roots = append(roots, r)
		}
	}
	return each(ctx, p, roots, func(ctx context.Context, conn *pgconn.PgConn, root relation) error {
		if err := pg.Exec(ctx, conn, analyzeSQL(root, trees[root.OID], only[root.OID])...); err != nil {
			return fmt.Errorf("analyze %s: %w", root.Name, err)
		}
		return nil
	})
}

// analyzeSQL analyzes a partition tree. ANALYZE samples 300 rows for each unit
// of the highest statistics target, so a temporary statistics object with a high
// target makes it read them all, and leaves the columns' own targets alone.
func analyzeSQL(root relation, tree []relation, columns []string) []string {
	const rowsPerUnit, defaultTarget, maxTarget, fullestPage = 300, 100, 10000, 291
	// Partitions share a sample by their pages, so the densest decides its size.
	var density, pages float64
	for _, r := range tree {
		if r.Kind == pg.Foreign {
			return nil // its rows are on another server
		}
		pages += float64(r.Size)
		if r.Size > 0 && (r.Rows < 0 || r.Pages != r.Size) {
			density = fullestPage
		} else if r.Size > 0 {
			density = max(density, r.Rows/float64(r.Size))
		}
	}
	target := min(int(math.Ceil((density*pages+float64(len(tree)-1))/rowsPerUnit))+1, maxTarget)
	if root.Inherited {
		target = maxTarget
	}
	var before, after []string
	for _, r := range tree {
		if r.Column != "" && (target > defaultTarget || r.Tuned) {
			name := fmt.Sprintf("%s.sample_%d", pg.OwnSchema, r.OID)
			before = append(before, fmt.Sprintf("CREATE STATISTICS %s ON (%s IS NULL) FROM %s", name, r.Column, r.Name),
				fmt.Sprintf("ALTER STATISTICS %s SET STATISTICS %d", name, target))
			after = append(after, "DROP STATISTICS "+name)
		}
	}
	sql := "ANALYZE " + root.Name
	// A statistics object enlarges the sample only if its own column is analyzed.
	if len(columns) > 0 && len(before) == 0 && !root.Extended {
		sql += columnList(columns)
	}
	return slices.Concat(before, []string{sql}, after)
}
