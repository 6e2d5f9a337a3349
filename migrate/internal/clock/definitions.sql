-- The statements that define anew, as they are, the objects which may read the clock or draw by chance.
WITH definition (statement) AS (
    SELECT pg_get_functiondef(p.oid) FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE p.oid >= 16384 AND lanname IN ('sql', 'plpgsql') AND prokind IN ('f', 'p')
      AND pronamespace NOT IN ('pg_catalog'::regnamespace, $1::regnamespace) AND NOT pg_is_other_temp_schema(pronamespace)
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')
    UNION ALL
    SELECT format('CREATE OR REPLACE VIEW %s %s AS %s', oid::regclass, 'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(oid))
    FROM pg_class WHERE oid >= 16384 AND relkind = 'v' AND relpersistence <> 't'
    UNION ALL
    SELECT format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT %s', adrelid::regclass, attname, pg_get_expr(adbin, 0))
    FROM pg_attrdef, LATERAL (SELECT attname FROM pg_attribute WHERE attrelid = adrelid AND attnum = adnum AND attgenerated = '' OFFSET 0) a
    WHERE adbin::text LIKE '%FUNC%'
    UNION ALL
    SELECT format('ALTER DOMAIN %s SET DEFAULT %s', oid::regtype, pg_get_expr(typdefaultbin, 0))
    FROM pg_type WHERE oid >= 16384 AND typdefaultbin IS NOT NULL
    UNION ALL
    SELECT format('ALTER POLICY %I ON %s %s %s', polname, polrelid::regclass,
                  'USING (' || pg_get_expr(polqual, polrelid) || ')', 'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
    FROM pg_policy
    UNION ALL
    -- To add a CHECK again would validate it. It takes the expression of a twin instead, which only a superuser can arrange.
    SELECT format($$ALTER %s ADD CONSTRAINT planguard_twin CHECK (%s) NOT VALID;
                    UPDATE pg_constraint c SET conbin = twin.conbin FROM pg_constraint twin
                    WHERE c.oid = %s AND (twin.conname, twin.conrelid, twin.contypid) = ('planguard_twin', c.conrelid, c.contypid);
                    ALTER %1$s DROP CONSTRAINT planguard_twin$$,
                  CASE conrelid WHEN 0 THEN 'DOMAIN ' || contypid::regtype ELSE 'TABLE ' || conrelid::regclass END, pg_get_expr(conbin, conrelid), oid)
    FROM pg_constraint WHERE oid >= 16384 AND conbin::text LIKE '%SQLVALUEFUNCTION%'
    OFFSET 0
)
SELECT statement FROM definition
WHERE statement COLLATE "C" ~* 'now|today|tomorrow|yesterday|current_|localtime|_timestamp|timeofday|age *\(|uuid|sleep|tablesample'
