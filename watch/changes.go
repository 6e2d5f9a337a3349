package watch

import (
	"fmt"

	"github.com/planguard/planguard/planguard"
)

// Change is a query whose verdict or pages differ from the last check's.
type Change struct {
	Name          string
	Before, After string
}

func (c Change) String() string { return c.Name + ": " + c.Before + " → " + c.After }

// changes compares two checks.
func changes(last, now *planguard.Result) []Change {
	if last == nil {
		return nil
	}
	before := map[string]*planguard.QueryResult{}
	for i := range last.Queries {
		before[last.Queries[i].ID] = &last.Queries[i]
	}
	var all []Change
	for i := range now.Queries {
		q := &now.Queries[i]
		if was, is := standing(before[q.ID]), standing(q); was != is {
			all = append(all, Change{q.Name, was, is})
		}
		delete(before, q.ID)
	}
	for i := range last.Queries {
		if q := &last.Queries[i]; before[q.ID] != nil {
			all = append(all, Change{q.Name, standing(q), standing(nil)})
		}
	}
	return all
}

func standing(q *planguard.QueryResult) string {
	switch {
	case q == nil:
		return "absent"
	case q.After == nil || !q.After.Executed:
		return string(q.Status)
	}
	return fmt.Sprintf("%s, %d pages", q.Status, q.After.Pages)
}
