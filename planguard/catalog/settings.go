package catalog

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"
)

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
