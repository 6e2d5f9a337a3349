CREATE SCHEMA _planguard;
GRANT USAGE ON SCHEMA _planguard TO PUBLIC;
CREATE SEQUENCE _planguard.chance;
GRANT ALL ON SEQUENCE _planguard.chance TO PUBLIC;

-- The clock is moved by replacing this function.
CREATE FUNCTION _planguard.instant() RETURNS timestamptz LANGUAGE sql STABLE PARALLEL SAFE
AS $$SELECT '2026-01-15T12:00:00Z'::pg_catalog.timestamptz$$;

-- nextval would change what lastval() returns.
CREATE FUNCTION _planguard.draw(version int) RETURNS uuid LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    n int8 := setval('_planguard.chance', coalesce(pg_sequence_last_value('_planguard.chance'), 0) + 1);
    digits text := md5('pin' || n);
BEGIN
    IF version = 7 THEN -- these ascend
        digits := overlay(digits PLACING lpad(to_hex(1768478400000 + n), 12, '0') FROM 1);
    END IF;
    RETURN overlay(overlay(digits PLACING version::text FROM 13) PLACING '8' FROM 17)::uuid;
END $$;

-- The stand-ins are in PL/pgSQL, because the planner would fold an SQL function
-- into a constant and then prove more about it than it can about the real clock.
DO $do$
DECLARE
    f record;
    original regprocedure;
    superuser bool := current_setting('is_superuser');
    stable text := 'STABLE PARALLEL SAFE';
    instant text := '_planguard.instant()';
    -- Within a transaction, this clock runs.
    running text := format('%s + (pg_catalog.%2$sclock_timestamp() - pg_catalog.%2$snow())', instant, CASE WHEN superuser THEN 'planguard_' END);
    template text := 'CREATE FUNCTION %I.%I(%s) RETURNS %s LANGUAGE plpgsql STRICT COST 1 %s AS %L';
BEGIN
    FOR f IN SELECT * FROM (VALUES
        ('now', '', 'timestamptz', stable, instant, true),
        ('transaction_timestamp', '', 'timestamptz', stable, instant, true),
        ('statement_timestamp', '', 'timestamptz', stable, instant, true),
        ('clock_timestamp', '', 'timestamptz', 'PARALLEL SAFE', running, true),
        ('timeofday', '', 'text', 'PARALLEL SAFE', format('to_char(%s, %L)', running, 'Dy Mon DD HH24:MI:SS.US YYYY TZ'), true),
        ('age', 'timestamptz', 'interval', stable, format('pg_catalog.age(%s::date::timestamptz, $1)', instant), true),
        ('age', 'timestamp', 'interval', stable, format('pg_catalog.age(%s::date::timestamp, $1)', instant), true),
        ('current_timestamp', '', 'timestamptz', stable, instant, true),
        ('current_timestamp', 'int', 'timestamptz', stable, instant, true),
        ('localtimestamp', '', 'timestamp', stable, instant || '::timestamp', true),
        ('localtimestamp', 'int', 'timestamp', stable, instant || '::timestamp', true),
        ('current_time', '', 'timetz', stable, instant || '::timetz', true),
        ('current_time', 'int', 'timetz', stable, instant || '::timetz', true),
        ('localtime', '', 'time', stable, instant || '::time', true),
        ('localtime', 'int', 'time', stable, instant || '::time', true),
        ('current_date', '', 'date', stable, instant || '::date', true),
        ('gen_random_uuid', '', 'uuid', '', '_planguard.draw(4)', false),
        ('uuid_generate_v1', '', 'uuid', '', '_planguard.draw(1)', false),
        ('uuid_generate_v1mc', '', 'uuid', '', '_planguard.draw(1)', false),
        ('uuid_generate_v4', '', 'uuid', '', '_planguard.draw(4)', false),
        ('uuidv4', '', 'uuid', '', '_planguard.draw(4)', false),
        ('uuidv7', '', 'uuid', '', '_planguard.draw(7)', false),
        ('uuidv7', 'interval', 'uuid', '', '_planguard.draw(7)', false),
        ('pg_sleep', 'float8', 'void', '', '', false),
        ('pg_sleep_for', 'interval', 'void', '', '', false),
        ('pg_sleep_until', 'timestamptz', 'void', '', '', false)
    ) v (name, argument, type, traits, value, clock)
    LOOP
        EXECUTE format(template, '_planguard', f.name, f.argument, f.type, f.traits, format('BEGIN RETURN %s; END', f.value));
        original := to_regprocedure(format('pg_catalog.%I(%s)', f.name, f.argument));
        CONTINUE WHEN original IS NULL OR NOT superuser;
        -- A superuser can put the stand-in in the original's place. To a
        -- migration, it still tells the real time, as CURRENT_TIMESTAMP does.
        EXECUTE format('ALTER FUNCTION %s RENAME TO %I', original, 'planguard_' || f.name);
        EXECUTE format(template, 'pg_catalog', f.name, f.argument, f.type, f.traits, format('BEGIN %s RETURN %s; END',
            CASE WHEN f.clock THEN format($$IF current_setting('planguard.migrating', true) = 'on' THEN RETURN pg_catalog.%I(%s); END IF;$$,
                'planguard_' || f.name, CASE WHEN f.argument <> '' THEN '$1' END) END, f.value));
    END LOOP;
    IF NOT superuser THEN
        RETURN;
    END IF;

    -- An extension's functions are replaced as soon as it is created.
    CREATE FUNCTION _planguard.adopt() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog AS $$
    DECLARE f record;
    BEGIN
        FOR f IN SELECT p.oid::regprocedure AS name, s.prosrc FROM pg_proc s JOIN pg_proc p USING (proname, proargtypes, prorettype)
                 WHERE s.pronamespace = '_planguard'::regnamespace AND s.prorettype = 'uuid'::regtype AND p.probin IS NOT NULL
        LOOP
            EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS uuid LANGUAGE plpgsql COST 1 AS %L', f.name, f.prosrc);
        END LOOP;
    END $$;
    CREATE EVENT TRIGGER _planguard ON ddl_command_end WHEN TAG IN ('CREATE EXTENSION') EXECUTE FUNCTION _planguard.adopt();
    ALTER EXTENSION plpgsql ADD EVENT TRIGGER _planguard; -- which keeps it out of dumps
END $do$;

-- These do not read the clock, and only complete the family of the two that do.
CREATE FUNCTION _planguard.age(timestamptz, timestamptz) RETURNS interval LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN pg_catalog.age($1, $2);
CREATE FUNCTION _planguard.age(timestamp, timestamp) RETURNS interval LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN pg_catalog.age($1, $2);
CREATE FUNCTION _planguard.age(xid) RETURNS int LANGUAGE sql STABLE RETURN pg_catalog.age($1)
