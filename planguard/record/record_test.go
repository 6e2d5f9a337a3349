package record_test

import (
	"database/sql"
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/record"
)

func TestDoesNothingUnasked(t *testing.T) {
	t.Setenv("PLANGUARD_RECORD_DIR", "")
	db, config := &sql.DB{}, &pgx.ConnConfig{}
	require.Same(t, db, record.DB(db))
	require.Same(t, stdlib.GetDefaultDriver(), record.Driver(stdlib.GetDefaultDriver()))
	record.Pgx(config)
	require.Nil(t, config.Tracer)
}

func TestBringsOnlyPgx(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.NotRegexp(t, `goose|oliphant|protobuf|planguard/planguard/planguard/[^r]`, string(imports))
}
