package stage

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// A migration may add a constraint that generated rows do not meet. Two sides can
// be compared only on like rows, so the rows are made again, to meet it, before
// the migration is tried a second time.

// retry returns the stage that follows the parent of a step which has rejected the rows.
func (b *Builder) retry(ctx context.Context, step *Stage) (*Stage, error) {
	parent := step.Parent
	if parent.Kind == Refresh {
		if parent.excuse(step) {
			step.Rejection = parent.Rejection
		}
		step.needsEmpty = true
		return step, b.attach(ctx, step)
	}
	// The constraints are read from the schema that the migration makes of an empty database.
	b.disconnect()
	b.at = nil
	empty := &Stage{Kind: Step, Parent: parent, applied: step.applied}
	refresh := &Stage{Kind: Refresh, key: step.key, Parent: parent, applied: parent.applied, Rejection: step.Rejection}
	var err error
	if refresh.ahead, err = b.migrateEmpty(ctx, empty); err != nil {
		return step, err
	}
	if refresh.excuse(step) {
		refresh.Rejection = nil
	}
	return refresh, b.attach(ctx, refresh)
}

// checkUnvalidated returns errRejected if a step added a CHECK as NOT VALID that
// generated rows break. Every write to such a row would then fail.
func (st *Stage) checkUnvalidated(ctx context.Context, conn *pgconn.PgConn, changed []uint32) error {
	generated := st.Parent.generated()
	for was, now := range st.kept(changed) {
		if !generated[was.OID] || st.Parent.Kind == Refresh {
			continue
		}
		for _, c := range now.Constraints {
			old := func(had pg.Constraint) bool { return had.Name == c.Name && had.Definition == c.Definition }
			if c.Kind != pg.Check || !strings.HasSuffix(c.Definition, " NOT VALID") || slices.ContainsFunc(was.Constraints, old) {
				continue
			}
			broken, err := pg.Rows[bool](ctx, conn, "SELECT true FROM "+now.SQL()+" WHERE NOT ("+c.Expression+") LIMIT 1")
			if len(broken) > 0 || pg.Refusal(err) != nil {
				return errRejected
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}
