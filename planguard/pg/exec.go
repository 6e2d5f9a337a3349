package pg

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// Exec runs statements in one round trip and, unless they say otherwise, one
// transaction. A statement can hide a second one, so pass none of the user's text.
func Exec(ctx context.Context, conn *pgconn.PgConn, statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	return conn.Exec(ctx, strings.Join(statements, ";\n")).Close()
}

// Rows runs a query and scans each row into a T. In a struct, every column needs
// a field of its name, in any case; any other T takes the only column. NULL
// leaves the zero value. Arguments are sent as text.
func Rows[T any](ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) ([]T, error) {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	scan := pgx.RowTo[T]
	if reflect.TypeFor[T]().Kind() == reflect.Struct {
		scan = pgx.RowToStructByNameLax[T]
	}
	rows := pgx.RowsFromResultReader(pgtype.NewMap(), conn.ExecParams(ctx, sql, values, nil, nil, nil))
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (T, error) { return scan(skipNulls{row}) })
}

// skipNulls is a row that does not scan its NULLs, which pgx would refuse to
// put in a string or a number.
type skipNulls struct{ pgx.CollectableRow }

func (r skipNulls) Scan(targets ...any) error {
	for i, value := range r.RawValues() {
		if value == nil {
			targets[i] = nil
		}
	}
	return r.CollectableRow.Scan(targets...)
}

// Superuser reports whether the session's role is one.
func Superuser(conn *pgconn.PgConn) bool { return conn.ParameterStatus("is_superuser") == "on" }

// OIDs writes an array of OIDs in PostgreSQL's text form.
func OIDs(oids []uint32) string {
	return "{" + strings.ReplaceAll(strings.Trim(fmt.Sprint(oids), "[]"), " ", ",") + "}"
}
