package pg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Pinned returns the settings under which the text of values and the use of JIT
// depend on neither the machine nor the server's configuration.
// The map is the caller's to add to.
func Pinned() map[string]string {
	return map[string]string{
		"client_encoding": "UTF8", "timezone": "UTC", "datestyle": "ISO,MDY", "intervalstyle": "postgres",
		"extra_float_digits": "1", "jit": "off",
	}
}

// SetConfig returns a SELECT that applies the settings in order of name, for
// the transaction if local is set and else for the session. More columns may be
// appended to it. Of two maps that name one setting, the later wins.
func SetConfig(local bool, settings ...map[string]string) string {
	merged := map[string]string{}
	for _, more := range settings {
		maps.Copy(merged, more)
	}
	var calls []string
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		calls = append(calls, fmt.Sprintf("pg_catalog.set_config(%s, %s, %t)", sqltext.Literal(name), sqltext.Literal(merged[name]), local))
	}
	return "SELECT " + strings.Join(calls, ", ")
}

// PlannerSettings returns the settings that shape plans and are not at their
// defaults, and the database's collation.
func PlannerSettings(ctx context.Context, conn *pgconn.PgConn) (map[string]string, error) {
	rows, err := Rows[struct{ Name, Setting string }](ctx, conn, `
		SELECT name, setting FROM pg_settings
		WHERE setting <> boot_val AND name NOT LIKE 'jit%'
		  AND (category LIKE 'Query Tuning%' OR name IN ('work_mem', 'hash_mem_multiplier', 'max_parallel_workers_per_gather'))
		UNION ALL
		SELECT 'collation', coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale', datcollate)
		FROM pg_database d WHERE datname = current_database()`)
	settings := map[string]string{}
	for _, r := range rows {
		settings[r.Name] = r.Setting
	}
	return settings, err
}

// roleSettings returns the roles' settings that bear on queries. One for this
// database wins over one for all.
func roleSettings(ctx context.Context, conn *pgconn.PgConn) (map[string]map[string]string, error) {
	rows, err := Rows[struct{ Role, Name, Value string }](ctx, conn, `
		SELECT pg_get_userbyid(setrole) AS role, name, substr(entry, length(name) + 2) AS value
		FROM pg_db_role_setting, unnest(setconfig) entry, split_part(entry, '=', 1) name
		WHERE setrole <> 0 AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
		  AND (name LIKE '%.%' AND name NOT IN (SELECT name FROM pg_settings) OR name IN ('search_path', 'row_security', 'work_mem', 'hash_mem_multiplier')
		       OR name IN (SELECT name FROM pg_settings WHERE category LIKE 'Query Tuning%'))
		ORDER BY setdatabase`)
	settings := map[string]map[string]string{}
	for _, r := range rows {
		if settings[r.Role] == nil {
			settings[r.Role] = map[string]string{}
		}
		settings[r.Role][r.Name] = r.Value
	}
	return settings, err
}
