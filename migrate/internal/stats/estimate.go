package stats

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// The layout of pages and tuples, in bytes.
const (
	pageSize     = 8192
	pageSpace    = 8152 // what an index page has for tuples
	linePointer  = 4
	heapHeader   = 24
	indexHeader  = 8
	rowPointer   = 6
	postingSpace = 808 // CREATE INDEX keeps a list of duplicates to a tenth of a page
	leafFill     = 0.9
	innerFill    = 0.7
	defaultWidth = 32 // the planner's own guess
)

func aligned(size float64) float64 { return math.Ceil(size/8) * 8 }

// scale takes the scratch rows' distribution of a column to production's
// number of rows. rows holds that number for each bound table.
func (a attribute) scale(d *distribution, rows map[uint32]float64) {
	for _, k := range a.table.Constraints {
		if k.Kind == pg.ForeignKey && slices.Equal(k.Columns, []string{a.column.Name}) && rows[k.References] > 0 && d.NullFrac < 1 {
			d.Distinct = float32(max(1, min(rows[k.References], a.entry.Rows*float64(1-d.NullFrac))))
			d.Common, d.CommonFreqs = nil, nil
			return
		}
	}
	// Where the distinct values grow with the rows, each one's share shrinks.
	if d.Distinct < 0 && a.table.Rows > 0 && a.entry.Rows > a.table.Rows {
		for i, freq := range d.CommonFreqs {
			if float64(freq)*d.distinct(a.table.Rows) < 10 {
				d.CommonFreqs[i] = float32(float64(freq) * a.table.Rows / a.entry.Rows)
			}
		}
	}
}

// sharePartitions makes entries for the partitions that the file knows under
// other names, as it does when they are named after dates. They share those of
// their table's rows that no bound partition holds. It returns the tables that
// are still without an entry, too.
func sharePartitions(cat *pg.Catalog, pairs []boundTable, lacking []*pg.Table) (shared []boundTable, rest []*pg.Table) {
	roots, left, sharers := map[uint32]*relation{}, map[uint32]float64{}, map[uint32]float64{}
	for _, p := range pairs {
		switch root := cat.Root(p.table); {
		case root == p.table:
			roots[root.OID] = p.entry
			left[root.OID] += p.entry.Rows
		case p.table.Kind != pg.Partitioned:
			left[root.OID] -= max(0, p.entry.Rows)
		}
	}
	for _, t := range lacking {
		if t.Kind != pg.Partitioned {
			sharers[cat.Root(t).OID]++
		}
	}
	for _, t := range lacking {
		root := cat.Root(t).OID
		if t.Kind == pg.Partitioned || left[root] < 1 {
			rest = append(rest, t)
			continue
		}
		r := &relation{Schema: t.Schema, Name: t.Name, OID: t.OID, Estimated: true, Rows: math.Ceil(left[root] / sharers[root])}
		key, width := partitionKey(cat, t), 0.0
		for _, c := range t.Columns {
			from := roots[root].column(c.Name)
			if from == nil {
				continue
			}
			width += float64(from.Source.Width) * float64(1-from.Source.NullFrac)
			// Only the scratch rows know which of the key's values lie in this partition.
			if !key[c.Name] {
				r.Columns = append(r.Columns, &column{Name: c.Name, Number: c.Number, Source: from.Source, Category: from.Category})
			}
		}
		r.Pages = int64(math.Ceil(r.Rows * (aligned(heapHeader+width) + linePointer) / pageSpace))
		r.AllVisible = r.Pages
		shared = append(shared, boundTable{t, r})
	}
	return shared, rest
}

// partitionKey returns the names in the keys that route rows to t.
func partitionKey(cat *pg.Catalog, t *pg.Table) map[string]bool {
	names := map[string]bool{}
	for parent := cat.ByOID(t.Parent); parent != nil; parent = cat.ByOID(parent.Parent) {
		for token := range sqltext.Tokens(parent.PartitionKey) {
			names[token.Word()] = true
		}
	}
	return names
}

// sizeIndexes estimates the size of each index that the file lacks, and the
// height of every B-tree, which no file holds.
func sizeIndexes(ctx context.Context, conn *pgconn.PgConn, cat *pg.Catalog, pairs []boundTable) error {
	for _, p := range pairs {
		for i, index := range p.table.Indexes {
			x := p.entry.Indexes[i]
			keys := p.keys(index, x)
			if x.Estimated && p.table.Kind != pg.Partitioned {
				share, err := p.predicateShare(ctx, conn, index.Predicate)
				if err != nil {
					return fmt.Errorf("index %s: %w", sqltext.Ident(index.Name), err)
				}
				x.Rows = math.Round(max(0, p.entry.Rows) * share)
				x.Pages = min(int64(math.Ceil(p.indexPages(cat, index, keys, x.Rows))), math.MaxUint32-1)
			}
			if index.Method == "btree" {
				x.Height = treeHeight(x.Pages, keys)
			}
		}
	}
	return nil
}

