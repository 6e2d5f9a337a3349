package watch_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/watch"
)

func TestSavingGoCode(t *testing.T) {
	t.Parallel()
	e := start(t, 0)
	e.save("store/label.go", "package store\n\nconst label = \"label\"\n")
	e.save("store/seats.go", "package store\n\nfunc Note(db *sql.DB) { db.Query(`SELECT note FROM seats WHERE ` + label + ` = $1`) }\n")
	e.await("passed find:new Note:new")
	e.commands <- watch.Accept
	e.await("passed find:passed Note:passed")

	e.save("store/label.go", "package store\n\nconst label = \"lower(label)\"\n")
	q := e.await("failed find:passed Note:failed").Result.Queries[1]
	require.Equal(t, "store/seats.go", q.File)
	require.Equal(t, 3, q.Line)
}
