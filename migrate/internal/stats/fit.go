package stats

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// attribute is something that the database keeps statistics for: a table's
// column, or an index's expression.
type attribute struct {
	table  *pg.Table
	entry  *relation // the table's
	owner  *relation // the table's entry, or the index's
	column pg.Column
}

// attributeID identifies an attribute in the database.
type attributeID struct {
	relation uint32
	number   int
}

func (a attribute) id() attributeID { return attributeID{a.owner.OID, a.column.Number} }

// fit makes each bound column's statistics valid for its current type, and
// estimates those that the file lacks.
func fit(ctx context.Context, conn *pgconn.PgConn, cat *pg.Catalog, pairs []boundTable) error {
	attributes, err := attributesOf(ctx, conn, pairs)
	if err != nil {
		return err
	}
	types := newTypeTable(cat)
	var (
		fittings []*fitting
		missing  []attribute
		wanted   []attributeID
	)
	for _, a := range attributes {
		found := false
		for _, c := range a.owner.Columns {
			if c.Number != a.column.Number {
				continue
			}
			found = true
			c.Types = types.values(a.column.Type)
			if key := fmt.Sprint(types.describe(a.column.Type), a.column.NotNull); key != c.FittedTo {
				c.FittedTo = key
				fittings = append(fittings, newFitting(cat, a, c))
			}
		}
		// A table that production has not analyzed has no statistics there either.
		if !found && a.entry.Rows > 0 {
			missing, wanted = append(missing, a), append(wanted, a.id())
		}
	}
	if err := dropInvalid(ctx, conn, fittings, (*fitting).lists); err != nil {
		return err
	}
	for _, f := range fittings {
		if err := f.reorder(ctx, conn, cat.Base(f.attribute.column.Type)); err != nil {
			return err
		}
		if f.lacksHistogram() || f.lacksRanges() {
			wanted = append(wanted, f.attribute.id())
		}
	}
	own, err := ownStatistics(ctx, conn, wanted)
	if err != nil {
		return err
	}
	for _, f := range fittings {
		f.fillGaps(cat, own[f.attribute.id()])
	}
	if err := dropInvalid(ctx, conn, fittings, func(f *fitting) []valueList { return f.standInLists }); err != nil {
		return err
	}
	for _, f := range fittings {
		f.column.Fitted = nil
		if !reflect.DeepEqual(&f.dist, f.column.Source) {
			f.column.Fitted = &f.dist
		}
	}
	rows := map[uint32]float64{}
	for _, p := range pairs {
		rows[p.table.OID] = p.entry.Rows
	}
	for _, a := range missing {
		for _, c := range own[a.id()] {
			c.Name, c.Estimated, c.Types = a.column.Name, true, types.values(a.column.Type)
			a.scale(c.Source, rows)
			a.owner.Columns = append(a.owner.Columns, c)
		}
	}
	return nil
}

func attributesOf(ctx context.Context, conn *pgconn.PgConn, pairs []boundTable) ([]attribute, error) {
	var attributes []attribute
	for _, p := range pairs {
		for _, c := range p.table.Columns {
			attributes = append(attributes, attribute{p.table, p.entry, p.entry, c})
		}
		for i, index := range p.table.Indexes {
			for k, key := range index.Keys {
				if key.Column != "" {
					continue
				}
				// Statistics have the expression's type, which is not always the index's.
				described, err := conn.Prepare(ctx, "", "SELECT "+key.Expression+" FROM "+p.table.SQL(), nil)
				if err != nil {
					return nil, fmt.Errorf("index %s: %w", sqltext.Ident(index.Name), err)
				}
				attributes = append(attributes, attribute{p.table, p.entry, p.entry.Indexes[i], pg.Column{Number: k + 1, Type: described.Fields[0].DataTypeOID}})
			}
		}
	}
	return attributes, nil
}

