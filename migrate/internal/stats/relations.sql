-- The planner scales the last known density to the file's present size, so the
-- capture does too.
SELECT c.oid, n.nspname AS schema, c.relname AS name, c.relkind IN ('i', 'I') AS index,
       coalesce(am.amname = 'btree', false) AS btree, c.relkind = 'p' AS partitioned,
       coalesce(s.pages, c.relpages) AS pages, c.relallvisible AS allvisible,
       CASE WHEN c.reltuples > 0 AND c.relpages > 0 AND s.pages IS NOT NULL
            THEN (c.reltuples::float8 * s.pages / c.relpages)::real ELSE c.reltuples END::text AS rows,
       has_any_column_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid) AS readable,
       EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = c.oid) AS extended,
       EXISTS (SELECT FROM pg_index WHERE indexrelid = c.oid AND indexprs IS NOT NULL) AS expressions
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_am am ON am.oid = c.relam,
LATERAL (SELECT CASE WHEN c.relkind IN ('r', 'm', 'i') AND c.relpersistence <> 't' AND c.oid >= 16384
                     THEN (pg_relation_size(c.oid) / current_setting('block_size')::int)::oid::int4 END AS pages OFFSET 0) s
WHERE c.relkind IN ('r', 'p', 'm', 'f', 'i') AND c.relpersistence <> 't' AND c.oid >= 16384
  AND n.nspname NOT IN ('pg_catalog', 'pg_toast', 'information_schema')
ORDER BY n.nspname, c.relname
