package reports

import (
	"bufio"
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
)

var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/map.js
	mapScript string
	//go:embed page/detail.js
	detailScript string
	//go:embed page/address.js
	addressScript string
	//go:embed page/dom.js
	domScript string
)

// htmlPage fills page.html. The heat map and its details are drawn from Data by
// the page's script.
type htmlPage struct {
	Status                                     planguard.Status
	Headline, Totals, Header, Coverage         string
	Accept, Updated, Version, Policy, NoScript string
	Errors, Culprits                           []htmlRow
	Sections                                   []htmlSection
	Data                                       *htmlData
	Style                                      template.CSS
	Script                                     template.JS
}

type htmlSection struct {
	Title string
	Open  bool
	Rows  []htmlRow
}

// Count leaves out the rows that only give the fix for another.
func (s htmlSection) Count() int {
	return len(slices.DeleteFunc(slices.Clone(s.Rows), func(r htmlRow) bool { return r.Tone == good }))
}

type htmlRow struct {
	Label string `json:"label,omitempty"`
	Text  string `json:"text"`
	Tone  tone   `json:"tone,omitempty"`
}

func htmlRows(rows []row) []htmlRow {
	var out []htmlRow
	for _, r := range rows {
		out = append(out, htmlRow{oneLine(r.label), Clean(r.text), r.tone})
	}
	return out
}

func writeHTML(w *bufio.Writer, v *view) error {
	t, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	// A browser hashes the text after it has changed CRLF, which git may have put in.
	style := strings.ReplaceAll(pageStyle, "\r", "")
	script := strings.ReplaceAll(domScript+detailScript+addressScript+mapScript, "\r", "")
	page := htmlPage{
		Status: v.Status(), Headline: oneLine(v.headline()), Totals: v.totals(), Header: oneLine(v.header()),
		Coverage: v.coverage(), Updated: oneLine(v.Updated), Version: oneLine(v.Version),
		Policy:   fmt.Sprintf("default-src 'none'; style-src '%s'; script-src '%s'", digest(style), digest(script)),
		NoScript: v.plainly(func(p *printer) { newTextReport(*p).write() }),
		Errors:   htmlRows(v.errorRows()), Sections: v.htmlSections(), Data: newHTMLData(v),
		Style: template.CSS(style), Script: template.JS(script),
	}
	causes := v.causes()
	for i, c := range causes {
		if i == maxCulprits {
			page.Culprits[i-1].Label += ", and " + count(len(causes)-i, "more statement")
			break
		}
		page.Culprits = append(page.Culprits, htmlRow{Label: oneLine(v.shortCulprit(c.Blame)), Text: briefStatement(c.Blame)})
	}
	if v.acceptable() {
		page.Accept = oneLine(v.Accept)
	}
	return t.Execute(w, page)
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// headline says what a reader should know first.
func (v *view) headline() string {
	failed, culprits := v.Count(planguard.Failed), v.culprits()
	switch {
	case v.Status() == planguard.Errored:
		return "Not everything could be checked"
	case v.Status() == planguard.Passed && len(v.accepted()) > 0:
		return count(len(v.accepted()), "regression") + " accepted in the lock"
	case v.Status() == planguard.Passed && len(v.where(passing)) == 0:
		return "No query was judged"
	case v.Status() == planguard.Passed:
		return "No query failed"
	case len(culprits) == 0:
		return count(failed, "query") + " failed"
	case len(culprits) > 1:
		return count(len(culprits), "migration") + " failed"
	}
	return v.migrationName(culprits[0].Version) + ": " + v.outcome(culprits[0])
}

// evidenceRows lists what it takes to reproduce the run.
func (v *view) evidenceRows() []row {
	e := v.Provenance
	if len(e.Inputs) == 0 {
		return nil
	}
	rows := []row{{label: "command", text: e.Command}, {label: "planguard", text: v.Version}, {label: "server", text: v.Server}}
	for _, name := range slices.Sorted(maps.Keys(e.Settings)) {
		rows = append(rows, row{label: name, text: e.Settings[name]})
	}
	for _, input := range e.Inputs {
		rows = append(rows, row{label: input.File, text: "sha256 " + input.SHA256})
	}
	return slices.DeleteFunc(rows, func(r row) bool { return r.text == "" })
}

func (v *view) htmlSections() []htmlSection {
	var tables []row
	for _, t := range v.Tables {
		tables = append(tables, row{label: t.Name, text: join(", ", count(t.Rows, "row"), t.Source)})
	}
	urgent := []section{
		{"Findings in migrations", append(v.migrationFindingRows(true), v.migrationFindingRows(false)...)},
		{"Queries with findings that fail nothing", v.flaggedRows()},
		{"Inconclusive", v.unjudgedRows(planguard.Inconclusive)},
		{"Tables that could not be filled", v.tableRows()},
	}
	var sections []htmlSection
	for i, s := range append(urgent,
		section{"Skipped", v.unjudgedRows(planguard.Skipped)},
		section{"Locked queries that are gone", textRows(v.Gone)},
		section{"Notes", slices.Concat(textRows(v.Notes), v.migrationNoteRows(), textRows(v.Found))},
		section{"Tables", tables},
		section{"Evidence", v.evidenceRows()},
	) {
		if len(s.rows) > 0 {
			sections = append(sections, htmlSection{s.title, i < len(urgent), htmlRows(s.rows)})
		}
	}
	return sections
}
