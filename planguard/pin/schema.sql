CREATE SCHEMA _planguard;
GRANT USAGE ON SCHEMA _planguard TO PUBLIC;
CREATE SEQUENCE _planguard.chance;
GRANT USAGE ON SEQUENCE _planguard.chance TO PUBLIC;

-- PL/pgSQL, because the planner would fold an SQL function into a constant and
-- then prove more about it than it can about the real clock.
DO $do$
DECLARE f record;
BEGIN
    FOR f IN SELECT * FROM (VALUES
        ('now()', 'timestamptz'), ('transaction_timestamp()', 'timestamptz'), ('statement_timestamp()', 'timestamptz'),
        ('"current_timestamp"()', 'timestamptz'), ('"current_timestamp"(int)', 'timestamptz'),
        ('"localtimestamp"()', 'timestamp'), ('"localtimestamp"(int)', 'timestamp'),
        ('"current_time"()', 'timetz'), ('"current_time"(int)', 'timetz'),
        ('"localtime"()', 'time'), ('"localtime"(int)', 'time'),
        ('"current_date"()', 'date')) v (name, type)
    LOOP
        EXECUTE format('CREATE FUNCTION _planguard.%s RETURNS %s LANGUAGE plpgsql STABLE PARALLEL SAFE COST 1 AS %L',
            f.name, f.type, format('BEGIN RETURN %L::timestamptz::%s; END', '{now}', f.type));
    END LOOP;
    FOR f IN SELECT * FROM (VALUES ('gen_random_uuid', 4), ('uuid_generate_v4', 4), ('uuidv4', 4), ('uuidv7', 7)) v (name, version)
    LOOP
        EXECUTE format('CREATE FUNCTION _planguard.%s() RETURNS uuid LANGUAGE plpgsql VOLATILE COST 1 AS %L', f.name,
            format($$BEGIN RETURN overlay(overlay(md5('pin' || nextval('_planguard.chance')) PLACING '%s' FROM 13) PLACING '8' FROM 17)::uuid; END$$, f.version));
    END LOOP;
END $do$;

CREATE FUNCTION _planguard.pg_sleep(double precision) RETURNS void LANGUAGE plpgsql VOLATILE AS 'BEGIN END';
CREATE FUNCTION _planguard.pg_sleep_for(interval) RETURNS void LANGUAGE plpgsql VOLATILE AS 'BEGIN END';
