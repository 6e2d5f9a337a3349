package scratch

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// debianPackages holds, for well-known extensions, what follows "postgresql-18-" in their package's name.
var debianPackages = map[string]string{
	"postgis": "postgis-3", "postgis_raster": "postgis-3", "postgis_topology": "postgis-3", "postgis_sfcgal": "postgis-3",
	"postgis_tiger_geocoder": "postgis-3", "address_standardizer": "postgis-3",
	"vector": "pgvector", "pg_cron": "cron", "pg_partman": "partman", "pg_repack": "repack", "pg_similarity": "similarity",
	"plpgsql_check": "plpgsql-check", "hll": "hll", "hypopg": "hypopg", "ip4r": "ip4r", "orafce": "orafce", "pgaudit": "pgaudit",
	"pglogical": "pglogical", "pgrouting": "pgrouting", "pgtap": "pgtap", "rum": "rum", "semver": "semver", "tdigest": "tdigest",
}

// extensionName finds the name in the server's message, the only place that has
// it. PostgreSQL 14 quotes the path of the control file instead.
var extensionName = regexp.MustCompile(`"(?:[^"]*[/\\])?([\w-]+)(?:\.control)?"`)

// ExtensionHint says how to get the extension that err misses. It is empty for any other error.
func (s *Server) ExtensionHint(err error) string {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !strings.HasSuffix(refusal.Routine, "_extension_control_file") {
		return ""
	}
	install := "Install it for PostgreSQL " + fmt.Sprint(s.version.Major)
	if name := extensionName.FindStringSubmatch(refusal.Message); name != nil && debianPackages[name[1]] != "" {
		install += fmt.Sprintf(" (on Debian, the package postgresql-%d-%s)", s.version.Major, debianPackages[name[1]])
	}
	return install + ", choose other binaries with --postgres, or give a server that has it with -d"
}
