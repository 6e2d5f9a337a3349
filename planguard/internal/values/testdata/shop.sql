CREATE TYPE state AS ENUM ('open', 'paid', 'void');
CREATE DOMAIN handle AS text CHECK (VALUE ~ '^u_[a-z0-9]{6}$');

CREATE TABLE people (
    id         bigserial PRIMARY KEY,
    uid        uuid NOT NULL UNIQUE,
    handle     handle NOT NULL UNIQUE,
    email      varchar(24) NOT NULL CHECK (email LIKE '%@example.com'),
    name       text NOT NULL,
    "Is Admin" boolean NOT NULL DEFAULT false,
    tags       text[] NOT NULL DEFAULT '{}',
    prefs      jsonb NOT NULL DEFAULT '{}',
    bio        tsvector,
    deleted_at timestamptz
);
CREATE UNIQUE INDEX ON people (lower(email)) WHERE deleted_at IS NULL;
INSERT INTO people (uid, handle, email, name, "Is Admin", tags, prefs, bio, deleted_at)
SELECT md5(n::text)::uuid, 'u_' || left(md5(n::text), 6), 'p' || n || '@example.com', 'O''Name\_%' || n || '.', n % 300 = 0,
       ARRAY['all', 'tag ' || n], jsonb_build_object('a', 1, 'k' || n, 'v' || n, 'owner', 'o' || n),
       to_tsvector('simple', 'about word' || n), CASE WHEN n <= 100 THEN timestamptz '2025-01-01Z' END
FROM generate_series(1, 1000) n;

CREATE TABLE profiles (person_id bigint PRIMARY KEY REFERENCES people ON DELETE CASCADE, motto text);
INSERT INTO profiles SELECT n, 'motto ' || n FROM generate_series(1, 700) n;

CREATE TABLE orders (
    id        serial PRIMARY KEY,
    person_id bigint NOT NULL REFERENCES people,
    state     state NOT NULL DEFAULT 'open',
    total     numeric(8, 2) NOT NULL CHECK (total > 0),
    placed_at timestamptz NOT NULL DEFAULT '2026-01-15Z',
    paid_at   timestamptz,
    reason    text,
    CHECK ((state = 'paid') = (paid_at IS NOT NULL)),
    CHECK ((state = 'void') = (reason IS NOT NULL))
);
CREATE INDEX ON orders (person_id);
INSERT INTO orders (person_id, state, total, placed_at, paid_at, reason)
SELECT (n + 4) / 5, s, n, at, CASE s WHEN 'paid' THEN at END, CASE s WHEN 'void' THEN 'reason ' || n END
FROM generate_series(1, 2000) n,
     LATERAL (SELECT CASE WHEN n % 500 = 0 THEN 'void' WHEN n % 2 = 0 THEN 'paid' ELSE 'open' END::state,
                     timestamptz '2026-01-15 12:00Z' - (n * 7 % 2000 + 1) * interval '6 hours') v (s, at);

CREATE TABLE items (sku char(6) PRIMARY KEY, title text NOT NULL);
INSERT INTO items SELECT 'S' || to_char(n, 'FM00000'), 'item ' || n FROM generate_series(1, 500) n;

CREATE TABLE lines (
    order_id int NOT NULL REFERENCES orders ON DELETE CASCADE,
    sku      char(6) NOT NULL REFERENCES items,
    quantity smallint NOT NULL CHECK (quantity BETWEEN 1 AND 9),
    PRIMARY KEY (order_id, sku)
);
INSERT INTO lines SELECT o, 'S' || to_char(o % 200 + k, 'FM00000'), k FROM generate_series(301, 1000) o, generate_series(1, 2) k;

CREATE TABLE refunds (order_id int, sku char(6), FOREIGN KEY (order_id, sku) REFERENCES lines);
INSERT INTO refunds SELECT order_id, sku FROM lines WHERE order_id < 600;

CREATE TABLE events (at timestamptz NOT NULL, seq int NOT NULL, kind text NOT NULL, PRIMARY KEY (at, seq)) PARTITION BY RANGE (at);
CREATE TABLE events_a PARTITION OF events FOR VALUES FROM ('2025-01-01Z') TO ('2025-07-01Z');
CREATE TABLE events_b PARTITION OF events FOR VALUES FROM ('2025-07-01Z') TO ('2026-01-01Z');
INSERT INTO events SELECT timestamptz '2025-01-01Z' + n * interval '8 hours', n, CASE WHEN n % 50 = 0 THEN 'rare' ELSE 'usual' END
FROM generate_series(1, 1000) n;

CREATE TABLE bookings (during tstzrange NOT NULL, EXCLUDE USING gist (during WITH &&));
INSERT INTO bookings SELECT tstzrange(d, d + interval '20 hours') FROM generate_series(timestamptz '2025-01-01Z', '2025-12-31Z', '1 day') d;

CREATE TABLE notes (id uuid PRIMARY KEY, person_id bigint NOT NULL REFERENCES people, body text NOT NULL, state state NOT NULL);

CREATE VIEW receipts (number, buyer, total) AS
SELECT o.id, p.email, o.total FROM orders o JOIN people p ON p.id = o.person_id WHERE o.state = 'paid' AND p.deleted_at IS NULL;

CREATE FUNCTION tidy(text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN btrim($1); END';
CREATE FUNCTION orders_of(bigint) RETURNS SETOF orders LANGUAGE sql STABLE AS 'SELECT * FROM orders WHERE person_id = $1';
ANALYZE;
