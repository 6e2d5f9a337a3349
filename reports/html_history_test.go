package reports_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/reports"
)

// withHistory is the example under --all. The lock's figures are unlike any in the history.
func withHistory() *planguard.Result {
	r := example()
	for i := range 7 {
		r.Migrations[i].Step, r.Migrations[i].Past = true, true
	}
	invalid := func(version int64, why string) planguard.Point {
		return planguard.Point{Version: version, Past: true, State: judge.StateInvalid, Error: why}
	}
	failed := regressed("OrdersByCustomer")
	failed.Blame[0].Effect = "dropping the column region also dropped the index orders_customer_idx"
	failed.Timeline[0].Locked = failed.Before
	failed.Timeline = append([]planguard.Point{
		invalid(0, "no table orders"), invalid(10, "no column customer_id"),
		{Version: 20, Past: true, State: judge.StateOK, Measurement: scanned(60)},
		{Version: 40, Past: true, State: judge.StateOK, Measurement: indexed(7), Gained: true},
	}, failed.Timeline...)

	wide := steady("Wide")
	wide.Before, wide.After = scanned(333), scanned(333)
	wide.Timeline = []planguard.Point{
		invalid(0, "no table orders"),
		{Version: 10, Past: true, State: judge.StateOK, Measurement: scanned(11)},
		{Version: 50, Past: true, State: judge.StateOK, Measurement: scanned(440), Grew: true, Notes: []string{"the same rows became wider"}},
		{State: judge.StateOK, Measurement: wide.After, Locked: wide.Before},
	}

	fresh := regressed("Fresh")
	fresh.After = scanned(20)
	fresh.Timeline[1].Measurement, fresh.Reasons = fresh.After, nil

	r.Queries = []planguard.QueryResult{steady("Steady"), fresh, wide, failed}
	return r
}

func (p tab) selection() string {
	return strings.Join(append(p.texts(".line.current .title"), p.texts(".step.current")...), " at ")
}

// filter types into the filter's box, over what it holds, and presses Enter.
func (p tab) filter(text string) {
	p.MustElement("#filter").MustSelectAllText().MustInput(text)
	p.Keyboard.MustType(input.Enter)
}

func (p tab) eventuallySelects(t *testing.T, want string) {
	t.Helper()
	require.Eventually(t, func() bool { return p.selection() == want }, 20*time.Second, 20*time.Millisecond, want)
}

