package systemd

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestWatchdogIsResetOnlyWhileTheLoopIterates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var iteratedAt time.Time
		var sent []string
		lastIteration := func() time.Time {
			mu.Lock()
			defer mu.Unlock()
			return iteratedAt
		}
		go monitor(t.Context(), time.Minute, lastIteration, func(message string) bool {
			mu.Lock()
			defer mu.Unlock()
			sent = append(sent, message)
			return true
		})
		const ready, reset = "READY=1\nSTATUS=", "WATCHDOG=1"
		for _, phase := range []struct {
			name     string
			iterates bool
			want     []string
		}{
			{"before the loop starts", false, nil},
			{"while it runs", true, []string{ready, reset, reset, reset}},
			{"for its last iterations", false, []string{reset}},
			{"while it is stuck", false, nil},
			{"after it recovers", true, []string{reset, reset, reset, reset}},
		} {
			for range 60 {
				if phase.iterates {
					mu.Lock()
					iteratedAt = time.Now()
					mu.Unlock()
				}
				time.Sleep(time.Second - time.Microsecond) // An iteration never coincides with a check.
			}
			mu.Lock()
			if !slices.Equal(sent, phase.want) {
				t.Errorf("%s: sent %q in a minute, want %q", phase.name, sent, phase.want)
			}
			sent = nil
			mu.Unlock()
		}
	})
}

func TestFromEnvironment(t *testing.T) {
	for _, c := range []struct {
		microseconds, pid string
		want              time.Duration
	}{
		{"60000000", strconv.Itoa(os.Getpid()), time.Minute},
		{"60000000", "", time.Minute},
		{"60000000", strconv.Itoa(os.Getpid() + 1), 0},
		{"soon", "", 0},
		{"", "", 0},
	} {
		variables := map[string]string{"NOTIFY_SOCKET": "@name", "WATCHDOG_USEC": c.microseconds, "WATCHDOG_PID": c.pid}
		for name, value := range variables {
			t.Setenv(name, value)
		}
		if got := FromEnvironment(); got != (Notifier{socket: "@name", watchdogTimeout: c.want}) {
			t.Errorf("%v gives %+v, want a timeout of %v", variables, got, c.want)
		}
		for name := range variables {
			if _, isSet := os.LookupEnv(name); isSet {
				t.Errorf("%s is still set", name)
			}
		}
	}
}

func TestMissingSocketIsReportedOnce(t *testing.T) {
	n := Notifier{socket: filepath.Join(t.TempDir(), "missing")}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	attempts, errorCount := 0, 0
	lastIteration := func() time.Time {
		attempts++
		if attempts == 3 {
			cancel()
		}
		return time.Now()
	}
	n.Monitor(ctx, lastIteration, func(error) { errorCount++ })
	if errorCount != 1 {
		t.Errorf("%d errors were reported for %d attempts, want 1", errorCount, attempts)
	}
}
