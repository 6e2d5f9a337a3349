package sqltext

import "strings"

const (
	// longStatement is the size from which [Abridge] looks at a statement, and mostRows how many rows of a list it keeps.
	longStatement = 64 << 10
	mostRows      = 20
)

// Abridge returns a long statement with only the first rows of each list, as after VALUES. It is
// for telling what the statement does: the tree of one that loads data takes fifty times its size.
func Abridge(statement string) string {
	if len(statement) < longStatement {
		return statement
	}
	var kept strings.Builder
	// rows counts, for each open parenthesis, the parenthesized items that have followed one another inside it.
	rows := []int{0}
	var last, beforeLast Token
	done, skipAt := 0, 0
	for t := range Tokens(statement) {
		depth := len(rows)
		switch {
		case t.Comment():
			continue
		case t.Text == "(" && last.Text == "," && beforeLast.Text == ")":
			if rows[depth-1]++; rows[depth-1] >= mostRows && skipAt == 0 {
				if skipAt = depth; rows[depth-1] == mostRows {
					kept.WriteString(statement[done:beforeLast.End] + " /* and more rows */")
				}
			}
			rows = append(rows, 0)
		case t.Text == "(":
			rows[depth-1] = 0
			rows = append(rows, 0)
		case t.Text == ")" && depth > 1:
			if rows = rows[:depth-1]; skipAt == depth-1 {
				done, skipAt = t.End, 0
			}
		}
		beforeLast, last = last, t
	}
	return kept.String() + statement[done:]
}
