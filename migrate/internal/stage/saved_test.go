package stage

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
)

// A field that JSON leaves out would come back from the cache as its zero value. So each
// must be saved in another way, be worked out again, or not matter; this is where to say which.
func TestEveryFieldOfAStageIsSaved(t *testing.T) {
	savedBeside := []string{
		"Stage.Catalog", "Stage.key", "Stage.next", "Stage.effect", "Stage.model", "Stage.mentioned", "Stage.ahead", "Stage.needsEmpty",
		"Stage.seedsDue", "Stage.memo", "rollout.aside", "rollout.upkeep", "rollout.failure", "rollout.asides", "rollout.results",
		"Lock.Table", "Work.Table", "Result.Examples", "Access.Available",
	}
	workedOut := []string{
		"Stage.Parent", "Stage.id", "Stage.versions", "Stage.applied", "Stage.cacheable", "Stage.saved", "Column.Migration", "Catalog.byOID", "Catalog.byName",
	}
	ofOneRun := []string{"Stage.violation", "Stage.snapshot", "Stage.took", "Outcome.elapsed", "Outcome.work"}
	neverSet := []string{"Plan.Line", "Plan.Abridged", "Result.Brief"}

	var left []string
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		if seen[typ] || typ.Implements(reflect.TypeFor[json.Marshaler]()) {
			return
		}
		switch seen[typ] = true; typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			visit(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				if field.Anonymous || field.IsExported() && field.Tag.Get("json") != "-" {
					visit(field.Type)
				} else {
					left = append(left, typ.Name()+"."+field.Name)
				}
			}
		}
	}
	for _, root := range []any{savedStage{}, measure.Outcome{}, pg.Catalog{}, stats.Model{}} {
		visit(reflect.TypeOf(root))
	}
	require.ElementsMatch(t, slices.Concat(savedBeside, workedOut, ofOneRun, neverSet), left)
}
