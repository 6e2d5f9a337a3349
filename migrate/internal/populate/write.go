package populate

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// writer puts generated values into one table.
type writer struct {
	conn      *pgconn.PgConn
	table     *table
	superuser bool
	trusted   bool // the rows' foreign keys are right by construction

	touched   bool // a write was attempted, so the table needs to be settled
	written   int
	rejection error // the first that the server gave
}

func (f *filler) newWriter(conn *pgconn.PgConn, t *table) *writer {
	generated := func(k *foreignKey) bool {
		return slices.ContainsFunc(k.Columns, func(name string) bool { return t.Column(name).Generated }) ||
			k.parent == t && slices.ContainsFunc(k.RefColumns, func(name string) bool { return t.Column(name).Generated })
	}
	return &writer{conn: conn, table: t, superuser: f.superuser, trusted: !slices.ContainsFunc(t.keys, generated)}
}

// transaction runs write without the work that a superuser can spare it:
// checking trusted foreign keys, and keeping up indexes that [Settle] will build
// anyway. Those are left as a failed CREATE INDEX CONCURRENTLY leaves one.
func (w *writer) transaction(ctx context.Context, write func() error) error {
	w.touched = true
	begin := []string{"BEGIN", "SET CONSTRAINTS ALL IMMEDIATE"}
	if w.superuser {
		begin = append(begin, suspendIndexes(w.table.oids()))
	}
	if w.superuser && w.trusted && !w.table.deferrableKeys() {
		begin = append(begin, "SET LOCAL session_replication_role = replica")
	}
	err := pg.Exec(ctx, w.conn, begin...)
	if err == nil {
		err = write()
	}
	if err != nil {
		_ = pg.Exec(ctx, w.conn, "ROLLBACK")
		return err
	}
	return pg.Exec(ctx, w.conn, "COMMIT")
}

// deferrableKeys reports whether triggers enforce a unique or exclusion constraint of the table.
func (t *table) deferrableKeys() bool {
	return slices.ContainsFunc(t.Constraints, func(c pg.Constraint) bool { return c.Deferrable && c.References == 0 })
}

// insert adds rows in bulk or, if the server rejects any, those that it accepts.
func (w *writer) insert(ctx context.Context, rows [][]string) error {
	columns := synth.Columns(w.table.Table)
	err := w.transaction(ctx, func() error { return w.copy(ctx, w.table.SQL()+columnList(columns), rows) })
	if err == nil {
		w.written += len(rows)
	}
	if synth.Refusal(err) == nil {
		return err
	}
	if w.rejection == nil {
		w.rejection = err
	}
	w.trusted = false // later rows may point at one that is left out
	var casts []string
	for i, name := range columns {
		casts = append(casts, fmt.Sprintf("r.c%d::%s", i, w.table.Column(name).TypeName))
	}
	err = w.withRows(ctx, rows, loopSQL(fmt.Sprintf(`
		BEGIN
			INSERT INTO %s%s OVERRIDING SYSTEM VALUE VALUES (%s);
			done := done + 1;
		EXCEPTION WHEN data_exception OR integrity_constraint_violation OR plpgsql_error OR program_limit_exceeded THEN
			failed := failed + 1;
			EXIT WHEN failed > 1000 AND done = 0;
		END;`, w.table.SQL(), columnList(columns), strings.Join(casts, ", "))))
	if err != nil {
		return err
	}
	total, err := firstColumn(ctx, w.conn, "SELECT count(*) FROM "+synth.From(w.table.Table))
	if err == nil {
		count, _ := strconv.Atoi(total[0])
		w.written = count - w.table.entry.Rows
	}
	return err
}

