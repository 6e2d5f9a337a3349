-- One row for each relation, function and type, and one with OID 0 for
-- everything else that can change what a query does. A catalog row gets a new
-- xmin whenever DDL changes it, while VACUUM and ANALYZE leave xmin alone.
-- A row whose xmin is 1 is built in, and cannot be dropped.
-- The rows of every catalog that is not named here take the place of the word in braces.
-- What is in light_part counts for a definition, and not for a structure.
WITH light_part (relation, version) AS (
    SELECT CASE WHEN oid >= 16384 THEN oid ELSE 0 END, xmin FROM pg_class
    UNION ALL SELECT attrelid, xmin FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0
    UNION ALL SELECT adrelid, xmin FROM pg_attrdef
    UNION ALL SELECT indrelid, xmin FROM pg_index WHERE indrelid >= 16384
), part (relation, version) AS (
    SELECT conrelid, xmin FROM pg_constraint WHERE oid >= 16384
    UNION ALL SELECT tgrelid, xmin FROM pg_trigger
    UNION ALL SELECT ev_class, xmin FROM pg_rewrite WHERE oid >= 16384
    UNION ALL SELECT polrelid, xmin FROM pg_policy
    UNION ALL SELECT stxrelid, xmin FROM pg_statistic_ext
    UNION ALL SELECT inhparent, xmin FROM pg_inherits
    UNION ALL SELECT seqrelid, xmin FROM pg_sequence
    UNION ALL SELECT ftrelid, xmin FROM pg_foreign_table
    UNION ALL SELECT partrelid, xmin FROM pg_partitioned_table
    UNION ALL SELECT inhrelid, xmin FROM pg_inherits
    UNION ALL SELECT 0, xmin FROM pg_proc WHERE oid < 16384 AND xmin <> '1'
    UNION ALL SELECT 0, xmin FROM pg_type WHERE oid < 16384 AND xmin <> '1'
    UNION ALL SELECT 0, xmin FROM pg_database WHERE datname = current_database()
    UNION ALL SELECT 0, xmin FROM pg_namespace WHERE nspname NOT LIKE 'pg\_%'
    {others}
), summed AS (
    SELECT relation, sum(hash) AS hash, sum(structure) AS structure FROM (SELECT relation, hash, hash FROM (
        SELECT relation, 1 + hashtext(version::text)::int8 FROM part
        UNION ALL SELECT oid, hashtext((relnamespace, relowner, relacl, reloptions, relrowsecurity, relforcerowsecurity, relreplident)::text)
        FROM pg_class WHERE oid >= 16384
        UNION ALL SELECT attrelid, hashtext((attacl, attoptions)::text) FROM pg_attribute WHERE attrelid >= 16384 AND (attacl IS NOT NULL OR attoptions IS NOT NULL)
        UNION ALL SELECT oid, pg_stat_get_analyze_count(oid) FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'm')
        -- A sequence's position counts for the table that owns it, if there is one.
        UNION ALL SELECT coalesce((SELECT min(refobjid) FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = seqrelid AND deptype IN ('a', 'i')), seqrelid),
               hashint8(pg_sequence_last_value(seqrelid))
        FROM (SELECT seqrelid FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid
              WHERE relnamespace <> $1::regnamespace AND relpersistence <> 't' AND has_table_privilege(seqrelid, 'SELECT') OFFSET 0) s
        ) p (relation, hash)
        UNION ALL SELECT relation, 1 + hashtext(version::text)::int8, 0 FROM light_part
    ) p (relation, hash, structure) GROUP BY relation
), owned AS (
    -- An index belongs to its table, and a composite type to no table.
    SELECT CASE WHEN c.relkind = 'c' THEN 0 ELSE coalesce(i.indrelid, s.relation) END AS relation, sum(s.hash) AS hash,
           sum(s.structure) FILTER (WHERE i.indrelid IS NULL) AS structure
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
       (o.structure + coalesce(s.hash, 0))::int8 AS structure,
       coalesce(s.hash, 0) + coalesce(pg_stat_get_analyze_count(c.oid), 0) AS sampling,
       (SELECT string_agg(hashtext(concat_ws(' ', c.relname, c.relnamespace, attname, atttypid, atttypmod, attcollation)) || ' ', '' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0) AS rowtype,
       c.relfilenode::int8 AS file,
       pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid) + pg_stat_get_tuples_deleted(c.oid) AS writes
FROM owned o LEFT JOIN pg_class c ON c.oid = o.relation LEFT JOIN sampled s ON s.relation = o.relation
WHERE o.relation = 0 OR c.relkind <> 't' AND c.relpersistence <> 't'
UNION ALL
SELECT p.oid::int8, proname, 'function', hashtext(p.xmin::text), 0, 0, '', 0, 0
FROM pg_proc p WHERE p.oid >= 16384
UNION ALL
SELECT t.oid::int8, typname, 'type',
       hashtext(t.xmin::text) + (SELECT coalesce(sum(hashtext(xmin::text)), 0) FROM pg_enum WHERE enumtypid = t.oid), 0, 0, '', 0, 0
FROM pg_type t WHERE t.oid >= 16384 AND typrelid = 0 AND (typcategory <> 'A' OR typtype = 'd')
