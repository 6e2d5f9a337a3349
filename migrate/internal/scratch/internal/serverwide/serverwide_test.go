package serverwide_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/scratch/internal/serverwide"
	"github.com/planguard/planguard/planguard/textfile"
)

// describe writes a server-wide effect as its statement, a new role as +name
// and a changed one as ~name.
func describe(t *testing.T, sql string) string {
	t.Helper()
	effects, err := serverwide.Effects(sql, serverwide.Routines{})
	require.NoError(t, err)
	var parts []string
	for _, e := range effects {
		parts = append(parts, map[serverwide.Kind]string{serverwide.Server: e.Statement, serverwide.NewRole: "+", serverwide.ChangedRole: "~"}[e.Kind]+e.Role)
	}
	return strings.Join(parts, " ")
}

func TestStatementsWhereverTheyStand(t *testing.T) {
	for sql, want := range map[string]string{
		"alter /* */ system set jit = off":                      "ALTER SYSTEM",
		"CREATE DATABASE d":                                     "CREATE DATABASE",
		"ALTER DATABASE d SET jit = off":                        "ALTER DATABASE",
		"DROP TABLESPACE IF EXISTS s":                           "DROP TABLESPACE",
		"CREATE SUBSCRIPTION s CONNECTION '' PUBLICATION p":     "CREATE SUBSCRIPTION",
		"GRANT CONNECT ON DATABASE d TO a":                      "GRANT",
		"REVOKE SET ON PARAMETER jit FROM a":                    "REVOKE",
		"COMMENT ON DATABASE d IS NULL":                         "COMMENT",
		"COPY t TO '/file'":                                     "COPY",
		"COPY t FROM PROGRAM 'true'":                            "COPY",
		"PREPARE TRANSACTION 'x'":                               "PREPARE TRANSACTION",
		`CREATE USER "App User" LOGIN`:                          "+App User",
		"CREATE ROLE App IN ROLE a, b ROLE c":                   "+app ~a ~b",
		"CREATE USER mapping":                                   "+mapping",
		"ALTER ROLE a RENAME TO b":                              "~a +b",
		"ALTER GROUP a ADD USER b":                              "~a",
		"ALTER ROLE ALL SET jit = off":                          "~",
		"ALTER USER a IN DATABASE d SET jit = off":              "~a",
		"DROP ROLE IF EXISTS a, b":                              "~a ~b",
		"GRANT a, b TO c":                                       "~a ~b",
		"REVOKE ADMIN OPTION FOR a FROM c":                      "~a",
		"DROP OWNED BY a, CURRENT_USER":                         "~a ~",
		"REASSIGN OWNED BY a TO b":                              "~a",
		"COMMENT ON ROLE a IS NULL":                             "~a",
		"CREATE USER MAPPING FOR a SERVER s":                    "",
		"ALTER TABLE t DROP role, ALTER database TYPE text":     "",
		"ALTER TABLE t SET TABLESPACE pg_default":               "",
		"GRANT SELECT ON database TO a":                         "",
		"GRANT SELECT ON parameter.t TO a":                      "",
		"ALTER DEFAULT PRIVILEGES GRANT USAGE ON TYPES TO a":    "",
		"COMMENT ON TABLE role IS 'DROP DATABASE d'":            "",
		"INSERT INTO notes VALUES ('; ALTER SYSTEM RESET ALL')": "",
		"COPY (SELECT * FROM program) TO STDOUT":                "",
		"COPY t FROM '/file'":                                   "",
		"SELECT pg_catalog.pg_drop_replication_slot('s')":       "pg_drop_replication_slot()",
		"SELECT pg_reload_conf()":                               "pg_reload_conf()",
		"UPDATE pg_catalog.pg_database SET datconnlimit = 1":    "UPDATE of pg_database",
		"WITH d AS (DELETE FROM ONLY pg_authid) SELECT 1":       "DELETE of pg_authid",
		"GRANT EXECUTE ON FUNCTION pg_reload_conf() TO a":       "",
		"UPDATE t SET n = (SELECT count(*) FROM pg_database)":   "",
		"SET ROLE a": "",
	} {
		quoted := strings.ReplaceAll(sql, "'", "''")
		for _, text := range []string{
			sql,
			"-- DROP DATABASE d;\nSELECT 1;;" + sql + ";",
			"DO $$ BEGIN IF true THEN " + sql + "; END IF; END $$ LANGUAGE 'plpgsql'",
			"DO LANGUAGE plpgsql 'BEGIN " + quoted + "; END'",
			"DO $a$ BEGIN LOOP EXECUTE '" + quoted + "'; END LOOP; END $a$",
			"DO $a$ DECLARE n int; q varchar(99) := $b$" + sql + "$b$; BEGIN EXECUTE q; END $a$",
			"DO $a$ DECLARE q text; BEGIN q = $b$" + sql + "$b$; EXECUTE q; END $a$",
			"DO $a$ BEGIN IF true THEN EXECUTE $b$" + sql + "$b$; END IF; END $a$",
			"CREATE PROCEDURE s.p() LANGUAGE plpgsql AS $$ BEGIN " + sql + "; END $$; CALL s.p()",
		} {
			require.Equal(t, want, describe(t, text), text)
		}
		require.Empty(t, describe(t, "CREATE FUNCTION f() RETURNS void LANGUAGE sql AS $$ "+sql+" $$; GRANT EXECUTE ON FUNCTION f() TO a"))
	}
}

