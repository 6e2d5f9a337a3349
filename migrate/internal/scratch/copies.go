package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// firstFileNumber is where the names of restored files start, far above any OID that a scratch server reaches.
const firstFileNumber = 3_000_000_000

// Copies holds copies of tables' files, from which a table is put back in a
// fraction of the time that building it again would take.
//
// The server cannot be told to forget the pages that it has in memory. So a
// restored file gets a new name, under which it has none, and pg_class is pointed at that.
// No session may use a table while it is copied or restored.
type Copies struct {
	private *private

	mu     sync.Mutex
	dir    string
	tables map[uint32][]relationCopy
}

// relationCopy is a table, its TOAST table, or an index of either.
type relationCopy struct {
	OID uint32
	// Figures sets the columns of pg_class that go with the files' contents.
	Figures string
	// Path is that of the main file, within the data folder.
	Path string
	// suffixes tell the copied files from the main one: "", ".1", "_vm" and so on.
	suffixes []string
}

// Copies returns an empty set of copies for one database. It stays empty if the server's files are out of reach.
func (s *Server) Copies() *Copies {
	return &Copies{private: s.private, tables: map[uint32][]relationCopy{}}
}

// Keep copies those of the tables that have no copy yet.
func (c *Copies) Keep(ctx context.Context, conn *pgconn.PgConn, tables []uint32) error {
	if c.private == nil || !pg.Superuser(conn) || runtime.GOOS == "windows" { // which cannot rename an open file
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	flush := sync.OnceValue(func() error { return pg.Exec(ctx, conn, "CHECKPOINT") })
	for _, table := range tables {
		if _, known := c.tables[table]; known {
			continue
		}
		relations, err := relationsOf(ctx, conn, table)
		if err == nil && c.dir == "" {
			c.dir, err = os.MkdirTemp(c.private.cluster.Folder.Dir, "copies")
		}
		if err = cmp.Or(err, flush()); err == nil {
			err = c.withData(func(data *os.Root) error { return c.save(data, relations) })
		}
		if err != nil {
			return fmt.Errorf("copy a table's files: %w", err)
		}
		c.tables[table] = relations
	}
	return nil
}

// relationsOf lists a table's relations. It lists none if one is in a tablespace.
func relationsOf(ctx context.Context, conn *pgconn.PgConn, table uint32) ([]relationCopy, error) {
	relations, err := pg.Rows[relationCopy](ctx, conn, `
		SELECT oid, pg_relation_filepath(oid) AS path,
		       format('relpages = %s, reltuples = %s, relallvisible = %s, relfrozenxid = %L, relminmxid = %L',
		              relpages, reltuples, relallvisible, relfrozenxid, relminmxid) AS figures
		FROM (SELECT ARRAY[oid, reltoastrelid] FROM pg_catalog.pg_class WHERE oid = $1) t (heaps), pg_catalog.pg_class
		WHERE oid = ANY (heaps || ARRAY(SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = ANY (heaps)))`, fmt.Sprint(table))
	for _, r := range relations {
		if !strings.HasPrefix(r.Path, "base/") {
			return nil, err
		}
	}
	return relations, err
}

func (c *Copies) save(data *os.Root, relations []relationCopy) error {
	for i := range relations {
		r := &relations[i]
		r.suffixes = suffixesOf(data, r.Path)
		for _, suffix := range r.suffixes {
			from, err := data.Open(r.Path + suffix)
			if err != nil {
				return err
			}
			to, err := os.Create(c.path(*r, suffix))
			if err == nil {
				err = errors.Join(overwrite(to, from), to.Close())
			}
			if err := errors.Join(err, from.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

// Restore puts a table and its indexes back as they were copied. It reports whether there was a copy.
func (c *Copies) Restore(ctx context.Context, conn *pgconn.PgConn, table uint32) (bool, error) {
	c.mu.Lock()
	relations := c.tables[table]
	c.mu.Unlock()
	if len(relations) == 0 {
		return false, nil
	}
	// After this the server has no page of the old files left to write.
	if err := pg.Exec(ctx, conn, "CHECKPOINT"); err != nil {
		return false, err
	}
	updates := []string{"SET TRANSACTION READ WRITE"}
	err := c.withData(func(data *os.Root) error {
		for i := range relations {
			r, number := &relations[i], firstFileNumber+c.private.restoredFiles.Add(1)
			if err := c.putBack(data, r, path.Join(path.Dir(r.Path), strconv.FormatInt(number, 10))); err != nil {
				return err
			}
			updates = append(updates, fmt.Sprintf("UPDATE pg_catalog.pg_class SET relfilenode = %d, %s WHERE oid = %d", number, r.Figures, r.OID))
		}
		return nil
	})
	if err != nil {
		return false, fmt.Errorf("restore a table's files: %w", err)
	}
	return true, pg.Exec(ctx, conn, updates...)
}

// putBack writes over a relation's files, which so keep their owner, and renames them.
func (c *Copies) putBack(data *os.Root, r *relationCopy, renamed string) error {
	for _, suffix := range r.suffixes {
		from, err := os.Open(c.path(*r, suffix))
		if err != nil {
			return err
		}
		to, err := data.OpenFile(r.Path+suffix, os.O_WRONLY, 0)
		if err == nil {
			err = errors.Join(overwrite(to, from), to.Close(), data.Rename(r.Path+suffix, renamed+suffix))
		}
		if err := errors.Join(err, from.Close()); err != nil {
			return err
		}
	}
	for _, suffix := range []string{"_fsm", "_vm"} { // these may have come into being since
		if err := data.Remove(r.Path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	r.Path = renamed
	return nil
}

// Clear drops the copies, once the tables may have changed.
func (c *Copies) Clear() {
	if c != nil && c.dir != "" {
		_ = os.RemoveAll(c.dir) // closing the server removes what is left
		c.dir, c.tables = "", map[uint32][]relationCopy{}
	}
}

func (c *Copies) path(r relationCopy, suffix string) string {
	return fmt.Sprintf("%s%c%d%s", c.dir, os.PathSeparator, r.OID, suffix)
}

func (c *Copies) withData(use func(*os.Root) error) error {
	data, err := os.OpenRoot(c.private.cluster.Folder.DataDir())
	if err != nil {
		return err
	}
	defer data.Close()
	return use(data)
}

// suffixesOf returns what the names of a relation's files add to that of its main one.
func suffixesOf(data *os.Root, main string) (suffixes []string) {
	for _, fork := range []string{"", "_fsm", "_vm", "_init"} {
		for segment, suffix := 1, fork; ; segment, suffix = segment+1, fork+"."+strconv.Itoa(segment) {
			if _, err := data.Stat(main + suffix); err != nil {
				break
			}
			suffixes = append(suffixes, suffix)
		}
	}
	return suffixes
}

func overwrite(to, from *os.File) error {
	size, err := io.Copy(to, from)
	return errors.Join(err, to.Truncate(size))
}
