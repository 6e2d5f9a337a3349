-- What uses each function and type of the user's: a function, a type, a relation
-- by its columns, a relation in any other way, or, without a name, anything else.
SELECT used.name AS used, u.name, u.kind
FROM (SELECT 'pg_proc'::regclass, oid, proname FROM pg_proc WHERE oid >= 16384
      UNION ALL
      SELECT 'pg_type'::regclass, t.oid, coalesce((SELECT typname FROM pg_type WHERE oid = t.typelem), t.typname) FROM pg_type t WHERE oid >= 16384
     ) used (class, oid, name)
JOIN pg_depend d ON d.refclassid = used.class AND d.refobjid = used.oid AND d.deptype = 'n'
LEFT JOIN LATERAL (
    SELECT proname, 'function' FROM pg_proc WHERE d.classid = 'pg_proc'::regclass AND oid = d.objid
    UNION ALL
    SELECT typname, 'type' FROM pg_type WHERE oid = CASE d.classid
        WHEN 'pg_type'::regclass THEN d.objid
        WHEN 'pg_constraint'::regclass THEN (SELECT contypid FROM pg_constraint WHERE oid = d.objid) END
    UNION ALL
    SELECT relname, CASE WHEN d.classid = 'pg_class'::regclass AND d.objsubid > 0 THEN 'columns' ELSE 'relation' END FROM pg_class WHERE oid = CASE d.classid
        WHEN 'pg_class'::regclass THEN coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = d.objid), d.objid)
        WHEN 'pg_constraint'::regclass THEN (SELECT conrelid FROM pg_constraint WHERE oid = d.objid)
        WHEN 'pg_trigger'::regclass THEN (SELECT tgrelid FROM pg_trigger WHERE oid = d.objid)
        WHEN 'pg_rewrite'::regclass THEN (SELECT ev_class FROM pg_rewrite WHERE oid = d.objid)
        WHEN 'pg_attrdef'::regclass THEN (SELECT adrelid FROM pg_attrdef WHERE oid = d.objid)
        WHEN 'pg_policy'::regclass THEN (SELECT polrelid FROM pg_policy WHERE oid = d.objid) END
) u (name, kind) ON true
WHERE NOT EXISTS (SELECT FROM pg_depend own WHERE own.classid = used.class AND own.objid = used.oid AND own.deptype = 'e')