func TestComputedStatements(t *testing.T) {
	for body, want := range map[string]string{
		"EXECUTE format('CREATE ROLE %I', name)":                                              "+",
		"EXECUTE format('CREATE ROLE \"app_%s\"', name)":                                      "+",
		"EXECUTE 'CREATE ROLE app_' || name":                                                  "+",
		"EXECUTE 'CREATE ROLE app PASSWORD ''' || secret || ''''":                             "+app",
		"EXECUTE format('CREATE ROLE app PASSWORD %L', secret)":                               "+app",
		"EXECUTE 'GRANT ' || privilege || ' ON t TO a'":                                       "",
		"EXECUTE format('GRANT %s ON %I TO a', 'drop role', name)":                            "",
		"EXECUTE format('ALTER DATABASE %I SET jit = off', name)":                             "ALTER DATABASE",
		"EXECUTE format('ALTER DATABASE %I SET jit = off', current_database())":               "",
		"EXECUTE 'ALTER DATABASE ' || quote_ident(current_database()) || ' RESET ALL'":        "",
		"EXECUTE format('ALTER DATABASE %I RENAME TO d', current_database())":                 "ALTER DATABASE",
		"EXECUTE format('ALTER DATABASE %I SET jit = off', current_database() || '_live')":    "ALTER DATABASE",
		"EXECUTE format('ALTER DATABASE %I SET app.name = %L', name, current_database())":     "ALTER DATABASE",
		"EXECUTE format('GRANT CONNECT ON DATABASE %I TO a', current_database())":             "",
		"EXECUTE format('ALTER ROLE a IN DATABASE %I SET jit = off', current_database())":     "",
		"EXECUTE format('ALTER ROLE %I IN DATABASE %I SET jit = off', name, current_catalog)": "",
		"RAISE NOTICE 'drop database d'":                                                      "",
	} {
		require.Equal(t, want, describe(t, "DO $$ BEGIN "+body+"; END $$"), body)
	}
}

func TestRoutinesCountWhereTheyAreUsed(t *testing.T) {
	const defined = `CREATE FUNCTION lock_out() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ALTER ROLE a NOLOGIN; PERFORM lock_out(); END $$;
		CREATE FUNCTION wrapper() RETURNS int LANGUAGE sql RETURN lock_out();`
	for use, want := range map[string]string{
		"SELECT wrapper()":                                               "~a",
		"CREATE TABLE t AS SELECT public.wrapper()":                      "~a",
		"ALTER TABLE t ADD c int DEFAULT wrapper()":                      "~a",
		"CREATE TRIGGER g AFTER INSERT ON t EXECUTE FUNCTION lock_out()": "~a",
		"DO $$ BEGIN IF wrapper() > 0 THEN DROP TABLE t; END IF; END $$": "~a",
		"DO $$ BEGIN EXECUTE 'SELECT wrapper()'; END $$":                 "~a",
		"DROP FUNCTION wrapper(), lock_out()":                            "",
		"ALTER FUNCTION wrapper() OWNER TO b":                            "",
	} {
		require.Equal(t, want, describe(t, defined+use), use)
	}
}

func TestLines(t *testing.T) {
	sql := "SELECT 'é';\nDROP ROLE a;\nDO '\nBEGIN\n  PERFORM ''x'';\n  DROP ROLE b;\n  EXECUTE\n    ''DROP ROLE c'';\nEND'"
	effects, err := serverwide.Effects(sql, serverwide.Routines{})
	require.NoError(t, err)
	var got []string
	for _, e := range effects {
		got = append(got, fmt.Sprint(e.Role, textfile.LineAt(sql, e.Offset)))
	}
	require.Equal(t, []string{"a2", "b6", "c8"}, got)
}

func TestAnyTokensAreRead(t *testing.T) {
	words := strings.Fields(`DO $$ $$ ' ' BEGIN THEN EXECUTE format ( ) CREATE ALTER DROP ROLE DATABASE GRANT ON IN TO COPY PROGRAM RENAME
		FUNCTION CALL COMMENT current_database IF , ; || % := a "" E'\n'`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var sql strings.Builder
		for range random.IntN(9) {
			sql.WriteString(words[random.IntN(len(words))] + " ")
		}
		for _, text := range []string{sql.String(), "DO $x$ " + sql.String() + "$x$"} {
			effects, _ := serverwide.Effects(text, serverwide.Routines{})
			for _, e := range effects {
				require.Less(t, e.Offset, len(text), text)
			}
		}
	}
}
