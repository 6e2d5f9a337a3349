package measure

import (
	"context"
	"fmt"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// pin returns the attempt's SQL on the scratch database's clock.
//
// Whether a bare 'now' or 'today' is a time or mere text depends on what it
// meets, so the server is asked which type a parameter would have in its place.
func (s *session) pin(ctx context.Context, at attempt) (string, error) {
	if s.db.Catalog().Clock.Now.IsZero() {
		return at.sql, nil
	}
	sql := s.db.Catalog().Clock.Pin(at.sql)
	for _, t := range slices.Backward(slices.Collect(sqltext.Tokens(sql))) {
		if t.Kind != ast.Token_SCONST || !pg.NamesPresent(t.Text) {
			continue
		}
		var types []uint32
		probe := fmt.Sprintf("%s $%d %s", sql[:t.Start], len(at.Params)+1, sql[t.End:])
		if _, err := s.transact(ctx, at, append(s.configure(at), statement{sql: probe, describe: &types})...); err != nil {
			return "", err
		}
		if len(types) <= len(at.Params) {
			continue
		}
		if base := s.db.Catalog().Base(types[len(at.Params)]); base != nil && base.Category == "D" {
			sql = sql[:t.Start] + s.db.Catalog().Clock.Pin(" CAST("+t.Text+" AS "+base.Name+")") + sql[t.End:]
		}
	}
	return sql, nil
}
