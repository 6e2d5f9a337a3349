package clock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

const day = 24 * time.Hour

// usual is where a new database's clock stands, and stays unless partitions rule it out.
var usual = time.Date(2026, time.January, 15, 12, 0, 0, 0, time.UTC)

// State says where a database's clock stands.
type State struct {
	Now time.Time
	// Places is set when migrations compute partitions' names, and so perhaps make
	// them around today. For each such name it holds one that tells only the
	// partition's place, such as "events{+1}" for the one after the clock's.
	Places map[string]string
}

// Moves reports whether the clock may stand elsewhere on another day.
func (s State) Moves() bool { return len(s.Places) > 0 }

// Choose returns the state that suits the database's partitions. It keeps the
// instant of was, if it has one that lies within them. Written reports whether
// the project's files hold a text.
//
// The instant depends on the partitions' bounds alone, so that it moves exactly as they do.
func Choose(ctx context.Context, conn *pgconn.PgConn, was State, written func(string) bool) (State, error) {
	tables, err := readPartitions(ctx, conn)
	if err != nil {
		return State{}, fmt.Errorf("read the partitions' bounds: %w", err)
	}
	// A table that has no time in common with the more recent ones, such as an archive, has no say.
	shared, heard := span{to: endOfTime}, []partitions(nil)
	for _, t := range tables {
		for _, s := range slices.Backward(t.spans()) {
			if s.from.Before(shared.to) && shared.from.Before(s.to) {
				shared, heard = shared.within(s), append(heard, t)
				break
			}
		}
	}
	fits := func(now time.Time) bool {
		return !slices.ContainsFunc(heard, func(t partitions) bool {
			return !slices.ContainsFunc(t, func(p partition) bool { return p.holds(now) })
		})
	}
	computed := func(p partition) bool { return !written(p.name) }
	moves := shared.to.After(usual) && slices.ContainsFunc(slices.Concat(heard...), computed)

	s := State{Now: was.Now}
	switch {
	case !s.Now.IsZero() && fits(s.Now):
	case !moves && fits(usual):
		s.Now = usual
	default:
		s.Now = shared.instant(moves)
	}
	if !moves {
		return s, nil
	}
	s.Places = map[string]string{}
	for _, t := range tables {
		present, _ := slices.BinarySearchFunc(t, s.Now, func(p partition, now time.Time) int { return cmp.Or(p.to.Compare(now), -1) })
		for i, p := range t {
			if computed(p) {
				s.Places[p.name] = fmt.Sprintf("%s{%+d}", p.table, i-present)
			}
		}
	}
	return s, nil
}

// span is the time from one instant up to another. An open start is the zero time, and an open end endOfTime.
type span struct{ from, to time.Time }

var endOfTime = time.Date(10000, time.January, 1, 0, 0, 0, 0, time.UTC)

func (s span) holds(t time.Time) bool { return !t.Before(s.from) && t.Before(s.to) }

func (s span) within(other span) span {
	return span{
		slices.MaxFunc([]time.Time{s.from, other.from}, time.Time.Compare),
		slices.MinFunc([]time.Time{s.to, other.to}, time.Time.Compare),
	}
}

// instant picks a noon in the span. It leaves time before it for generated rows,
// and is unlikely to lie in the real future, which later migrations could object to.
func (s span) instant(aroundToday bool) time.Time {
	half := s.to.Sub(s.from) / 2
	var t time.Time
	switch {
	case s.from.IsZero() || !s.to.After(usual):
		t = s.to.Add(-min(half, 15*day))
	case aroundToday:
		t = s.from.Add(min(half, 364*day))
	default:
		t = s.from.Add(min(half, 15*day))
	}
	if noon := t.Truncate(day).Add(day / 2); s.holds(noon) {
		return noon
	}
	return t.Truncate(time.Second)
}

type partition struct {
	table, name string
	span
}

// partitions are those of one table, in order.
type partitions []partition

// spans joins the partitions that follow one another without a gap.
func (t partitions) spans() []span {
	var spans []span
	for _, p := range t {
		if last := len(spans) - 1; last >= 0 && !p.from.After(spans[last].to) {
			spans[last].to = p.to
		} else {
			spans = append(spans, p.span)
		}
	}
	return spans
}

// readPartitions returns the tables that are partitioned by time, those that reach furthest first.
func readPartitions(ctx context.Context, conn *pgconn.PgConn) ([]partitions, error) {
	rows, err := pg.Rows[struct {
		Table         string
		Names, Bounds []string
	}](ctx, conn, `
		SELECT partrelid::regclass::text AS table, array_agg(relname::text) AS names, array_agg(pg_get_expr(relpartbound, c.oid)) AS bounds
		FROM pg_partitioned_table JOIN pg_inherits ON inhparent = partrelid JOIN pg_class c ON c.oid = inhrelid
		WHERE partstrat = 'r' AND (SELECT typcategory = 'D' FROM pg_opclass o JOIN pg_type t ON t.oid = opcintype WHERE o.oid = partclass[0])
		GROUP BY partrelid`)
	var tables []partitions
	for _, row := range rows {
		var t partitions
		for i, bound := range row.Bounds {
			if s, ok := parseBound(bound); ok {
				t = append(t, partition{row.Table, row.Names[i], s})
			}
		}
		if slices.SortFunc(t, func(a, b partition) int {
			return cmp.Or(a.from.Compare(b.from), a.to.Compare(b.to), cmp.Compare(a.name, b.name))
		}); len(t) > 0 {
			tables = append(tables, t)
		}
	}
	slices.SortFunc(tables, func(a, b partitions) int {
		return cmp.Or(b[len(b)-1].to.Compare(a[len(a)-1].to), cmp.Compare(a[0].table, b[0].table))
	})
	return tables, err
}

// parseBound reads the times in "FOR VALUES FROM (…) TO (…)". It fails for a default partition and for times of day.
func parseBound(bound string) (s span, ok bool) {
	code, _ := sqltext.Code(bound) // the server's own text
	var ends []time.Time
	for i, t := range code {
		if t.Text != "(" {
			continue
		}
		switch text := strings.Trim(code[i+1].Text, "'"); text {
		case "MINVALUE", "-infinity":
			ends = append(ends, time.Time{})
		case "MAXVALUE", "infinity":
			ends = append(ends, endOfTime)
		default:
			for _, layout := range []string{time.DateTime + "-07", time.DateTime, time.DateOnly} {
				if end, err := time.Parse(layout, text); err == nil {
					ends = append(ends, end.UTC())
				}
			}
		}
	}
	if len(ends) != 2 {
		return span{}, false
	}
	return span{ends[0], ends[1]}, true
}
