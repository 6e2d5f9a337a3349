package query

// Kind says what running a statement involves.
type Kind string

// The kinds of statement.
const (
	// Read is a SELECT, VALUES or TABLE that neither changes nor locks rows.
	Read Kind = "read"
	// Write changes or locks rows, at the top level or in a WITH clause.
	Write Kind = "write"
	// Utility has no plan: DDL, VACUUM, REFRESH, CALL, COMMIT, SET and the like.
	Utility Kind = "utility"
)

// Query is one statement to check.
type Query struct {
	Name string // after "-- name:", else the file's name without its extension
	File string
	Line int // of the name comment, else of the statement
	// SQL is the statement as the server takes it: parameters numbered from $1,
	// sqlc's macros expanded, no trailing semicolon.
	// It starts at the first keyword and keeps the file's lines.
	SQL     string
	SQLLine int     // on which SQL starts; 0 if the file does not hold it line for line
	Params  []Param // Params[0] is $1
	Kind    Kind
	// Call is set for a statement from Go code. The server expands its * each time
	// it runs, whereas sqlc expands that of a .sql file when it generates code.
	Call *Call
	// Doubtful is set if the program may never send this text to this database.
	Doubtful bool
	Options
	// Err is set when the statement cannot be used. It names the file and line.
	// SQL, Params and Kind may then be empty.
	Err error
}

// Param is a parameter of a [Query].
type Param struct {
	Name     string // as written; "1" for $1
	Nullable bool   // written as sqlc.narg
}

// Options are one query's settings, from "-- planguard:" comments or the
// config file.
type Options struct {
	Skip     string            // the reason not to check the query
	Off      []string          // rules that do not apply to it
	Role     string            // the role that it runs as
	Settings map[string]string // server settings that it runs under
	Cases    []Case            // the user's own parameter values
}

// Case is one set of the user's parameter values. It may leave some out.
type Case struct {
	Name string // "" for the only or default case
	// Values maps a parameter's name to its value in PostgreSQL's text form;
	// nil is NULL.
	Values map[string]*string
}

// Value is a parameter with the value that it was run with.
type Value struct {
	Name string  `json:"name"`
	Type string  `json:"type"`  // as written in a cast
	Text *string `json:"value"` // in PostgreSQL's text form; nil is NULL
}
