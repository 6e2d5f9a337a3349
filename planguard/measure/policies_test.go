package measure_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
)

// tenantSchema has 2,000 notes of 400 tenants, each tenant with one member.
const tenantSchema = `
	CREATE TABLE members (person uuid NOT NULL, tenant int NOT NULL, PRIMARY KEY (person, tenant));
	CREATE TABLE notes (id serial PRIMARY KEY, tenant int NOT NULL, author uuid, title text NOT NULL, extra jsonb, hidden bool NOT NULL DEFAULT false);
	CREATE TABLE tags (note int NOT NULL, tag text NOT NULL);
	INSERT INTO members SELECT md5(n::text)::uuid, n FROM generate_series(0, 399) n;
	INSERT INTO notes (tenant, author, title, extra)
	    SELECT n % 400, md5((n % 400)::text)::uuid, 't' || n, jsonb_build_object('k', n) FROM generate_series(1, 2000) n;
	INSERT INTO tags SELECT n, 'g' || n FROM generate_series(1, 2000) n;
	CREATE INDEX ON notes (tenant); CREATE INDEX ON notes (author); CREATE INDEX ON notes ((extra->>'k')); CREATE INDEX ON tags (tag);
	ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
	ANALYZE`

const byTenant = "tenant = current_setting('app.tenant')::int"

func newTenantFixture(t *testing.T) *fixture {
	address := scratchtest.URL(t)
	config, err := pgconn.ParseConfig(address)
	require.NoError(t, err)
	f := &fixture{t, scratchtest.Connect(t, address), config}
	scratchtest.Exec(t, f.conn, pg.StandIns(), tenantSchema)
	return f
}

// role makes a role for the length of the test. Roles belong to the whole server.
func (f *fixture) role(name, options string) string {
	role := name + "_" + f.value("SELECT pg_backend_pid()")
	scratchtest.Exec(f.T, f.conn, "CREATE ROLE "+role+" "+options)
	f.Cleanup(func() {
		_, err := f.conn.Exec(context.WithoutCancel(f.Context()), "DROP OWNED BY "+role+" CASCADE; DROP ROLE "+role).ReadAll()
		require.NoError(f, err)
	})
	return role
}

// guarded measures statements, which must all run and find rows under the tables' own policies.
func (f *fixture) guarded(statements ...string) []*measure.Measurement {
	f.Helper()
	var all []*measure.Measurement
	for i, o := range f.outcomes(measure.Options{Scratch: true, Jobs: 2}, statements...) {
		require.Nil(f, o.Err, statements[i])
		m := o.Profile[0]
		require.True(f, m.Executed, "%s: %s", statements[i], m.Estimated)
		require.NotEmpty(f, m.Binding.Bound, statements[i])
		require.Empty(f, m.Binding.Unchecked, statements[i])
		require.Positive(f, m.Rows, statements[i])
		all = append(all, m)
	}
	return all
}

func TestPoliciesOfAnyFormLetTheQuerysRowsThrough(t *testing.T) {
	f := newTenantFixture(t)
	scratchtest.Exec(t, f.conn, `
		CREATE SCHEMA auth;
		CREATE FUNCTION auth.setting(name text) RETURNS text LANGUAGE sql STABLE RETURN nullif(current_setting(name, true), '');
		CREATE FUNCTION auth.uid() RETURNS uuid LANGUAGE sql STABLE AS $$ SELECT (auth.setting('request.jwt.claims')::jsonb ->> 'sub')::uuid $$;
		CREATE FUNCTION auth.tenant() RETURNS int LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN current_setting('App.Tenant'); END $$;
		REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA auth FROM PUBLIC;
		CREATE VIEW titles WITH (security_invoker) AS SELECT id, title FROM notes;
		ALTER TABLE tags ENABLE ROW LEVEL SECURITY;
		CREATE POLICY p ON tags USING (EXISTS (SELECT FROM notes WHERE id = note))`)
	for _, condition := range []string{
		byTenant,
		"tenant = nullif(current_setting('app.tenant', true), '')::int AND NOT hidden",
		"tenant = auth.tenant()",
		"author = (SELECT auth.uid())",
		"tenant = (current_setting('app.claims')::json -> 'meta' ->> 'org')::int",
		"tenant = ANY (current_setting('app.tenants')::int[])",
		"current_setting('app.admin')::bool OR " + byTenant,
		"author = current_setting('app.person')::uuid AND " + byTenant,
		"tenant IN (SELECT tenant FROM members WHERE person = auth.uid())",
	} {
		t.Log(condition)
		scratchtest.Exec(t, f.conn, "DROP POLICY IF EXISTS p ON notes", "CREATE POLICY p ON notes USING ("+condition+")")
		all := f.guarded(
			"SELECT * FROM notes",
			"SELECT title FROM titles WHERE id = 777",
			"SELECT title FROM notes JOIN tags ON note = id WHERE tag = $1",
			"SELECT * FROM tags WHERE tag = 'g1234'",
			"UPDATE notes SET title = 'x' WHERE id = 555 RETURNING id",
			"INSERT INTO notes (tenant, author, title) VALUES (17, md5('17')::uuid, 'x') RETURNING id")
		require.EqualValues(t, 5, all[0].Rows, "one tenant's")
		require.EqualValues(t, 2000, all[0].Result.Rows, "the digest is of all rows")
	}
}

