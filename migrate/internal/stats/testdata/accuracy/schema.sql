CREATE TYPE order_state AS ENUM ('open', 'paid', 'shipped', 'refunded');
CREATE TABLE countries (code text PRIMARY KEY, name text NOT NULL);
CREATE TABLE customers (
    id bigint PRIMARY KEY, token uuid NOT NULL UNIQUE, email varchar(200) NOT NULL, country text NOT NULL REFERENCES countries,
    tier int NOT NULL, deleted_at timestamptz, created_at timestamptz NOT NULL);
CREATE TABLE products (id int PRIMARY KEY, name text NOT NULL, category int NOT NULL, price numeric(8, 2) NOT NULL, tags text[] NOT NULL, attributes jsonb NOT NULL);
CREATE TABLE orders (
    id bigint PRIMARY KEY, customer_id bigint NOT NULL REFERENCES customers, state order_state NOT NULL, channel text NOT NULL,
    total numeric(10, 2) NOT NULL, coupon int, note text, created_at timestamptz NOT NULL);
CREATE TABLE items (
    order_id bigint REFERENCES orders, line int, product_id int NOT NULL REFERENCES products, quantity int NOT NULL,
    PRIMARY KEY (order_id, line));
CREATE TABLE events (id bigint NOT NULL, customer_id bigint NOT NULL, kind int NOT NULL, day date NOT NULL) PARTITION BY RANGE (day);
CREATE TABLE events_2024 PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE TABLE events_2025 PARTITION OF events FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE TABLE bookings (id int PRIMARY KEY, room int NOT NULL, during int4range NOT NULL, words tsvector NOT NULL);

CREATE UNIQUE INDEX customers_email ON customers (lower(email));
CREATE INDEX customers_email_prefix ON customers (email text_pattern_ops);
CREATE INDEX customers_country ON customers (country);
CREATE INDEX products_tags ON products USING gin (tags);
CREATE INDEX products_attributes ON products USING gin (attributes);
CREATE INDEX products_name ON products USING hash (name);
CREATE INDEX orders_customer ON orders (customer_id, created_at);
CREATE INDEX orders_created ON orders (created_at);
CREATE INDEX orders_state ON orders (state);
CREATE INDEX orders_channel ON orders (channel);
CREATE INDEX orders_open ON orders (created_at) WHERE state = 'open';
CREATE INDEX items_product ON items (product_id);
CREATE INDEX events_customer ON events (customer_id);
CREATE INDEX events_day ON events USING brin (day);
CREATE INDEX bookings_during ON bookings USING gist (during);
CREATE INDEX bookings_words ON bookings USING gin (words);
