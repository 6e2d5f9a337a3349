package pg

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/textfile"
)

// SQLState is a server's error code.
type SQLState string

// The codes that change what planguard does next, under PostgreSQL's names.
const (
	FeatureNotSupported    SQLState = "0A000"
	NotNullViolation       SQLState = "23502"
	UniqueViolation        SQLState = "23505"
	ReadOnlySQLTransaction SQLState = "25006"
	InsufficientPrivilege  SQLState = "42501"
	WrongObjectType        SQLState = "42809"
	InvalidSchemaName      SQLState = "3F000"
	AmbiguousParameter     SQLState = "42P08"
	IndeterminateDatatype  SQLState = "42P18"
	UndefinedTable         SQLState = "42P01"
	LockNotAvailable       SQLState = "55P03"
	QueryCanceled          SQLState = "57014"
)

// Code returns the SQLSTATE of the server's error in err's chain, or "" if there is none.
func Code(err error) SQLState {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return SQLState(pgErr.Code)
	}
	return ""
}

// In reports whether the code is one of those given, or of a class among them such as "42".
func (s SQLState) In(classes ...SQLState) bool {
	return slices.ContainsFunc(classes, func(class SQLState) bool { return strings.HasPrefix(string(s), string(class)) })
}

// Refusal returns the server's refusal of one statement. It is nil if err tells
// of a failing server or connection instead, after which no result can be trusted.
func Refusal(err error) *pgconn.PgError {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.SeverityUnlocalized != "ERROR" || SQLState(refusal.Code).In("08", "53", "57P", "58", "XX001", "XX002") {
		return nil
	}
	return refusal
}

// Message words a server's error with its hint, which [pgconn.PgError.Error]
// leaves out. The detail may quote rows, so it is included only on request.
func Message(err *pgconn.PgError, detail bool) string {
	message := err.Message
	if detail && err.Detail != "" {
		message += ". " + strings.TrimSuffix(err.Detail, ".")
	}
	if err.Hint != "" {
		message += ". Hint: " + err.Hint
	}
	return Unpin(message)
}

// ErrorLine returns the line of sql at which the server placed its error, or 0.
func ErrorLine(err *pgconn.PgError, sql string) int {
	chars := int32(0)
	for offset := range sql {
		if chars++; chars == err.Position {
			return textfile.LineAt(sql, offset)
		}
	}
	return 0
}
