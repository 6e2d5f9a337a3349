package record

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
)

// Pgx records the connections that are made from config, batches included. For
// a pool, give its ConnConfig. A tracer that is already set goes on working.
func Pgx(config *pgx.ConnConfig) {
	j := active()
	switch {
	case j == nil:
	case config.Tracer == nil:
		config.Tracer = &tracer{journal: j}
	default:
		config.Tracer = multitracer.New(config.Tracer, &tracer{journal: j})
	}
}

type tracer struct {
	journal *journal
	// prepared holds texts by their statements' names, which pgx takes in their place.
	prepared sync.Map
}

func (t *tracer) note(ctx context.Context, conn *pgx.Conn, sql string, args []any) {
	for i, arg := range args {
		switch option := arg.(type) {
		case pgx.QueryExecMode, pgx.QueryResultFormats, pgx.QueryResultFormatsByOID:
			continue
		case pgx.QueryRewriter:
			if numbered, _, err := option.RewriteQuery(ctx, conn, sql, args[i+1:]); err == nil {
				sql = numbered
			}
		}
		break
	}
	if text, named := t.prepared.Load(sql); named {
		sql = text.(string)
	}
	t.journal.note(sql)
}

func (t *tracer) TraceQueryStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	t.note(ctx, conn, data.SQL, data.Args)
	return ctx
}

func (t *tracer) TraceBatchStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	for _, queued := range data.Batch.QueuedQueries {
		t.note(ctx, conn, queued.SQL, queued.Arguments)
	}
	return ctx
}

func (t *tracer) TracePrepareStart(ctx context.Context, _ *pgx.Conn, data pgx.TracePrepareStartData) context.Context {
	if data.Name != "" {
		t.prepared.Store(data.Name, data.SQL)
	}
	return ctx
}

func (*tracer) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData)     {}
func (*tracer) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
func (*tracer) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData)     {}
func (*tracer) TracePrepareEnd(context.Context, *pgx.Conn, pgx.TracePrepareEndData) {}
