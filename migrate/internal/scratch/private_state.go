package scratch

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/planguard/planguard/planguard/sqltext"
)

// isSnapshot selects the rows of pg_database that are snapshots.
const isSnapshot = `datname ~ '^` + workingName + `_\d+$'`

const systemFile = "postgresql.auto.conf"

// sharedState is what migrations can change on a private server outside the
// working database's own files. It is restored by writing the catalogs' rows
// back, which unlike any series of CREATE, ALTER and DROP ROLE is exact, OIDs
// included. Only on a server of our own is that allowed.
type sharedState struct {
	Rows      [][]string // of each of sharedCatalogs, as text
	Databases []uint32
	Owner     uint32  // of the working database
	Grants    *string // on the working database
	System    []byte  // the file that ALTER SYSTEM writes
}

type sharedCatalog struct{ name, filter string }

// sharedCatalogs has roles first, since the others' text can name them.
func sharedCatalogs() []sharedCatalog {
	return []sharedCatalog{
		{"pg_authid", "true"},
		{"pg_auth_members", "true"},
		{"pg_db_role_setting", "setdatabase NOT IN (SELECT oid FROM pg_database WHERE " + isSnapshot + ")"},
		{"pg_parameter_acl", "true"},
		{"pg_shdepend", "true"},
		{"pg_shdescription", "true"},
	}
}

func (p *private) readShared(ctx context.Context) (state sharedState, err error) {
	conn, err := p.admin.connect(ctx)
	if err != nil {
		return state, err
	}
	catalogs := sharedCatalogs()
	state.Rows = make([][]string, len(catalogs))
	columns := []string{"datdba", "datacl::text", "ARRAY(SELECT oid FROM pg_database)"}
	targets := []any{&state.Owner, &state.Grants, &state.Databases}
	for i, c := range catalogs {
		columns = append(columns, fmt.Sprintf("ARRAY(SELECT t::text FROM %s t WHERE %s)", c.name, c.filter))
		targets = append(targets, &state.Rows[i])
	}
	err = conn.QueryRow(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM pg_database WHERE oid = $1", workingOID).Scan(targets...)
	if err != nil {
		return state, err
	}
	state.System, err = p.cluster.Folder.ReadData(systemFile)
	return state, err
}

func (p *private) writeShared(ctx context.Context, state sharedState) error {
	conn, err := p.admin.connect(ctx)
	if err != nil {
		return err
	}
	var batch pgx.Batch
	for i, c := range sharedCatalogs() {
		// One statement, because our own role's row may be among those replaced.
		// Counting the deleted rows puts the deletion first.
		batch.Queue(fmt.Sprintf(`WITH gone AS (
				DELETE FROM %[1]s t WHERE %[2]s AND t::text NOT IN (SELECT unnest($1::text[])) RETURNING 1)
			INSERT INTO %[1]s SELECT * FROM unnest(ARRAY(
				SELECT unnest($1::text[]) EXCEPT ALL SELECT t::text FROM %[1]s t)::%[1]s[])
			WHERE (SELECT count(*) FROM gone) >= 0`, c.name, c.filter), state.Rows[i])
	}
	batch.Queue("UPDATE pg_database SET datdba = $1, datacl = $2::text::aclitem[] WHERE oid = $3", state.Owner, state.Grants, workingOID)
	if err := conn.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	system, err := p.cluster.Folder.ReadData(systemFile)
	if err != nil || bytes.Equal(system, state.System) {
		return err
	}
	// Only a restart is sure to have undone ALTER SYSTEM before the next session begins.
	p.admin.disconnect()
	if err := p.cluster.Stop(); err != nil {
		return err
	}
	if err := p.cluster.Folder.WriteData(systemFile, state.System); err != nil {
		return err
	}
	return p.cluster.Start(context.WithoutCancel(ctx))
}

// replaceWorking drops the working database, has create make it again, and
// returns the rest of the server to state.
func (p *private) replaceWorking(ctx context.Context, state sharedState, create func(context.Context) error) error {
	if err := p.admin.dropDatabases(ctx, "oid = $1 OR oid <> ALL ($2::oid[]) AND NOT "+isSnapshot, workingOID, state.Databases); err != nil {
		return err
	}
	if err := create(ctx); err != nil {
		return err
	}
	return p.writeShared(ctx, state)
}

func (p *private) snapshot(ctx context.Context, name string) error {
	if err := p.admin.copyDatabase(ctx, workingName, name, copyFiles); err != nil {
		return err
	}
	// The copy gets the working database's settings, and gives up its hold on
	// roles, which would make a later migration's DROP ROLE fail.
	err := p.admin.exec(ctx, fmt.Sprintf(`
		INSERT INTO pg_db_role_setting SELECT d.oid, setrole, setconfig
			FROM pg_db_role_setting, pg_database d WHERE setdatabase = %d AND d.datname = %s;
		DELETE FROM pg_shdepend WHERE dbid = (SELECT oid FROM pg_database WHERE datname = %[2]s)`,
		workingOID, sqltext.Literal(name)))
	if err != nil {
		return err
	}
	p.snapshots[name], err = p.readShared(ctx)
	return err
}

func (p *private) restore(ctx context.Context, name string) error {
	state, ok := p.snapshots[name]
	if !ok {
		return ErrSnapshotGone
	}
	return p.replaceWorking(ctx, state, func(ctx context.Context) error {
		return p.admin.copyDatabase(ctx, name, workingName, fmt.Sprint(copyFiles, " OID ", workingOID))
	})
}

func (p *private) dropSnapshot(ctx context.Context, name string) error {
	delete(p.snapshots, name)
	if !p.cluster.Running() {
		return nil
	}
	return p.admin.dropDatabase(ctx, name)
}
