package reports

import (
	"bufio"
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// These types are a contract with users' scripts, published as
// docs/report.schema.json: fields may be added, never renamed or removed.

type jsonReport struct {
	Version    int                  `json:"version"`
	Result     planguard.Status     `json:"result"`
	Command    string               `json:"command"`
	Planguard  string               `json:"planguard,omitempty"`
	Server     string               `json:"server,omitempty"`
	Since      *planguard.Since     `json:"since,omitempty"`
	Found      []string             `json:"found"`
	FailOn     judge.Severity       `json:"fail_on,omitempty"`
	FailOnNew  judge.Severity       `json:"fail_on_new,omitempty"`
	Coverage   planguard.Coverage   `json:"coverage"`
	Migrations []jsonMigration      `json:"migrations"`
	Queries    []jsonQuery          `json:"queries"`
	Tables     []planguard.Table    `json:"tables"`
	Gone       []string             `json:"gone"`
	Notes      []string             `json:"notes"`
	Errors     []planguard.Problem  `json:"errors"`
	Updated    string               `json:"updated,omitempty"`
	Accept     string               `json:"accept,omitempty"`
	Provenance planguard.Provenance `json:"evidence"`
}

type jsonMigration struct {
	Version  int64            `json:"version"`
	File     string           `json:"file"`
	Status   planguard.Status `json:"status"`
	Step     bool             `json:"step"`
	Note     string           `json:"note,omitempty"`
	Findings []judge.Finding  `json:"findings"`
}

type jsonQuery struct {
	ID       string           `json:"id"`
	Name     string           `json:"name"`
	File     string           `json:"file"`
	Line     int              `json:"line"`
	Status   planguard.Status `json:"status"`
	Accepted bool             `json:"accepted,omitempty"`
	Was      string           `json:"was,omitempty"`
	jsonFigures
	Before     *jsonFigures           `json:"before,omitempty"`
	Reasons    []judge.Reason         `json:"reasons"`
	Notes      []string               `json:"notes"`
	Changes    []plan.Change          `json:"changes"`
	Blame      []judge.Blame          `json:"blame"`
	Findings   []judge.Finding        `json:"findings"`
	Advice     []planguard.Suggestion `json:"advice"`
	Timeline   []jsonPoint            `json:"timeline"`
	Production *jsonEstimates         `json:"production,omitempty"`
	Timing     *measure.Timing        `json:"timing,omitempty"`
}

type jsonFigures struct {
	Executed  bool          `json:"executed"`
	Estimated string        `json:"estimated,omitempty"`
	TimedOut  bool          `json:"timed_out,omitempty"`
	Rows      int64         `json:"rows"`
	Pages     int64         `json:"pages"`
	Temp      int64         `json:"temp"`
	NodeRows  int64         `json:"node_rows"`
	QError    float64       `json:"q_error"`
	Cost      float64       `json:"cost"`
	Shape     string        `json:"shape"`
	Values    []query.Value `json:"values"`
	Tables    []jsonAccess  `json:"tables"`
}

type jsonAccess struct {
	Table   string `json:"table"`
	Pages   int64  `json:"pages"`
	Planned bool   `json:"planned"`
}

type jsonPoint struct {
	Version int64       `json:"version"`
	Past    bool        `json:"past,omitempty"`
	State   judge.State `json:"state"`
	Pages   *int64      `json:"pages,omitempty"`
	Cost    *float64    `json:"cost,omitempty"`
	Error   string      `json:"error,omitempty"`
	Grew    bool        `json:"grew,omitempty"`
	Gained  bool        `json:"gained,omitempty"`
	Notes   []string    `json:"notes,omitempty"`
}

type jsonEstimates struct {
	Before  *jsonFigures  `json:"before,omitempty"`
	After   *jsonFigures  `json:"after,omitempty"`
	Changes []plan.Change `json:"changes"`
}

func writeJSON(w *bufio.Writer, v *view) error {
	report := jsonReport{
		Version: 1, Result: v.Status(), Command: v.Command, Planguard: v.Version, Server: v.Server, Since: v.Since,
		Found: list(v.Found), FailOn: v.FailOn, FailOnNew: v.FailOnNew, Coverage: v.Coverage(),
		Migrations: []jsonMigration{}, Queries: []jsonQuery{},
		Tables: list(v.Tables), Gone: list(v.Gone), Notes: list(v.Notes), Errors: list(v.Problems),
		Updated: v.Updated, Accept: v.Accept,
		Provenance: planguard.Provenance{Command: v.Provenance.Command, Settings: map[string]string{}, Inputs: list(v.Provenance.Inputs)},
	}
	maps.Copy(report.Provenance.Settings, v.Provenance.Settings)
	for _, m := range v.Migrations {
		report.Migrations = append(report.Migrations, jsonMigration{m.Version, m.File, m.Status, m.Step, m.Note, list(m.Findings)})
	}
	for i := range v.Queries {
		report.Queries = append(report.Queries, newJSONQuery(&v.Queries[i]))
	}
	return encodeJSON(w, report)
}

func newJSONQuery(q *planguard.QueryResult) jsonQuery {
	j := jsonQuery{
		ID: q.ID, Name: q.Name, File: q.File, Line: q.Line, Status: q.Status, Accepted: q.Accepted, Was: q.Was,
		jsonFigures: *newJSONFigures(cmp.Or(q.After, &measure.Measurement{})), Before: newJSONFigures(q.Before),
		Reasons: list(q.Reasons), Notes: list(q.Notes), Changes: list(q.Changes), Blame: list(q.Blame),
		Findings: list(q.Findings), Advice: list(q.Advice), Timeline: []jsonPoint{}, Timing: q.Timing,
	}
	if e := q.Production; e != nil {
		j.Production = &jsonEstimates{newJSONFigures(e.Before), newJSONFigures(e.After), list(e.Changes)}
		if e.After != nil {
			j.Cost = e.After.Cost
		}
		if e.Before != nil && j.Before != nil {
			j.Before.Cost = e.Before.Cost
		}
	}
	for _, p := range q.Timeline {
		point := jsonPoint{Version: p.Version, Past: p.Past, State: p.State, Error: p.Error, Grew: p.Grew, Gained: p.Gained, Notes: p.Notes}
		if m := p.Measurement; m != nil {
			point.Cost = &m.Cost
			if m.Executed {
				point.Pages = &m.Pages
			}
		}
		j.Timeline = append(j.Timeline, point)
	}
	return j
}

func newJSONFigures(m *measure.Measurement) *jsonFigures {
	if m == nil {
		return nil
	}
	tables := []jsonAccess{}
	for _, a := range m.Tables {
		tables = append(tables, jsonAccess{a.Table, a.Pages(), a.Planned})
	}
	return &jsonFigures{
		Executed: m.Executed, Estimated: m.Estimated, TimedOut: m.TimedOut, Rows: m.Rows, Pages: m.Pages, Temp: m.Temp,
		NodeRows: m.NodeRows, QError: m.QError, Cost: m.Cost, Shape: m.Shape, Values: list(m.Values), Tables: tables,
	}
}

// list makes a nil slice encode as [] and not as null.
func list[T any](s []T) []T {
	if s == nil {
		return []T{}
	}
	return s
}

// encodeJSON writes indented JSON that holds the user's text exactly, and in
// which every character that a terminal might act on is escaped.
func encodeJSON(w *bufio.Writer, value any) error {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(value); err != nil {
		return err
	}
	_, err := w.WriteString(escapeUnsafe(b.String(), unicodeEscape))
	return err
}
