SELECT t.oid::int8 AS oid, t.typname AS name,
       -- Qualified, so that a cast works under any search path.
       CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace OR NOT pg_type_is_visible(t.oid) THEN ''
            ELSE t.typnamespace::regnamespace || '.' END || format_type(t.oid, -1) AS sql,
       t.typtype AS kind, t.typcategory AS category,
       CASE WHEN t.typtype = 'd' THEN t.typbasetype
            WHEN t.typtype IN ('r', 'm') THEN (SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))
            WHEN t.typcategory = 'A' THEN t.typelem END::int8 AS element,
       t.typtypmod AS modifier, t.typnotnull AS notnull,
       CASE WHEN t.typtype = 'e' THEN
           array(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) END AS labels,
       CASE WHEN t.typtype = 'd' THEN
           array(SELECT pg_get_expr(conbin, 0) FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' ORDER BY conname) END AS checks,
       CASE WHEN t.typtype = 'c' THEN
           array(SELECT atttypid::int8 FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) END AS fields
FROM pg_type t
-- The row types of the system's own tables and views are of no use here.
WHERE t.oid >= 16384 OR t.oid < 10000 AND t.typrelid = 0
