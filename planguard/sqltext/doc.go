// Package sqltext reads and quotes SQL. It alone calls the PostgreSQL parser;
// other packages use only the parser's syntax tree types.
//
// [Parse] and [ParseExpr] give trees, which [Walk], [Find] and the rest of
// tree.go take apart. [Tokens] and [Split] take any text, valid or not. [Ident],
// [Literal] and [Array] quote.
//
// Only the server decides what is valid. Callers treat a failed parse as a loss
// of detail, not as an error in the SQL.
package sqltext
