package measure

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/planguard/planguard/planguard/internal/digest"
	"github.com/planguard/planguard/planguard/internal/values"
	"github.com/planguard/planguard/planguard/textfile"
)

// mostIdle is how many checks in a row may do without an outcome before a [Memo] forgets it.
const mostIdle = 8

// Memo remembers the outcomes of tasks on one unchanging database state. It survives
// a trip through JSON, but for the outcomes that depend on the machine's speed or on
// another server. A nil Memo remembers nothing.
type Memo struct {
	mu      sync.Mutex
	entries map[string]*memoEntry
	// aliases holds, for the key of a task that goes on from an outcome, that of the outcome.
	aliases map[string]string
	indexes [][]Index
	changed bool
	// lookups is shared with the memos of later states, and saved by the first.
	lookups *values.Lookups
	first   bool
}

// memoEntry has its outcome in one form or both.
type memoEntry struct {
	outcome *Outcome
	Saved   json.RawMessage
	Idle    int `json:",omitempty"`
	// passing is set for an outcome that another run may not have.
	passing bool
}

// NewMemo returns an empty Memo for a state that follows that of another, which may be nil.
func NewMemo(earlier *Memo) *Memo {
	m := &Memo{entries: map[string]*memoEntry{}, aliases: map[string]string{}, lookups: &values.Lookups{}, first: earlier == nil}
	if earlier != nil {
		m.lookups = earlier.lookups
	}
	return m
}

func (t Task) key() string {
	last := cmp.Or(t.Last.First(), &Measurement{})
	parts := []any{t.SQL, t.Hash, t.Params, t.Prelude, t.Estimate, t.generic, t.Fit != nil}
	if t.repeats() {
		return textfile.Hash(parts, last.Set, last.When, last.Frugal, last.Values)
	}
	if t.keepsValues() {
		for _, v := range last.Values {
			parts = append(parts, v.Text)
		}
		parts = append(parts, last.Executed && last.Rows == 0)
	}
	return textfile.Hash(parts...)
}

// Recall returns the outcome that a task had before, if it had one.
func (m *Memo) Recall(t Task) (Outcome, bool) {
	if m == nil || t.timed {
		return Outcome{}, false
	}
	key := t.key()
	m.mu.Lock()
	defer m.mu.Unlock()
	entry := cmp.Or(m.entries[key], m.entries[m.aliases[key]])
	if entry == nil {
		return Outcome{}, false
	}
	if entry.Idle = 0; entry.outcome == nil {
		var err error
		if entry.outcome, err = m.decode(entry.Saved); err != nil {
			return Outcome{}, false
		}
	}
	return *entry.outcome, true
}

func (m *Memo) remember(t Task, o Outcome, passing bool) {
	if m == nil || t.timed {
		return
	}
	key := t.key()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries[key], m.changed = &memoEntry{outcome: &o, passing: passing}, true
	// The values that were chosen are those that the next check starts from.
	if t.Last == nil && t.Fit == nil && t.Prelude == "" && o.Profile != nil {
		t.Last = o.Profile
		m.aliases[t.key()] = key
	}
}

// Age ends a check, and forgets what the last few had no use for.
func (m *Memo) Age() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.entries, func(_ string, entry *memoEntry) bool {
		entry.Idle++
		return entry.Idle > mostIdle
	})
	maps.DeleteFunc(m.aliases, func(_, key string) bool { return m.entries[key] == nil })
}

// Changed reports whether the Memo has learnt anything since it was last written or read.
func (m *Memo) Changed() bool { return m.changed }

type savedMemo struct {
	Entries map[string]*memoEntry
	Aliases map[string]string
	// Indexes holds the lists of available indexes, which most outcomes share.
	Indexes [][]Index
	Lookups *values.Lookups `json:",omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (m *Memo) MarshalJSON() (_ []byte, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	saved := savedMemo{Entries: maps.Clone(m.entries), Aliases: m.aliases}
	if m.first {
		saved.Lookups = m.lookups
	}
	for key, entry := range m.entries {
		if entry.passing {
			delete(saved.Entries, key)
		} else if entry.Saved == nil {
			if entry.Saved, err = m.encode(entry.outcome); err != nil {
				return nil, err
			}
		}
	}
	m.changed, saved.Indexes = false, m.indexes
	return json.Marshal(saved)
}

// UnmarshalJSON fills a Memo from [NewMemo]. Each outcome is decoded when it is first asked for.
func (m *Memo) UnmarshalJSON(text []byte) error {
	saved := savedMemo{Entries: m.entries, Aliases: m.aliases, Lookups: m.lookups}
	err := json.Unmarshal(text, &saved)
	m.indexes = saved.Indexes
	return err
}

// savedOutcome is an outcome with what its own JSON leaves out.
type savedOutcome struct {
	Outcome
	// Examples has an item for each of [Outcome.measurements].
	Examples []digest.Examples
	// Available has an item for each of their tables: a place in [savedMemo.Indexes].
	Available []int
}

func (o *Outcome) measurements() []*Measurement {
	return slices.DeleteFunc(append(slices.Clone(o.Profile), o.Stale), func(m *Measurement) bool { return m == nil })
}

func (m *Memo) encode(o *Outcome) (json.RawMessage, error) {
	saved := savedOutcome{Outcome: *o}
	for _, one := range o.measurements() {
		saved.Examples = append(saved.Examples, cmp.Or(one.Result, &Digest{}).Examples)
		for _, a := range one.Tables {
			place := slices.IndexFunc(m.indexes, func(known []Index) bool { return slices.Equal(known, a.Available) })
			if place < 0 {
				place, m.indexes = len(m.indexes), append(m.indexes, a.Available)
			}
			saved.Available = append(saved.Available, place)
		}
	}
	return json.Marshal(saved)
}

func (m *Memo) decode(text json.RawMessage) (*Outcome, error) {
	var saved savedOutcome
	if err := json.Unmarshal(text, &saved); err != nil {
		return nil, err
	}
	for i, one := range saved.measurements() {
		if one.Result != nil {
			one.Result.Examples = saved.Examples[i]
		}
		for j := range one.Tables {
			one.Tables[j].Available, saved.Available = m.indexes[saved.Available[0]], saved.Available[1:]
		}
	}
	return &saved.Outcome, nil
}
