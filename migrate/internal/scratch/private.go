package scratch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/planguard/planguard/migrate/internal/scratch/internal/cache"
	"github.com/planguard/planguard/migrate/internal/scratch/internal/cluster"
	"github.com/planguard/planguard/migrate/internal/scratch/internal/install"
)

const (
	workingName = "planguard"
	// workingOID stays the same, so that rows of shared catalogs that refer to
	// the working database stay true when it is replaced.
	workingOID = 16384
	copyFiles  = "STRATEGY file_copy"

	// cacheFormat changes whenever older entries must not be loaded.
	cacheFormat     = 3
	cacheMaxBytes   = 2 << 30
	cacheMaxEntries = 24
	resultsMaxBytes = 512 << 20
	// initialFile, in the data folder, holds the shared state that Reset returns to.
	initialFile = "planguard.json"
)

// private is planguard's own server.
type private struct {
	admin     *admin
	cluster   *cluster.Cluster
	programs  string
	cache     *cache.Cache // nil when there is none
	identity  string       // the build and initdb options; every cache key starts with it
	snapshots map[string]sharedState
	// restoredFiles counts the names that [Copies] has given out.
	restoredFiles atomic.Int64
	warned        bool // the user has been told that the cache cannot be written
}

func openPrivate(ctx context.Context, config Config) (_ *Server, err error) {
	folder, err := cluster.NewFolder()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = folder.Remove()
		}
	}()
	cacheDir := config.CacheDir
	if base, err := os.UserCacheDir(); cacheDir == "" && err == nil {
		cacheDir = filepath.Join(base, "planguard")
	}
	finder := install.Finder{Folders: install.Folders, Cache: cacheDir, TempDir: folder.Dir, NoDownload: config.NoDownload, Log: config.Log}
	programs, err := finder.Find(ctx, config.Postgres, config.PreferMajor)
	if err != nil {
		return nil, err
	}
	p := &private{cluster: cluster.New(folder, programs), programs: programs.Bin, snapshots: map[string]sharedState{}}
	if !config.NoCache && cacheDir != "" {
		build, err := programs.Identity()
		if err != nil {
			return nil, err
		}
		p.identity = fmt.Sprintln(cacheFormat, build, p.cluster.InitOptions())
		p.cache = &cache.Cache{Dir: filepath.Join(cacheDir, "clusters"), MaxBytes: cacheMaxBytes, MaxEntries: cacheMaxEntries}
	}
	session, err := p.sessionConfig()
	if err != nil {
		return nil, err
	}
	p.admin = newAdmin(session, "postgres", config.Log)
	p.admin.config.RuntimeParams["role"] = "none"
	return &Server{version: Version{programs.Major, programs.Version, programs.Shortfall}, session: session, admin: p.admin, private: p, host: p}, nil
}

// sessionConfig returns connection settings on which no PG* variable has any
// effect. pgx reads those variables for each setting that is not given, the
// service included, so every one is given here.
func (p *private) sessionConfig() (*pgx.ConnConfig, error) {
	services := filepath.Join(p.cluster.Folder.Dir, "services")
	if err := os.WriteFile(services, []byte("[planguard]\n"), 0o600); err != nil {
		return nil, err
	}
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace
	config, err := pgx.ParseConfig(fmt.Sprintf(
		`host='%s' port=%d user=%s dbname=%s service=planguard servicefile='%s' password='' passfile='' connect_timeout=0
		sslmode=disable sslcertmode=disable sslnegotiation=postgres target_session_attrs=any
		min_protocol_version=3.0 max_protocol_version=3.0 channel_binding=disable require_auth=''`,
		quote(p.cluster.Folder.SocketDir()), cluster.Port, cluster.Superuser, workingName, quote(services)))
	if err != nil {
		return nil, err
	}
	config.RuntimeParams = pinned()
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, cmp.Or(p.cluster.Died(0), err)
		}
		return conn, nil
	}
	return config, nil
}

func (p *private) reset(ctx context.Context) error {
	if !p.cluster.Running() {
		if err := p.startBlank(ctx); err != nil {
			err = p.explain(err) // Kill forgets how the server ended
			p.cluster.Kill()
			return err
		}
		return nil
	}
	var initial sharedState
	text, err := p.cluster.Folder.ReadData(initialFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &initial); err != nil {
		return err
	}
	return p.replaceWorking(ctx, initial, p.createWorking)
}

// explain returns the server's death in place of an error that came of it.
func (p *private) explain(err error) error {
	var wait time.Duration
	if lostConnection(err) {
		wait = 500 * time.Millisecond // sessions end a little before the server does
	}
	return cmp.Or(p.cluster.Died(wait), err)
}

func (p *private) createWorking(ctx context.Context) error {
	return p.admin.createEmpty(ctx, fmt.Sprint(copyFiles, " OID ", workingOID))
}

