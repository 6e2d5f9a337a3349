package stats

import (
	"slices"
	"strings"
	"time"
)

// Use is how a query compares a column with a parameter.
type Use int

// The uses of a parameter.
const (
	// Equal is an equality.
	Equal Use = iota
	// Lower is a lower bound. It selects few rows, alone or with [Upper].
	Lower
	// Upper is the upper bound of a range that also has a [Lower] one.
	Upper
	// Below is an upper bound that stands alone, and selects few rows.
	Below
)

// Typical returns a value, as text, that fits production's statistics of a
// column. For [Equal] it is an ordinary value: one that occurs, but is not among
// the commonest where there are others. A range spans one step of the
// histogram, usually 1% of the rows.
//
// ok is false when the statistics have no values for the column. A value from
// the scratch rows will do then: the planner takes it for an ordinary one.
func (m *Model) Typical(table uint32, column string, use Use) (value string, ok bool) {
	i := slices.IndexFunc(m.Relations, func(r *relation) bool { return r.OID == table })
	if table == 0 || i < 0 {
		return "", false
	}
	c := m.Relations[i].column(column)
	if c == nil {
		return "", false
	}
	d := c.current()
	if n := len(d.Histogram); n >= 2 {
		switch use {
		case Lower:
			return d.Histogram[n-2], true
		case Upper:
			return d.Histogram[n-1], true
		case Below:
			return d.Histogram[1], true
		}
		return d.Histogram[n/2], true
	}
	if len(d.Common) == 0 || d.StandIns {
		return "", false
	}
	// With no order known, a range of one value is the only one sure to be narrow.
	return d.Common[len(d.Common)/2], true
}

// gatheredAt guesses when the statistics were gathered, which a dump does not
// say. It is the newest timestamp in a column named as a record of creation or
// change; failing that, in a column that grows with the largest table that has
// one. It depends on the file alone, so no migration moves it.
func gatheredAt(relations []*relation) time.Time {
	var (
		named, ordered time.Time
		largest        float64
	)
	for _, r := range relations {
		for _, c := range r.Columns {
			newest, name := c.Source.newest(), strings.ToLower(c.Name)
			switch {
			case newest.IsZero():
			case slices.ContainsFunc([]string{"creat", "insert", "updat", "modif"}, func(stem string) bool { return strings.Contains(name, stem) }):
				if newest.After(named) {
					named = newest
				}
			case c.Source.Correlation == nil || *c.Source.Correlation < 0.5:
			case r.Rows > largest || r.Rows == largest && newest.Before(ordered):
				// Of one table's columns the earliest wins: the others may be deadlines.
				ordered, largest = newest, r.Rows
			}
		}
	}
	if named.IsZero() {
		return ordered
	}
	return named
}

// newest returns the last bound of a histogram of timestamps, or the zero time.
func (d *distribution) newest() time.Time {
	if len(d.Histogram) == 0 {
		return time.Time{}
	}
	for _, zone := range []string{"Z07", "Z07:00", ""} {
		if t, err := time.Parse(time.DateTime+zone, d.Histogram[len(d.Histogram)-1]); err == nil && t.Year() < 9000 && t.Year() > 1 {
			return t.UTC().Truncate(time.Second)
		}
	}
	return time.Time{}
}
