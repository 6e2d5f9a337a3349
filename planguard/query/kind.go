package query

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/sqltext"
)

// classify returns the kind of a statement, given also as the tokens that it
// was rewritten from. What has no known first keyword is a read, so that the
// server gets to reject it. The only error is [sqltext.ErrTooDeep].
func classify(sql string, code []sqltext.Token) (Kind, error) {
	if isUtility(code[0]) {
		return Utility, nil
	}
	if err := sqltext.CheckDepth(sql); err != nil {
		return "", err
	}
	kind, doubt := Read, false
	for i, t := range code {
		switch t.Kind {
		case ast.Token_INSERT, ast.Token_UPDATE, ast.Token_DELETE_P, ast.Token_MERGE, ast.Token_INTO, ast.Token_SHARE:
			doubt = true
		case ast.Token_ASCII_40:
			if i == 0 {
				break
			}
			switch name := code[i-1].Word(); {
			case outlivesRollback(name):
				return Utility, nil
			case name == "nextval":
				kind = Write
			}
		}
	}
	if isWrite(code[0]) {
		return Write, nil
	}
	if !doubt {
		return kind, nil
	}

	statements, _ := sqltext.Parse(sql)
	for _, statement := range statements {
		sqltext.Walk(statement, func(m proto.Message) bool {
			switch m.(type) {
			case *ast.IntoClause:
				kind = Utility
			case *ast.InsertStmt, *ast.UpdateStmt, *ast.DeleteStmt, *ast.MergeStmt, *ast.LockingClause:
				if kind == Read {
					kind = Write
				}
			}
			return kind != Utility
		})
	}
	return kind, nil
}

func isWrite(first sqltext.Token) bool {
	return slices.Contains([]ast.Token{ast.Token_INSERT, ast.Token_UPDATE, ast.Token_DELETE_P, ast.Token_MERGE}, first.Kind)
}

// isPlanned reports whether a statement that starts with the token has a plan.
func isPlanned(first sqltext.Token) bool {
	return isWrite(first) || slices.Contains([]ast.Token{ast.Token_SELECT, ast.Token_WITH, ast.Token_VALUES, ast.Token_TABLE}, first.Kind)
}

// isUtility reports whether the token starts one of the other statements.
func isUtility(first sqltext.Token) bool {
	switch first.Word() {
	case "abort", "alter", "analyse", "analyze", "begin", "call", "checkpoint", "close", "cluster", "comment",
		"commit", "copy", "create", "deallocate", "declare", "discard", "do", "drop", "end", "execute", "explain",
		"fetch", "grant", "import", "listen", "load", "lock", "move", "notify", "prepare", "reassign", "refresh",
		"reindex", "release", "reset", "revoke", "rollback", "savepoint", "security", "set", "show", "start",
		"truncate", "unlisten", "vacuum":
		return first.Keyword
	}
	return false
}

// outlivesRollback reports whether the function acts outside its transaction:
// on the session, a sequence, another connection or the server.
func outlivesRollback(function string) bool {
	switch function {
	case "pg_advisory_lock", "pg_advisory_lock_shared", "pg_try_advisory_lock", "pg_try_advisory_lock_shared",
		"setval", "pg_logical_emit_message":
		return true
	}
	return strings.HasPrefix(function, "pg_stat_reset") || sqltext.ActsOnServer(function)
}
