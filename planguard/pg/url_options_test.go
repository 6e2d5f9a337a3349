package pg_test

import (
	"crypto/tls"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/pg"
)

func TestClientOptionsAreNoSettings(t *testing.T) {
	t.Parallel()
	config, err := pg.ParseURL("postgres://app@db.example/shop?keepalives=1&keepalives_idle=30&gssencmode=disable&pool_max_conns=9" +
		"&fallback_application_name=api&hostaddr=127.0.0.1&sslmode=verify-full&ssl_min_protocol_version=TLSv1.3&search_path=shop&pool_x.size=1")
	require.NoError(t, err)
	require.Subset(t, config.RuntimeParams, map[string]string{"application_name": "api", "search_path": "shop", "pool_x.size": "1"})
	for _, name := range []string{"keepalives", "keepalives_idle", "gssencmode", "pool_max_conns", "fallback_application_name", "hostaddr"} {
		require.NotContains(t, config.RuntimeParams, name)
	}
	addresses, err := config.LookupFunc(t.Context(), config.Host)
	require.NoError(t, err)
	require.Equal(t, []string{"127.0.0.1"}, addresses)
	require.Equal(t, "db.example", config.TLSConfig.ServerName)
	require.EqualValues(t, tls.VersionTLS13, config.TLSConfig.MinVersion)

	config, err = pg.ParseURL("application_name=own fallback_application_name=api")
	require.NoError(t, err)
	require.Equal(t, "own", config.RuntimeParams["application_name"])

	for _, safeguard := range []string{"gssencmode=require", "sslcrl=revoked.crl", "requirepeer=postgres"} {
		_, err = pg.ParseURL(safeguard)
		require.ErrorContains(t, err, "cannot do what")
	}
}
