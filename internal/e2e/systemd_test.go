//go:build linux

package e2e

import (
	"crypto/rand"
	"net"
	"strings"
	"testing"
	"time"
)

// notifySocket receives an engine's messages, as systemd does.
type notifySocket struct {
	t    testing.TB
	conn net.PacketConn
}

// listenAsSystemd opens a notify socket, and gives its name to the engines that start in the test folder.
func (s *testDir) listenAsSystemd() notifySocket {
	name := "@sidereal-test-" + rand.Text()
	conn, err := net.ListenPacket("unixgram", name)
	must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	s.env = append(s.env, "NOTIFY_SOCKET="+name, "WATCHDOG_USEC=2000000")
	return notifySocket{s.t, conn}
}

// expect checks that the next message starts with want. It skips messages that equal ignored.
func (n notifySocket) expect(want, ignored string) {
	n.t.Helper()
	must(n.t, n.conn.SetReadDeadline(time.Now().Add(waitTimeout)))
	for buffer := make([]byte, 4096); ; {
		size, _, err := n.conn.ReadFrom(buffer)
		must(n.t, err)
		message := string(buffer[:size])
		if strings.HasPrefix(message, want) {
			return
		}
		if message != ignored {
			n.t.Fatalf("systemd got %q, want %q", message, want)
		}
	}
}

func TestSystemdNotifications(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "jobs: [{name: environment, command: env}]\n")
	systemd := s.listenAsSystemd()
	e := s.launch()
	systemd.expect("READY=1", "")
	s.output("health", "--ready")
	// Nothing is scheduled, so this shows that an idle scheduler resets the watchdog.
	systemd.expect("WATCHDOG=1", "")
	systemd.expect("WATCHDOG=1", "")

	environment := s.output("trigger", "environment", "--wait")
	if !strings.Contains(environment, "SIDEREAL_JOB=") || strings.Contains(environment, "NOTIFY_SOCKET") || strings.Contains(environment, "WATCHDOG_") {
		t.Errorf("the job's environment is:\n%s", environment)
	}
	e.stop()
	systemd.expect("STOPPING=1", "WATCHDOG=1")
}

func TestSystemdNotificationsDuringADatabaseOutage(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	systemd := f.listenAsSystemd()
	n := f.prepare("a", clusterHead+shortTimeoutStore+"jobs: []\n", f.db)
	f.server.Stop()
	f.launchNode(n)
	const waiting = "STATUS=waiting for the database"
	systemd.expect(waiting, "")
	f.server.Resume(t)
	systemd.expect("READY=1", waiting)
	f.leader()

	// A restart would not end an outage, so the node must keep resetting the watchdog.
	f.server.Stop()
	n.await(event{Event: "scheduler.error"})
	for range 3 {
		systemd.expect("WATCHDOG=1", "")
	}
}
