package stage

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// discreetError is a server's error in words that quote no seed's row.
type discreetError struct{ refusal *pgconn.PgError }

func (e discreetError) Error() string { return pg.Discreet(e.refusal, true) }

func (e discreetError) Unwrap() error { return e.refusal }

// concealSeed rewords the failure of a seed. Its file and line lead to the value.
func concealSeed(err error) error {
	placed, ok := errors.AsType[*textfile.Error](err)
	if refusal := pg.Refusal(err); ok && refusal != nil {
		return &textfile.Error{File: placed.File, Line: placed.Line, Err: discreetError{refusal}}
	}
	return err
}

// concealMigration rewords, in place, the failure of a migration that may have met seeds' rows.
func concealMigration(err error) {
	failure, ok := errors.AsType[*history.Failure](err)
	refusal := pg.Refusal(err)
	// The parser's complaints are about the migration's own text.
	if !ok || refusal == nil || refusal.Position > 0 {
		return
	}
	if discreet := pg.Discreet(refusal, false); discreet != pg.Message(refusal, true) {
		failure.Message = discreet
	}
}
