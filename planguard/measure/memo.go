package measure

import (
	"cmp"
	"encoding/json"
	"maps"
	"sync"
)

// Memo remembers the outcomes of tasks on one unchanging database state. The
// zero value is empty, and a nil Memo remembers nothing.
type Memo struct {
	mu      sync.Mutex
	entries map[memoKey]*memoEntry
}

type memoKey struct {
	sql, hash, last, prelude                 string
	estimate, generic, fitted, again, frugal bool
}

type memoEntry struct {
	outcome Outcome
	used    bool
}

func (t Task) key() memoKey {
	key := memoKey{sql: t.SQL, hash: t.Hash, prelude: t.Prelude, estimate: t.Estimate, generic: t.generic, fitted: t.Fit != nil, again: t.repeats()}
	key.frugal = key.again && t.Last[0].Frugal
	if len(t.Params) > 0 {
		last := cmp.Or(t.Last.First(), &Measurement{})
		text, _ := json.Marshal([]any{t.Params, last.Set, last.Values, last.Executed && last.Rows == 0}) // plain data
		key.last = string(text)
	}
	return key
}

// RecallAll returns the outcomes that the tasks had before, if all of them had one.
func (m *Memo) RecallAll(tasks []Task) ([]Outcome, bool) {
	outcomes := make([]Outcome, len(tasks))
	for i, task := range tasks {
		var known bool
		if outcomes[i], known = m.recall(task); !known {
			return nil, false
		}
	}
	return outcomes, true
}

func (m *Memo) recall(t Task) (Outcome, bool) {
	if m == nil || t.timed {
		return Outcome{}, false
	}
	key := t.key()
	m.mu.Lock()
	defer m.mu.Unlock()
	entry := m.entries[key]
	if entry == nil {
		return Outcome{}, false
	}
	entry.used = true
	return entry.outcome, true
}

func (m *Memo) remember(t Task, o Outcome) {
	if m == nil || t.timed {
		return
	}
	key := t.key()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[memoKey]*memoEntry{}
	}
	m.entries[key] = &memoEntry{o, true}
}

// Forget drops what was not asked for since the last call.
func (m *Memo) Forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.entries, func(_ memoKey, entry *memoEntry) bool {
		used := entry.used
		entry.used = false
		return !used
	})
}
