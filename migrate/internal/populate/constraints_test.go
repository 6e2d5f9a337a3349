package populate_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
)

// schemaCase is a schema that must be filled, and what must then be true.
type schemaCase struct {
	name, schema string
	extension    string
	holds        []string // queries that return true
}

func runCases(t *testing.T, cases []schemaCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if c.extension != "" && !scratchtest.HasExtension(t, c.extension) {
				t.Skip("the server lacks " + c.extension)
			}
			db := open(t, c.schema)
			db.fill()
			db.requireFilled()
			for _, query := range c.holds {
				require.Equal(t, "t", db.text(query), query)
			}
			require.Empty(t, db.fill(), "a second fill has nothing to do")
		})
	}
}

func TestTypes(t *testing.T) {
	t.Parallel()
	runCases(t, []schemaCase{
		{name: "built_in", schema: `
			CREATE TYPE mood AS ENUM ('sad', 'it''s "ok"', 'a\b');
			CREATE TYPE pair AS (a int, b text, c mood);
			CREATE TYPE floats AS RANGE (subtype = float8);
			CREATE TABLE t (
				a int2 NOT NULL, b int4 NOT NULL, c int8 NOT NULL, d numeric NOT NULL, e numeric(3,2) NOT NULL, f numeric(2) NOT NULL,
				g real NOT NULL, h money NOT NULL, i char NOT NULL, j varchar(3) NOT NULL, k "char" NOT NULL, l name NOT NULL,
				m date NOT NULL, n time NOT NULL, o timetz NOT NULL, p timestamp(0) NOT NULL, q interval NOT NULL, r bytea NOT NULL,
				s json NOT NULL, u xml NOT NULL, v inet NOT NULL, w cidr NOT NULL, x macaddr NOT NULL, y macaddr8 NOT NULL,
				z bit(5) NOT NULL, aa varbit NOT NULL, ab point NOT NULL, ac box NOT NULL, ad polygon NOT NULL, ae circle NOT NULL,
				af line NOT NULL, ag path NOT NULL, ah tsquery NOT NULL, ai int4range NOT NULL, aj daterange NOT NULL,
				ak tstzmultirange NOT NULL, al floats NOT NULL, am mood NOT NULL, an mood[] NOT NULL, ao pair NOT NULL, ap pair[] NOT NULL,
				aq jsonb[] NOT NULL, ar varchar(2)[] NOT NULL, "as" regclass NOT NULL, at pg_lsn NOT NULL, au jsonpath NOT NULL,
				av oid NOT NULL, aw numeric(3,-2) NOT NULL, ax box[] NOT NULL, "Odd ""name" text NOT NULL, ay regconfig NOT NULL)`,
			holds: []string{"SELECT count(*) = 500 AND count(DISTINCT am) = 3 FROM t"}},
		{name: "domains", schema: `
			CREATE DOMAIN slug AS text CHECK (VALUE ~ '^(?=.{3,30}$)[a-z](-?[a-z0-9]+)+$');
			CREATE DOMAIN code AS varchar(8) NOT NULL CHECK (VALUE ~ '^[A-Z]{2}-\d{4}$');
			CREATE DOMAIN local_code AS code CHECK (VALUE <> 'AA-0000');
			CREATE DOMAIN share AS numeric(4,3) CHECK (VALUE > 0 AND VALUE < 1);
			CREATE TABLE t (slug slug PRIMARY KEY, code local_code UNIQUE, share share NOT NULL, codes code[] NOT NULL)`,
			holds: []string{"SELECT count(*) = 500 FROM t", "SELECT count(DISTINCT share) > 100 FROM t", "SELECT min(cardinality(codes)) > 0 FROM t"}},
		{name: "extensions", extension: "ltree", schema: `
			CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE EXTENSION cube;
			CREATE TABLE t (email citext UNIQUE NOT NULL, h hstore NOT NULL, l ltree NOT NULL, c cube NOT NULL)`,
			holds: []string{"SELECT count(*) = 500 FROM t"}},
		{name: "generated_and_identity", schema: `
			CREATE SEQUENCE shared;
			CREATE TABLE t (
				id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, other_id bigint NOT NULL DEFAULT nextval('shared'),
				price int NOT NULL, quantity int NOT NULL CHECK (quantity BETWEEN 1 AND 9), doc jsonb NOT NULL, digits text NOT NULL,
				total int GENERATED ALWAYS AS (price * quantity) STORED CHECK (total > 0),
				owner uuid GENERATED ALWAYS AS ((doc ->> 'owner')::uuid) STORED NOT NULL UNIQUE,
				number int GENERATED ALWAYS AS (digits::int) STORED)`,
			holds: []string{"SELECT count(*) = 500 FROM t", "SELECT nextval('t_id_seq') = 501 AND nextval('shared') = 501"}},
		{name: "no_columns_to_fill", schema: "CREATE TABLE t (); CREATE TABLE u (one int GENERATED ALWAYS AS (1) STORED)"},
	})
}

