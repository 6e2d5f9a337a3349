SELECT c.oid::int8 AS oid, n.nspname AS schema, c.relname AS name, c.relkind AS kind,
       pg_table_is_visible(c.oid) AS visible, c.relrowsecurity AS rowsecurity, c.relkind = 'r' AND c.relhassubclass AS inherited,
       c.relhastriggers AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal) AS triggers,
       pg_has_role(c.relowner, 'USAGE') AND has_schema_privilege(n.oid, 'USAGE') AS owned,
       EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e') AS extension,
       (SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition) AS parent,
       CASE WHEN c.relkind = 'p' THEN pg_get_partkeydef(c.oid) END AS partitionkey,
       pg_get_expr(c.relpartbound, c.oid) AS bound,
       CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END AS definition,
       c.reltuples::text::float8 AS rows, c.relpages AS pages,
       (SELECT json_agg(x ORDER BY number) FROM (
            SELECT a.attnum AS number, a.attname AS name, a.atttypid::int8 AS type,
                   format_type(a.atttypid, a.atttypmod) AS typename, a.atttypmod AS modifier, a.attnotnull AS notnull,
                   CASE WHEN a.atthasdef THEN
                       (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum)
                   END AS default,
                   a.attidentity AS identity, a.attgenerated <> '' AS generated
            FROM pg_attribute a
            WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) x) AS columns,
       (SELECT json_agg(x ORDER BY name) FROM (
            SELECT i.indexrelid::int8 AS oid, ic.relname AS name, (SELECT amname FROM pg_am WHERE oid = ic.relam) AS method,
                   i.indisunique AS unique, i.indisprimary AS primary, i.indisvalid AS valid, ic.relpages AS pages,
                   pg_get_expr(i.indpred, c.oid) AS predicate, pg_get_indexdef(i.indexrelid) AS definition,
                   (SELECT json_agg(json_build_object(
                               'column', (SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = i.indkey[k]),
                               'expression', pg_get_indexdef(i.indexrelid, k + 1, false),
                               'opclass', (SELECT opcname FROM pg_opclass WHERE oid = i.indclass[k]),
                               'descending', i.indoption[k] & 1 = 1) ORDER BY k)
                    FROM unnest(array(SELECT generate_series(0, i.indnkeyatts - 1))) k) AS keys
            FROM pg_index i JOIN pg_class ic ON ic.oid = i.indexrelid
            WHERE i.indrelid = c.oid) x) AS indexes,
       (SELECT json_agg(x ORDER BY name) FROM (
            SELECT k.conname AS name, k.contype AS kind, pg_get_expr(k.conbin, c.oid) AS expression,
                   pg_get_constraintdef(k.oid) AS definition, k.confrelid::int8 AS references,
                   nullif(k.confdeltype, ' ') AS ondelete, k.condeferrable AS deferrable,
                   array(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (k.conkey)
                         ORDER BY array_position(k.conkey, attnum)) AS columns,
                   array(SELECT attname FROM pg_attribute WHERE attrelid = k.confrelid AND attnum = ANY (k.confkey)
                         ORDER BY array_position(k.confkey, attnum)) AS refcolumns
            FROM pg_constraint k
            WHERE k.conrelid = c.oid AND k.contype IN ('c', 'f', 'p', 'u', 'x')
              -- A foreign key to a partitioned table has an internal copy for each partition.
              AND (k.contype <> 'f' OR k.conparentid = 0 OR c.relispartition)) x) AS constraints
FROM relations c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't'
  AND n.nspname NOT IN ('pg_catalog', 'information_schema')
