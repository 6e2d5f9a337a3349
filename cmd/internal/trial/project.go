package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// added is the version of the trial's own migration: after any timestamp.
const added = 99991231235959

// project is a goose project whose migrations are held in memory.
type project struct {
	config  migrate.Config
	files   fstest.MapFS
	session *migrate.Session
	// ids lists the queries, once the project is locked.
	ids []string
}

func openProject(cfg migrate.Config) (*project, error) {
	layout, err := cfg.Layout()
	if err != nil {
		return nil, err
	}
	cfg.Located = &layout
	dir := textfile.Absolute(cfg.Dir, layout.Migrations)
	names, err := filepath.Glob(filepath.Join(dir, "*.*"))
	if err != nil {
		return nil, err
	}
	p := &project{config: cfg, files: fstest.MapFS{}, session: migrate.NewSession()}
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		p.files[filepath.Base(name)] = &fstest.MapFile{Data: data}
	}
	p.config.FS = p.files
	return p, nil
}

func (p *project) check(ctx context.Context, cfg migrate.Config) (*planguard.Result, error) {
	r := p.session.Check(ctx, cfg)
	if len(r.Problems) > 0 {
		return r, errors.New(r.Problems[0].String())
	}
	return r, nil
}

func (p *project) lock(ctx context.Context) (*planguard.Result, error) {
	cfg := p.config
	cfg.Update = true
	r, err := p.check(ctx, cfg)
	if len(r.Unrunnable()) > 0 {
		// No lock is written while a query is in error.
		p.config.PerQuery = map[string]query.Options{}
		maps.Copy(p.config.PerQuery, cfg.PerQuery)
		for _, q := range r.Queries {
			if q.Status == planguard.Errored {
				name, _, _ := strings.Cut(q.Name, "/")
				p.config.PerQuery[strings.TrimSuffix(q.ID, q.Name)+name] = query.Options{Skip: "it does not run"}
			}
		}
		cfg.PerQuery = p.config.PerQuery
		r, err = p.check(ctx, cfg)
	}
	for _, q := range r.Queries {
		p.ids = append(p.ids, q.ID)
	}
	return r, err
}

// try checks the project with one more migration. If some queries are given, it skips the others.
func (p *project) try(ctx context.Context, statements string, only []planguard.QueryResult) (*planguard.Result, error) {
	cfg, files := p.config, maps.Clone(p.files)
	if only != nil {
		cfg.PerQuery = maps.Clone(cfg.PerQuery)
		for _, id := range p.ids {
			// To skip the plain form of a statement in Go is to skip its variants too.
			if !slices.ContainsFunc(only, func(q planguard.QueryResult) bool {
				return q.ID == id || q.Call != nil && (strings.HasPrefix(q.ID, id+"+") || strings.HasPrefix(q.ID, id+":"))
			}) {
				cfg.PerQuery[id] = query.Options{Skip: "it does not use the index"}
			}
		}
	}
	files[fmt.Sprintf("%d_trial.sql", added)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + statements + "\n")}
	cfg.FS = files
	r, err := p.check(ctx, cfg)
	if only != nil {
		r.Queries = slices.DeleteFunc(r.Queries, func(q planguard.QueryResult) bool {
			return !slices.ContainsFunc(only, func(wanted planguard.QueryResult) bool { return wanted.ID == q.ID })
		})
	}
	return r, err
}

// schema reads the locked schema, from inside a migration that changes nothing.
func (p *project) schema(ctx context.Context) (cat *pg.Catalog, err error) {
	read := func(ctx context.Context, db *sql.DB) error {
		conn, err := db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		return conn.Raw(func(driver any) (err error) {
			cat, err = pg.Load(ctx, driver.(*stdlib.Conn).Conn().PgConn())
			return err
		})
	}
	cfg := p.config
	cfg.GoMigrations = []*goose.Migration{goose.NewGoMigration(added, &goose.GoFunc{RunDB: read}, nil)}
	_, err = p.check(ctx, cfg)
	return cat, err
}
