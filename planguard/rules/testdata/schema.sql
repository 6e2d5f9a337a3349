CREATE TABLE teams (id int PRIMARY KEY, name text NOT NULL, plan int NOT NULL);
INSERT INTO teams SELECT i, 'team ' || i, i % 10 FROM generate_series(1, 500) i;

CREATE TABLE colours (id int PRIMARY KEY, name text NOT NULL);
INSERT INTO colours SELECT i, 'colour ' || i FROM generate_series(1, 8) i;

CREATE TABLE users (id int PRIMARY KEY, email text NOT NULL, team_id int NOT NULL);
INSERT INTO users SELECT i, i || '@example.com', i % 500 + 1 FROM generate_series(1, 3000) i;

-- city determines country, which the planner does not know.
CREATE TABLE events (
    id int PRIMARY KEY, team_id int NOT NULL, user_id int NOT NULL,
    kind int NOT NULL, city int NOT NULL, country int NOT NULL, note text NOT NULL
);
INSERT INTO events
SELECT i, i % 500 + 1, i % 3000 + 1, i % 20, i % 50, i % 50, md5(i::text) FROM generate_series(1, 30000) i;
CREATE INDEX events_kind ON events (kind);
CREATE INDEX events_user ON events (user_id);
ALTER TABLE events ADD FOREIGN KEY (team_id) REFERENCES teams ON DELETE CASCADE, ADD FOREIGN KEY (user_id) REFERENCES users ON DELETE CASCADE;

-- Enough pages to overflow the smallest work_mem with a bitmap.
CREATE TABLE pages (id int, bucket int, body text) WITH (fillfactor = 10);
INSERT INTO pages SELECT i, i % 2, repeat('x', 300) FROM generate_series(1, 4000) i;
CREATE INDEX ON pages (bucket);
CREATE INDEX ON pages USING brin (id) WITH (pages_per_range = 4);

CREATE TABLE readings (id int, sensor int) PARTITION BY HASH (id);
DO $$ BEGIN
    FOR n IN 0..7 LOOP
        EXECUTE format('CREATE TABLE readings_p%s PARTITION OF readings FOR VALUES WITH (MODULUS 8, REMAINDER %s)', n, n);
    END LOOP;
END $$;
INSERT INTO readings SELECT i, i % 1000 FROM generate_series(1, 16000) i;
