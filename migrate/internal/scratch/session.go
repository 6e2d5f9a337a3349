package scratch

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// pinned returns the settings that every session starts with, so that plans,
// page counts and the text of values depend on neither machine nor server.
func pinned() map[string]string {
	settings := pg.Pinned()
	settings["max_parallel_workers"], settings["synchronize_seqscans"], settings["synchronous_commit"] = "0", "off", "on"
	return settings
}

// applyPinned puts the pinned settings in place of any that config has, in any spelling.
func applyPinned(config *pgx.ConnConfig) {
	settings := pinned()
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return settings[strings.ToLower(name)] != "" })
	maps.Copy(config.RuntimeParams, settings)
}

// Env describes the working database to another program: a URL with no
// password, and PG* variables that carry the password and the pinned settings.
// Append them to the environment that the program inherits.
func (s *Server) Env() (databaseURL string, env []string) {
	c := s.session
	port := strconv.Itoa(int(c.Port))
	u := url.URL{Scheme: "postgres", User: url.User(c.User), Host: net.JoinHostPort(c.Host, port), Path: "/" + c.Database}
	query := s.tlsOptions()
	if network, _ := pgconn.NetworkAddress(c.Host, c.Port); network == "unix" {
		u.Host = ""
		query.Set("host", c.Host)
		query.Set("port", port)
	}
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // libpq reads + as itself

	options := c.RuntimeParams["options"]
	for _, name := range slices.Sorted(maps.Keys(c.RuntimeParams)) {
		if name != "options" {
			options += fmt.Sprintf(" -c %s=%s", name, strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(c.RuntimeParams[name]))
		}
	}
	env = []string{
		"PGHOST=" + c.Host, "PGPORT=" + port, "PGUSER=" + c.User, "PGDATABASE=" + c.Database,
		"PGOPTIONS=" + strings.TrimSpace(options), "PGTZ=UTC",
	}
	if c.Password != "" {
		env = append(env, "PGPASSWORD="+c.Password)
	}
	if mode := query.Get("sslmode"); mode != "" {
		env = append(env, "PGSSLMODE="+mode)
	}
	for _, name := range []string{"PGHOSTADDR", "PGSERVICE"} { // these would outrank PGHOST
		if os.Getenv(name) != "" {
			env = append(env, name+"=")
		}
	}
	return u.String(), env
}

// tlsOptions returns the URL parameters that secure the connection as ours is.
func (s *Server) tlsOptions() url.Values {
	c := s.session
	if c.TLSConfig == nil {
		return url.Values{"sslmode": {"disable"}}
	}
	options := url.Values{}
	switch {
	case !c.TLSConfig.InsecureSkipVerify:
		options.Set("sslmode", "verify-full")
	case c.TLSConfig.VerifyPeerCertificate != nil || c.TLSConfig.VerifyConnection != nil:
		options.Set("sslmode", "verify-ca")
	case !slices.ContainsFunc(c.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.TLSConfig == nil }):
		options.Set("sslmode", "require")
	}
	given := url.Values{}
	if at := strings.LastIndexByte(s.url, '?'); at >= 0 {
		given, _ = url.ParseQuery(s.url[at+1:])
	}
	for _, name := range []string{"sslrootcert", "sslcert", "sslkey"} {
		if file := given.Get(name); file != "" {
			options.Set(name, file)
		} else if file := os.Getenv("PG" + strings.ToUpper(name)); file != "" {
			options.Set(name, file)
		}
	}
	return options
}

// lostConnection reports whether err could come of the server's going away.
func lostConnection(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.SeverityUnlocalized != "ERROR"
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed)
}
