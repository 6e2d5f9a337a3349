package stats

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

//go:embed statistic.sql
var statisticSQL string

// beginLoad opens a transaction that cannot commit: a held cursor is read to
// its end at COMMIT, and this one then fails.
const beginLoad = `BEGIN READ WRITE;
	DECLARE planguard_no_commit CURSOR WITH HOLD FOR SELECT 1 / n FROM generate_series(0, 0) n`

// sizesSQL writes pg_class. The planner scales rows and visible pages by the
// ratio of a file's size to relpages, so relpages is always the file's size.
const sizesSQL = `
	UPDATE pg_class c
	SET relpages = f.pages::oid::int4, reltuples = g.rows,
	    relallvisible = least(f.pages, round(g.allvisible::numeric * f.pages / greatest(g.pages, 1)))::int8::oid::int4
	FROM json_to_recordset($1) AS g (oid oid, rows real, pages int8, allvisible int8, sized bool),
	LATERAL (SELECT CASE WHEN g.sized OR pg_relation_filenode(g.oid) IS NULL THEN g.pages
	                     ELSE pg_relation_size(g.oid) / current_setting('block_size')::int END AS pages) f
	WHERE c.oid = g.oid`

type sizeRow struct {
	OID        uint32  `json:"oid"`
	Rows       float64 `json:"rows"`
	Pages      int64   `json:"pages"`
	AllVisible int64   `json:"allvisible"`
	Sized      bool    `json:"sized"`
}

// statisticRow is a row of statistic.sql's parameter.
type statisticRow struct {
	Relation  uint32
	Number    int
	Inherited bool
	valueTypes
	*distribution
}

// withIndexes returns the tables and their bound indexes.
func withIndexes(tables []*relation) []*relation {
	var all []*relation
	for _, t := range tables {
		all = append(all, t)
		for _, index := range t.Indexes {
			if index.OID != 0 {
				all = append(all, index)
			}
		}
	}
	return all
}

func oidsOf(relations []*relation) []uint32 {
	oids := make([]uint32, len(relations))
	for i, r := range relations {
		oids[i] = r.OID
	}
	return oids
}

// load replaces the statistics of the tables and their indexes, in a
// transaction that [beginLoad] opened. sized says whether their files have
// production's sizes.
func load(ctx context.Context, conn *pgconn.PgConn, tables []*relation, sized bool) error {
	relations := withIndexes(tables)
	sizes, statistics := []sizeRow{}, []statisticRow{}
	for _, r := range relations {
		sizes = append(sizes, sizeRow{r.OID, r.Rows, r.Pages, r.AllVisible, sized})
		for _, c := range r.Columns {
			if c.Number != 0 {
				statistics = append(statistics, statisticRow{r.OID, c.Number, c.Inherited, c.Types, c.current()})
			}
		}
	}
	oids := pg.OIDs(oidsOf(relations))
	// Extended statistics of the scratch rows would overrule production's.
	if err := pg.Exec(ctx, conn, `DELETE FROM pg_statistic WHERE starelid = ANY ('`+oids+`');
		DELETE FROM pg_statistic_ext_data WHERE stxoid IN (SELECT oid FROM pg_statistic_ext WHERE stxrelid = ANY ('`+oids+`'))`); err != nil {
		return err
	}
	if err := execJSON(ctx, conn, statisticSQL, statistics); err != nil {
		return err
	}
	return execJSON(ctx, conn, sizesSQL, sizes)
}
