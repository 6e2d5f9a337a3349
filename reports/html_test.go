package reports_test

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
)

func startBrowser(t *testing.T) *rod.Browser {
	t.Helper()
	path, found := launcher.LookPath()
	if !found {
		require.Empty(t, os.Getenv("CI"), "the HTML report's test needs Chromium or Chrome on PATH")
		t.Skip("no Chromium or Chrome on PATH")
	}
	l := launcher.New().Bin(path).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("no-first-run").
		Set("disable-background-networking").Set("disable-component-update").Set("disable-sync")
	address, err := l.Launch()
	require.NoError(t, err)
	t.Cleanup(func() { l.Kill(); l.Cleanup() })
	browser := rod.New().ControlURL(address)
	require.NoError(t, browser.Connect())
	return browser
}

// A tab shows one report. It fails the test if the page's script throws, or if
// the page tries anything that its content security policy forbids.
type tab struct {
	*rod.Page
}

func openReport(t *testing.T, browser *rod.Browser, r *planguard.Result) tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.WriteFile(path, []byte(render(t, "html", r)), 0o644))
	page := browser.WithPanic(func(fault any) { t.Fatal(fault) }).MustPage().Timeout(2 * time.Minute)
	page.MustSetViewport(1280, 900, 1, false)
	page.MustEvalOnNewDocument(`window.faults = [];
		for (const type of ["error", "securitypolicyviolation"]) addEventListener(type, (e) => faults.push(e.message ?? e.blockedURI), true)`)
	page.MustNavigate((&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()).MustWaitLoad()
	t.Cleanup(func() {
		require.Empty(t, page.MustEval(`() => faults.join()`).Str())
		page.MustClose()
	})
	return tab{page}
}

func (p tab) texts(selector string) []string {
	var texts []string
	for _, text := range p.MustEval(`(s) => [...document.querySelectorAll(s)].map((e) => e.textContent)`, selector).Arr() {
		texts = append(texts, text.Str())
	}
	return texts
}

func (p tab) detail() string { return p.texts("#detail")[0] }

// click presses the mouse where a query's line meets a column.
func (p tab) click(query, column string) {
	at := p.MustEval(`(query, column) => {
		const box = (s, text) => [...document.querySelectorAll(s)].find((e) => e.textContent === text).getBoundingClientRect();
		return [box(".step", column).x + 5, box(".title", query).y + 5];
	}`, query, column).Arr()
	p.Mouse.MustMoveTo(at[0].Num(), at[1].Num()).MustClick(proto.InputMouseButtonLeft)
}

