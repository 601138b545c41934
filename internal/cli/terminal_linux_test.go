package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
)

// openTerminal returns a terminal, and what it shows.
func openTerminal(t *testing.T) (terminal, screen *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("there are no terminals here:", err)
	}
	t.Cleanup(func() { screen.Close() })
	if err := unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	n, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	if err != nil {
		t.Fatal(err)
	}
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { terminal.Close() })
	return terminal, screen
}

func TestTerminalGetsTextAndColour(t *testing.T) {
	path := writeConfig(t, "jobs: [{name: a, command: x, every: 1h}]")
	for _, c := range []struct {
		noColour, term string
		coloured       bool
	}{{"", "xterm", true}, {"1", "xterm", false}, {"", "dumb", false}} {
		t.Setenv("NO_COLOR", c.noColour)
		t.Setenv("TERM", c.term)
		terminal, screen := openTerminal(t)

		style, err := (&console{stdout: terminal}).logStyle("")
		if want := (eventlog.Options{Format: eventlog.FormatText, Colour: c.coloured}); style != want || err != nil {
			t.Errorf("%+v: the log's style is %+v, %v", c, style, err)
		}
		if status := execute([]string{"simulate", "-f", path, "--until", "+1h"}, terminal, terminal); status != exitOK {
			t.Fatalf("simulate exits with %d", status)
		}
		lines := bufio.NewScanner(screen)
		for lines.Scan() && !strings.Contains(lines.Text(), "JOB") {
			continue
		}
		if strings.HasPrefix(lines.Text(), "\x1b[") != c.coloured {
			t.Errorf("%+v: a table's heading is %q", c, lines.Text())
		}
	}
}

func TestBackfillDrawsABarOnATerminal(t *testing.T) {
	terminal, screen := openTerminal(t)
	path := writeConfig(t, `jobs: [{name: a, cron: "0 0 1 1 *", command: "case $SIDEREAL_SCHEDULED_AT in 2021*) sleep 600;; esac", timezone: UTC}]`)
	startEngine(t, path)
	status := make(chan int, 1)
	go func() {
		status <- execute([]string{"backfill", "a", "--from", "2020-01-01", "--until", "2022-01-01", "--again", "-f", path}, terminal, terminal)
		terminal.Close()
	}()
	for shown, frame := bufio.NewReader(screen), ""; !strings.Contains(frame, "[###############---------------] 1 of 2, 1 running, 0 failed"); {
		var err error
		frame, err = shown.ReadString('\r')
		must(t, err)
	}
	succeed(t, "cancel", "a", "-f", path)
	if got := <-status; got != exitFailed {
		t.Errorf("with a run cancelled, it exits with %d", got)
	}
}
