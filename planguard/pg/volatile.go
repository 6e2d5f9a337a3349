package pg

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Volatility is what a function's name tells about its result. For a function
// of which nothing is known, every field is false.
type Volatility struct {
	// Volatile is set if two calls in one statement may differ, so that the
	// planner cannot search an index for the result.
	Volatile bool
	// Stable is set for common built-in functions that are certainly not volatile.
	Stable bool
	// Unrepeatable is set if calling the function outside the user's query says
	// nothing of what the query will get, or has effects that outlast a rollback.
	// Being declared volatile is not enough, since CREATE FUNCTION defaults to it.
	Unrepeatable bool
	// Environmental is set if the result tells of the server, the session or the
	// day rather than of the data.
	Environmental bool
}

// Names of built-in functions and of those in common extensions. A final *
// stands for any ending.
const (
	volatileFunctions = "random clock_timestamp timeofday nextval gen_random_uuid uuid_generate_v4 uuidv4 uuidv7"
	stableFunctions   = `now transaction_timestamp statement_timestamp current_setting date_trunc date timezone
		to_timestamp to_date to_char concat concat_ws format lower upper unnest make_interval to_tsquery
		plainto_tsquery phraseto_tsquery websearch_to_tsquery jsonb_build_object jsonb_build_array to_jsonb`
	unrepeatableFunctions = `pg_* txid_* random* gen_* uuid_generate* uuidv* dblink* lo_*
		nextval setval currval lastval set_config setseed timeofday`
	environmentalFunctions = "pg_* txid_* inet_* version current_database current_setting age"
)

// Volatility describes the function of that name, given without its schema. A
// nil Catalog knows only the built-in functions.
func (c *Catalog) Volatility(function string) Volatility {
	among := func(names string) bool {
		return slices.ContainsFunc(strings.Fields(names), func(name string) bool {
			prefix, open := strings.CutSuffix(name, "*")
			return function == name || open && strings.HasPrefix(function, prefix)
		})
	}
	return Volatility{
		Volatile:      among(volatileFunctions) || c != nil && c.Volatile[function],
		Stable:        among(stableFunctions),
		Unrepeatable:  among(unrepeatableFunctions),
		Environmental: among(environmentalFunctions),
	}
}

// readsCatalogs reports whether SQL reads the catalogs by a name. It knows the commonest of those that only look so.
func readsCatalogs(name string) bool {
	if rest, system := strings.CutPrefix(name, "pg_"); system {
		return !slices.Contains([]string{"catalog", "temp", "notify", "sleep", "typeof", "trigger_depth"}, rest) && !IsAdvisoryLock(name)
	}
	return slices.Contains([]string{"information_schema", "obj_description", "shobj_description", "col_description"}, name) ||
		strings.HasPrefix(name, "to_reg") || strings.HasPrefix(name, "has_") && strings.HasSuffix(name, "_privilege")
}

// IsAdvisoryLock reports whether a function takes or releases an advisory lock.
func IsAdvisoryLock(function string) bool {
	return strings.HasPrefix(function, "pg_advisory_") || strings.HasPrefix(function, "pg_try_advisory_")
}

// ReadsCatalogs reports whether a query, a plan or the body of a function may depend on the
// catalogs. Then any migration may change what it does.
func ReadsCatalogs(text string) bool {
	text = strings.ToLower(text)
	mayName := func(part string) bool { return strings.Contains(text, part) }
	return slices.ContainsFunc([]string{"pg_", "_schema", "to_reg", "_description", "_privilege"}, mayName) && slices.ContainsFunc(sqltext.Names(text), readsCatalogs)
}