func TestHTMLInABrowser(t *testing.T) {
	browser := startBrowser(t)

	t.Run("opens_on_the_culprit", func(t *testing.T) {
		p := openReport(t, browser, example())
		require.Equal(t, []string{"base", "00080_phone", "00090_cleanup", "00100_coupons"}, p.texts(".step"))
		require.Equal(t, []string{"5", "5", "▲ 74", "74"}, p.texts(".line.current .cell"))
		require.Equal(t, []string{"Index Scan using orders_customer_idx on orders"}, p.texts(".node.removed b"))
		require.Equal(t, []string{"Seq Scan on orders"}, p.texts(".node.added b"))
		require.Equal(t, []string{"DROP INDEX CONCURRENTLY orders_customer_idx;"}, p.texts(".culprit"))
		require.Equal(t, []string{"CREATE INDEX CONCURRENTLY ON orders (customer_id);"}, p.texts(".fix pre"))
	})

	t.Run("mouse", func(t *testing.T) {
		p := openReport(t, browser, everything())
		p.click("Healed", "00100_coupons")
		require.Contains(t, p.detail(), "900 → 5")
		require.Contains(t, p.detail(), "CREATE TABLE coupons")
		p.click("CustomerPhone", "00100_coupons")
		require.Contains(t, p.detail(), "unchanged by 00100_coupons.sql; as it was after 00090_cleanup.sql")
		require.Contains(t, p.detail(), `column "tel" does not exist`)
		p.click("Query", "00090_cleanup")
		require.Equal(t, []string{"CustomerPhone", "OrdersByCustomer", "Reshaped"}, p.texts(".effects button"))
		p.MustElement(".effects li:nth-child(2) button").MustClick()
		p.MustElement(".heading button").MustClick()
		require.Contains(t, p.detail(), "estimated under production statistics")
	})

	t.Run("keyboard", func(t *testing.T) {
		p := openReport(t, browser, everything())
		require.Equal(t, []string{"CustomerPhone", "Slow", "OrdersByCustomer"}, p.texts(".failed .title")[:3], "the worst is first")
		p.Keyboard.MustType(input.KeyN)
		require.Equal(t, []string{"Slow"}, p.texts("#detail h2"))
		p.Keyboard.MustType(input.KeyP, input.ArrowLeft)
		require.Contains(t, p.detail(), "CustomerPhoneokunchanged by 00080_phone.sql")
		p.Keyboard.MustType(input.Slash, input.KeyF, input.KeyR, input.KeyE, input.KeyS, input.Enter)
		require.Equal(t, []string{"Query", "Fresh", "Refresh"}, p.texts(".title"))
		p.Keyboard.MustType(input.ArrowDown, input.Home, input.Enter)
		require.Contains(t, p.texts(":focus")[0], "a utility statement has no plan")
		p.Keyboard.MustType(input.Slash, input.KeyZ, input.Escape, input.ArrowDown, input.KeyN)
		require.Equal(t, []string{"0 of 14 queries"}, p.texts("#shown"))
	})

	t.Run("history", func(t *testing.T) { testHistory(t, browser) })

	t.Run("light_and_dark", func(t *testing.T) {
		p := openReport(t, browser, example())
		background := func(scheme string) string {
			require.NoError(t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(p))
			return p.MustEval(`() => getComputedStyle(document.body).backgroundColor`).Str()
		}
		light := background("light")
		require.NotEqual(t, light, background("dark"))
		p.MustElement("#theme").MustClick()
		require.Equal(t, light, background("dark"))
	})

	t.Run("every_cell_keeps_text_as_text", func(t *testing.T) {
		p := openReport(t, browser, spoil(everything(), awkward))
		require.Contains(t, p.texts("#detail h2")[0], "</script><script>alert(1)</script>")
		require.Equal(t, "2", p.MustEval(`() => {
			const counts = new Set();
			for (let row = -1; row < queries.length; row++) for (let place = -1; place < columns.length; place++) {
				select(row, place);
				counts.add(document.querySelectorAll("script, img").length);
			}
			return [...counts].join();
		}`).Str(), "the page's own two scripts")
	})

	t.Run("without_migrations", func(t *testing.T) {
		r := everything()
		r.Command, r.Migrations = "check", nil
		p := openReport(t, browser, r)
		require.Equal(t, []string{"locked", "now"}, p.texts(".step"))
		p.click("OrdersByCustomer", "now")
		require.Equal(t, []string{"5", "▲ 74"}, p.texts(".line.current .cell"))
		require.Equal(t, "Seq Scan on orders", p.texts(".node.added b")[0])
		require.Empty(t, openReport(t, browser, &planguard.Result{}).texts(".line"))
	})

	t.Run("500_queries_by_200_migrations", func(t *testing.T) {
		r := large(500, 200)
		require.Less(t, len(render(t, "html", r)), 1<<20)
		p := openReport(t, browser, r)
		p.MustElement("#eventful-steps").MustClick()
		require.Len(t, p.texts(".step"), 201)
		require.Less(t, len(p.texts(".cell")), 1000, "a cell for each change, not for each step")

		p.Keyboard.MustType(input.KeyP)
		require.Contains(t, p.detail(), "Query0495worseafter 00084_change_number_84.sql")
		// The cell must have been scrolled into view, and lie under the cursor.
		// A row is laid out some frames after it comes into view.
		require.Eventually(t, func() bool {
			return p.MustEval(`() => {
				const box = document.getElementById("cursor").getBoundingClientRect();
				return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2).textContent;
			}`).Str() == "▲"
		}, 20*time.Second, 50*time.Millisecond)
	})
}
