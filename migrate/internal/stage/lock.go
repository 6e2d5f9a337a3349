package stage

import (
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/retext"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/measure"
)

// ToLock takes out of a baseline that was measured at the stage what a lock must
// not depend on: the values of ENVSUB variables, and the day. Digests of results
// would depend on both.
func (st *Stage) ToLock(p *project.Project, b *planguard.Baseline) {
	secrets, state := p.Secrets(), st.Contents.Clock
	if b == nil || !secrets.Any() && !state.Moves() {
		return
	}
	b.Drawn = ""
	for _, profile := range []*measure.Profile{&b.Profile, &b.Production} {
		if *profile = retext.Map(*profile, secrets.Hide); state.Moves() {
			*profile = state.Relative(*profile, p.Constant)
		}
		for _, m := range *profile {
			if m.Result != nil {
				m.Result = m.Result.Counted()
			}
		}
	}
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
