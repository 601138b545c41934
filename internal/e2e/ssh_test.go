//go:build linux

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strings"
	"sync"
	"testing"
)

// sshdConfig takes the test folder. HOME is set so that the account's own startup files are not read.
const sshdConfig = `HostKey %[1]s/host_key
AuthorizedKeysFile %[1]s/id_ed25519.pub
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
UsePAM no
SetEnv HOME=%[1]s
`

// serveSSH accepts ssh connections on loopback, with keys that it creates in the test folder. It returns the server's
// URL. Each connection gets its own sshd, as under inetd, so that the test can hold the port from the start.
func (s *testDir) serveSSH() string {
	s.t.Helper()
	sshd, err := exec.LookPath("/usr/sbin/sshd")
	if err != nil {
		skipUnlessCI(s.t, "this needs sshd, from the package openssh-server")
	}
	if os.Geteuid() == 0 {
		// As root, sshd needs this empty folder. Its service normally creates it.
		must(s.t, os.MkdirAll("/run/sshd", 0o755))
	}
	account, err := user.Current()
	must(s.t, err)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(s.t, err)
	s.shell("ssh-keygen -q -t ed25519 -N '' -f host_key; ssh-keygen -q -t ed25519 -N '' -f id_ed25519")
	s.write("known_hosts", fmt.Sprintf("[127.0.0.1]:%d %s", listener.Addr().(*net.TCPAddr).Port, readFile(s.t, s.path("host_key.pub"))))
	s.write("sshd_config", fmt.Sprintf(sshdConfig, s.dir))

	var servers sync.WaitGroup
	servers.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			servers.Go(func() { s.runSSHD(sshd, conn) })
		}
	})
	s.t.Cleanup(func() {
		listener.Close()
		servers.Wait()
		if s.t.Failed() {
			log, _ := os.ReadFile(s.path("sshd.log")) // It is missing if nothing connected.
			s.t.Logf("sshd's log:\n%s", log)
		}
	})
	return fmt.Sprintf("ssh://%s@%s", account.Username, listener.Addr())
}

func (s *testDir) runSSHD(sshd string, conn *net.TCPConn) {
	defer conn.Close()
	socket, err := conn.File()
	if err != nil {
		s.t.Error(err)
		return
	}
	defer socket.Close()
	cmd := exec.Command(sshd, "-i", "-f", s.path("sshd_config"), "-E", s.path("sshd.log"))
	cmd.Stdin = socket
	cmd.Stdout = socket
	_ = cmd.Run() // It exits with an error when the client is killed.
}

// sshExampleDir returns a test folder with the ssh recipe, and a server on which ./reindex is the given script.
func sshExampleDir(t *testing.T, script string) *testDir {
	t.Helper()
	s := exampleDir(t, "ssh", "ssh", "ssh-keygen", "flock")
	s.writeWithMode("remote/reindex", strings.NewReader("#!/bin/sh\n"+script), 0o755)
	s.env = append(s.env, "SIDEREAL_VAR_SERVER="+s.serveSSH(), "SIDEREAL_VAR_APP_DIR="+s.path("remote"))
	return s
}

// remoteTicker has a child that ignores SIGHUP and SIGTERM. The child appends the script's process id
// to the file ticks, so two attempts that overlap leave their ids interleaved. It ends if its folder is deleted.
const remoteTicker = `(trap '' HUP TERM; while echo $$ >>ticks; do sleep 0.05; done) & wait`

func TestSSHExampleReportsTheOutcome(t *testing.T) {
	t.Parallel()
	s := sshExampleDir(t, `if [ -e broken ]; then echo "the index is broken" >&2; exit 3; fi; echo indexed`)
	s.output("check", "--strict")
	e := s.start()
	equal(t, "the output", s.output("trigger", "reindex", "--wait"), "indexed\n")
	s.write("remote/broken", "")
	s.output("trigger", "reindex")
	e.await(event{Event: "run.retrying", Error: "exit status 3: the index is broken"})
	e.stop()
}

func TestSSHExampleEndsTheRemoteCommand(t *testing.T) {
	t.Parallel()
	s := sshExampleDir(t, remoteTicker)
	s.write("remote/ticks", "")
	attempts := func() []string { return slices.Compact(strings.Fields(readFile(t, s.path("remote/ticks")))) }
	shorten := strings.NewReplacer("timeout: 1h", "timeout: 3s", "attempts: 3, delay: 1m", "attempts: 100, delay: 1ms, multiplier: 1", "sleep 4", "sleep 1")
	s.write("jobs.yaml", shorten.Replace(readFile(t, s.path("jobs.yaml"))))
	e := s.start()
	s.output("trigger", "reindex")
	e.await(event{Event: "run.retrying", Error: "timed out after 3s"})
	s.until("a retry is running", func() bool { return len(attempts()) >= 2 })

	e.kill() // This also waits for the remote processes, because they run in the test folder.
	if ids := attempts(); len(slices.Compact(slices.Sorted(slices.Values(ids)))) != len(ids) {
		t.Errorf("attempts overlapped: %v", ids[:min(len(ids), 10)])
	}
}
