package measure_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/measure"
)

func TestWritesThatWouldDoTheSameAreNeitherRunNorGivenAReplica(t *testing.T) {
	f := newFixture(t)
	f.change("DROP INDEX entries_account")
	db := f.open(measure.Options{Scratch: true, Jobs: 2})
	tasks := probes("DELETE FROM accounts", "UPDATE entries SET cents = cents + 1")
	var replicas int
	measureOn := func(accounts string) (profiles []measure.Profile) {
		db.Enter(measure.State{
			Catalog: db.Catalog(), Versions: measure.Versions{"accounts": {Rows: accounts, Structure: accounts, Whole: accounts}, "entries": {}},
			Replicate: func(context.Context) (measure.Replica, error) {
				replicas++
				return measure.Replica{}, errors.New("no room")
			},
		})
		outcomes, err := db.Measure(t.Context(), tasks)
		require.NoError(t, err)
		for i, o := range outcomes {
			tasks[i].Last, profiles = o.Profile, append(profiles, o.Profile.Stable())
		}
		return profiles
	}
	first := measureOn("1")
	require.True(t, first[0][0].Sampled)

	require.Equal(t, first, measureOn("1"))
	require.Zero(t, replicas)
	require.False(t, db.Wrote())

	require.Equal(t, first, measureOn("2"))
	require.Equal(t, 1, replicas)
	require.True(t, db.Wrote())
}
