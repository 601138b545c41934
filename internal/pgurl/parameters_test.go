package pgurl

import (
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestKeepAliveParameters(t *testing.T) {
	for query, want := range map[string]net.KeepAliveConfig{
		"":             {Enable: true},
		"keepalives=0": {},
		"keepalives_idle=30&keepalives_interval=10&keepalives_count=3": {Enable: true, Idle: 30 * time.Second, Interval: 10 * time.Second, Count: 3},
	} {
		config, err := pgconn.ParseConfig("postgres://me@127.0.0.1/db?" + query)
		if err != nil {
			t.Fatal(err)
		}
		got, err := takeKeepAlive(config)
		if err != nil {
			t.Fatal(err)
		}
		if got != want {
			t.Errorf("%q gives %+v, want %+v", query, got, want)
		}
	}
}
