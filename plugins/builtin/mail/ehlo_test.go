package mail

import (
	"net/netip"
	"os"
	"testing"
)

func TestEHLOName(t *testing.T) {
	for _, c := range []struct{ hostname, address, want string }{
		{"Jobs-1.example.com.", "192.0.2.1", "jobs-1.example.com"},
		{"3f2a9c1b7d4e", "192.0.2.1", "[192.0.2.1]"},
		{"my_host.example.com", "192.0.2.1", "[192.0.2.1]"},
		{"localhost.localdomain", "192.0.2.1", "[192.0.2.1]"},
		{"laptop.local", "192.0.2.1", "[192.0.2.1]"},
		{"192.0.2.7", "192.0.2.1", "[192.0.2.1]"},
		{"", "::ffff:192.0.2.1", "[192.0.2.1]"},
		{"web", "fe80::1%eth0", "[IPv6:fe80::1]"},
	} {
		if got := ehloName(c.hostname, netip.MustParseAddr(c.address)); got != c.want {
			t.Errorf("%q at %s greets as %s", c.hostname, c.address, got)
		}
	}
}

func TestTheServerIsGreetedWithThatName(t *testing.T) {
	hostname, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	got := expect(t, new(relay), data{"tls": "none"}, "", "ok", "").ehlo
	if want := ehloName(hostname, netip.MustParseAddr("127.0.0.1")); got != want {
		t.Errorf("greeted as %q, want %q", got, want)
	}
}
