package blame

import (
	"cmp"
	"slices"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard/judge"
)

// LockedSuspects returns the migrations of the base that may have harmed a query
// which is worse there than its entry says, the likeliest first.
func LockedSuspects(t *walk.Track, base []*history.Migration, limits judge.Limits) []*history.Migration {
	at := t.Visits[0].Outcome
	pair := judge.Comparison{Before: t.Baseline.Profile[0]}
	refusal := at.Err
	if refusal == nil {
		if pair = judge.Compare(t.Baseline.Profile, at.Profile, limits); pair.Broken {
			refusal = pair.After.Refusal
		}
	}
	clues := cluesOf(t.Probe, pair.Before, pair.After, refusal, limits)

	scores := map[*history.Migration]int{}
	for _, m := range base {
		for _, statement := range m.Statements() {
			score, _ := clues.fit(statement.Text)
			scores[m] = max(scores[m], score)
		}
	}
	suspects := slices.DeleteFunc(slices.Clone(base), func(m *history.Migration) bool { return scores[m] == 0 })
	slices.SortFunc(suspects, func(a, b *history.Migration) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(b.Version, a.Version))
	})
	return suspects
}
