package reports

import (
	"slices"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
)

// AcceptedMarker is the last line of a Markdown report that shows something
// accepted. Such a run passes, and still calls for a comment.
const AcceptedMarker = "<!-- planguard accepted -->"

// accepted returns the queries that are worse and pass all the same, the worst first.
func (v *view) accepted() []*planguard.QueryResult {
	return worstFirst(v.where(isAccepted))
}

func isAccepted(q *planguard.QueryResult) bool { return q.Accepted }

// shownStatus is a query's status, but tells an accepted regression from a pass.
func shownStatus(q *planguard.QueryResult) planguard.Status {
	if q.Accepted {
		return "accepted"
	}
	return q.Status
}

// acceptedBlame returns the harm for which a query would have failed.
func acceptedBlame(q *planguard.QueryResult) []judge.Blame {
	return slices.DeleteFunc(slices.Clone(q.Blame), func(b judge.Blame) bool { return !q.Accepted || !b.Accepted || b.HealedBy != 0 })
}

// markdownAccepted sets out what the branch has accepted and why, since that is what a reviewer has to agree to.
func (v *view) markdownAccepted() string {
	qs := v.accepted()
	var rows []row
	for _, q := range qs {
		why := "no reason was given"
		for _, b := range acceptedBlame(q) {
			if b.Reason != "" {
				why = b.Reason
			}
		}
		rows = append(rows, row{label: q.Name, text: why})
	}
	if len(rows) == 0 {
		return ""
	}
	return "**Accepted in the lock**\n\n" + v.markdownTable(qs) + bullets(rows, 2*v.budget().section)
}

func (v *view) markdownAcceptedMarker() string {
	if len(v.accepted()) == 0 && !v.acceptsFindings() {
		return ""
	}
	return "\n" + AcceptedMarker + "\n"
}
