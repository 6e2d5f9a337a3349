package query

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// Trace tells which of the probes were moved or renamed, edited or not. It is
// given the SQL that each ID used to have, and returns the former IDs by the
// present ones. Where two answers are equally good, it gives neither.
func (s Selection) Trace(probes []*Probe, former map[string]string) map[string]string {
	var arrived, left []*traced
	gone := maps.Clone(former)
	for _, p := range probes {
		if _, known := former[p.ID]; !known && p.Runs() {
			arrived = append(arrived, &traced{id: p.ID, sql: p.SQL})
		}
		delete(gone, p.ID)
	}
	for _, id := range sortedKeys(gone) {
		file, covered := s.Covers(id)
		if _, err := os.Stat(textfile.Absolute(s.Dir, file)); gone[id] != "" && (covered || err != nil) {
			left = append(left, &traced{id: id, sql: gone[id]})
		}
	}
	if len(arrived) == 0 || len(left) == 0 {
		return nil
	}
	for _, t := range slices.Concat(arrived, left) {
		t.read()
	}

	moves := map[string]string{}
	for _, now := range arrived {
		if was := now.likest(left); was != nil && was.likest(arrived) == now {
			moves[now.id] = was.id
		}
	}
	return moves
}

// traced is a query that has only a former ID, or only a present one.
type traced struct {
	id, sql string

	name, variant, hash string
	// words are those of the whole statement, and conditions those from its first WHERE on.
	words, conditions, tables []string
}

func (t *traced) read() {
	at := strings.LastIndexByte(t.id, '#')
	t.hash, t.words = Hash(t.sql), Words(t.sql)
	t.name, t.variant, _ = strings.Cut(t.id[at+1:], "/")
	if where := slices.Index(t.words, "where"); where >= 0 {
		t.conditions = t.words[where:]
	}
	nodes, _ := sqltext.Parse(t.sql) // what cannot be parsed is told by its name or its text alone
	for _, node := range nodes {
		for _, relation := range sqltext.Find[*ast.RangeVar](node) {
			t.tables = append(t.tables, relation.GetRelname())
		}
	}
}

// likest returns the one candidate that is most like t, or nil.
func (t *traced) likest(candidates []*traced) *traced {
	var best *traced
	var top float64
	for _, c := range candidates {
		if score := t.likeness(c); score > top {
			best, top = c, score
		} else if score == top {
			best = nil
		}
	}
	return best
}

// leastOverlap is the share of their words that two queries must have in common
// to be one, if neither their names nor their texts are the same.
const leastOverlap = 0.7

// likeness is 0 for two queries that cannot be told to be one.
func (t *traced) likeness(other *traced) float64 {
	if t.variant != other.variant || len(t.words) == 0 || len(other.words) == 0 {
		return 0
	}
	if t.hash != other.hash && !slices.ContainsFunc(t.tables, func(table string) bool { return slices.Contains(other.tables, table) }) {
		return 0
	}
	score := float64(2*shared(t.words, other.words)) / float64(len(t.words)+len(other.words))
	switch fewer := min(len(t.conditions), len(other.conditions)); {
	case t.name == other.name:
		return 4 + score
	case t.hash == other.hash:
		return 2 + score
	case t.words[0] != other.words[0] || score < leastOverlap:
		return 0
	case fewer == 0 || shared(t.conditions, other.conditions) < fewer:
		// A query that looks for something else is another query, however long the list of columns that they share.
		return 0
	}
	return score
}

// shared counts the words that both lists have, with their repeats.
func shared(a, b []string) (n int) {
	counts := map[string]int{}
	for _, word := range a {
		counts[word]++
	}
	for _, word := range b {
		if counts[word]--; counts[word] >= 0 {
			n++
		}
	}
	return n
}
