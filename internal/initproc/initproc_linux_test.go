package initproc_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const patience = time.Minute

// container is the test program in a PID namespace, on a terminal of its own.
type container struct {
	t        *testing.T
	cmd      *exec.Cmd
	terminal *os.File
	lines    *bufio.Scanner
}

func startContainer(t *testing.T) *container {
	t.Helper()
	flags := []string{"--pid", "--fork", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		flags = append(flags, "--map-root-user")
	}
	if out, err := exec.Command("unshare", append(flags, "true")...).CombinedOutput(); err != nil {
		report := t.Skipf
		if os.Getenv("CI") == "true" {
			report = t.Fatalf
		}
		report("unshare cannot make a PID namespace here: %v: %s", err, out)
	}
	self, err := os.Executable()
	must(t, err)
	terminal, device := openTerminal(t)
	defer device.Close()

	cmd := exec.Command("unshare", append(flags, self, "run", "two words")...)
	cmd.Env = append(os.Environ(), programVariable+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = device, device, device
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, cmd.Start())
	watchdog := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		watchdog.Stop()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	c := &container{t, cmd, terminal, bufio.NewScanner(terminal)}
	c.expect(`parent 1, arguments ["run" "two words"]`)
	return c
}

func openTerminal(t *testing.T) (terminal, device *os.File) {
	t.Helper()
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	fd := int(terminal.Fd())
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	must(t, err)
	settings, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	must(t, err)
	settings.Lflag = settings.Lflag&^unix.ECHO | unix.NOFLSH
	must(t, unix.IoctlSetTermios(fd, unix.TCSETS, settings))
	device, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	return terminal, device
}

func (c *container) typeIn(format string, arguments ...any) {
	c.t.Helper()
	_, err := fmt.Fprintf(c.terminal, format, arguments...)
	must(c.t, err)
}

func (c *container) expect(want string) {
	c.t.Helper()
	c.lines.Scan()
	if got := strings.TrimSpace(c.lines.Text()); got != want {
		c.t.Fatalf("the program printed %q, want %q", got, want)
	}
}

// expectOnce sends a second signal through init after the first, which a repeat would come before.
func (c *container) expectOnce(signal syscall.Signal) {
	c.t.Helper()
	c.expect(signal.String())
	c.typeIn("signal-init %d\n", syscall.SIGUSR2)
	c.expect(syscall.SIGUSR2.String())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestExitStatusIsThePrograms(t *testing.T) {
	for order, want := range map[string]int{"exit 0": 0, "exit 7": 7, "signal-self 9": 137} {
		c := startContainer(t)
		c.typeIn("%s\n", order)
		_ = c.cmd.Wait()
		if got := c.cmd.ProcessState.ExitCode(); got != want {
			t.Errorf("after %q the exit status is %d, want %d", order, got, want)
		}
	}
}

func TestSignalsArePassedOn(t *testing.T) {
	c := startContainer(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1} {
		c.typeIn("signal-init %d\n", signal)
		c.expectOnce(signal)
	}
}

// Two signals that are close together can merge, so one round would prove little.
const rounds = 100

func TestCtrlCArrivesOnce(t *testing.T) {
	c := startContainer(t)
	for range rounds {
		c.typeIn("\x03")
		c.expectOnce(syscall.SIGINT)
	}
}

func TestSignalToTheGroupArrivesOnce(t *testing.T) {
	c := startContainer(t)
	for range rounds {
		must(t, syscall.Kill(-c.cmd.Process.Pid, syscall.SIGTERM))
		c.expectOnce(syscall.SIGTERM)
	}
}

func TestOrphansAreReapedAndNoStatusIsStolen(t *testing.T) {
	c := startContainer(t)
	c.typeIn("orphans 100\n")
	c.expect("all reaped")
}