// startBlank starts a new cluster with an empty working database.
func (p *private) startBlank(ctx context.Context) error {
	const key = "blank"
	_, ok, err := p.startCached(ctx, key)
	if err != nil {
		return err
	}
	if !ok {
		p.forget()
		if err := p.cluster.Init(ctx); err != nil {
			return err
		}
		p.store(ctx, key, nil)
		if err := p.cluster.Start(ctx); err != nil {
			return err
		}
	}
	if err := p.createWorking(ctx); err != nil {
		return err
	}
	initial, err := p.readShared(ctx)
	if err != nil {
		return err
	}
	text, err := json.Marshal(initial)
	if err != nil {
		return err
	}
	return p.cluster.Folder.WriteData(initialFile, text)
}

// forget drops what is known of a cluster that is being replaced.
func (p *private) forget() {
	p.admin.disconnect()
	clear(p.snapshots)
}

// startCached replaces the cluster with a cached one, if there is a sound one.
func (p *private) startCached(ctx context.Context, key string) (meta []byte, ok bool, err error) {
	if p.cache == nil {
		return nil, false, nil
	}
	ok, err = p.cluster.Replace(func(dir string) (bool, error) {
		meta, ok, err = p.cache.Get(ctx, p.identity+key, dir, p.cluster.Folder.Own)
		return ok, err
	})
	if errors.Is(err, cache.ErrDamaged) {
		p.admin.log("a cached database was damaged, and is being built again")
		return nil, false, nil
	}
	if !ok {
		return nil, false, err
	}
	p.forget()
	if p.cluster.Start(ctx) == nil && p.collationsMatch(ctx) {
		return meta, true, nil
	}
	// Treat it as a miss. If the entry was not the cause, building a new cluster fails too, and reports why.
	p.cluster.Kill()
	if ctx.Err() == nil {
		p.cache.Drop(p.identity + key)
	}
	return nil, false, ctx.Err()
}

// collationsMatch reports whether the system still sorts text as it did when
// the cluster's indexes were built.
func (p *private) collationsMatch(ctx context.Context) bool {
	same, err := queryValue[bool](ctx, p.admin, `SELECT bool_and(datcollversion IS NULL
		OR datcollversion = pg_database_collation_actual_version(oid)) FROM pg_database`)
	return err == nil && same
}

// store caches the stopped cluster. A run does not need the cache to succeed.
func (p *private) store(ctx context.Context, key string, meta []byte, skip ...string) {
	if p.cache == nil {
		return
	}
	p.report(ctx, p.cache.Put(ctx, p.identity+key, p.cluster.Folder.DataDir(), meta, skip...))
}

// results returns the cache of what was found on the clusters.
func (p *private) results() cache.Cache {
	return cache.Cache{Dir: filepath.Join(filepath.Dir(p.cache.Dir), "results"), MaxBytes: resultsMaxBytes, MaxEntries: 2 * cacheMaxEntries}
}

// report tells the user, once, that the cache cannot be written.
func (p *private) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !p.warned {
		p.warned = true
		p.admin.log(fmt.Sprintf("a database could not be cached in %s: %v", p.cache.Dir, err))
	}
}

func (p *private) save(ctx context.Context, key string, meta []byte) error {
	if p.cache == nil {
		return nil
	}
	// A restart would put a pending ALTER SYSTEM into effect, which an uncached run would not.
	altered, err := queryValue[bool](ctx, p.admin, "SELECT EXISTS (SELECT FROM pg_file_settings WHERE sourcefile LIKE '%postgresql.auto.conf')")
	if err != nil || altered {
		return err
	}
	copies, err := queryRows(ctx, p.admin, pgx.RowTo[string], "SELECT 'base/' || oid FROM pg_database WHERE "+isSnapshot)
	if err != nil {
		return err
	}
	// A clean shutdown keeps unlogged tables, and the restart leaves this run in the
	// same state as one that loads the entry. An interrupt does not skip the restart.
	p.admin.disconnect()
	if err := p.cluster.Stop(); err != nil {
		return err
	}
	p.store(ctx, "saved "+key, meta, copies...)
	return cmp.Or(p.cluster.Start(context.WithoutCancel(ctx)), ctx.Err())
}

func (p *private) load(ctx context.Context, key string) (meta []byte, ok bool, err error) {
	if meta, ok, err = p.startCached(ctx, "saved "+key); !ok {
		return nil, false, err
	}
	// The entry lacks the files of the snapshots that its run had.
	if err := p.admin.dropDatabases(context.WithoutCancel(ctx), isSnapshot); err != nil {
		return nil, false, err
	}
	return meta, true, nil
}

func (p *private) close(context.Context) error {
	p.admin.disconnect()
	return p.cluster.Close()
}