func TestChecks(t *testing.T) {
	t.Parallel()
	runCases(t, []schemaCase{
		{name: "lists_and_ranges", schema: `
			CREATE TABLE t (
				status varchar(10) NOT NULL CHECK (status IN ('new', 'open', '')), level int NOT NULL CHECK (level IN (1, 2, 5)),
				stars int2 NOT NULL CHECK (stars BETWEEN 1 AND 5), debt int NOT NULL CHECK (debt < 0), big int8 NOT NULL CHECK (big > 1e12),
				lat float8 NOT NULL CHECK (lat BETWEEN -90 AND 90), ratio real NOT NULL CHECK (ratio >= 0 AND ratio <= 1),
				step int NOT NULL CHECK (step % 15 = 0), port int NOT NULL UNIQUE CHECK (port BETWEEN 20000 AND 65535),
				kind text CHECK (kind = ANY ('{a,"b c"}'::text[])), born date NOT NULL CHECK (born < '2001-01-01'),
				month date NOT NULL CHECK (extract(day FROM month) = 1), soon timestamptz NOT NULL CHECK (soon > now()),
				tags text[] NOT NULL CHECK (tags <@ ARRAY['x', 'y'] AND cardinality(tags) > 0), trio int[] NOT NULL CHECK (cardinality(trio) = 3))`,
			holds: []string{
				"SELECT count(*) = 500 FROM t",
				"SELECT ARRAY[count(DISTINCT status), count(DISTINCT level), count(DISTINCT stars), count(DISTINCT kind)] = '{3,3,5,2}' FROM t",
				"SELECT least(count(DISTINCT debt), count(DISTINCT big), count(DISTINCT ratio), count(DISTINCT step)) > 350 FROM t",
			}},
		{name: "text_shapes", schema: `
			CREATE FUNCTION is_email(text) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN $1 ~ '^[^@]+@[^@]+\.[a-z]+$';
			CREATE TABLE t (
				channel text NOT NULL UNIQUE CHECK (channel ~ '^#[a-z0-9æøå_-]{2,80}$'), hash text NOT NULL UNIQUE CHECK (hash ~ '^[0-9a-f]{64}$'),
				phone text NOT NULL UNIQUE CHECK (phone ~ '^\+[1-9]\d{7,14}$'), key text NOT NULL UNIQUE CHECK (key LIKE 'sk\_%' AND length(key) = 20),
				currency char(3) NOT NULL CHECK (currency = upper(currency)), pin text NOT NULL CHECK (length(pin) = 4),
				essay text NOT NULL CHECK (length(essay) > 100), contact text NOT NULL CHECK (is_email(contact)),
				colour text NOT NULL CHECK (colour SIMILAR TO '#[0-9A-F]{6}'), version text NOT NULL CHECK (version ~* '^v\d+\.\d+(\.\d+)?$'),
				path text NOT NULL CHECK (starts_with(path, '/')), mac bytea NOT NULL CHECK (octet_length(mac) = 16))`,
			holds: []string{"SELECT count(*) = 500 AND least(count(DISTINCT pin), count(DISTINCT version), count(DISTINCT path)) > 350 FROM t"}},
		{name: "json_shapes", schema: `
			CREATE TABLE t (
				list jsonb NOT NULL CHECK (jsonb_typeof(list) = 'array' AND jsonb_array_length(list) > 0),
				doc jsonb NOT NULL CHECK (doc ? 'title' AND doc ->> 'kind' IN ('a', 'b') AND jsonb_typeof(doc #> '{in,items}') = 'array'),
				sized jsonb NOT NULL CHECK ((sized ->> 'size')::int > 0), flagged jsonb NOT NULL CHECK (flagged @> '{"on": true}'),
				empty jsonb NOT NULL DEFAULT '[]')`,
			holds: []string{"SELECT count(*) = 500 AND count(DISTINCT doc ->> 'kind') = 2 AND min(jsonb_array_length(empty)) > 0 FROM t"}},
		{name: "orders_between_columns", schema: `
			CREATE TABLE t (
				high int NOT NULL, low int NOT NULL CHECK (low >= 0), middle int NOT NULL, CHECK (low < middle AND middle <= high),
				first_day date NOT NULL, last_day date NOT NULL, CHECK (last_day > first_day),
				starts_at timestamptz NOT NULL, ends_at timestamptz, CHECK (ends_at >= starts_at + interval '20 hours'),
				net numeric NOT NULL, tax numeric NOT NULL, gross numeric NOT NULL, CHECK (gross = net + tax),
				a text NOT NULL, b text NOT NULL, CHECK (a <> b), opens time NOT NULL, closes time NOT NULL, CHECK (opens < closes))`,
			holds: []string{"SELECT count(*) = 500 AND count(ends_at) > 300 AND least(count(DISTINCT low), count(DISTINCT high), count(DISTINCT gross)) > 350 FROM t"}},
		{name: "which_columns_are_null", schema: `
			CREATE TABLE p (id int PRIMARY KEY);
			CREATE TABLE t (
				kind text NOT NULL, p_id int REFERENCES p, issue int, prompt text, builtin boolean NOT NULL,
				CHECK (kind = 'issue' AND p_id IS NOT NULL AND issue IS NOT NULL AND prompt IS NULL
				    OR kind = 'chat' AND p_id IS NULL AND issue IS NULL OR kind = 'prompt' AND prompt IS NOT NULL AND issue IS NULL),
				CHECK (builtin = (kind = 'chat')), a int, b int, c int, CHECK (num_nonnulls(a, b, c) = 1));
			CREATE TABLE wide (a int, b int, c int, d int, e int, f int, g int, h int, i int, j int, k int, l int, m int, n int, o int, p int,
				CHECK (num_nonnulls(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) = 1))`,
			holds: []string{"SELECT count(*) = 500 AND count(DISTINCT kind) = 3 AND least(count(a), count(b), count(c)) > 50 FROM t", "SELECT count(*) = 500 FROM wide"}},
		{name: "one_row", schema: `
			CREATE TABLE a (id boolean PRIMARY KEY DEFAULT true CHECK (id));
			CREATE TABLE b (id int PRIMARY KEY CHECK (id = 1)); INSERT INTO b VALUES (1);
			CREATE TABLE c (x text); CREATE UNIQUE INDEX ON c ((true))`,
			holds: []string{"SELECT count(*) = 1 FROM a, b, c"}},
		{name: "whole_row", schema: `
			CREATE TABLE t (id int PRIMARY KEY);
			CREATE FUNCTION even(t) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN ($1).id % 2 = 0;
			ALTER TABLE t ADD CHECK (even(t))`,
			holds: []string{"SELECT count(*) = 250 FROM t"}},
	})
}

