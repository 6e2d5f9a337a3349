package record

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// DB returns a handle to use in place of db, whose statements are recorded. It
// borrows db's connections, so db's limits hold, and closing it closes db.
func DB(db *sql.DB) *sql.DB {
	j := active()
	if j == nil {
		return db
	}
	recorded := sql.OpenDB(lender{db, j})
	recorded.SetMaxIdleConns(0)
	return recorded
}

// Driver returns a driver that records what is sent through d.
func Driver(d driver.Driver) driver.Driver {
	j := active()
	if j == nil {
		return d
	}
	return recordedDriver{d, j}
}

type recordedDriver struct {
	driver.Driver
	journal *journal
}

func (d recordedDriver) Open(name string) (driver.Conn, error) {
	c, err := d.Driver.Open(name)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: c, journal: d.journal, release: c.Close}, nil
}

// lender is a connector over the connections of another pool.
type lender struct {
	db      *sql.DB
	journal *journal
}

func (l lender) Driver() driver.Driver { return l.db.Driver() }
func (l lender) Close() error          { return l.db.Close() }

func (l lender) Connect(ctx context.Context) (driver.Conn, error) {
	pooled, err := l.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	// A driver's connection may be used only while Raw runs, so Raw waits for its return.
	lent, returned, ended := make(chan driver.Conn), make(chan error), make(chan error)
	go func() {
		err := pooled.Raw(func(raw any) error {
			lent <- raw.(driver.Conn)
			return <-returned
		})
		_ = pooled.Close() // fails only if Raw has discarded the connection
		ended <- err
	}()
	select {
	case err := <-ended:
		return nil, err
	case raw := <-lent:
		c := &conn{Conn: raw, journal: l.journal}
		c.release = func() error {
			returned <- c.broken
			if err := <-ended; c.broken == nil {
				return err
			}
			return nil
		}
		return c, nil
	}
}
