package pg

import (
	"errors"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// ParseURL reads a connection URL or a keyword/value string as libpq does, PG*
// variables included. Its errors never hold a password, and it refuses text in
// which part of one would be taken for a name that later errors show. The
// result's ConnString method does return the password: never print it.
func ParseURL(text string) (*pgx.ConnConfig, error) {
	malformed := errors.New("the database URL is malformed: write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
		"and percent-encode any of @ / ? % and space in the password")
	text = strings.TrimSpace(text)
	if text == "" || strayAtSign(text) {
		return nil, malformed
	}
	config, err := pgx.ParseConfig(text)
	if err != nil {
		fault, ok := errors.AsType[*pgconn.ParseConfigError](err)
		if !ok {
			return nil, malformed
		}
		fault.ConnString = ""
		cause := strings.TrimPrefix(fault.Error(), "cannot parse ``: ")
		if strings.HasPrefix(cause, "failed to parse as") { // goes on to quote the text
			return nil, malformed
		}
		if service := os.Getenv("PGSERVICE"); service != "" && strings.Contains(cause, "service") {
			cause += "; PGSERVICE is set to " + service
		}
		return nil, errors.New("the database URL cannot be used: " + cause)
	}
	for name := range config.RuntimeParams {
		if strings.ContainsAny(name, ":/@? ") {
			return nil, malformed
		}
	}
	if err := takeClientOptions(&config.Config); err != nil {
		return nil, errors.New("the database URL cannot be used: " + err.Error())
	}
	return config, nil
}

// strayAtSign reports an @ in a URL's host or database, which is what an
// unencoded @ or / in the password looks like.
func strayAtSign(text string) bool {
	scheme, rest, _ := strings.Cut(text, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return false
	}
	if end := strings.IndexAny(rest, "@/"); end >= 0 && rest[end] == '@' {
		rest = rest[end+1:]
	}
	rest, _, _ = strings.Cut(rest, "?")
	return strings.Contains(rest, "@")
}