func TestKeys(t *testing.T) {
	t.Parallel()
	runCases(t, []schemaCase{
		{name: "of_references", schema: `
			CREATE TABLE a (id uuid PRIMARY KEY); CREATE TABLE b (name text PRIMARY KEY);
			CREATE TABLE ab (a uuid REFERENCES a, b text REFERENCES b, PRIMARY KEY (a, b));
			CREATE TABLE detail (a uuid, b text, on_ boolean, PRIMARY KEY (a, b, on_), FOREIGN KEY (a, b) REFERENCES ab);
			CREATE TABLE one (a uuid PRIMARY KEY REFERENCES a);
			CREATE TABLE optional_one (a uuid UNIQUE REFERENCES a)`,
			holds: []string{"SELECT count(*) = 500 FROM ab", "SELECT count(*) = 500 FROM detail", "SELECT count(*) = 400 FROM one",
				"SELECT count(*) = 500 AND count(a) = 400 FROM optional_one"}},
		{name: "sharing_a_tenant", schema: `
			CREATE TABLE tenants (id int PRIMARY KEY);
			CREATE TABLE users (tenant int NOT NULL REFERENCES tenants, id uuid, PRIMARY KEY (tenant, id));
			CREATE TABLE projects (tenant int NOT NULL REFERENCES tenants, id text, PRIMARY KEY (tenant, id));
			CREATE TABLE tasks (tenant int NOT NULL REFERENCES tenants, author uuid NOT NULL, project text NOT NULL, helper uuid,
				FOREIGN KEY (tenant, author) REFERENCES users, FOREIGN KEY (tenant, project) REFERENCES projects, FOREIGN KEY (tenant, helper) REFERENCES users);
			CREATE TABLE notes (tenant int, author uuid, FOREIGN KEY (tenant, author) REFERENCES users MATCH FULL)`,
			holds: []string{"SELECT count(helper) = 500 FROM tasks", "SELECT count(author) = 500 FROM notes"}},
		{name: "trees_and_graphs_have_no_loops", schema: `
			CREATE TABLE nodes (id uuid PRIMARY KEY, up uuid REFERENCES nodes CHECK (up <> id));
			CREATE TABLE rooted (id int PRIMARY KEY, up int NOT NULL REFERENCES rooted);
			CREATE TABLE evident (id int PRIMARY KEY, parent_id int NOT NULL);
			CREATE TABLE edges (a uuid REFERENCES nodes, b uuid REFERENCES nodes, PRIMARY KEY (a, b), CHECK (a <> b))`,
			holds: []string{
				"WITH RECURSIVE r AS (SELECT id FROM nodes WHERE up IS NULL UNION SELECT n.id FROM nodes n JOIN r ON up = r.id) SELECT count(*) = 500 FROM r",
				"WITH RECURSIVE r AS ((SELECT id FROM nodes ORDER BY ctid LIMIT 1) UNION SELECT n.id FROM nodes n JOIN r ON up = r.id) SELECT count(*) BETWEEN 10 AND 25 FROM r",
				"SELECT count(up) = 480 FROM nodes", "SELECT count(*) = 480 FROM rooted WHERE up < id", "SELECT count(*) = 480 FROM evident WHERE parent_id < id",
				"WITH RECURSIVE r AS (SELECT a, b FROM edges UNION SELECT r.a, e.b FROM r JOIN edges e ON e.a = r.b) SELECT NOT bool_or(a = b) FROM r",
				"SELECT count(*) > 450 FROM edges",
			}},
		{name: "cycles", schema: `
			CREATE TABLE users (id int PRIMARY KEY, favourite int);
			CREATE TABLE secrets (id int PRIMARY KEY, owner int NOT NULL REFERENCES users, UNIQUE (owner, id));
			ALTER TABLE users ADD FOREIGN KEY (id, favourite) REFERENCES secrets (owner, id);
			CREATE TABLE hen (id uuid PRIMARY KEY, egg text NOT NULL);
			CREATE TABLE egg (id text PRIMARY KEY, hen uuid NOT NULL REFERENCES hen DEFERRABLE INITIALLY DEFERRED);
			ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg DEFERRABLE INITIALLY DEFERRED;
			CREATE TABLE yin (id int PRIMARY KEY, yang int NOT NULL UNIQUE);
			CREATE TABLE yang (id int PRIMARY KEY, yin int NOT NULL UNIQUE REFERENCES yin);
			ALTER TABLE yin ADD FOREIGN KEY (yang) REFERENCES yang`,
			holds: []string{"SELECT count(favourite) = 100 FROM users", "SELECT count(*) = 2 FROM pg_constraint WHERE condeferred",
				"SELECT array_agg(id ORDER BY ctid) = array_agg(id ORDER BY id) FROM users"}},
		{name: "partial_and_expression", schema: `
			CREATE TABLE users (id int PRIMARY KEY);
			CREATE TABLE t (owner int NOT NULL REFERENCES users, is_default boolean NOT NULL, source text NOT NULL, label text NOT NULL,
				team_id uuid, doc jsonb NOT NULL, size int NOT NULL, sent_at timestamptz, country char(1) NOT NULL, region char(1));
			CREATE UNIQUE INDEX ON t (owner) WHERE is_default;
			CREATE UNIQUE INDEX ON t (owner, lower(label));
			CREATE UNIQUE INDEX ON t (owner, country, region) NULLS NOT DISTINCT;
			CREATE INDEX ON t (owner) WHERE source = 'template' AND team_id IS NULL AND size > 1000000;
			CREATE INDEX ON t ((doc ->> 'email'), ((doc -> 'a' ->> 'b')::int))`,
			holds: []string{"SELECT count(*) = 500 AND count(doc ->> 'email') = 500 AND count(DISTINCT doc ->> 'email') > 350 AND count(doc #> '{a,b}') = 500 FROM t",
				"SELECT count(*) > 50 FROM t WHERE is_default",
				"SELECT count(*) BETWEEN 10 AND 50 FROM t WHERE source = 'template' AND team_id IS NULL AND size > 1000000"}},
		{name: "exclusion_and_deferrable", extension: "btree_gist", schema: `
			CREATE EXTENSION btree_gist;
			CREATE TABLE bookings (room_id int NOT NULL, during tstzrange NOT NULL, EXCLUDE USING gist (room_id WITH =, during WITH &&));
			CREATE TABLE shifts (starts_at timestamp NOT NULL, ends_at timestamp NOT NULL, EXCLUDE USING gist (tsrange(starts_at, ends_at) WITH &&));
			CREATE TABLE crowded (day daterange NOT NULL, EXCLUDE USING gist (day WITH &&) DEFERRABLE INITIALLY DEFERRED);
			CREATE TABLE ranks (list_id int NOT NULL, position int NOT NULL, UNIQUE (list_id, position) DEFERRABLE)`,
			holds: []string{"SELECT count(*) = 500 FROM bookings", "SELECT count(*) = 500 FROM shifts", "SELECT count(*) > 300 FROM crowded"}},
		{name: "lookup_rows", schema: `
			CREATE TABLE roles (name text PRIMARY KEY); INSERT INTO roles VALUES ('admin'), ('viewer');
			CREATE TABLE kinds (id serial PRIMARY KEY, label text UNIQUE); INSERT INTO kinds VALUES (1, 'one'), (7, 'seven');
			CREATE TABLE t (role text NOT NULL REFERENCES roles, strict_role text NOT NULL REFERENCES roles CHECK (strict_role IN ('admin', 'viewer', 'gone')))`,
			holds: []string{"SELECT count(*) = 500 FROM kinds", "SELECT label = 'seven' FROM kinds WHERE id = 7", "SELECT nextval('kinds_id_seq') > max(id) FROM kinds",
				"SELECT count(*) FILTER (WHERE role = 'admin') BETWEEN 1 AND 5 AND count(DISTINCT strict_role) = 2 FROM t"}},
	})
}