func TestTheRoleIsTheMostRestrictedOneThatThePoliciesName(t *testing.T) {
	f := newTenantFixture(t)
	admin, app, batch := f.role("admin", ""), f.role("app", "NOINHERIT"), f.role("aa_batch", "BYPASSRLS")
	scratchtest.Exec(t, f.conn,
		"CREATE POLICY everything ON notes TO "+admin+" USING (true)",
		"CREATE POLICY own ON notes TO "+app+", "+batch+" USING ("+byTenant+")",
		"ALTER TABLE notes ALTER tenant SET DEFAULT current_setting('app.tenant')::int")
	const state = "SELECT concat((SELECT relacl FROM pg_class WHERE relname = 'notes'), (SELECT count(*) FROM pg_auth_members WHERE member = '%s'::regrole))"
	for _, m := range f.guarded("SELECT * FROM notes", "INSERT INTO notes (title) VALUES ('x')", "SELECT id FROM notes WHERE "+byTenant+" AND id = 9") {
		require.Equal(t, app, m.Binding.Named)
		require.LessOrEqual(t, m.Rows, int64(5))
	}
	require.Equal(t, "0", f.value(fmt.Sprintf(state, app)), "the grants are gone")
}

func TestPoliciesThatLetNoRowThroughStillKeepIndexesFromUse(t *testing.T) {
	f := newTenantFixture(t)
	const sql = "SELECT id FROM notes WHERE extra->>'k' = '7'"
	m := f.measure(sql)
	require.Equal(t, []string{"notes"}, m.Binding.Unchecked)
	require.Zero(t, m.Access("notes").SeqScans, "without any policy, only the owner can use the table")

	scratchtest.Exec(t, f.conn, "CREATE POLICY p ON notes USING (title = current_user)")
	m = f.measure(sql)
	require.Equal(t, []string{"notes"}, m.Binding.Unchecked)
	require.EqualValues(t, 1, m.Rows)
	require.EqualValues(t, 2000, m.Access("notes").SeqRows)
	require.True(t, f.measure("INSERT INTO notes (tenant, title) VALUES (1, 'x') RETURNING id").Executed)
}

func TestAPolicyIsAppliedThoughFewRowsPassIt(t *testing.T) {
	f := newTenantFixture(t)
	scratchtest.Exec(t, f.conn, "DELETE FROM members WHERE tenant <> 33",
		"CREATE POLICY p ON notes USING (tenant IN (SELECT tenant FROM members WHERE person = current_setting('app.person')::uuid))")
	require.EqualValues(t, 5, f.guarded("SELECT * FROM notes")[0].Rows)
}

func TestAWriteThatThePoliciesRefuseIsNoError(t *testing.T) {
	f := newTenantFixture(t)
	scratchtest.Exec(t, f.conn, "CREATE POLICY p ON notes USING ("+byTenant+")")
	m := f.measure("UPDATE notes SET tenant = tenant + 1 WHERE id = 5")
	require.EqualValues(t, 1, m.Rows)
	require.Equal(t, []string{"notes"}, m.Binding.Unchecked)
}

