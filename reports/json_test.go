package reports_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/reports"
)

// loadSchema compiles a JSON schema after edit has had it.
func loadSchema(t *testing.T, path string, edit func(any)) *jsonschema.Schema {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	doc := parseJSON(t, string(data))
	edit(doc)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	require.NoError(t, compiler.AddResource("schema.json", doc))
	schema, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	return schema
}

func parseJSON(t *testing.T, text string) any {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	require.NoError(t, err)
	return doc
}

// closeObjects forbids unknown fields, so that none goes undocumented. The
// published schema allows them, since later releases may add some.
func closeObjects(doc any) {
	if object, ok := doc.(map[string]any); ok {
		for _, child := range object {
			closeObjects(child)
		}
		if object["type"] == "object" {
			object["additionalProperties"] = false
		}
	}
}

func TestJSONFollowsItsSchema(t *testing.T) {
	schema := loadSchema(t, "../docs/report.schema.json", closeObjects)
	updated := example()
	updated.Updated = "planguard.lock"
	for _, r := range []*planguard.Result{{}, updated, everything(), spoil(everything(), awkward)} {
		require.NoError(t, schema.Validate(parseJSON(t, render(t, "json", r, reports.Options{Version: "v1.2.3"}))))
	}
	renamed := strings.ReplaceAll(render(t, "json", everything()), `"healed_by"`, `"healed"`)
	require.Error(t, schema.Validate(parseJSON(t, renamed)))
}

func TestJSONKeepsItsContract(t *testing.T) {
	var report struct {
		Version int    `json:"version"`
		Result  string `json:"result"`
		Queries []struct {
			ID       string  `json:"id"`
			Name     string  `json:"name"`
			Status   string  `json:"status"`
			Executed bool    `json:"executed"`
			Rows     int     `json:"rows"`
			Pages    int     `json:"pages"`
			Cost     float64 `json:"cost"`
			Shape    string  `json:"shape"`
			Blame    []struct {
				Cause   string `json:"cause"`
				Version int    `json:"version"`
			} `json:"blame"`
		} `json:"queries"`
	}
	r := everything()
	r.Queries = r.Queries[:1]
	r.Queries[0].Name = "a\x1b\u009b<b>"
	require.NoError(t, json.Unmarshal([]byte(render(t, "json", r)), &report))
	got, err := json.Marshal(report)
	require.NoError(t, err)
	// The cost is the one under production statistics, and the name is exact.
	require.JSONEq(t, `{"version": 1, "result": "error", "queries": [{
		"id": "db/queries/orders.sql#OrdersByCustomer", "name": "a\u001b\u009b<b>", "status": "failed", "executed": true,
		"rows": 2, "pages": 74, "cost": 1200000, "shape": "b2", "blame": [{"cause": "migration", "version": 90}]}]}`, string(got))
}