func TestPartitions(t *testing.T) {
	t.Parallel()
	runCases(t, []schemaCase{
		{name: "around_today", schema: `
			CREATE TABLE t (id int, at timestamptz, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
			DO $$ BEGIN FOR m IN -2..2 LOOP
				EXECUTE format('CREATE TABLE %I PARTITION OF t FOR VALUES FROM (%L) TO (%L)', 't' || m + 2,
					date_trunc('month', now()) + m * interval '1 month', date_trunc('month', now()) + (m + 1) * interval '1 month');
			END LOOP; END $$;
			CREATE INDEX ON t (at);
			CREATE TABLE child (id int NOT NULL, at timestamptz NOT NULL, FOREIGN KEY (id, at) REFERENCES t)`,
			holds: []string{"SELECT count(*) = 500 AND count(DISTINCT tableoid) = 3 AND max(at) <= now() FROM t", "SELECT count(*) = 500 FROM child"}},
		{name: "long_ago_with_a_default", schema: `
			CREATE TABLE t (day date NOT NULL) PARTITION BY RANGE (day);
			CREATE TABLE a PARTITION OF t FOR VALUES FROM ('2019-01-01') TO ('2020-01-01');
			CREATE TABLE b PARTITION OF t FOR VALUES FROM ('2021-01-01') TO ('2022-01-01');
			CREATE TABLE rest PARTITION OF t DEFAULT`,
			holds: []string{"SELECT count(*) > 150 FROM a", "SELECT count(*) > 150 FROM b", "SELECT count(*) BETWEEN 1 AND 100 FROM rest"}},
		{name: "list_then_hash", schema: `
			CREATE TABLE p (id int PRIMARY KEY);
			CREATE TABLE t (id uuid NOT NULL, region text NOT NULL, p int NOT NULL, size int) PARTITION BY LIST (region);
			CREATE TABLE eu PARTITION OF t (CHECK (size < 5), FOREIGN KEY (p) REFERENCES p) FOR VALUES IN ('de', 'fr');
			CREATE TABLE us PARTITION OF t FOR VALUES IN ('us') PARTITION BY HASH (id);
			CREATE TABLE us0 PARTITION OF us FOR VALUES WITH (MODULUS 2, REMAINDER 0);
			CREATE TABLE us1 PARTITION OF us FOR VALUES WITH (MODULUS 2, REMAINDER 1)`,
			holds: []string{"SELECT count(*) = 500 AND count(DISTINCT tableoid) = 3 FROM t"}},
		{name: "numbers", schema: `
			CREATE TABLE t (id bigint PRIMARY KEY) PARTITION BY RANGE (id);
			CREATE TABLE a PARTITION OF t FOR VALUES FROM (1000000) TO (2000000);
			CREATE TABLE b PARTITION OF t FOR VALUES FROM (2000000) TO (MAXVALUE)`,
			holds: []string{"SELECT count(*) = 500 FROM t"}},
	})
}
