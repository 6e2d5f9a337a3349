-- One row for each relation, function and type, and one with OID 0 for
-- everything else that can change what a query does. A catalog row gets a new
-- xmin whenever DDL changes it, while VACUUM and ANALYZE leave xmin alone.
WITH part (relation, version) AS (
    SELECT oid, xmin FROM pg_class WHERE oid >= 16384
    UNION ALL SELECT attrelid, xmin FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0
    UNION ALL SELECT indrelid, xmin FROM pg_index WHERE indrelid >= 16384
    UNION ALL SELECT adrelid, xmin FROM pg_attrdef
    UNION ALL SELECT conrelid, xmin FROM pg_constraint WHERE oid >= 16384
    UNION ALL SELECT tgrelid, xmin FROM pg_trigger
    UNION ALL SELECT ev_class, xmin FROM pg_rewrite WHERE oid >= 16384
    UNION ALL SELECT polrelid, xmin FROM pg_policy
    UNION ALL SELECT stxrelid, xmin FROM pg_statistic_ext
    UNION ALL SELECT inhparent, xmin FROM pg_inherits
    UNION ALL SELECT seqrelid, xmin FROM pg_sequence
    UNION ALL SELECT ftrelid, xmin FROM pg_foreign_table
    UNION ALL SELECT 0, xmin FROM pg_operator WHERE oid >= 16384
    UNION ALL SELECT 0, xmin FROM pg_cast WHERE oid >= 16384
    UNION ALL SELECT 0, xmin FROM pg_amop WHERE oid >= 16384
    UNION ALL SELECT 0, xmin FROM pg_collation WHERE oid >= 16384
    UNION ALL SELECT 0, xmin FROM pg_ts_config_map
    UNION ALL SELECT 0, xmin FROM pg_ts_dict
    UNION ALL SELECT 0, xmin FROM pg_extension
    UNION ALL SELECT 0, xmin FROM pg_namespace WHERE nspname NOT LIKE 'pg\_%'
    UNION ALL SELECT 0, xmin FROM pg_db_role_setting
    UNION ALL SELECT 0, xmin FROM pg_auth_members
), summed AS (
    SELECT relation, count(*) + sum(hashtext(version::text)) AS hash FROM part GROUP BY relation
), owned AS (
    -- An index belongs to its table, and a composite type to no table.
    SELECT CASE WHEN c.relkind = 'c' THEN 0 ELSE coalesce(i.indrelid, s.relation) END AS relation, sum(s.hash) AS hash
    FROM summed s LEFT JOIN pg_class c ON c.oid = s.relation LEFT JOIN pg_index i ON i.indexrelid = s.relation
    GROUP BY 1
), sampled AS (
    -- What decides a table's statistics, beside its rows and columns.
    SELECT relation, sum(hashtext(version::text)) AS hash FROM (
        SELECT attrelid, xmin FROM pg_attribute WHERE attrelid >= 16384 AND (attstattarget >= 0 AND attnum > 0 AND NOT attisdropped OR attoptions IS NOT NULL)
        UNION ALL SELECT stxrelid, xmin FROM pg_statistic_ext
        UNION ALL SELECT inhparent, xmin FROM pg_inherits) p (relation, version)
    GROUP BY relation
)
SELECT o.relation::int8 AS oid, c.relname AS name, c.relkind::text AS kind,
       CASE WHEN o.relation = 0 THEN o.hash + (SELECT sum(hashtext(r::text)) FROM pg_roles r) ELSE o.hash END::int8 AS definition,
       coalesce(s.hash, 0) AS sampling, c.relfilenode::int8 AS file,
       pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid) + pg_stat_get_tuples_deleted(c.oid) AS writes
FROM owned o LEFT JOIN pg_class c ON c.oid = o.relation LEFT JOIN sampled s ON s.relation = o.relation
WHERE o.relation = 0 OR c.relkind <> 't' AND c.relpersistence <> 't'
UNION ALL
SELECT p.oid::int8, proname, CASE WHEN EXISTS (SELECT FROM pg_proc q WHERE q.proname = p.proname AND q.oid <> p.oid)
                                  THEN 'overload' ELSE 'function' END,
       hashtext(p.xmin::text), 0, 0, 0
FROM pg_proc p WHERE p.oid >= 16384
UNION ALL
SELECT t.oid::int8, typname, CASE WHEN EXISTS (SELECT FROM pg_type u WHERE u.typname = t.typname AND u.oid <> t.oid)
                                  THEN 'overload' ELSE 'type' END,
       hashtext(t.xmin::text) + (SELECT coalesce(sum(hashtext(xmin::text)), 0) FROM pg_enum WHERE enumtypid = t.oid), 0, 0, 0
FROM pg_type t WHERE t.oid >= 16384 AND typrelid = 0 AND (typcategory <> 'A' OR typtype = 'd')
