-- {n} even rows a table, which have nothing in common with production's.
INSERT INTO countries SELECT 'code ' || i, 'name ' || i FROM generate_series(1, {n}) i;
INSERT INTO customers SELECT i, md5('s' || i)::uuid, 'mail ' || i, 'code ' || i, i, NULL, timestamptz '2026-01-15' - i * interval '1 minute' FROM generate_series(1, {n}) i;
INSERT INTO products SELECT i, 'name ' || i, i, i, ARRAY['tag ' || i], jsonb_build_object('key', i) FROM generate_series(1, {n}) i;
INSERT INTO orders SELECT i, i, (enum_range(NULL::order_state))[1 + i % 4], 'channel ' || i, i, i, 'note ' || i, timestamptz '2026-01-15' - i * interval '1 minute'
FROM generate_series(1, {n}) i;
INSERT INTO items SELECT i, 1, i, i FROM generate_series(1, {n}) i;
INSERT INTO events SELECT i, i, i, date '2024-01-01' + i % 730 FROM generate_series(1, {n}) i;
INSERT INTO bookings SELECT i, i, int4range(i, i + 1), to_tsvector('simple', 'word' || i) FROM generate_series(1, {n}) i;