func TestAPolicyThatNeedsItselfIsAnError(t *testing.T) {
	f := newTenantFixture(t)
	scratchtest.Exec(t, f.conn, "CREATE POLICY p ON notes USING (tenant IN (SELECT tenant FROM notes WHERE title = current_setting('app.title')))")
	o := f.outcomes(measure.Options{Scratch: true}, "SELECT * FROM notes WHERE id = 1")[0]
	require.NotNil(t, o.Err)
	require.Contains(t, o.Err.Message, "infinite recursion")
}

func TestChosenSettingsReachNoOtherQuery(t *testing.T) {
	f := newTenantFixture(t)
	scratchtest.Exec(t, f.conn, "CREATE POLICY p ON notes USING ("+byTenant+")")
	tasks := probes("SELECT * FROM notes", "SELECT 1 WHERE current_setting('app.tenant', true) IS NULL", "SELECT * FROM notes WHERE id = 1")
	tasks[2].Settings = map[string]string{"app.tenant": "2"}
	outcomes, err := f.open(measure.Options{Scratch: true}).Measure(t.Context(), tasks)
	require.NoError(t, err)
	require.EqualValues(t, 1, outcomes[1].Profile[0].Rows)
	require.EqualValues(t, 0, outcomes[2].Profile[0].Rows, "the user's setting is kept")
}

func TestALargeTenantIsFoundThroughThePolicysSubquery(t *testing.T) {
	f := newTenantFixture(t)
	scratchtest.Exec(t, f.conn, `
		UPDATE notes SET tenant = 7 WHERE id > 1700;
		ALTER TABLE notes DISABLE ROW LEVEL SECURITY;
		ALTER TABLE tags ENABLE ROW LEVEL SECURITY, ADD id serial;
		CREATE POLICY p ON tags USING (note IN (SELECT id FROM notes WHERE `+byTenant+`));
		ANALYZE`)
	for _, change := range []string{"SELECT 'no foreign key'", "ALTER TABLE tags ADD FOREIGN KEY (note) REFERENCES notes"} {
		scratchtest.Exec(t, f.conn, change)
		large := f.outcomes(measure.Options{Scratch: true}, "SELECT * FROM tags WHERE tag = 'g12'")[0].Profile.With(measure.LargeTenant)
		require.NotNil(t, large, change)
		require.Equal(t, "for a tenant that has 305 notes", large.When)
		require.GreaterOrEqual(t, large.Access("notes").RowsRead(), int64(305))
	}
	f.guarded("INSERT INTO tags (note, tag) VALUES (12, 'x') RETURNING id")
}

func TestAGivenTenantGivesWayToThatOfChosenValuesButAFlagDoesNot(t *testing.T) {
	f := newTenantFixture(t)
	scratchtest.Exec(t, f.conn, "CREATE POLICY p ON notes USING (current_setting('app.admin')::bool OR "+byTenant+")")
	tasks := probes("SELECT * FROM notes WHERE title = $1", "SELECT * FROM notes WHERE NOT hidden LIMIT $1")
	for i := range tasks {
		tasks[i].Settings = map[string]string{"app.tenant": "2", "app.admin": "off"}
	}
	outcomes, err := f.open(measure.Options{Scratch: true}).Measure(t.Context(), tasks)
	require.NoError(t, err)
	require.EqualValues(t, 1, outcomes[0].Profile[0].Rows)
	require.Equal(t, []string{"app.tenant"}, outcomes[0].Profile[0].Binding.Replaced)
	require.Empty(t, outcomes[1].Profile[0].Binding.Replaced, "the tenant has some of these rows")
}

func TestAnOwnerWhoIsNoSuperuserIsBoundToo(t *testing.T) {
	for _, c := range []struct{ options, force string }{{"CREATEROLE", "FORCE"}, {"", "FORCE"}, {"", "NO FORCE"}} {
		f := newTenantFixture(t)
		owner := f.role("owner", c.options)
		scratchtest.Exec(t, f.conn, "ALTER TABLE notes "+c.force+" ROW LEVEL SECURITY, OWNER TO "+owner, "CREATE POLICY p ON notes USING ("+byTenant+")")
		f.config.RuntimeParams["role"] = owner
		all := f.guarded("SELECT * FROM notes", "SELECT * FROM notes WHERE title = $1")
		require.EqualValues(t, 5, all[0].Rows, c)
		require.Equal(t, "0", f.value("SELECT count(*) FROM pg_roles WHERE rolname LIKE 'planguard_app%'"))
	}
}