// ownStatistics returns what ANALYZE found in the scratch rows.
func ownStatistics(ctx context.Context, conn *pgconn.PgConn, places []attributeID) (map[attributeID][]*column, error) {
	own := map[attributeID][]*column{}
	if len(places) == 0 {
		return own, nil
	}
	oids, numbers := make([]uint32, len(places)), make([]uint32, len(places))
	for i, p := range places {
		oids[i], numbers[i] = p.relation, uint32(p.number)
	}
	rows, err := readStats(ctx, conn, "(c.oid, a.attnum) IN (SELECT * FROM unnest($1::oid[], $2::int2[]))", pg.OIDs(oids), pg.OIDs(numbers))
	types := pgtype.NewMap()
	for _, row := range rows {
		a := arguments{values: row.Values, types: types}
		if d := a.distribution(); a.err == nil {
			at := attributeID{row.Relation, row.Number}
			own[at] = append(own[at], &column{Number: row.Number, Inherited: row.Inherited, Source: d})
		}
	}
	return own, err
}

// fitting is the work of making one column's statistics valid for its current type.
type fitting struct {
	attribute    attribute
	dist         distribution // a copy of the column's Source, changed step by step
	column       *column
	standInLists []valueList
}

// valueList is a list of a fitting, with the type that must accept its values.
type valueList struct {
	values   *[]string
	typ      uint32
	rejected *bool
}

func newFitting(cat *pg.Catalog, a attribute, c *column) *fitting {
	f := &fitting{attribute: a, dist: *c.Source, column: c}
	c.Rejected = false
	if a.column.NotNull {
		f.dist.NullFrac = 0
	}
	t := cat.Base(a.column.Type)
	if t == nil {
		return f
	}
	if c.Category == "" {
		c.Category = t.Category
	}
	if t.Kind == "e" {
		// The schema may be older or newer than production's list of labels.
		unknown := func(label string) bool { return !slices.Contains(t.Labels, label) }
		f.dist.Histogram = slices.DeleteFunc(slices.Clone(f.dist.Histogram), unknown)
		f.dist.Common, f.dist.CommonFreqs = nil, nil
		for i, label := range c.Source.Common {
			if !unknown(label) {
				f.dist.Common, f.dist.CommonFreqs = append(f.dist.Common, label), append(f.dist.CommonFreqs, c.Source.CommonFreqs[i])
			}
		}
	}
	return f
}

func (f *fitting) lists() []valueList {
	types, rejected := f.column.Types, &f.column.Rejected
	return []valueList{
		{&f.dist.Common, types.Value, rejected},
		{&f.dist.Histogram, types.Value, rejected},
		{&f.dist.Elements, types.Element, rejected},
		{&f.dist.RangeBounds, types.Range, rejected},
		{&f.dist.RangeLengths, pgtype.Float8OID, rejected},
	}
}

// reorder sorts the histogram again after a change to another kind of type:
// numbers and their text, say, do not sort alike. Its bounds are an even sample
// of the values in any order, but the correlation holds only in the old one.
func (f *fitting) reorder(ctx context.Context, conn *pgconn.PgConn, t *pg.Type) error {
	if len(f.dist.Histogram) == 0 || t.Category == f.column.Category {
		return nil
	}
	sorted, err := pg.Rows[string](ctx, conn, "SELECT v AS bound FROM unnest($1::text[]) v ORDER BY v::"+t.SQL, sqltext.Array(f.dist.Histogram))
	switch {
	case refused(conn, err): // the type has no order
		f.dist.Histogram = nil
	case err != nil:
		return err
	case !slices.Equal(f.dist.Histogram, sorted):
		f.dist.Histogram, f.dist.Correlation = sorted, nil
	}
	return nil
}

// lacksHistogram reports whether ANALYZE would have made a histogram, which was
// then left out or found not to fit.
func (f *fitting) lacksHistogram() bool {
	return len(f.dist.Histogram) == 0 && f.column.Source.Correlation != nil && f.dist.distinct(f.attribute.entry.Rows) >= float64(len(f.dist.CommonFreqs)+2)
}

