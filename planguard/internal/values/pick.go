package values

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/planguard/planguard/planguard/sqltext"
)

const (
	listLength = 3
	// A sample with this many rows for each distinct value is of a column, such
	// as a status, where a list of several would match much of the table.
	commonShare = 12

	// The columns of a lookup: ctid, tableoid, the score, then the outputs.
	scoreColumn = 2
	firstOutput = 3
)

// take chooses among a lookup's rows and binds the outputs.
func (l *lookup) take(rows [][]*string) {
	rows = l.rank(rows)
	row := rows[min(l.strategy.skip+l.driver.skip, len(rows)-1)]
	if l.driver.hasCTID {
		l.driver.chosenRow = fmt.Sprintf("%[1]s.ctid = %[2]s AND %[1]s.tableoid = %[3]s",
			l.driver.alias, sqltext.Literal(*row[0]), sqltext.Literal(*row[1]))
	}
	l.extendLists(row, rows)
	for i, p := range l.outputs {
		if text := row[firstOutput+i]; text != nil || l.search.source(p).null {
			l.search.bound[p] = spellBoolean(p, text)
		} else {
			l.search.tried[p]++
		}
	}
	for i, c := range l.optional {
		holds := row[firstOutput+len(l.outputs)+i]
		// A parameter that came out NULL may yet get a value from its next source.
		if l.search.passed[c] = isTrue(holds); !l.search.passed[c] && !l.search.unbound(c.toggle) {
			l.search.switchOff(c)
		}
	}
}

// rank moves the rows with the rarest values to the front of those with the
// best score.
func (l *lookup) rank(rows [][]*string) [][]*string {
	best := 0
	for best < len(rows) && sameText(rows[best][scoreColumn], rows[0][scoreColumn]) {
		best++
	}
	counts := map[int]map[string]int{}
	for i, p := range l.outputs {
		if l.selects(p) {
			counts[firstOutput+i] = countValues(rows, firstOutput+i)
		}
	}
	frequency := func(row []*string) (sum int) {
		for column, count := range counts {
			if row[column] != nil {
				sum += count[*row[column]]
			}
		}
		return sum
	}
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows[:best], func(a, b []*string) int {
		if l.strategy.commonValues {
			a, b = b, a
		}
		return frequency(a) - frequency(b)
	})
	return rows
}

func countValues(rows [][]*string, column int) map[string]int {
	counts := map[string]int{}
	for _, row := range rows {
		if row[column] != nil {
			counts[*row[column]]++
		}
	}
	return counts
}

// extendLists gives lists a few more elements from other rows. Unnested arrays
// stay in step: they grow together, and only if this lookup supplies them all.
func (l *lookup) extendLists(chosen []*string, rows [][]*string) {
	var parallel []int
	for i, p := range l.outputs {
		switch {
		case p.parallel:
			parallel = append(parallel, i)
		case p.whole != nil && p.field == "" && l.selects(p):
			l.extend([]int{i}, chosen, rows)
		}
	}
	elsewhere := slices.ContainsFunc(l.stmt.params, func(p *param) bool { return p.parallel && !slices.Contains(l.outputs, p) })
	inserting := slices.ContainsFunc(l.stmt.writes, func(w *write) bool { return w.verb == inserts })
	if len(parallel) > 0 && !elsewhere && !inserting {
		l.extend(parallel, chosen, rows)
	}
}

func (l *lookup) extend(outputs []int, chosen []*string, rows [][]*string) {
	keys := slices.DeleteFunc(slices.Clone(outputs), func(i int) bool { return !l.selects(l.outputs[i]) })
	if !slices.ContainsFunc(keys, func(i int) bool { return len(countValues(rows, firstOutput+i))*commonShare > len(rows) }) {
		return
	}
	taken := [][]*string{chosen}
	for _, row := range rows {
		repeats := func(other []*string) bool {
			return !slices.ContainsFunc(keys, func(i int) bool { return !sameText(row[firstOutput+i], other[firstOutput+i]) })
		}
		blank := slices.ContainsFunc(keys, func(i int) bool { return row[firstOutput+i] == nil })
		if len(taken) < listLength && !blank && !slices.ContainsFunc(taken, repeats) {
			taken = append(taken, row)
			for _, i := range outputs {
				p := l.outputs[i]
				l.search.more[p] = append(l.search.more[p], spellBoolean(p, row[firstOutput+i]))
			}
		}
	}
}

// spellBoolean turns the server's "t" and "f" into "true" and "false" for a boolean parameter.
func spellBoolean(p *param, text *string) *string {
	if text != nil && p.typ.Category == "B" {
		return new(strconv.FormatBool(isTrue(text)))
	}
	return text
}

func isTrue(text *string) bool { return text != nil && (*text == "t" || *text == "true") }
