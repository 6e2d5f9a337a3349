package reports_test

import (
	"encoding/xml"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
)

type junitFile struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
	Cases    []struct {
		Class    string `xml:"classname,attr"`
		Name     string `xml:"name,attr"`
		Outcomes []struct {
			XMLName xml.Name
			Message string `xml:"message,attr"`
			Text    string `xml:",chardata"`
		} `xml:",any"`
	} `xml:"testsuite>testcase"`
}

func readJUnit(t *testing.T, r *planguard.Result) (file junitFile, names []string) {
	t.Helper()
	require.NoError(t, xml.Unmarshal([]byte(render(t, "junit", r)), &file))
	for _, c := range file.Cases {
		names = append(names, c.Class+"#"+c.Name)
	}
	return file, names
}

func TestJUnitCounts(t *testing.T) {
	r := everything()
	r.Problems = append(r.Problems, planguard.Problem{Message: "the server died"})
	file, _ := readJUnit(t, r)
	outcomes := map[string]int{}
	for _, c := range file.Cases {
		for _, o := range c.Outcomes {
			outcomes[o.XMLName.Local]++
		}
	}
	require.Len(t, file.Cases, file.Tests)
	require.Equal(t, []int{6, 3, 2}, []int{file.Failures, file.Errors, file.Skipped})
	require.Equal(t, []int{6, 3, 2}, []int{outcomes["failure"], outcomes["error"], outcomes["skipped"]})

	failure := file.Cases[0].Outcomes[0]
	require.Equal(t, "regressed by db/migrations/00090_cleanup.sql:3, on top of 00080_phone.sql: pages 5 → 74 (14.8×)", failure.Message)
	require.Contains(t, failure.Text, "DROP INDEX CONCURRENTLY")
}

func TestJUnitNamesAreStable(t *testing.T) {
	fixed := example()
	fixed.Queries[0], fixed.Migrations[8].Status = steady("OrdersByCustomer"), planguard.Passed
	fixed.Queries[0].Line = 40
	_, before := readJUnit(t, example())
	file, after := readJUnit(t, fixed)
	require.Equal(t, before, after)
	require.Zero(t, file.Failures)
}

func TestJUnitKeepsTextAsText(t *testing.T) {
	file, names := readJUnit(t, spoil(everything(), awkward))
	require.Len(t, file.Cases, file.Tests)
	require.Contains(t, names[0], "<script>alert(1)</script><!-- <img src=x onerror=alert(1)> ]]> &amp;")
}
