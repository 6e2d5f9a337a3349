package pg

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// takeClientOptions deals with the options of libpq and pgxpool that pgx does
// not know, and would send to the server as settings. Those that only tune the
// connection are dropped. One that asks for a safeguard which pgx lacks is an error.
func takeClientOptions(config *pgconn.Config) error {
	options := config.RuntimeParams
	for name, value := range options {
		met := true
		switch name {
		case "fallback_application_name":
			options["application_name"] = cmp.Or(options["application_name"], value)
		case "hostaddr":
			if met = !strings.Contains(value, ","); value != "" {
				useAddress(config, value)
			}
		case "ssl_min_protocol_version":
			met = limitTLS(config, value)
		case "gssencmode":
			met = value != "require"
		case "requiressl":
			met = value != "1"
		case "sslcrl", "sslcrldir", "requirepeer":
			met = value == ""
		case "keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout", "load_balance_hosts",
			"gsslib", "gssdelegation", "sslcompression", "sslkeylogfile", "ssl_max_protocol_version":
		default:
			if !strings.HasPrefix(name, "pool_") || strings.Contains(name, ".") {
				continue
			}
		}
		if !met {
			return fmt.Errorf("planguard cannot do what %s asks for; leave it out", name)
		}
		delete(options, name)
	}
	return nil
}

// useAddress connects to the address. The host's name still serves to verify its certificate.
func useAddress(config *pgconn.Config, address string) {
	if network, _ := pgconn.NetworkAddress(config.Host, config.Port); network == "unix" {
		config.Host = address
	}
	config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{address}, nil }
}

// limitTLS sets the oldest version of TLS to accept, and reports whether it knows the name.
func limitTLS(config *pgconn.Config, version string) bool {
	if !strings.EqualFold(version, "TLSv1.3") {
		return slices.Contains([]string{"", "tlsv1", "tlsv1.1", "tlsv1.2"}, strings.ToLower(version)) // Go accepts none before 1.2
	}
	for _, host := range append(slices.Clip(config.Fallbacks), &pgconn.FallbackConfig{TLSConfig: config.TLSConfig}) {
		if host.TLSConfig != nil {
			host.TLSConfig.MinVersion = tls.VersionTLS13
		}
	}
	return true
}
