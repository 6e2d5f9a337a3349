package pg

import (
	"slices"
	"strings"
	"unicode"
)

// NamesOtherEngine reports whether a word of a path or a driver's name is that of a database other than PostgreSQL.
func NamesOtherEngine(path string) bool {
	words := strings.FieldsFunc(strings.ToLower(path), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(words, func(word string) bool {
		switch word {
		case "mysql", "mariadb", "tidb", "sqlite", "sqlite3", "turso", "libsql", "mssql", "mssqldb", "sqlserver", "azuresql",
			"clickhouse", "vertica", "ydb", "starrocks", "spanner", "duckdb", "gocql", "cassandra", "gosnowflake", "godror":
			return true
		}
		return false
	})
}
