package cli

import (
	"bufio"
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// child is a sidereal process, with its stdout and stderr as one stream.
type child struct {
	t     *testing.T
	cmd   *exec.Cmd
	lines *bufio.Scanner
}

func startChild(t *testing.T, args ...string) *child {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	defer w.Close()
	cmd := exec.CommandContext(t.Context(), "sidereal", args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w, w, patience
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	must(t, cmd.Start())
	must(t, r.SetReadDeadline(time.Now().Add(2*patience)))
	t.Cleanup(func() {
		_ = cmd.Wait() // The test's end has signalled it.
		r.Close()
	})
	return &child{t, cmd, bufio.NewScanner(r)}
}

// await reads up to a line with a match, and returns the match.
func (c *child) await(pattern string) string {
	c.t.Helper()
	var seen []string
	for wanted := regexp.MustCompile(pattern); c.lines.Scan(); seen = append(seen, c.lines.Text()) {
		if found := wanted.FindString(c.lines.Text()); found != "" {
			return found
		}
	}
	c.t.Fatalf("%s printed no %s:\n%s", c.cmd, pattern, strings.Join(seen, "\n"))
	return ""
}

// awaitExit reads to the end of the output.
func (c *child) awaitExit() {
	c.t.Helper()
	for c.lines.Scan() {
	}
	must(c.t, c.lines.Err())
}

func startEngine(t *testing.T, path string) *child {
	t.Helper()
	engine := startChild(t, "run", "-f", path)
	engine.await("scheduler.started")
	return engine
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantFailure runs a command in process, which must end with the status and say the text.
func wantFailure(t *testing.T, status int, text string, args ...string) {
	t.Helper()
	var out bytes.Buffer
	if got := execute(args, &out, &out); got != status || !strings.Contains(out.String(), text) || strings.Contains(out.String(), "0123456789") {
		t.Errorf("sidereal %q exits with %d:\n%s", args, got, &out)
	}
}

// startRemote starts an engine on TLS, and returns it with its URL and the file of its certificate.
func startRemote(t *testing.T) (engine *child, url, certificate string) {
	lender := httptest.NewTLSServer(nil) // It has a certificate for loopback, and finds a free port.
	pair, address := lender.TLS.Certificates[0], lender.Listener.Addr()
	lender.Close()
	path := writeConfig(t, fmt.Sprintf(`
scheduler: {timezone: Asia/Tokyo}
api:
  listen: %q
  token: full-0123456789abcdef
  read_token: read-0123456789abcdef
  tokens: {app: {token: scoped-0123456789abcdef, access: trigger, jobs: [greet*]}}
  tls: {cert: cert.pem, key: key.pem}
jobs: [{name: greet, command: echo hello}]`, address))
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	must(t, err)
	certificate = filepath.Join(filepath.Dir(path), "cert.pem")
	must(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600))
	must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return startEngine(t, path), "https://" + address.String(), certificate
}

func TestRemoteEngine(t *testing.T) {
	_, url, certificate := startRemote(t)
	t.Setenv("SIDEREAL_URL", url)
	wantFailure(t, exitFailed, "pass it with --ca-file", "status")
	t.Setenv("SIDEREAL_CA_FILE", certificate)
	succeed(t, "health")
	wantFailure(t, exitFailed, "needs a token; set SIDEREAL_TOKEN", "status")
	t.Setenv(tokenVariable, "wrong-0123456789")
	wantFailure(t, exitFailed, "rejected the token", "runs")
	t.Setenv(tokenVariable, "read-0123456789abcdef")
	succeed(t, "jobs")
	wantFailure(t, exitFailed, "has read access", "pause", "greet")

	// A scoped token needs the scheduler's time zone, and cannot read it from the config.
	t.Setenv(tokenVariable, "scoped-0123456789abcdef")
	succeed(t, "trigger", "greet", "--at", "2099-01-01 09:00")
	if got := succeed(t, "runs", "greet", "--json"); !strings.Contains(got, "2099-01-01T00:00:00") {
		t.Errorf("the timer is %s", got)
	}
	wantFailure(t, exitFailed, `did you mean "greet"`, "trigger", "greets", "--at", "+1h")
	wantFailure(t, exitUsage, "write --since -1h", "audit", "--since", "1h")

	t.Setenv("SIDEREAL_TOKEN_FILE", writeConfig(t, "full-0123456789abcdef\r\n"))
	if got := succeed(t, "trigger", "greet", "--wait") + succeed(t, "logs", "greet"); got != "hello\nhello\n" {
		t.Errorf("the job printed %q", got)
	}
	wantFailure(t, exitFailed, "no scheduler is running: nothing listens on", "status", "--state-dir", t.TempDir())
	wantFailure(t, exitUsage, "one or the other", "status", "--state-dir", t.TempDir(), "--url", url)
	wantFailure(t, exitFailed, "contains no certificate", "status", "--ca-file", writeConfig(t, "jobs: []"))
	succeed(t, "stop")
}

func TestZoneOfAnotherMachineIsNotGuessed(t *testing.T) {
	zone := jobZone{time.UTC, true}
	for text, ambiguous := range map[string]bool{"2027-03-01 09:00": true, "2027-03-01": true, "2027-03-01T09:00Z": false, "+3d": false} {
		if _, err := zone.parse("--at", text, time.Now()); (err != nil) != ambiguous {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestWhyReadsClocksAndDays(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	now := time.Date(2027, 3, 29, 4, 0, 0, 0, berlin)
	for text, want := range map[string]string{
		"03:00": "2027-03-29T01:00:00Z", "5:30": "2027-03-28T03:30:00Z", "2027-03-28": "2027-03-27T23:00:00Z for 23h0m0s",
	} {
		at, until, err := jobZone{Location: berlin}.parsePast(text, now)
		got := at.Format(time.RFC3339)
		if !until.IsZero() {
			got += " for " + until.Sub(at).String()
		}
		if got != want || err != nil {
			t.Errorf("%s is %s, %v", text, got, err)
		}
	}
}

func TestFollowingAJobPrintsEachRunOnce(t *testing.T) {
	// The state folder is too deep for a socket's address.
	path := filepath.Join(t.TempDir(), strings.Repeat("deep", 30), "jobs.yaml")
	must(t, os.Mkdir(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(`jobs: [{name: say, inputs: [word], command: echo said $SIDEREAL_INPUT_WORD}]`), 0o600))
	startEngine(t, path)
	logs := startChild(t, "logs", "say", "--follow", "-f", path)
	logs.await("waiting for say to start")
	for _, word := range []string{"one", "two", "three"} {
		succeed(t, "trigger", "say", "--input", "word="+word, "-f", path)
		if got := logs.await("^said .*"); got != "said "+word {
			t.Errorf("after %s, it printed %q", word, got)
		}
	}
	succeed(t, "stop", "-f", path)
	logs.await("the scheduler has stopped")
}

func TestFrozenEngine(t *testing.T) {
	t.Parallel()
	path := writeConfig(t, "jobs: [{name: greet, command: echo hello}]")
	engine := startEngine(t, path)
	succeed(t, "trigger", "greet", "--wait", "-f", path)
	must(t, engine.cmd.Process.Signal(syscall.SIGSTOP))
	defer func() { must(t, engine.cmd.Process.Signal(syscall.SIGCONT)) }()
	_, err := syscall.Wait4(engine.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	must(t, err)
	health := startChild(t, "health", "-f", path)
	if got := succeed(t, "logs", "greet", "-f", path); got != "hello\n" {
		t.Errorf("the store gives %q", got)
	}
	health.await("did not answer in time")
}

func TestUI(t *testing.T) {
	local := writeConfig(t, "jobs: [{name: greet, command: echo hello}]")
	checkUI(t, startEngine(t, local), []string{"-f", local})
	remote, url, certificate := startRemote(t)
	checkUI(t, remote, []string{"--url", url, "--ca-file", certificate, "--token-file", writeConfig(t, "full-0123456789abcdef")})
}

func checkUI(t *testing.T, process *child, engine []string) {
	link := startChild(t, append([]string{"ui"}, engine...)...).await(`^http://127\.0\.0\.1:\d+/#token=\w{26}$`)
	base, token, _ := strings.Cut(link, "/#token=")
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(base, "http://"))
	expect := func(status int, text, route, token, host, origin string) {
		t.Helper()
		method, path, _ := strings.Cut(route, " ")
		req, err := http.NewRequest(method, base+path, strings.NewReader(`{"job": "greet"}`))
		must(t, err)
		req.Host, req.Header = host+":"+port, http.Header{"Authorization": {"Bearer " + token}, "Origin": {origin}}
		resp, err := http.DefaultClient.Do(req)
		must(t, err)
		defer resp.Body.Close()
		if body, _ := io.ReadAll(resp.Body); resp.StatusCode != status || !strings.Contains(string(body), text) {
			t.Errorf("%s as %s from %q gives %s: %s", route, host, origin, resp.Status, body)
		}
	}
	expect(http.StatusOK, "<html", "GET /", "", "localhost", "")
	expect(http.StatusUnauthorized, "open the link", "GET /api/v1/jobs", "", "127.0.0.1", "")
	expect(http.StatusUnauthorized, "open the link", "POST /api/v1/pause", "full-0123456789abcdef", "127.0.0.1", "")
	expect(http.StatusForbidden, "answers only to", "POST /api/v1/pause", token, "other.example", "")
	expect(http.StatusForbidden, "another origin", "POST /api/v1/pause", token, "127.0.0.1", "http://other.example")
	expect(http.StatusOK, `"changed":true`, "POST /api/v1/pause", token, "127.0.0.1", base)
	succeed(t, append([]string{"stop"}, engine...)...)
	process.awaitExit() // Until then it may still answer, that it has stopped.
	expect(http.StatusBadGateway, `"detail"`, "GET /api/v1/jobs", token, "127.0.0.1", "")
}