// update sets columns of existing rows, each given as its values, tableoid and
// ctid. The rows end up stored in the order given: one whose new version lands
// in a gap on an earlier page is updated again, until it lands at the end.
func (w *writer) update(ctx context.Context, columns []string, rows [][]string) error {
	var sets []string
	for i, name := range columns {
		sets = append(sets, fmt.Sprintf("%s = r.c%d::%s", sqltext.Ident(name), i, w.table.Column(name).TypeName))
	}
	for _, part := range append(slices.Clone(w.table.partitions), w.table.Table) {
		oid := fmt.Sprint(part.OID)
		own := slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return row[len(columns)] != oid })
		if len(own) == 0 {
			continue
		}
		script := loopSQL(fmt.Sprintf(`
			place := r.c%d::tid;
			LOOP
				UPDATE ONLY %s t SET %s WHERE t.ctid = rows.place RETURNING t.ctid INTO STRICT place;
				EXIT WHEN place > last AND (last <> '(0,0)' OR (place::text::point)[0] >= pages);
			END LOOP;
			last := place;`, len(columns)+1, part.SQL(), strings.Join(sets, ", ")),
			fmt.Sprintf("pages int8 := pg_relation_size(%d) / current_setting('block_size')::int;", part.OID))
		if err := w.withRows(ctx, own, w.checkedOnce(part, columns[0], script)...); err != nil {
			return err
		}
	}
	return nil
}

// checkedOnce returns statements that run an update of a column, with the table's CHECKs applied to all
// rows after it. The server would parse them anew for each row. Only a superuser can keep it from that.
func (w *writer) checkedOnce(t *pg.Table, column, update string) []string {
	var checks []string
	for _, c := range t.Constraints {
		if c.Kind == pg.Check {
			checks = append(checks, "("+c.Expression+")")
		}
	}
	if !w.superuser || len(checks) == 0 {
		return []string{update}
	}
	const setChecks = "UPDATE pg_class SET relchecks = %s WHERE oid = %d"
	return []string{
		fmt.Sprintf(setChecks, "0", t.OID), update,
		fmt.Sprintf(setChecks, "(SELECT count(*) FROM pg_constraint WHERE conrelid = pg_class.oid AND contype = 'c')", t.OID),
		// Writing a row that breaks one brings the server's own error.
		fmt.Sprintf("UPDATE ONLY %s SET %s = %[2]s WHERE NOT (%s)", t.SQL(), sqltext.Ident(column), strings.Join(checks, " AND ")),
	}
}

// loopSQL returns a statement that runs a PL/pgSQL body for each of the rows of [writer.withRows], which it sees as r.
func loopSQL(body string, declarations ...string) string {
	return "DO " + sqltext.Literal(`#variable_conflict use_variable
		<<rows>> DECLARE r record; done int := 0; failed int := 0; place tid; last tid := '(0,0)'; `+strings.Join(declarations, " ")+`
		BEGIN FOR r IN SELECT * FROM pg_temp.planguard_rows s ORDER BY s.n LOOP `+body+` END LOOP; END`)
}

// withRows runs statements in a transaction in which a temporary table has the rows, in text columns c0, c1 and so on.
func (w *writer) withRows(ctx context.Context, rows [][]string, statements ...string) error {
	names := make([]string, len(rows[0]))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	return w.transaction(ctx, func() error {
		if err := pg.Exec(ctx, w.conn, "CREATE TEMP TABLE planguard_rows (n serial, "+strings.Join(names, " text, ")+" text) ON COMMIT DROP"); err != nil {
			return err
		}
		if err := w.copy(ctx, "pg_temp.planguard_rows"+columnList(names), rows); err != nil {
			return err
		}
		return pg.Exec(ctx, w.conn, append([]string{"SET LOCAL enable_seqscan = off"}, statements...)...)
	})
}

func (w *writer) copy(ctx context.Context, target string, rows [][]string) error {
	escape := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`, synth.Null, `\N`)
	var data bytes.Buffer
	for _, row := range rows {
		for i, value := range row {
			if i > 0 {
				data.WriteByte('\t')
			}
			data.WriteString(escape.Replace(value))
		}
		data.WriteByte('\n')
	}
	_, err := w.conn.CopyFrom(ctx, &data, "COPY "+target+" FROM STDIN")
	return err
}

func columnList(names []string) string {
	if len(names) == 0 {
		return ""
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = sqltext.Ident(name)
	}
	return " (" + strings.Join(quoted, ", ") + ")"
}
