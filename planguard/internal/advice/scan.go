package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/pg"
)

// minRegressedRows is the least that a scan of a regressed query must read to
// get advice.
const minRegressedRows = 100

// wasteful reports whether an index might save much of a scan's work.
func (ad *adviser) wasteful(a *breakdown.Access) bool {
	return ad.keepsFewRows(a) && (ad.in.Regressed || ad.breakdown.Share(a.Scans...) >= minShare) || ad.joinWantsFewRows(a) ||
		ad.large(a) && (needlessSort(a) != nil || len(ad.minMaxArgs(a)) > 0)
}

func (ad *adviser) large(a *breakdown.Access) bool {
	return a.Large() || ad.in.Regressed && a.Read*a.Runs >= minRegressedRows
}

// keepsFewRows reports whether the scan's own conditions keep few of the rows it reads.
func (ad *adviser) keepsFewRows(a *breakdown.Access) bool {
	return a.Selective() || a.Repeated() || a.Filtering() || a.ReadsFarInIndex() ||
		ad.in.Regressed && ad.large(a) && a.Scans[0].Filter != "" && a.Kept <= a.Read/3
}

// joinWantsFewRows reports whether the join above a scan wants few of its rows.
func (ad *adviser) joinWantsFewRows(a *breakdown.Access) bool {
	if !a.Sequential || a.Read < minRegressedRows {
		return false
	}
	join, other := a.Join()
	if join == nil {
		return false
	}
	return a.FeedsSelectiveJoin() || ad.breakdown.DiscardedPairs(join) > 0 && a.Kept >= other.Source().Returned ||
		ad.in.Regressed && join.Returned <= a.Kept/3 && other.Source().Returned <= a.Kept/3
}

// advise suggests what would serve one scan.
func (ad *adviser) advise(a *breakdown.Access) outlook {
	t := ad.scanned(a)
	if !t.acceptsIndex() {
		return noIndexFits
	}
	scan := a.Scans[0]
	filter := t.conditions(scan.Filter)
	conds := append(t.conditions(scan.IndexCond, scan.RecheckCond), filter...)
	selective, result := ad.keepsFewRows(a), noIndexFits
	// How many generated rows are NULL or true says nothing about real ones.
	if a.Generated && !ad.in.Regressed && len(filter) > 0 && !slices.ContainsFunc(filter, func(c condition) bool { return c.role != flag }) {
		selective, result = false, hasExcuse
	}
	reason := fmt.Sprintf("the scan of %s keeps %s of %s", t, breakdown.Count(a.Kept), breakdown.Rows(a.Read))
	if a.ReadsFarInIndex() {
		reason = fmt.Sprintf("the index in use on %s is read far beyond the rows that match", t)
	}

	var needs []need
	if orders, saves := ad.orders(t, a); len(orders) > 0 {
		for _, order := range orders {
			needs = append(needs, t.needs(conds, order, selective)...)
		}
		if !selective {
			reason = fmt.Sprintf("%s rows of %s are %s; an index has them in order", breakdown.Count(a.Kept), t, saves)
		}
	} else if selective {
		// The new index must give the order that the one in use does.
		order, added := ad.walkedOrder(t, a)
		conds = slices.DeleteFunc(conds, func(c condition) bool { return added != "" && c.sql == added })
		if needs = t.needs(conds, order, true); order == nil && walksInOrder(a) && ad.queryText.sql == "" {
			reason += "; if the query needs the order of " + scan.Index + ", add its columns as the last keys"
		}
	}
	if len(needs) == 0 && ad.joinWantsFewRows(a) {
		join, _ := a.Join()
		keys := t.conditions(join.HashCond, join.MergeCond, join.JoinFilter)
		// Index only the join's keys, so that it also serves queries with other filters.
		needs, conds = t.needs(keys, nil, true), append(conds, keys...)
		for i := range needs {
			needs[i].conds = conds
		}
		reason = fmt.Sprintf("all of %s is read for a join that gives %s", t, breakdown.Rows(join.Returned))
		selective = true
	}

	for _, n := range needs {
		n.predicateRequired = !a.Sequential
		// Without the catalog, all that is known to exist is the index in use.
		if ad.met(t, a, n) || t.table == nil && !a.Sequential && !n.adds(filter) {
			result = max(result, hasExcuse)
			continue
		}
		result = needsIndex
		ad.create(t, n, reason+ad.remarks(t, a, n))
	}
	if selective && ad.rewrites(t, a, conds, result) && result == hasExcuse {
		return noIndexFits
	}
	return result
}

// met reports whether an index on the table, or one on each partition that is
// scanned, meets a need.
func (ad *adviser) met(t target, a *breakdown.Access, n need) bool {
	meets := func(ix index) bool { return ix.meets(n) }
	if slices.ContainsFunc(ad.indexesOf(t), meets) {
		return true
	}
	return t.partitioned() && !slices.ContainsFunc(a.Scans, func(scan *breakdown.Step) bool {
		return !slices.ContainsFunc(t.validIndexes(ad.breakdown.Relation(scan)), meets)
	})
}

// create suggests the index for a need.
func (ad *adviser) create(t target, n need, reason string) {
	ix := n.index()
	s := Suggestion{SQL: t.statement(ix.body()), Reason: reason}
	if ix.keys[0].OpClass == trigrams {
		switch {
		case ad.in.Catalog == nil:
			s.Reason += "; the index needs the extension pg_trgm"
		case !hasTrigrams(ad.in.Catalog):
			s = Suggestion{Reason: reason + "; such a pattern needs trigrams: CREATE EXTENSION pg_trgm; " + s.SQL}
		}
	}
	ad.propose(t, ix, s)
}

func hasTrigrams(cat *pg.Catalog) bool {
	for _, typ := range cat.Types {
		if typ.Name == "gtrgm" {
			return true
		}
	}
	return false
}

// remarks returns what else a user should know about a suggested index.
func (ad *adviser) remarks(t target, a *breakdown.Access, n need) string {
	var remarks string
	if !ad.breakdown.Executed {
		remarks += " (estimated)"
	}
	if a.Runs >= 2 {
		remarks += ", " + breakdown.Count(a.Runs) + " times over"
	}
	if lost := ad.lostIndexes(a); len(lost) > 0 {
		remarks += "; the locked plan used " + strings.Join(lost, ", ")
	}
	if t.table != nil {
		return remarks
	}
	if len(a.Scans) > 1 {
		remarks += "; this is a partition, so put the index on its parent"
	}
	if i := slices.IndexFunc(n.equal, func(c condition) bool { return c.key.Column != "" && c.expr.GetTypeCast() != nil }); i >= 0 {
		remarks += fmt.Sprintf("; unless %s is a varchar, remove its cast to text too", n.equal[i].key.SQL)
	}
	return remarks
}

// lostIndexes returns the indexes through which the locked plan read a relation
// that is now scanned from end to end.
func (ad *adviser) lostIndexes(a *breakdown.Access) []string {
	scan := a.Scans[0]
	for node := range ad.in.Before.Nodes() {
		if a.Sequential && node.Relation == scan.Relation && cmp.Or(node.Alias, node.Relation) == cmp.Or(scan.Alias, scan.Relation) {
			return node.Indexes()
		}
	}
	return nil
}
