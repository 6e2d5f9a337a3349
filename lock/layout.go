package lock

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/pressly/goose/v3"
)

// slots is the number of places among which the migrations are spread. git
// cannot merge two lines that were added in one place, as they would be at the
// end of a list. It is prime, so that round timestamps use them all.
const slots = 61

// slotted is an item of the list of migrations: a migration, or the number that ends a slot.
type slotted struct {
	*Migration
	slot int64
}

func (s slotted) MarshalJSON() ([]byte, error) {
	if s.Migration == nil {
		return strconv.AppendInt(nil, s.slot, 10), nil
	}
	m := *s.Migration
	if version, err := goose.NumericComponent(m.File); err == nil && version == m.Version {
		m.Version = 0
	}
	return compact(m)
}

func (s *slotted) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &s.slot)
	}
	err := json.Unmarshal(data, &s.Migration)
	if err == nil && s.Version == 0 {
		s.Version, err = goose.NumericComponent(s.File)
	}
	return err
}

// slot puts each migration in the slot of its version. Within one they are
// ordered by hash, so that two new ones need not meet there either.
func slot(migrations []Migration) []slotted {
	var items []slotted
	migrations = slices.SortedFunc(slices.Values(migrations), func(a, b Migration) int {
		return cmp.Or(cmp.Compare(a.Up, b.Up), cmp.Compare(a.File, b.File))
	})
	for n := int64(0); n < slots && len(migrations) > 0; n++ {
		for i, m := range migrations {
			if m.Version%slots == n {
				items = append(items, slotted{Migration: &migrations[i]})
			}
		}
		items = append(items, slotted{slot: n})
	}
	return items
}

func unslot(items []slotted) (migrations []Migration) {
	for _, item := range items {
		if item.Migration != nil {
			migrations = append(migrations, *item.Migration)
		}
	}
	slices.SortFunc(migrations, byVersion)
	return migrations
}

func compact(value any) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(b.Bytes()), err
}

// spreads reports whether the value at a path of keys has a line for each of its items.
func spreads(path []string) bool {
	switch entries := len(path) > 0 && (path[0] == "queries" || path[0] == "live"); len(path) {
	case 0, 1:
		return true
	case 2:
		return entries
	case 3:
		return slices.Contains([]string{"plan", "work", "sets"}, path[2])
	}
	return false
}

// layOut writes compact JSON with line breaks where spreads wants them.
func layOut(b *bytes.Buffer, value json.RawMessage, path []string) error {
	if !spreads(path) || len(value) <= 2 || value[0] != '{' && value[0] != '[' {
		b.Write(value)
		return nil
	}
	items := json.NewDecoder(bytes.NewReader(value))
	_, err := items.Token()
	for separator := value[:1]; err == nil && items.More(); separator = []byte(",") {
		b.Write(separator)
		b.WriteString("\n" + strings.Repeat("\t", len(path)+1))
		var key string
		if value[0] == '{' {
			token, _ := items.Token() // the value was just encoded
			key, _ = token.(string)
			quoted, _ := compact(key) // a string can be encoded
			b.Write(append(quoted, ": "...))
		}
		var item json.RawMessage
		if err = items.Decode(&item); err == nil {
			err = layOut(b, item, append(path, key))
		}
	}
	b.WriteString("\n" + strings.Repeat("\t", len(path)))
	b.Write(value[len(value)-1:])
	return err
}
