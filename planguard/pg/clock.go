package pg

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// OwnSchema is the schema that planguard adds to a scratch database.
const OwnSchema = "_planguard"

//go:embed standins.sql
var standInsSQL string

// StandIns returns the script that takes the clock and chance out of a scratch
// database. Each stand-in for a function such as now(), gen_random_uuid() or
// pg_sleep() has the name, type and volatility of the original, so the planner
// treats it alike. Run by a superuser, the script puts them in the originals' place.
func StandIns() string { return standInsSQL }

// Clock is the standing clock of a scratch database.
type Clock struct {
	// Now is where it stands. It is zero on any other database.
	Now time.Time
	// Originals holds the names, plain and with their schema, under which an original
	// can still be called in place of its stand-in.
	Originals map[string]bool
}

// ReadClock returns the database's clock. It needs no privileges.
func ReadClock(ctx context.Context, conn *pgconn.PgConn) (Clock, error) {
	rows, err := Rows[struct {
		Now   time.Time
		Calls []string
	}](ctx, conn, `
		WITH own AS (SELECT * FROM pg_proc WHERE oid >= 16384 AND pronamespace = to_regnamespace($1)),
		original AS (
		    SELECT p.oid, proname, nspname FROM own JOIN pg_proc p USING (proname, proargtypes) JOIN pg_namespace n ON n.oid = p.pronamespace
		    WHERE p.oid < 16384 AND own.prosqlbody IS NULL OR p.probin IS NOT NULL)
		SELECT split_part(prosrc, '''', 2)::timestamptz AS now, ARRAY(
		    SELECT nspname || '.' || proname FROM original
		    UNION SELECT proname FROM original o WHERE pg_function_is_visible(oid) AND NOT EXISTS (
		        SELECT FROM pg_proc WHERE proname = o.proname AND oid >= 16384 AND probin IS NULL AND pronamespace <> own.pronamespace)) AS calls
		FROM own WHERE proname = 'instant'`, OwnSchema)
	if err != nil {
		return Clock{}, fmt.Errorf("read the clock: %w", err)
	} else if len(rows) == 0 {
		return Clock{}, nil
	}
	c := Clock{Now: rows[0].Now.UTC(), Originals: map[string]bool{}}
	for _, name := range rows[0].Calls {
		c.Originals[name] = true
	}
	return c, nil
}

// Unpin hides the stand-ins in text that came back from the server.
func Unpin(text string) string {
	if !strings.Contains(text, OwnSchema) {
		return text
	}
	var pairs []string
	for _, word := range clockKeywords {
		for _, quote := range []string{"", `"`, `\"`} {
			pairs = append(pairs, OwnSchema+"."+quote+word+quote+"()", strings.ToUpper(word))
		}
	}
	return strings.NewReplacer(append(pairs, OwnSchema+".", "")...).Replace(text)
}
