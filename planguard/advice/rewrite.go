package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/sqltext"
)

// rewrites suggests how to write the conditions that keep a scan from using an
// index, and reports whether there were any.
func (ad *adviser) rewrites(t target, a *breakdown.Access, terms []term, result outlook) bool {
	found := false
	for _, tm := range terms {
		var reason string
		switch {
		case tm.role == member && tm.key.Column != "":
			reason = ad.membership(t, tm)
		case !slices.Contains([]role{equality, list, bound, prefix, search}, tm.role):
		case tm.key.Column == "" && (result == needsIndex || !tm.indexable && !ad.keyed(t, tm.key)):
			reason = t.unwrap(tm)
		case result == hasExcuse && a.Sequential && a.Kept < a.Read/100 && tm.value != nil:
			if name, _ := suspectCall(tm.value); name != "" && ad.keyed(t, tm.key) {
				reason = fmt.Sprintf("the index on %s (%s) cannot be used if %[3]s() is VOLATILE: "+
					"declare it STABLE or IMMUTABLE, or compare with (SELECT %[3]s(...))", t, tm.key.SQL, name)
			}
		}
		if reason != "" {
			ad.add(Suggestion{Reason: reason})
			found = true
		}
	}
	return found
}

// keyed reports whether an index of the table has that key.
func (ad *adviser) keyed(t target, k key) bool {
	return slices.ContainsFunc(ad.indexesOf(t), func(ix index) bool { return slices.ContainsFunc(ix.keys, k.same) })
}

func (ad *adviser) membership(t target, tm term) string {
	reason := fmt.Sprintf("no index serves value = ANY (%s): write %[1]s @> ARRAY[value]", tm.key.SQL)
	tm.method = "gin"
	n := need{search: &tm}
	if !slices.ContainsFunc(ad.indexesOf(t), func(ix index) bool { return ix.meets(n) }) {
		reason += ", and add: " + t.statement(n.index().body())
	}
	return reason
}

// unwrap says how to compare a wrapped column itself. It returns "" where the
// expression is the natural thing to index, as a JSON field is.
func (t target) unwrap(tm term) string {
	own, _ := columnsOf(tm.expr)
	column := sqltext.Ident(own[0])
	call := sqltext.LastName(tm.expr.GetFuncCall().GetFuncname())
	from := ""
	if typ := t.columnType(own[0]); typ != nil {
		from = strings.TrimPrefix(typ.SQL, "public.")
	}
	subject := fmt.Sprintf("%s.%s", t, column)
	cast := tm.expr.GetTypeCast()
	switch {
	case call == "to_tsvector" && len(tm.expr.GetFuncCall().GetArgs()) == 1:
		return fmt.Sprintf("to_tsvector(%s) cannot be indexed without a language: write to_tsvector('english', %[1]s) and give that a GIN index", column)
	case tm.role == search && tm.indexable, tm.indexable && (oneOf(from, "json jsonb") || oneOf(sqltext.LastName(tm.expr.GetAExpr().GetName()), "-> ->> #> #>>")):
		return ""
	case t.typeOf(tm.expr) == "date" || oneOf(call, "date date_trunc date_part extract to_char"):
		return fmt.Sprintf("%s is turned into a date or a part of one, which hides it from its indexes: write a range, %s >= start AND %[2]s < end", subject, column)
	case columnName(cast.GetArg()) != "":
		return fmt.Sprintf("%s is cast to %s, which hides it from its indexes: give the other side %s instead",
			subject, t.typeOf(tm.expr), typePhrase(from))
	case tm.expr.GetAExpr() != nil:
		return fmt.Sprintf("%s is part of a calculation, which hides it from its indexes: move the calculation to the other side", subject)
	case tm.expr.GetCoalesceExpr() != nil:
		return fmt.Sprintf("%s is inside coalesce(), which hides it from its indexes: compare it directly, with OR %s IS NULL if needed", subject, column)
	case !tm.indexable && call != "" && !t.immutableCall(tm.expr.GetFuncCall()):
		return fmt.Sprintf("%s is inside %s(), which hides it from its indexes: compare it directly, or index the call if the function is IMMUTABLE", subject, call)
	}
	if call != "" {
		call += "()"
	}
	return fmt.Sprintf("%s is inside %s, which hides it from a plain index: if the stored values allow, compare it directly",
		subject, cmp.Or(call, "an expression"))
}

func typePhrase(name string) string {
	if name == "" {
		return "the column's type"
	}
	return "the type " + name
}

// minPartitions is how many partitions a lookup must visit to be worth a remark.
const minPartitions = 4

// unpruned explains a regressed lookup that visits more partitions than before.
func (ad *adviser) unpruned() {
	if !ad.Regressed {
		return
	}
	before := 0
	for node := range ad.Before.Nodes() {
		if node.IsScan() {
			before++
		}
	}
	for _, a := range ad.breakdown.Accesses {
		scan := a.Scans[0]
		if a.Table != nil && len(a.Scans) >= minPartitions && len(a.Scans) > before && scan.Filter+scan.IndexCond+scan.RecheckCond != "" {
			ad.add(Suggestion{Reason: fmt.Sprintf("%d partitions of %s are searched: add a condition on its partition key, %s, "+
				"or partition it by what this query looks up", len(a.Scans), a.Label, a.Table.PartitionKey)})
		}
	}
}

// lateFilters explains a condition that is applied only after a view or a
// subquery has computed a window function over a whole table.
func (ad *adviser) lateFilters() {
	for _, step := range ad.breakdown.Steps {
		if step.Type != "Subquery Scan" || step.Filter == "" || step.Outer == nil {
			continue
		}
		window := step.Outer.Source()
		// "rank = 1" can only come afterwards, and keeps a row of each group.
		if window.Type == "WindowAgg" && window.RunCondition == "" && step.Returned < window.Returned/1000 &&
			breakdown.Large(window.Returned, ad.Regressed) {
			ad.add(Suggestion{Reason: fmt.Sprintf("%s computes a window function over %s before its condition keeps %s: "+
				"filter on the PARTITION BY columns, or compute the window only where it is needed",
				step.Alias, breakdown.Rows(window.Returned), breakdown.Count(step.Returned))})
		}
	}
}
