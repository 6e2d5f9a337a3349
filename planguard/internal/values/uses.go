package values

import "github.com/planguard/planguard/planguard/pg"

// How says what a statement does with a parameter.
type How string

// The ways to use a parameter.
const (
	Equality How = "equality" // column = $1
	Range    How = "range"    // column < $1, BETWEEN, a keyset comparison
	List     How = "list"     // column = ANY($1), or a join with unnest($1)
	Written  How = "written"  // by INSERT, UPDATE or MERGE
	Limit    How = "limit"    // LIMIT, OFFSET or FETCH
	Other    How = "other"    // LIKE, containment, <>, flags and the rest
)

// Use is a parameter's main use in a statement.
type Use struct {
	How How
	// Table and Column name the base column that the parameter is compared with
	// or written to. Table is nil when there is none.
	Table  *pg.Table
	Column string
	// Wrapped says that more than a cast stands between the two, as in
	// lower(name) = $1, so that the column's values may not suit the parameter.
	Wrapped bool
	// Upper says that a Range parameter bounds the column from above.
	Upper bool
}

// Uses returns the main use of each parameter, in order. It needs only the
// request's SQL, Params and Types.
func (c *Chooser) Uses(req Request) []Use {
	st := c.read(req, strategy{})
	uses := make([]Use, st.declared)
	for i, p := range st.params[:st.declared] {
		uses[i].How = Other
		listed := len(p.parts) == 1 && len(p.parts[0].sources) > 0
		if listed {
			p = p.parts[0]
		}
		if len(p.sources) > 0 {
			uses[i] = p.sources[0].use
		}
		if listed && uses[i].How == Equality {
			uses[i].How = List
		}
	}
	return uses
}
