package measure

import (
	"fmt"
	"strings"

	"github.com/planguard/planguard/planguard/internal/policy"
	"github.com/planguard/planguard/planguard/query"
)

// attempt is a task with one set of values.
type attempt struct {
	Task
	// sql is the query on the database's clock, and words are its words if it may write.
	sql    string
	words  []string
	set    Set
	values []query.Value
	// frugal asks for [frugalCosts].
	frugal   bool
	writable bool
	// why is the reason for which an estimate is all there is.
	why string
	// warm asks for a full execution before the measured one.
	warm bool
	// primed lists the tables that a write is expected to reach.
	primed []uint32
	// unbudgeted is set for a write that is known to be within [RowBudget], or has a sampler to keep it there.
	unbudgeted bool
	sampler    string
	// noDigest leaves out the fingerprint of the rows.
	noDigest bool
	// sweep asks for the counters of every relation, not only the locked ones.
	sweep bool
	// binding is set once it is settled how row-level security applies.
	binding *policy.Binding
}

const prepareAs = "PREPARE planguard AS "

// prepareAndExecute returns the PREPARE and the EXECUTE for an attempt. PREPARE takes
// nothing but a plannable statement, so no query can end its transaction.
func (t attempt) prepareAndExecute() (prepare, execute string, err error) {
	if !t.generic {
		bound, err := query.Bind(t.sql, t.values)
		return prepareAs + bound, "EXECUTE planguard", err
	}
	params := make([]string, len(t.values))
	for i := range params {
		params[i] = fmt.Sprintf("$%d", i+1)
	}
	execute, err = query.Bind("EXECUTE planguard("+strings.Join(params, ", ")+")", t.values)
	return prepareAs + t.sql, execute, err
}
