package stage

import (
	"sync"

	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/retext"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/measure"
)

// ToLock takes out of the baselines that were measured at the stage what a lock must
// not depend on: the values of ENVSUB variables, and the day. Digests of results
// would depend on both.
func (st *Stage) ToLock(p *project.Project, queries []planguard.QueryResult) {
	secrets, state := p.Secrets(), st.Contents.Clock
	if !secrets.Any() && !state.Moves() {
		return
	}
	rewritten := func(profile measure.Profile) measure.Profile {
		if secrets.Any() {
			profile = retext.Map(profile, secrets.Hide)
		}
		if state.Moves() {
			profile = state.Relative(profile, p.Constant)
		}
		for _, m := range profile {
			if m.Result != nil {
				m.Result = m.Result.Counted()
			}
		}
		return profile
	}
	var rewriting sync.WaitGroup
	for _, q := range queries {
		if b := q.Baseline; b != nil {
			rewriting.Go(func() { b.Drawn, b.Profile, b.Production = "", rewritten(b.Profile), rewritten(b.Production) })
		}
	}
	rewriting.Wait()
}

// fromLock undoes [Stage.ToLock] for all of the project's baselines, in place.
func (st *Stage) fromLock(p *project.Project) {
	secrets, state := p.Secrets(), st.Contents.Clock
	if !secrets.Any() && !state.Moves() {
		return
	}
	for _, b := range p.Lock.Queries {
		for _, profile := range []measure.Profile{b.Profile, b.Production} {
			copy(profile, state.Absolute(retext.Map(profile, secrets.Reveal)))
		}
	}
}

// Carry returns a profile from a stage's parent with the values that mean the same at the stage.
func (b *Builder) Carry(st *Stage, profile measure.Profile) measure.Profile {
	was, now := st.Parent.Contents.Clock, st.Contents.Clock
	if was.Now.Equal(now.Now) || profile == nil {
		return profile
	}
	return now.Absolute(was.Relative(profile, b.project.Constant))
}
