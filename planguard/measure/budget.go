package measure

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

// A write to most of a table sets off its triggers and foreign keys for every row, and where
// each of those scans a table, that takes minutes. So it is first run with a trigger that lets
// only a few rows through. If that shows that it would go over the budget, its work is worked out
// from theirs. The budget is counted in rows, so it is the same on every machine.
const (
	// RowBudget is the most rows that such a write is left to read.
	RowBudget = 20_000_000
	// SampleStep is the number of rows for which one stands.
	SampleStep = 64
	// bulkRows is the number of rows, by the planner's estimate, from which a write is tried that way.
	bulkRows = 2000

	// sampler sorts before the table's own triggers.
	sampler = "!planguard"
)

// bulkTarget returns the table of which a plan, in words, updates or deletes many rows, or nil.
func bulkTarget(planText string, cat *pg.Catalog) *pg.Table {
	if !strings.HasPrefix(planText, "Delete on ") && !strings.HasPrefix(planText, "Update on ") {
		return nil
	}
	plans, _ := plan.Read("", planText) // one that cannot be read is run in full
	if len(plans) != 1 || plans[0].Root.Outer() == nil || plans[0].Root.Outer().PlanRows < bulkRows {
		return nil
	}
	t := cat.Find(plans[0].Root.Schema, plans[0].Root.Relation)
	if t == nil || t.Kind != pg.Ordinary && t.Kind != pg.Partitioned || t.Inherited {
		return nil
	}
	return t
}

// sampling returns the attempt with a trigger that lets through the rows whose numbers leave
// that remainder by [SampleStep]. The first row is not among them, since it tends to be a large key.
func (t attempt) sampling(target *pg.Table, remainder int) attempt {
	function := pg.OwnSchema + ".sample()"
	body := fmt.Sprintf(`BEGIN
		IF set_config('planguard.offered', (current_setting('planguard.offered')::int + 1)::text, true)::int %% %d <> %d THEN RETURN NULL; END IF;
		IF TG_OP = 'DELETE' THEN RETURN OLD; END IF;
		RETURN NEW; END`, SampleStep, remainder)
	t.sampler = "DO " + sqltext.Literal(fmt.Sprintf(`BEGIN
		PERFORM set_config('planguard.offered', '0', true);
		CREATE FUNCTION %[1]s RETURNS trigger LANGUAGE plpgsql AS %[2]s;
		GRANT EXECUTE ON FUNCTION %[1]s TO PUBLIC;
		CREATE TRIGGER %[3]s BEFORE UPDATE OR DELETE ON %[4]s FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION %[1]s;
		END`, function, sqltext.Literal(body), sqltext.Ident(sampler), target.SQL()))
	t.unbudgeted, t.warm = true, true
	return t
}

// runWithinBudget measures a write to many rows of a table.
func (s *session) runWithinBudget(ctx context.Context, at attempt, target *pg.Table) (Outcome, error) {
	at.unbudgeted = true
	some, err := s.run(ctx, at.sampling(target, SampleStep/2))
	if err != nil {
		return some, err
	} else if some.Err != nil || some.Profile[0].RowsRead()*SampleStep <= RowBudget {
		return s.run(ctx, at)
	}
	none, err := s.run(ctx, at.sampling(target, -1))
	if err != nil || none.Err != nil {
		return none, err
	}

	// What it does for no row it does once, and the rest for every row.
	p, work := some.Profile[0].Plan, counters{}
	offered := p.Root.Outer().Rows()
	taken := max(math.Round(offered/SampleStep), 1)
	scale := func(sample float64) float64 { return math.Round(sample * offered / taken) }
	whole := func(sample, fixed int64) int64 { return fixed + int64(scale(float64(max(sample-fixed, 0)))) }
	for oid, c := range some.work {
		fixed := none.work[oid]
		work[oid] = counter{
			c.Table, whole(c.Pages, fixed.Pages), whole(c.Scans, fixed.Scans), whole(c.Rows, fixed.Rows),
			whole(c.Fetched, fixed.Fetched), whole(c.Written, fixed.Written), whole(c.Stored, fixed.Stored), c.Locked,
		}
	}
	p.Triggers = slices.DeleteFunc(p.Triggers, func(t plan.Trigger) bool { return t.Name == sampler })
	for i := range p.Triggers {
		p.Triggers[i].Calls = scale(p.Triggers[i].Calls)
	}
	p.Root.ActualRows = scale(p.Root.ActualRows)
	o := (&execution{session: s, attempt: at}).outcome(p, work)
	if o.Profile[0].Sampled = true; o.Profile[0].RowsRead() <= RowBudget {
		return s.run(ctx, at)
	}
	return o, nil
}
