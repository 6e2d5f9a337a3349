package values

import (
	"encoding/json"
	"sync"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// mostLookups bounds [Lookups], which starts afresh when it is full.
const mostLookups = 50_000

// Lookups holds the answers to queries of single tables, for as long as those tables
// have the same rows. The zero value is empty. It is safe for concurrent use.
type Lookups struct {
	mu      sync.Mutex
	answers map[string][][]*string
}

func (l *Lookups) load(key string) (rows [][]*string, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	rows, known = l.answers[key]
	return rows, known
}

func (l *Lookups) store(key string, rows [][]*string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.answers == nil || len(l.answers) >= mostLookups {
		l.answers = map[string][][]*string{}
	}
	l.answers[key] = rows
}

// MarshalJSON implements [json.Marshaler].
func (l *Lookups) MarshalJSON() ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return json.Marshal(l.answers)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (l *Lookups) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &l.answers) }

// Share lets the Chooser use and add to the answers of other states of the database.
// Version returns a text that changes whenever a table's rows do, or "" if there is none.
func (c *Chooser) Share(lookups *Lookups, version func(*pg.Table) string) {
	c.shared, c.version = lookups, version
}

// placeOf returns where the answer to a query is kept, and under which key. The query
// reads the rows of one table, or else, if that is nil, anything at all.
func (c *Chooser) placeOf(t *pg.Table, begin, sql string) (*Lookups, string) {
	if c.shared == nil || t == nil || t.RowSecurity || t.Inherited || c.version(t) == "" || c.cat.CalledIn(sql) {
		return &c.own, begin + sql
	}
	return c.shared, textfile.Hash(begin, sql, c.version(t))
}