// keys returns the statistics of an index's keys, with nil for those that have none.
func (p boundTable) keys(index pg.Index, x *relation) []*column {
	keys := make([]*column, len(index.Keys))
	for k, key := range index.Keys {
		if key.Column != "" {
			keys[k] = p.entry.column(key.Column)
		} else if i := slices.IndexFunc(x.Columns, func(c *column) bool { return c.Number == k+1 }); i >= 0 {
			keys[k] = x.Columns[i]
		}
	}
	return keys
}

func tupleSize(columns []*column) float64 {
	size := float64(indexHeader)
	for _, c := range columns {
		if c == nil {
			size += defaultWidth
		} else {
			size += float64(c.current().Width)
		}
	}
	return aligned(min(size, pageSpace/3))
}

func treeHeight(pages int64, keys []*column) int {
	fanOut := max(2, innerFill*pageSpace/(tupleSize(keys)+linePointer))
	height := 0
	for level := float64(pages-1) * (1 - 1/fanOut); level > 1; level /= fanOut {
		height++
	}
	return min(height, int(max(0, pages-2)))
}

// indexPages returns the size of a newly built index of that many rows.
func (p boundTable) indexPages(cat *pg.Catalog, index pg.Index, keys []*column, rows float64) float64 {
	switch {
	case rows == 0:
		return 1
	case index.Method == "brin":
		// One tuple of two values for each 128 pages.
		return 2 + float64(p.entry.Pages)/128*(2*tupleSize(keys)+rowPointer)/pageSpace
	case index.Method != "btree":
		return float64(index.Pages) * max(0, p.entry.Rows) / max(1, p.table.Rows)
	}
	spec, _ := pg.ParseIndex(index.Definition) // the server wrote it
	columns := slices.Clone(keys)
	for _, name := range spec.Include {
		columns = append(columns, p.entry.column(name))
	}
	tuple := tupleSize(columns)
	size := rows * (tuple + linePointer)
	if !index.Unique && len(spec.Include) == 0 && !slices.ContainsFunc(keys, func(c *column) bool {
		return c == nil || c.current().Distinct == 0 || !deduplicates(cat.Types[c.Types.Value])
	}) {
		size = p.deduplicatedSize(keys, rows, tuple)
	}
	leaves := math.Ceil(size / (leafFill * pageSpace))
	return 1 + leaves + math.Floor(leaves*(tuple+linePointer)/(innerFill*pageSpace)) + min(1, leaves-1)
}

// deduplicatedSize returns the bytes in the leaves of a B-tree where equal keys
// share a tuple, and each then costs only a pointer to its row.
func (p boundTable) deduplicatedSize(keys []*column, rows, tuple float64) float64 {
	size := func(rows, groups float64) float64 {
		lists := max(groups, rows*rowPointer/max(1, postingSpace-tuple))
		return min(rows*(tuple+linePointer), lists*(tuple+linePointer+rowPointer/2)+rows*rowPointer)
	}
	others := 1.0
	for _, c := range keys[1:] {
		others *= c.current().distinct(p.entry.Rows)
	}
	// The first key's nulls and common values are counted one by one.
	first := keys[0].current()
	total, rest := 0.0, rows
	for _, freq := range append([]float32{first.NullFrac}, first.CommonFreqs...) {
		total += size(rows*float64(freq), others)
		rest -= rows * float64(freq)
	}
	return total + size(max(0, rest), max(1, first.distinct(p.entry.Rows)-float64(len(first.CommonFreqs)))*others)
}

// deduplicates reports whether equal values of t are equal byte for byte.
func deduplicates(t *pg.Type) bool {
	return t != nil && !slices.Contains([]string{"A", "C", "R"}, t.Category) &&
		!slices.Contains([]uint32{pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID, pgtype.JSONBOID, pgtype.IntervalOID}, t.OID)
}

// predicateShare asks the planner what share of production's rows meets a partial
// index's predicate.
func (p boundTable) predicateShare(ctx context.Context, conn *pgconn.PgConn, predicate string) (float64, error) {
	if predicate == "" || p.entry.Rows <= 0 {
		return 1, nil
	}
	type explained struct {
		Plan struct {
			Rows float64 `json:"Plan Rows"`
		}
	}
	var rows [2]float64
	err := rolledBack(ctx, conn, beginLoad, func() error {
		if err := load(ctx, conn, []*relation{p.entry}, false); err != nil {
			return err
		}
		for i, condition := range []string{"true", predicate} {
			plans, err := pg.Rows[[]explained](ctx, conn, "EXPLAIN (FORMAT JSON) SELECT FROM ONLY "+p.table.SQL()+" WHERE "+condition)
			if err != nil {
				return err
			}
			rows[i] = plans[0][0].Plan.Rows
		}
		return nil
	})
	return min(1, rows[1]/max(1, rows[0])), err
}
