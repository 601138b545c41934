package app_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/app"
)

func (s *site) admits(token string) bool {
	return errorOf(s.remote(token).Status(s.t.Context())) == nil
}

func TestSocketIsPrivateHoweverDeep(t *testing.T) {
	t.Parallel()
	s := newSite(t, "jobs: []")
	s.opts.StateDir = s.path(strings.Repeat("a-long-name/", 30))
	socket := client.SocketPath(s.opts.StateDir)
	must(t, os.MkdirAll(s.opts.StateDir, 0o700))
	must(t, os.WriteFile(socket, nil, 0o600)) // As a crash leaves one.
	s.start()
	if mode := sure(os.Stat(socket)).Mode(); mode != os.ModeSocket|0o600 {
		t.Errorf("the socket's mode is %s", mode)
	}
	must(t, s.Ready(t.Context()))
	if status, _ := send(t, s.Client, http.MethodGet, "/", ""); status != http.StatusOK {
		t.Errorf("the dashboard on the socket: %d", status)
	}
	sure(s.Stop(t.Context(), client.StopRequest{Wait: true}))
	must(t, <-s.ended)
	if err := client.Local(s.opts.StateDir).Healthy(t.Context()); !errors.Is(err, client.ErrUnreachable) || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("after the end: %v", err)
	}
}

func TestPortWithNoTokenServesOnlyProbes(t *testing.T) {
	t.Parallel()
	s := newSite(t, "api: {listen: '127.0.0.1:0'}\njobs: []").start()
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/metrics": 200, "/": 404, "/api/v1/jobs": 401, "//api/v1/jobs": 404} {
		if status, _ := send(t, s.remote(""), http.MethodGet, path, "", "Authorization", "Bearer "); status != want {
			t.Errorf("%s: got %d, want %d", path, status, want)
		}
	}
}

func TestTokenFollowsItsFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, "api: {listen: '127.0.0.1:0', token: '${file:token}'}\njobs: []").start()
	if errs := s.all(event.SchedulerError); len(errs) != 1 || !strings.Contains(errs[0].Error, "api.token") || s.admits("") || s.admits("${file:token}") {
		t.Fatalf("a missing token file left the port open, or went untold: %v", errs)
	}
	s.write("token", "first-token\r\n")
	eventually(t, "the token is taken", func() bool { return s.admits("first-token") })

	reading, streamEnded := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		streamEnded <- s.remote("first-token").Events(t.Context(), client.EventsQuery{}, func(client.Event) error {
			select {
			case reading <- struct{}{}:
			default:
			}
			return nil
		})
	}()
	eventually(t, "the stream is open", func() bool {
		return errorOf(s.Standby(t.Context(), client.StandbyRequest{})) == nil && len(reading) > 0
	})
	s.write("token", "second-token")
	must(t, <-streamEnded)
	if s.admits("first-token") || !s.admits("second-token") {
		t.Error("the token was not rotated")
	}

	s.write("token", "\n")
	if e := s.await(event.SchedulerError); !strings.Contains(e.Error, "api.token is empty") || s.admits("") || s.admits("second-token") {
		t.Errorf("an empty token left the port open: %+v", e)
	}
}

func TestPortFollowsReloads(t *testing.T) {
	t.Parallel()
	taken := sure(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer taken.Close()
	busy := "api: {listen: '" + taken.Addr().String() + "', token: other-token}\njobs: []"
	if err := app.Run(t.Context(), newSite(t, busy).opts); err == nil || !strings.Contains(err.Error(), "api.listen") {
		t.Errorf("a start on a busy port: %v", err)
	}

	s := newSite(t, "jobs: []").start()
	s.reload(withPort + "jobs: []")
	if !s.admits(fullToken) {
		t.Fatal("the reload opened no port")
	}
	s.write("jobs.yaml", busy)
	if e := s.await(event.SchedulerError); !strings.Contains(e.Error, "api.listen") || s.admits(fullToken) {
		t.Errorf("the old port is still open, or that went untold: %+v", e)
	}
	taken.Close()
	s.await(client.EventListening)
	if !s.admits("other-token") {
		t.Error("the port was not taken once it was free")
	}
	s.reload("jobs: []")
	if s.admits("other-token") {
		t.Error("the port outlasted its setting")
	}
}

// newCertificate writes one for loopback, and returns a client that trusts it alone.
func (s *site) newCertificate() *http.Client {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(s.t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der := sure(x509.CreateCertificate(rand.Reader, template, template, public, private))
	s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: sure(x509.MarshalPKCS8PrivateKey(private))})))
	s.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	roots := x509.NewCertPool()
	roots.AddCert(sure(x509.ParseCertificate(der)))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	s := newSite(t, "api: {listen: '127.0.0.1:0', token: "+fullToken+", tls: {cert: cert.pem, key: key.pem}}\njobs: []")
	trusting := s.newCertificate()
	apiClient := s.start().remote(fullToken)
	apiClient.HTTP = trusting
	sure(apiClient.Status(t.Context()))
	if plain := sure(client.Remote(strings.Replace(s.url(), "https", "http", 1), fullToken)); errorOf(plain.Status(t.Context())) == nil {
		t.Error("the port answers without TLS")
	}
	apiClient.HTTP = s.newCertificate()
	eventually(t, "the new certificate is served", func() bool { return errorOf(apiClient.Status(t.Context())) == nil })
}
