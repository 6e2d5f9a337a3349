package values_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// finds is a query whose first candidate must return or write between min and max rows.
type finds struct {
	name     string
	min, max int
	sql      string
}

func reads() []finds {
	return []finds{
		{"key", 1, 1, `SELECT * FROM people WHERE id = $1`},
		{"same_row", 1, 1, `SELECT * FROM people WHERE $1 = uid AND handle = $2::handle AND "Is Admin" = $3`},
		{"constant_conditions", 1, 1, `SELECT * FROM people WHERE email = $1 AND deleted_at IS NULL AND "Is Admin"`},
		{"clock", 1, 1, `SELECT * FROM orders WHERE id = $1 AND placed_at > now() - interval '1 day'`},
		{"expression", 1, 1, `SELECT * FROM people WHERE lower(name) = lower($1)`},
		{"function", 1, 1, `SELECT * FROM items WHERE title = tidy($1)`},
		{"prefixed", 1, 1, `SELECT * FROM items WHERE title = 'item ' || $1`},
		{"rare_value", 20, 20, `SELECT * FROM events WHERE kind = $1`},
		{"join", 1, 2, `SELECT * FROM people p JOIN orders o ON o.person_id = p.id JOIN lines l ON l.order_id = o.id
			JOIN items USING (sku) WHERE p.email = $1 AND title = $2 AND p.deleted_at IS NULL`},
		{"left_join_filtered", 1, 2, `SELECT * FROM orders o LEFT JOIN lines l ON l.order_id = o.id WHERE o.id = $1 AND l.quantity = $2`},
		{"anti_join", 1, 1, `SELECT * FROM people p LEFT JOIN profiles f ON f.person_id = p.id WHERE p.id = $1 AND f.person_id IS NULL`},
		{"view", 1, 3, `SELECT * FROM receipts WHERE buyer = $1`},
		{"cte", 1, 5, `WITH wanted (who) AS (SELECT $1::uuid), mine AS (SELECT p.* FROM people p, wanted WHERE uid = who)
			SELECT * FROM mine JOIN orders o ON o.person_id = mine.id WHERE o.state = 'void'`},
		{"recursive", 2, 2, `WITH RECURSIVE r AS (SELECT id, 0 AS d FROM people WHERE handle = $1 UNION ALL SELECT id + 1, d + 1 FROM r WHERE d < 1) SELECT * FROM r`},
		{"in_subquery", 1, 9, `SELECT * FROM orders WHERE id IN (SELECT order_id FROM lines WHERE sku = $1) AND state = 'paid'`},
		{"scalar_subquery", 5, 5, `SELECT * FROM orders WHERE person_id = (SELECT id FROM people WHERE email = $1)`},
		{"select_exists", 1, 1, `SELECT FROM (SELECT EXISTS (SELECT FROM lines WHERE order_id = $1 AND sku = $2) AS found) f WHERE found`},
		{"not_exists", 1, 1, `SELECT * FROM people p WHERE id = $1 AND NOT EXISTS (SELECT FROM orders WHERE person_id = p.id)`},
		{"union", 2, 2, `SELECT name FROM people WHERE id = $1 UNION ALL SELECT title FROM items WHERE sku = $2`},
		{"over_union", 1, 2, `SELECT * FROM (SELECT name AS label FROM people UNION SELECT title FROM items) u WHERE label = $1`},
		{"lateral", 1, 1, `SELECT * FROM orders o, LATERAL (SELECT * FROM lines WHERE order_id = o.id AND quantity = $2 ORDER BY sku LIMIT 1) l WHERE o.id = $1`},
		{"aggregate", 1, 1, `SELECT FROM (SELECT count(*) FROM lines WHERE sku = $1 AND quantity = 2) c WHERE count > 0`},
		{"having", 1, 1, `SELECT person_id FROM orders WHERE person_id = $1 GROUP BY 1 HAVING count(*) >= $2`},
		{"rank", 5, 5, `SELECT * FROM (SELECT row_number() OVER (ORDER BY id) AS n FROM orders WHERE person_id = $1) r WHERE n <= $2`},
		{"or", 1, 2, `SELECT * FROM people WHERE email = $1 OR handle = $2`},
		{"not_equal", 4, 5, `SELECT * FROM orders WHERE person_id = $1 AND id <> $2`},
		{"not_in_list", 4, 5, `SELECT * FROM orders WHERE person_id = $1 AND id <> ALL($2::int[])`},

		{"optional_null", 1, 1, `SELECT * FROM orders WHERE ($1::int IS NULL OR id = $1) AND ($2::state IS NULL OR state = $2)`},
		{"optional_empty", 1, 1, `SELECT * FROM people WHERE ($1 = '' OR name = $1) AND (coalesce($2::text[], '{}') = '{}' OR email = ANY($2))`},
		{"optional_coalesce", 1, 1, `SELECT * FROM people WHERE email = coalesce($1, email)`},
		{"optional_case", 1, 1, `SELECT * FROM people WHERE CASE WHEN $1::text IS NOT NULL THEN email = $1 ELSE true END`},
		{"optional_joined", 1, 9, `SELECT * FROM orders o LEFT JOIN lines l ON l.order_id = o.id WHERE $1::bpchar IS NULL OR l.sku = $1`},
		{"optional_exists", 1, 9, `SELECT * FROM orders o WHERE $1::text = '' OR EXISTS (SELECT FROM lines WHERE order_id = o.id AND sku = $1)`},
		{"optional_impossible", 1, 1, `SELECT * FROM orders WHERE id = $1 AND state = 'open' AND ($2::text = '' OR reason = $2)`},
		{"optional_opaque", 1, 1, `SELECT * FROM people WHERE id = $1 AND (cardinality($2::text[]) = 0 OR md5(array_to_string($2, ',')) = name)`},
		{"optional_on_constant", 1, 1, `SELECT * FROM (SELECT id, NULL::text[] AS labels FROM people) p
			WHERE id = $1 AND CASE WHEN array_length($2::text[], 1) > 0 THEN labels && $2 ELSE true END`},
		{"flag", 3, 3, `SELECT * FROM people WHERE NOT $1::boolean OR "Is Admin"`},
		{"flag_required", 1, 1, `SELECT * FROM people WHERE $1::boolean AND id = $2`},
		{"sort_switch", 20, 20, `SELECT * FROM people ORDER BY CASE WHEN $1::text = 'name' THEN name END LIMIT $2 OFFSET $3`},

		{"between", 1, 3, `SELECT * FROM orders WHERE placed_at BETWEEN $1 AND $2`},
		{"half_open", 1, 3, `SELECT * FROM orders WHERE total >= $1 AND total < $2`},
		{"before", 1, 3, `SELECT * FROM orders WHERE placed_at < $1`},
		{"after", 1, 3, `SELECT * FROM orders WHERE id > $1`},
		{"after_partitioned", 1, 3, `SELECT * FROM events WHERE at >= $1`},
		{"day", 1, 5, `SELECT * FROM orders WHERE placed_at::date = $1`},
		{"interval", 1, 3, `SELECT * FROM orders WHERE placed_at > now() - $1::interval`},
		{"older_than_days", 1, 9, `SELECT * FROM orders WHERE placed_at < now() - $1 * interval '1 day'`},
		{"make_interval", 1, 3, `SELECT * FROM orders WHERE placed_at + make_interval(secs => $1) < now()`},
		{"days_as_text", 1, 9, `SELECT * FROM orders WHERE placed_at >= now() - ($1 || ' days')::interval`},
		{"keyset", 1, 5, `SELECT * FROM orders WHERE person_id = $1 AND (placed_at, id) < ($2, $3) ORDER BY placed_at DESC, id DESC LIMIT $4`},
		{"keyset_spelled", 1, 3, `SELECT * FROM people WHERE name > $1 OR (name = $1 AND uid > $2) ORDER BY name, uid`},
		{"page_number", 5, 5, `SELECT * FROM orders WHERE person_id = $1 LIMIT $2 OFFSET ($3::int - 1) * $2`},
		{"range_holds", 1, 1, `SELECT * FROM bookings WHERE during @> $1::timestamptz`},
		{"range_overlaps", 1, 1, `SELECT * FROM bookings WHERE during && tstzrange($1, $2)`},

		{"any", 3, 3, `SELECT * FROM people WHERE name = ANY($1::text[])`},
		{"values_list", 1, 3, `SELECT * FROM items WHERE title IN (VALUES ($1), ($2), ($3))`},
		{"any_coalesced", 3, 3, `SELECT * FROM people WHERE uid = ANY(coalesce($1::uuid[], '{}'))`},
		{"any_split", 1, 1, `SELECT * FROM items WHERE title = ANY(string_to_array($1, ','))`},
		{"json_key_function", 1, 1, `SELECT * FROM people WHERE jsonb_exists(prefs, $1)`},
		{"any_common", 20, 20, `SELECT * FROM events WHERE kind = ANY($1)`},
		{"parallel_unnest", 3, 3, `SELECT * FROM lines JOIN unnest($1::int[], $2::text[]) u (o, s) ON order_id = o AND sku = s`},
		{"unnest_targets", 3, 3, `WITH u AS (SELECT unnest($1::uuid[]) AS uid, unnest($2::handle[]) AS handle) SELECT * FROM people JOIN u USING (uid, handle)`},
		{"contains", 1, 1, `SELECT * FROM people WHERE tags @> $1`},
		{"overlaps", 1, 1, `SELECT * FROM people WHERE $1::text[] && tags`},
		{"element", 1, 1, `SELECT * FROM people WHERE $1 = ANY(tags)`},
		{"json_contains", 1, 1, `SELECT * FROM people WHERE prefs @> $1`},
		{"json_key", 1, 1, `SELECT * FROM people WHERE prefs ? $1`},
		{"json_field", 1, 1, `SELECT * FROM people WHERE prefs ->> 'owner' = $1`},
		{"json_named_field", 1, 1, `SELECT * FROM people WHERE prefs ->> $1 = $2`},
		{"json_built", 1, 1, `SELECT * FROM people WHERE prefs @> jsonb_build_object('owner', $1::text)`},
		{"like", 1, 1, `SELECT * FROM people WHERE name LIKE $1`},
		{"like_inside", 1, 1, `SELECT * FROM people WHERE name ILIKE '%' || $1 || '%'`},
		{"regex", 1, 1, `SELECT * FROM people WHERE name ~ $1`},
		{"strpos", 1, 1, `SELECT * FROM people WHERE strpos(name, $1) > 0`},
		{"text_search", 1, 1, `SELECT * FROM people, plainto_tsquery('simple', $1) q WHERE bio @@ q`},
	}
}

