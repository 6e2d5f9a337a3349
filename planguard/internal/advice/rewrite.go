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
func (ad *adviser) rewrites(t target, a *breakdown.Access, conds []condition, result outlook) bool {
	found := false
	for _, c := range conds {
		var reason string
		switch {
		case c.leaks:
			if !c.fixed && (result != needsIndex || ad.hasKey(t, c.key)) {
				reason = t.leakAdvice(c)
			}
		case c.role == member && c.key.Column != "":
			reason = ad.containmentAdvice(t, c)
		case !slices.Contains([]role{equality, list, bound, prefix, search}, c.role):
		case c.key.Column == "" && (result == needsIndex || !c.indexable && !ad.hasKey(t, c.key)):
			reason = t.bareColumnAdvice(c)
		case result == hasExcuse && a.Sequential && a.Kept < a.Read/100 && c.value != nil:
			if name, _ := suspectCall(c.value); name != "" && ad.hasKey(t, c.key) {
				reason = fmt.Sprintf("the index on %s (%s) cannot be used if %[3]s() is VOLATILE: "+
					"declare it STABLE or IMMUTABLE, or compare with (SELECT %[3]s(...))", t, c.key.SQL, name)
			}
		}
		if reason != "" {
			ad.add(Suggestion{Reason: reason})
			found = true
		}
	}
	return found
}

// hasKey reports whether an index of the table has that key.
func (ad *adviser) hasKey(t target, k key) bool {
	return slices.ContainsFunc(ad.indexesOf(t), func(ix index) bool { return slices.ContainsFunc(ix.keys, k.same) })
}

func (ad *adviser) containmentAdvice(t target, c condition) string {
	reason := fmt.Sprintf("no index serves value = ANY (%s): write %[1]s @> ARRAY[value]", c.key.SQL)
	c.method = "gin"
	n := need{search: &c}
	if !slices.ContainsFunc(ad.indexesOf(t), func(ix index) bool { return ix.meets(n) }) {
		reason += ", and add: " + t.statement(n.index().body())
	}
	return reason
}

// bareColumnAdvice says how to compare a wrapped column itself. It returns "" where the
// expression is the natural thing to index, as a JSON field is.
func (t target) bareColumnAdvice(c condition) string {
	own, _ := columnsOf(c.expr)
	column := sqltext.Ident(own[0])
	call := sqltext.LastName(c.expr.GetFuncCall().GetFuncname())
	from, wanted := "", "the column's type"
	if typ := t.columnType(own[0]); typ != nil {
		from = strings.TrimPrefix(typ.SQL, "public.")
		wanted = "the type " + from
	}
	subject := fmt.Sprintf("%s.%s", t, column)
	cast := c.expr.GetTypeCast()
	switch {
	case call == "to_tsvector" && len(c.expr.GetFuncCall().GetArgs()) == 1:
		return fmt.Sprintf("to_tsvector(%s) cannot be indexed without a language: write to_tsvector('english', %[1]s) and give that a GIN index", column)
	case c.role == search && c.indexable, c.indexable && (oneOf(from, "json jsonb") || oneOf(sqltext.LastName(c.expr.GetAExpr().GetName()), "-> ->> #> #>>")):
		return ""
	case t.typeOf(c.expr) == "date" || oneOf(call, "date date_trunc date_part extract to_char"):
		return fmt.Sprintf("%s is turned into a date or a part of one, which hides it from its indexes: write a range, %s >= start AND %[2]s < end", subject, column)
	case columnName(cast.GetArg()) != "":
		return fmt.Sprintf("%s is cast to %s, which hides it from its indexes: give the other side %s instead",
			subject, t.typeOf(c.expr), wanted)
	case c.expr.GetAExpr() != nil:
		return fmt.Sprintf("%s is part of a calculation, which hides it from its indexes: move the calculation to the other side", subject)
	case c.expr.GetCoalesceExpr() != nil:
		return fmt.Sprintf("%s is inside coalesce(), which hides it from its indexes: compare it directly, with OR %s IS NULL if needed", subject, column)
	case !c.indexable && call != "" && !t.immutableCall(c.expr.GetFuncCall()):
		return fmt.Sprintf("%s is inside %s(), which hides it from its indexes: compare it directly, or index the call if the function is IMMUTABLE", subject, call)
	}
	if call != "" {
		call += "()"
	}
	return fmt.Sprintf("%s is inside %s, which hides it from a plain index: if the stored values allow, compare it directly",
		subject, cmp.Or(call, "an expression"))
}

// minPartitions is how many partitions a lookup must visit to be worth a remark.
const minPartitions = 4

// explainUnpruned explains a regressed lookup that visits more partitions than before.
func (ad *adviser) explainUnpruned() {
	if !ad.in.Regressed {
		return
	}
	before := len(ad.in.Before.Scans())
	for _, a := range ad.breakdown.Accesses {
		scan := a.Scans[0]
		if a.Table != nil && len(a.Scans) >= minPartitions && len(a.Scans) > before && scan.Filter+scan.IndexCond+scan.RecheckCond != "" {
			ad.add(Suggestion{Reason: fmt.Sprintf("%d partitions of %s are searched: add a condition on its partition key, %s, "+
				"or partition it by what this query looks up", len(a.Scans), a.Label, a.Table.PartitionKey)})
		}
	}
}

// explainLateFilters explains a condition that is applied only after a view or a
// subquery has computed a window function over a whole table.
func (ad *adviser) explainLateFilters() {
	for _, step := range ad.breakdown.Steps {
		if step.Type != "Subquery Scan" || step.Filter == "" || step.Outer == nil {
			continue
		}
		window := step.Outer.Source()
		// A filter on the window's result, such as "rank = 1", cannot be applied
		// earlier. It keeps a row of each group, so rarely under one in 1,000.
		if window.Type == "WindowAgg" && window.RunCondition == "" && step.Returned < window.Returned/1000 &&
			breakdown.Large(window.Returned, ad.in.Regressed) {
			ad.add(Suggestion{Reason: fmt.Sprintf("%s computes a window function over %s before its condition keeps %s: "+
				"filter on the PARTITION BY columns, or compute the window only where it is needed",
				step.Alias, breakdown.Rows(window.Returned), breakdown.Count(step.Returned))})
		}
	}
}
