-- Skewed rows, for {n} orders. The keys are right by construction.
SET session_replication_role = replica;
SELECT setseed(0.5);
INSERT INTO countries SELECT 'c' || i, 'Country ' || i FROM generate_series(0, 49) i;
INSERT INTO customers
SELECT i, md5(i::text)::uuid, 'User' || i || '@example.com', 'c' || floor(50 * random() ^ 5), floor(4 * random() ^ 6),
       CASE WHEN random() < 0.02 THEN timestamptz '2025-06-01' END, timestamptz '2023-01-01' + i * interval '1000 days' / ({n} / 5)
FROM generate_series(1, {n} / 5) i;
INSERT INTO products
SELECT i, 'product ' || i, floor(200 * random() ^ 3), 1 + 500 * random() ^ 2,
       ARRAY['t' || floor(300 * random() ^ 4), 'u' || floor(2000 * random())], jsonb_build_object('size', floor(40 * random() ^ 3))
FROM generate_series(1, {n} / 20) i;
INSERT INTO orders
SELECT i, 1 + floor({n} / 5 * random() ^ 4),
       CASE WHEN r < 0.002 THEN 'open' WHEN r < 0.012 THEN 'refunded' WHEN r < 0.09 THEN 'paid' ELSE 'shipped' END::order_state,
       CASE WHEN s < 0.8 THEN 'web' WHEN s < 0.995 THEN 'app' ELSE 'phone' END, 1000 * random() ^ 3,
       CASE WHEN random() < 0.05 THEN floor(1000 * random()) END, CASE WHEN random() < 0.3 THEN md5(i::text) END,
       timestamptz '2024-01-01' + i * interval '700 days' / {n}
FROM (SELECT i, random() AS r, random() AS s FROM generate_series(1, {n}) i) g;
INSERT INTO items SELECT 1 + i / 2, i % 2, 1 + floor({n} / 20 * random() ^ 3), 1 + floor(5 * random() ^ 2) FROM generate_series(0, {n} * 2 - 1) i;
INSERT INTO events SELECT i, 1 + floor({n} / 5 * random() ^ 2), floor(20 * random() ^ 4), date '2024-01-01' + (729 * sqrt(i::float8 / ({n} / 2)))::int
FROM generate_series(1, {n} / 2) i;
INSERT INTO bookings SELECT i, floor(100 * random()), int4range(i * 10, i * 10 + 1 + (200 * random())::int),
       to_tsvector('simple', 'room w' || floor(500 * random() ^ 3)) FROM generate_series(1, {n} / 20) i;
RESET session_replication_role;
