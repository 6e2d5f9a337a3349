package planguard

import (
	"slices"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/rules"
)

// harms names the culprits that a user should hear of. Of those that were
// healed, that is only a gap between two migrations, which production lives through.
func (c *conclusion) harms(culprits []judge.Culprit) []rules.Harm {
	var harms []rules.Harm
	for _, culprit := range culprits {
		event, healer := culprit.Event, culprit.HealedBy
		if event.Cause == "" || healer != nil && (event.Version == 0 || event.Cause != judge.CauseMigration || healer.Cause != judge.CauseMigration) {
			continue
		}
		blames := []judge.Blame{{Cause: event.Cause, Broke: culprit.Broke}}
		if c.subject.Blame != nil {
			blames = c.subject.Blame(culprit)
		}
		for _, blame := range blames {
			if healer != nil {
				blame.HealedBy = healer.Version
			}
			if blame.Accepted = culprit.Accepted; blame.Accepted {
				blame.Reason = c.subject.Evidence.Acceptance.Reason
			}
			if harm := (rules.Harm{Culprit: culprit, Blame: blame}); !slices.ContainsFunc(harms, func(h rules.Harm) bool {
				return h.Culprit.Event == event && h.Culprit.Difference == culprit.Difference && h.Blame.Version == blame.Version
			}) {
				harms = append(harms, harm)
			}
		}
	}
	return harms
}

// blame lists the verdict's culprits, each once, however many of its measurements they harmed.
func (c *conclusion) blame() []judge.Blame {
	var blames []judge.Blame
	if c.verdict.Rebased {
		blames = append(blames, judge.Blame{Cause: judge.CauseEnvironment, Accepted: true})
	}
	for _, h := range c.harms(c.verdict.Culprits) {
		if !slices.ContainsFunc(blames, func(b judge.Blame) bool {
			return b.Cause == h.Blame.Cause && b.Version == h.Blame.Version && b.Open() == h.Blame.Open()
		}) {
			blames = append(blames, h.Blame)
		}
	}
	return blames
}
