CREATE EXTENSION citext;
CREATE TYPE state AS ENUM ('draft', 'sent', 'late', 'paid');

CREATE TABLE accounts (
    id        int PRIMARY KEY,
    email     varchar(80) NOT NULL UNIQUE,
    name      text NOT NULL,
    handle    text COLLATE "C" NOT NULL,
    code      char(8) NOT NULL,
    labels    text[] NOT NULL,
    profile   jsonb NOT NULL,
    bio       text NOT NULL,
    joined_at timestamptz NOT NULL,
    seen_at   timestamp,
    trial     int4range NOT NULL
);
INSERT INTO accounts
SELECT i, i || '@example.com', initcap(md5(i::text)), md5('h' || i), lpad(i::text, 8, '0'), ARRAY['l' || i, 'all'],
       jsonb_build_object('ref', 'r' || i, 'k' || i, true), 'likes w' || i,
       timestamptz '2020-01-01 00:00Z' + i * interval '1 hour', timestamp '2020-01-01' + i * interval '1 hour', int4range(i, i + 2)
FROM generate_series(1, 5000) i;

CREATE TABLE invoices (
    id         int PRIMARY KEY,
    account_id int NOT NULL,
    region     int NOT NULL,
    number     text NOT NULL,
    state      state NOT NULL,
    urgent     boolean NOT NULL,
    cents      int NOT NULL,
    sent_at    timestamptz NOT NULL,
    voided_at  timestamptz
);
INSERT INTO invoices
SELECT i, i % 2500 + 1, i % 10, 'N' || i, CASE WHEN i % 97 = 0 THEN 'late' ELSE 'paid' END::state, i % 499 = 0, i * 7 % 10000,
       timestamptz '2020-01-01 00:00Z' + i * interval '1 hour', CASE WHEN i % 997 <> 0 THEN timestamptz '2024-01-01' END
FROM generate_series(1, 10000) i;

CREATE TABLE lines (invoice_id int NOT NULL, item_id int NOT NULL, amount int NOT NULL, PRIMARY KEY (invoice_id, item_id));
INSERT INTO lines SELECT i, i % 5000 + 1, 1 FROM generate_series(1, 10000) i;
ALTER TABLE lines ADD FOREIGN KEY (invoice_id) REFERENCES invoices ON DELETE CASCADE;

CREATE SCHEMA "Sales";
CREATE TABLE "Sales"."Order" (id int, "user" int, "Zip ""Code""" text);
INSERT INTO "Sales"."Order" SELECT i, i, 'z' || i FROM generate_series(1, 5000) i;
CREATE TABLE "Sales".lines AS SELECT i AS id, i AS amount FROM generate_series(1, 10000) i;

CREATE TABLE readings (id int, sensor int, note text) PARTITION BY HASH (id);
DO $$ BEGIN
    FOR n IN 0..3 LOOP
        EXECUTE format('CREATE TABLE readings_p%s PARTITION OF readings FOR VALUES WITH (MODULUS 4, REMAINDER %s)', n, n);
    END LOOP;
END $$;
INSERT INTO readings SELECT i, i % 5000, md5(i::text) FROM generate_series(1, 10000) i;

CREATE FUNCTION tidy(raw text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN btrim(raw); END';
CREATE SCHEMA _planguard;
CREATE FUNCTION _planguard.now() RETURNS timestamptz LANGUAGE plpgsql STABLE COST 1 AS $$BEGIN RETURN '2020-01-03'; END$$;
