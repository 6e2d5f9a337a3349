package planguard

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

// reading is an event after which a query read so many pages with its main values, and with its others.
func reading(version int64, pages ...int64) *judge.Event {
	e := &judge.Event{Cause: judge.CauseMigration, Version: version}
	for i, n := range pages {
		e.Outcome.Profile = append(e.Outcome.Profile, &measure.Measurement{
			Set: []measure.Set{measure.Main, "other"}[i], Executed: true, Pages: n, Plan: &plan.Plan{Root: &plan.Node{Type: "Result"}},
		})
	}
	return e
}

func trace(set measure.Set, events ...*judge.Event) (points []Point, pages map[int64]int64) {
	t := tracer{limits: judge.DefaultLimits(), set: set}
	for _, e := range events {
		t.take(e, judge.StateOK)
	}
	t.flush()
	pages = map[int64]int64{}
	for _, p := range t.points {
		pages[p.Version] = p.Measurement.Pages
	}
	return t.points, pages
}

func TestTimelineCreditsNoMigrationWithNewRows(t *testing.T) {
	refresh := reading(1, 90)
	refresh.Refresh = true
	points, pages := trace(measure.Main, reading(0, 5), reading(1, 6), refresh, reading(2, 91))
	require.Equal(t, map[int64]int64{0: 5, 1: 6, 2: 91}, pages)
	require.False(t, points[2].Grew)
	require.Contains(t, points[2].Notes[0], "pages 90 → 91")
}

func TestTimelineFollowsOneSetOfValues(t *testing.T) {
	points, pages := trace("other", reading(0, 5, 7), reading(1, 5, 7), reading(2, 5, 700))
	require.Equal(t, map[int64]int64{0: 7, 2: 700}, pages)
	require.True(t, points[1].Grew)
}
