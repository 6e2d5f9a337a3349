package query_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/query"
)

type values = map[string]*string

func TestDirectives(t *testing.T) {
	q := one(t, `-- planguard: off a, B
-- name: A :one
--PlanGuard : role "App User"
/*
 * planguard: set Search_Path = app, public
 * planguard: set work_mem='4 MB'
 */
-- planguard: values ID=42, @name='it''s, a=b', status=null,
-- planguard: values 4={1,2}
-- planguard: case big one: $1 = -1, status='NULL', name=a b
SELECT @id, @name, @status, @ids; -- planguard: off c`)
	require.Equal(t, query.Options{
		Off: []string{"a", "b", "c"}, Role: "App User",
		Settings: map[string]string{"search_path": "app, public", "work_mem": "4 MB"},
		Cases: []query.Case{
			{Values: values{"id": new("42"), "name": new("it's, a=b"), "status": nil, "ids": new("{1,2}")}},
			{Name: "big one", Values: values{"id": new("-1"), "status": new("NULL"), "name": new("a b")}},
		},
	}, q.Options)

	require.NotEmpty(t, one(t, "-- planguard: skip\n\nSELECT 1").Skip)
	require.Equal(t, "a script", one(t, "-- planguard: skip: a script\nSELECT 1; SELECT 2").Skip)
	require.Zero(t, one(t, "-- see planguard: skip\nSELECT '-- planguard: skip'").Options)
}

func TestDirectivesGoToTheQueryThatTheyTouch(t *testing.T) {
	var roles []string
	for _, q := range query.Parse("q.sql", `-- name: A
SELECT 1; -- planguard: role a
-- planguard: role b
-- About B.
-- name: B
SELECT 2;

-- name: C
SELECT 3
-- planguard: role c

-- name: D
SELECT 4;`) {
		require.NoError(t, q.Err)
		roles = append(roles, q.Role)
	}
	require.Equal(t, []string{"a", "b", "c", ""}, roles)

	require.Equal(t, []string{`A! q.sql:1: this "planguard:" comment belongs to no query; put it below a "-- name:" line`},
		outline("-- planguard: skip\n\n-- name: A\nSELECT 1"))
}

func TestBadDirectives(t *testing.T) {
	for directive, want := range map[string]string{
		"":                    `unknown planguard directive ""`,
		"skipp":               `unknown planguard directive "skipp"`,
		"skip-rule x":         `unknown planguard directive "skip-rule"`,
		"off":                 "needs the rules",
		"role a b":            "needs one name",
		"set a":               "set name=value",
		"set a=1, b=2":        "one setting a line",
		"values":              "values are written",
		"values nick=1":       `unknown parameter "nick": the query has 3, name`,
		"values 1=1":          `unknown parameter "1"`,
		"values name=":        "has no value",
		"values name=1 3=2":   "followed by a comma",
		"values name='a'::b":  "takes no cast",
		"values name='a":      "never closed",
		"values name=‘a’":     "straight quotes",
		"values name=a, b":    "values are written",
		"values name=a, 2=b":  "name is given twice",
		"values 3=a":          "3 already has a value",
		"case name='12:00'":   "a case is written",
		"case a: 3=1, name=2": "",
	} {
		q := query.Parse("q.sql", "-- planguard: values 3=0\n-- planguard: "+directive+"\nSELECT $3, @name")[0]
		if want == "" {
			require.NoError(t, q.Err)
			continue
		}
		require.ErrorContains(t, q.Err, "q.sql:2: ", directive)
		require.ErrorContains(t, q.Err, want)
	}
}

func TestMerge(t *testing.T) {
	base := func() query.Options {
		return query.Options{
			Skip: "slow", Role: "a", Off: []string{"x"}, Settings: map[string]string{"TimeZone": "UTC", "jit": "on"},
			Cases: []query.Case{{Values: values{"a": new("1"), "b": new("1")}}},
		}
	}
	below := base()
	require.Equal(t, query.Options{
		Skip: "slow", Role: "b", Off: []string{"x", "y"}, Settings: map[string]string{"timezone": "CET", "jit": "on"},
		Cases: []query.Case{{Values: values{"a": new("1"), "b": nil}}, {Name: "n", Values: values{"a": new("2")}}},
	}, below.Merge(query.Options{
		Role: "b", Off: []string{"y", "x"}, Settings: map[string]string{"timezone": "CET"},
		Cases: []query.Case{{Name: "n", Values: values{"a": new("2")}}, {Values: values{"b": nil}}},
	}))
	require.Equal(t, base(), below)
}

func TestWithDefaults(t *testing.T) {
	q := one(t, "-- planguard: values a=1\nSELECT @a, @userID")
	withDefaults := func(o query.Options) query.Query {
		return query.Selection{Defaults: o}.Probes([]query.Query{q}, nil)[0].Query
	}
	got := withDefaults(query.Options{Cases: []query.Case{{Values: values{"1": new("0"), "userid": new("2")}}}})
	require.NoError(t, got.Err)
	require.Equal(t, []query.Case{{Values: values{"a": new("1"), "userID": new("2")}}}, got.Cases)

	got = withDefaults(query.Options{Cases: []query.Case{{Values: values{"b": nil}}}})
	require.EqualError(t, got.Err, `q.sql:2: the configured values of q: unknown parameter "b": the query has a, userID`)
}