func writes() []finds {
	return []finds{
		{"insert", 1, 1, `INSERT INTO orders (person_id, state, total, paid_at, reason) VALUES ($1, $2, $3, $4, $5)`},
		{"insert_with_constant", 1, 1, `INSERT INTO orders (person_id, state, total, reason) VALUES ($1, 'void', $2, $3)`},
		{"insert_with_default", 1, 1, `INSERT INTO orders (person_id, total, paid_at) VALUES ($1, $2, $3)`},
		{"insert_fresh_keys", 1, 1, `INSERT INTO people (id, uid, handle, email, name) VALUES ($1, $2, $3, lower($4), $5)`},
		{"insert_fixed_width", 1, 1, `INSERT INTO items VALUES ($1, $2) ON CONFLICT DO NOTHING`},
		{"insert_two_rows", 2, 2, `INSERT INTO items VALUES ($1, $2), ($3, $4)`},
		{"insert_unused_pair", 1, 1, `INSERT INTO lines VALUES ($1, $2, $3)`},
		{"insert_unused_parent", 1, 1, `INSERT INTO profiles VALUES ($1, $2)`},
		{"insert_composite_reference", 1, 1, `INSERT INTO refunds VALUES ($1, $2)`},
		{"insert_partitioned", 1, 1, `INSERT INTO events VALUES ($1, $2, $3)`},
		{"insert_excluded", 1, 1, `INSERT INTO bookings VALUES ($1)`},
		{"insert_excluded_bounds", 1, 1, `INSERT INTO bookings VALUES (tstzrange($1, $2))`},
		{"insert_into_empty", 1, 1, `INSERT INTO notes VALUES ($1, $2, $3, $4)`},
		{"insert_select", 1, 1, `INSERT INTO profiles SELECT id, $2 FROM people WHERE email = $1`},
		{"insert_unless_there", 1, 1, `INSERT INTO orders (person_id, total) SELECT $1, $2 WHERE NOT EXISTS (SELECT FROM orders WHERE person_id = $1)`},
		{"insert_unnest", 1, 3, `INSERT INTO lines SELECT $1, * FROM unnest($2::text[], $3::smallint[])`},
		{"insert_records", 1, 3, `INSERT INTO lines SELECT $1, sku, quantity FROM jsonb_to_recordset($2) AS r (sku text, quantity int)`},
		{"insert_chain", 1, 1, `WITH o AS (INSERT INTO orders (person_id, total) VALUES ($1, $2) RETURNING id) INSERT INTO lines SELECT id, $3, $4 FROM o`},
		{"insert_child_first", 1, 1, `WITH l AS (INSERT INTO lines VALUES ($1, $2, 1)) INSERT INTO orders (id, person_id, total) VALUES ($1, $3, $4)`},
		{"insert_id_or_random", 1, 1, `INSERT INTO people (uid, handle, email, name) VALUES (coalesce($1, gen_random_uuid()), $2, $3, $4)`},
		{"upsert", 1, 1, `INSERT INTO profiles VALUES ($1, $2) ON CONFLICT (person_id) DO UPDATE SET motto = $3`},
		{"update", 1, 1, `UPDATE people SET email = $2, handle = coalesce($3, handle) WHERE id = $1`},
		{"update_checked", 1, 1, `UPDATE orders SET state = 'paid', paid_at = now() WHERE id = $1 AND state <> 'paid'`},
		{"update_needs_other_row", 1, 1, `UPDATE orders SET state = 'void', reason = $2 WHERE id = $1 AND state = 'open'`},
		{"update_increment", 1, 1, `UPDATE lines SET quantity = quantity + $3 WHERE order_id = $1 AND sku = $2`},
		{"update_if_changed", 1, 1, `UPDATE items SET title = $2 WHERE sku = $1 AND title IS DISTINCT FROM $2`},
		{"update_from_unnest", 3, 3, `UPDATE items SET title = u.t FROM unnest($1::text[], $2::text[]) u (s, t) WHERE sku = u.s`},
		{"update_tuple", 1, 1, `UPDATE orders SET (total, placed_at) = ($1, $2) WHERE id = $3`},
		{"delete_unreferenced", 1, 1, `DELETE FROM people WHERE id = $1`},
		{"delete_refused_down_a_cascade", 1, 1, `DELETE FROM orders WHERE id = $1 AND id > 300`},
		{"delete_all_but_newest", 4, 4, `DELETE FROM orders WHERE person_id = $1 AND id NOT IN (SELECT id FROM orders WHERE person_id = $1 ORDER BY placed_at DESC LIMIT $2)`},
		{"delete_using", 1, 2, `DELETE FROM lines USING orders o WHERE o.id = order_id AND o.total = $1`},
		{"merge", 1, 1, `MERGE INTO items USING (VALUES ($1::text, $2::text)) v (s, t) ON sku = s
			WHEN MATCHED THEN UPDATE SET title = t WHEN NOT MATCHED THEN INSERT VALUES (s, t)`},
		{"merge_insert", 1, 1, `MERGE INTO items USING (SELECT $1::text AS s) v ON sku = s WHEN NOT MATCHED THEN INSERT VALUES (s, $2)`},
	}
}

func TestFirstCandidateFindsFewRows(t *testing.T) {
	t.Parallel()
	db := open(t, shop)
	for _, c := range append(reads(), writes()...) {
		t.Run(c.name, func(t *testing.T) {
			req := db.request(t, c.sql)
			set := db.first(t, req)
			result := db.run(t, req, set)
			require.NoError(t, result.Err, "%q", texts(set))
			rows := int(result.CommandTag.RowsAffected())
			require.True(t, c.min <= rows && rows <= c.max, "%d rows with %q", rows, texts(set))
		})
	}
}
