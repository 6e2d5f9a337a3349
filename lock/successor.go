package lock

import (
	"cmp"
	"maps"
	"slices"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
)

// successor returns the entry that an update writes in place of was, which may
// be nil. The reasons for what was accepted stay for as long as they apply. With
// steady, so do figures that have not really changed.
func successor(was *planguard.Baseline, q *planguard.QueryResult, steady bool) *planguard.Baseline {
	now := new(*q.Baseline)
	if was == nil || was.Hash != now.Hash || was.Origin != now.Origin || now.Origin == judge.Captured {
		return now
	}
	samePlan := was.Profile[0].Shape == now.Profile[0].Shape
	if samePlan && !judge.Compare(was.Profile, now.Profile, judge.DefaultLimits()).Worse {
		now.Accepted.Reason = was.Accepted.Reason
	}
	now.Accepted.Findings = maps.Clone(was.Accepted.Findings)
	maps.DeleteFunc(now.Accepted.Findings, func(rule, _ string) bool {
		// What a migration did to the query is not found once that is part of the base, and is still the pull request's.
		return !samePlan && !slices.ContainsFunc(q.Findings, func(f judge.Finding) bool { return f.Rule == rule })
	})

	if steady && was.Postgres == now.Postgres && sameWork(was.Profile, now.Profile) && sameWork(was.Production, now.Production) {
		main := new(*was.Profile[0])
		if result := now.Profile[0].Result; (result == nil) != (main.Result == nil) || was.Drawn == now.Drawn && main.Result.Differs(result) {
			main.Result = result
		} else {
			now.Drawn = was.Drawn
		}
		now.Profile, now.Production = append(measure.Profile{main}, was.Profile[1:]...), was.Production
	}
	return now
}

// sameWork reports whether an entry's profile can go on standing for a new one:
// the query takes the same path, and at most the width or the choice of rows differs.
func sameWork(was, now measure.Profile) bool {
	if was == nil || now == nil {
		return was == nil && now == nil
	}
	a, b := was[0], now[0]
	samePath := func(x, y measure.Access) bool {
		return sameAccessPath(x, y) && x.Generated == y.Generated && x.TableRows == y.TableRows && upkept(x) == upkept(y)
	}
	if a.Executed != b.Executed || a.AllSets != b.AllSets || a.Estimated != b.Estimated ||
		!slices.Equal(a.Plan.Outline(), b.Plan.Outline()) || !slices.EqualFunc(a.Tables, b.Tables, samePath) {
		return false
	}
	// On the user's own rows a check fails for being worse than the entry, under whatever limits it has.
	limits := judge.DefaultLimits()
	if !b.Generated() {
		limits = judge.Limits{}
	}
	gained := func(kept *measure.Measurement) bool {
		m := now.With(kept.Set)
		return m != nil && (kept == a || !slices.EqualFunc(kept.Tables, m.Tables, sameAccessPath)) && 2*m.RowsRead() < kept.RowsRead() &&
			judge.Compare(measure.Profile{m}, measure.Profile{kept}, judge.DefaultLimits()).Worse
	}
	return !judge.Compare(was, now, limits).Worse && !slices.ContainsFunc(was, gained)
}

func sameAccessPath(a, b measure.Access) bool {
	return a.Table == b.Table && slices.Equal(a.Indexes, b.Indexes) && (a.SeqScans == 0) == (b.SeqScans == 0)
}

// upkept returns the number of indexes that a write keeps up to date in a table.
func upkept(a measure.Access) int64 {
	if a.Written == 0 {
		return 0
	}
	return cmp.Or(int64(len(a.Available)), a.IndexCount)
}

// withoutSavings returns m with another measurement's work in each table where that reads more.
// An entry leaves out look-ups, so what seems to be saved in one table may not be.
func withoutSavings(m, other *measure.Measurement) *measure.Measurement {
	m = new(*m)
	m.Tables = slices.Clone(m.Tables)
	for i, a := range m.Tables {
		if more := other.Access(a.Table); more.RowsRead() > a.RowsRead() {
			m.Tables[i] = more
		}
	}
	return m
}

// tellingSets returns the sets that an entry needs figures for, and those for which
// the main ones will do. The judge holds any other to the set that reads the most,
// except that it holds a large tenant to the main one.
func tellingSets(p measure.Profile) (telling, alike []measure.Set) {
	worse := func(before, after *measure.Measurement, limits judge.Limits) bool {
		return before.Executed != after.Executed || judge.Compare(measure.Profile{before}, measure.Profile{after}, limits).Worse
	}
	standsFor := func(kept, m *measure.Measurement) bool {
		return !worse(kept, m, judge.Limits{}) && !worse(kept, withoutSavings(m, kept), judge.DefaultLimits()) && !worse(m, kept, judge.DefaultLimits())
	}
	main, most := p[0], slices.MaxFunc(p, func(a, b *measure.Measurement) int { return cmp.Compare(a.RowsRead(), b.RowsRead()) })
	if standsFor(main, most) {
		most = main
	}
	for _, m := range p[1:] {
		switch likeMain := standsFor(main, m); {
		case m == most || m.Set == measure.Indexed || (!main.AllSets || m.Set == measure.LargeTenant) && !likeMain:
			telling = append(telling, m.Set)
		case likeMain && (!main.AllSets || !standsFor(most, main)):
			alike = append(alike, m.Set)
		case !likeMain && !standsFor(most, m):
			telling = append(telling, m.Set)
		}
	}
	return telling, alike
}
