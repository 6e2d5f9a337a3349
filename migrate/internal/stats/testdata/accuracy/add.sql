CREATE INDEX ON orders (total);
CREATE INDEX ON orders (coupon) WHERE coupon IS NOT NULL;
CREATE INDEX ON orders (channel, created_at) INCLUDE (total);
CREATE INDEX ON products (category, price);
CREATE INDEX ON products (upper(name));
CREATE INDEX ON customers (tier);
CREATE INDEX ON events (kind);