// lacksRanges reports whether the column holds ranges, whose bounds were left out.
func (f *fitting) lacksRanges() bool {
	return f.column.Types.Range != 0 && len(f.dist.RangeBounds) == 0
}

// skewed is how many times the mean frequency a value must have to get a stand-in.
const skewed = 1.25

// fillGaps gives made-up values, stand-ins, to the frequencies that have none, and
// the scratch rows' histogram to a column that lost its own.
//
// No constant in a query matches a stand-in, so the planner gives it the mean
// frequency of the values outside the list. For that to be an ordinary value's
// frequency and not zero, the list keeps only the values that stand out.
func (f *fitting) fillGaps(cat *pg.Catalog, own []*column) {
	if f.lacksHistogram() && len(own) > 0 {
		f.dist.Histogram = own[len(own)-1].Source.Histogram
	}
	if f.lacksRanges() && len(own) > 0 {
		f.dist.RangeBounds, f.dist.RangeLengths = own[len(own)-1].Source.RangeBounds, own[len(own)-1].Source.RangeLengths
	}
	types := f.column.Types
	if len(f.dist.Common) == 0 && len(f.dist.CommonFreqs) > 0 {
		mean := float64(1-f.dist.NullFrac) / max(1, f.dist.distinct(f.attribute.entry.Rows))
		f.dist.CommonFreqs = slices.DeleteFunc(slices.Clone(f.dist.CommonFreqs), func(freq float32) bool { return float64(freq) < skewed*mean })
		f.dist.Common, f.dist.StandIns = standIns(cat, types.Value, len(f.dist.CommonFreqs)), true
		f.standInLists = append(f.standInLists, valueList{&f.dist.Common, types.Value, new(bool)})
	}
	// The elements' frequencies end in their least and greatest, and an array's
	// in that of nulls too.
	extra := 3
	if types.Value == pgtype.TSVectorOID {
		extra = 2
	}
	if len(f.dist.Elements) == 0 && len(f.dist.ElementFreqs) > extra {
		f.dist.Elements = standIns(cat, types.Element, len(f.dist.ElementFreqs)-extra)
		f.standInLists = append(f.standInLists, valueList{&f.dist.Elements, types.Element, new(bool)})
	}
}

// dropInvalid empties each list that its type's input function refuses.
func dropInvalid(ctx context.Context, conn *pgconn.PgConn, fittings []*fitting, lists func(*fitting) []valueList) error {
	var filled []valueList
	for _, f := range fittings {
		for _, l := range lists(f) {
			if l.typ == 0 {
				*l.values = nil
			} else if len(*l.values) > 0 {
				filled = append(filled, l)
			}
		}
	}
	for chunk := range slices.Chunk(filled, 256) {
		if err := bisect(ctx, conn, chunk); err != nil {
			return err
		}
	}
	return nil
}

// bisect tries the lists at once, and halves them until it has the ones at fault.
func bisect(ctx context.Context, conn *pgconn.PgConn, lists []valueList) error {
	type candidate struct {
		Text string `json:"text"`
		Type uint32 `json:"type"`
	}
	candidates := make([]candidate, len(lists))
	for i, l := range lists {
		candidates[i] = candidate{sqltext.Array(*l.values), l.typ}
	}
	err := execJSON(ctx, conn, "SELECT count(array_in(text::cstring, type, -1)) FROM json_to_recordset($1) AS t (text text, type oid)", candidates)
	if !refused(conn, err) {
		return err
	}
	if len(lists) == 1 {
		*lists[0].values, *lists[0].rejected = nil, true
		return nil
	}
	if err := bisect(ctx, conn, lists[:len(lists)/2]); err != nil {
		return err
	}
	return bisect(ctx, conn, lists[len(lists)/2:])
}

// refused reports whether err is the server's objection to a statement, and not
// a lack of resources (class 53) or an interruption (class 57).
func refused(conn *pgconn.PgConn, err error) bool {
	code := pg.Code(err)
	return code != "" && !conn.IsClosed() && !code.In("53", "57")
}