func testHistory(t *testing.T, browser *rod.Browser) {
	t.Run("each_cell_is_compared_with_the_column_before", func(t *testing.T) {
		p := openReport(t, browser, withHistory())
		steps := p.texts(".step")
		require.Equal(t, []string{"empty", "00010_base"}, steps[:2])
		require.Equal(t, []string{"00070_base", "base", "00080_phone"}, steps[7:10])
		// The pages in each column; 0 is where the query does not run.
		for name, pages := range map[string][]int{
			"OrdersByCustomer": {0, 0, 60, 60, 7, 7, 7, 7, 5, 5, 74, 74},
			"Wide":             {0, 11, 11, 11, 11, 440, 440, 440, 333, 333, 333, 333},
			"Fresh":            {8: 5, 5, 20, 20},
		} {
			for i, now := range pages {
				if now == 0 {
					continue
				}
				p.click(name, steps[i])
				want, plans := fmt.Sprint(now), 1
				if was := pages[i-1]; was != 0 && was != now && steps[i] != "base" {
					want, plans = fmt.Sprint(was, " → ", now), 2
				}
				figure, _, _ := strings.Cut(p.texts("#detail dd")[0], " (")
				require.Equal(t, want, figure, p.selection())
				require.Len(t, p.texts(".plans .panel"), plans, p.selection())
				require.NotContains(t, p.texts(".plans h3"), "Locked", p.selection())
			}
		}
		p.click("OrdersByCustomer", "00010_base")
		require.Equal(t, []string{"no column customer_id"}, p.texts("#detail dd"))
	})

	t.Run("the_base_is_compared_with_the_lock", func(t *testing.T) {
		r := withHistory()
		q := &r.Queries[3]
		q.Blame = []judge.Blame{{Cause: judge.CauseMigration, Version: 40, File: "db/migrations/00040_base.sql"}}
		q.Timeline = append(q.Timeline[:4], planguard.Point{State: judge.StateWorse, Measurement: q.After, Locked: q.Before})
		p := openReport(t, browser, r)
		require.Equal(t, "OrdersByCustomer at base", p.selection(), "where an edit to a locked migration does its harm")
		require.Equal(t, "5 → 74 (14.8×)", p.texts("#detail dd")[0])
		require.Equal(t, "Locked", p.texts(".plans h3")[0])
	})

	t.Run("gains_and_excused_growth_are_not_quiet", func(t *testing.T) {
		p := openReport(t, browser, withHistory())
		p.MustElement("#eventful-queries").MustClick()
		p.MustElement("#eventful-steps").MustClick()
		require.Equal(t, []string{"Query", "OrdersByCustomer", "Fresh", "Wide"}, p.texts(".title"))
		require.Equal(t, []string{"00040_base", "00050_base", "base", "00090_cleanup"}, p.texts(".step"))
		require.Equal(t, []string{"↓ 7", "↑ 440"}, p.texts(".cell.marked"))
		p.click("Query", "00050_base")
		require.Equal(t, []string{"Widegrewpages 11 → 440 (40×) · the same rows became wider"}, p.texts(".effects li"))
	})

	t.Run("a_migration_shows_its_culprit", func(t *testing.T) {
		p := openReport(t, browser, withHistory())
		p.click("Query", "00090_cleanup")
		require.Equal(t, []string{"DROP INDEX CONCURRENTLY orders_customer_idx;"}, p.texts(".culprit"))
		require.Equal(t, []string{"OrdersByCustomer", "Fresh"}, p.texts(".effects button"))
		require.Contains(t, p.detail(), "Dropping the column region also dropped the index")
	})

	t.Run("an_accepted_regression_is_in_the_open", func(t *testing.T) {
		p := openReport(t, browser, withAcceptance())
		require.Equal(t, []string{"passed 1 regression accepted in the lock"}, p.texts("h1"))
		require.Equal(t, "OrdersByCustomer at 00090_cleanup", p.selection())
		require.Contains(t, p.detail(), "Verdict: accepted")
	})

	t.Run("filter", func(t *testing.T) {
		p := openReport(t, browser, withHistory())
		p.click("Wide", "00020_base")
		p.filter("fresh")
		require.Equal(t, "Fresh at 00090_cleanup", p.selection())
		p.filter("00050")
		require.Equal(t, "Query at 00050_base", p.selection())
		require.Equal(t, []string{"Query", "Wide"}, p.texts(".title"))
		p.filter("coupons")
		require.Equal(t, "Query at 00100_coupons", p.selection())
		p.filter("orders_customer_idx")
		require.Equal(t, []string{"Query", "OrdersByCustomer", "Fresh", "Steady"}, p.texts(".title"))
	})

	t.Run("the_place_is_kept", func(t *testing.T) {
		p := openReport(t, browser, withHistory())
		p.click("Steady", "00080_phone")
		p.click("Query", "00030_base")
		p.MustElement("#eventful-steps").MustClick()
		require.Equal(t, "Query at 00030_base", p.selection())
		p.MustSetViewport(900, 700, 1, false)
		p.MustReload().MustWaitLoad()
		p.eventuallySelects(t, "Query at 00030_base")
		require.Len(t, p.texts(".step"), 5)
		p.MustEval(`() => history.back()`)
		p.eventuallySelects(t, "Steady at 00080_phone")
		p.MustElement("#eventful-queries").MustClick()
		require.Equal(t, "Steady at 00080_phone", p.selection())
		p.MustEval(`() => { location.hash = "query=Wide&at=00050_base.sql" }`)
		p.eventuallySelects(t, "Wide at 00050_base")
	})

	t.Run("on_a_phone", func(t *testing.T) {
		p := openReport(t, browser, example())
		p.MustSetViewport(390, 700, 1, false)
		p.MustReload().MustWaitLoad()
		require.Empty(t, p.MustEval(`() => [...document.querySelectorAll("html, .step")]
			.filter((e) => e.scrollWidth > e.clientWidth || e.matches(".step") && e.scrollHeight > e.clientHeight).map((e) => e.textContent).join()`).Str(), "cut off")
		require.Equal(t, []string{"DROP INDEX CONCURRENTLY orders_customer_idx;"}, p.texts("header .cause code"))
	})

	t.Run("pills_have_contrast", func(t *testing.T) {
		p := openReport(t, browser, example())
		for _, theme := range []string{"light", "dark"} {
			for _, status := range []string{"failed", "passed", "inconclusive", "new", "skipped"} {
				require.GreaterOrEqual(t, p.MustEval(`(theme, status) => {
					document.documentElement.dataset.theme = theme;
					const pill = document.querySelector("h1 .pill");
					pill.className = "pill " + status;
					const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
					const luminance = (...layers) => {
						for (canvas.fillStyle of layers) canvas.fillRect(0, 0, 1, 1);
						const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
						return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
					};
					const { color, backgroundColor } = getComputedStyle(pill);
					const ratio = luminance(color) / luminance(getComputedStyle(document.body).backgroundColor, backgroundColor);
					return Math.max(ratio, 1 / ratio);
				}`, theme, status).Num(), 4.5, "%s in %s", status, theme)
			}
		}
	})
}

// withAcceptance is the example after its regression was accepted.
func withAcceptance() *planguard.Result {
	r := example()
	r.Migrations[8].Status = planguard.Passed
	q := &r.Queries[0]
	q.Status, q.Accepted, q.Blame[0].Accepted, q.Blame[0].Reason = planguard.Passed, true, true, "it runs once a night"
	slices.Reverse(r.Queries)
	return r
}

func TestEveryFormatShowsAnAcceptedRegression(t *testing.T) {
	for _, format := range reports.Formats() {
		for _, part := range []string{"it runs once a night", "00090_cleanup.sql", "5 → 74"} {
			require.Contains(t, render(t, format, withAcceptance()), part, format)
		}
	}
	require.Contains(t, render(t, "text", withAcceptance()), "DROP INDEX CONCURRENTLY")
}
