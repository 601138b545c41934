package pluginhost_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

const leaseTime = 3 * time.Second

// keepLease renews the lease until it is told to stop.
func keepLease(h *pluginhost.Host) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	h.Lease(leaseTime)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			h.Lease(leaseTime)
		}
	}()
	return stop
}

func leased(d data) testRun {
	req := request(d)
	req.Leased = true
	return req
}

func wantExpired(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, pluginhost.ErrLeaseExpired) {
		t.Errorf("got %v, want %v", err, pluginhost.ErrLeaseExpired)
	}
}

func TestLeaseEndsOnlyLeasedRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = time.Hour })
	stop := keepLease(f.Host)
	release := filepath.Join(t.TempDir(), "release")
	free := begin(t, f.plugin("probe"), data{"do": "wait", "file": release})
	runs := []activeRun{
		beginRequest(t, f.plugin("probe"), leased(data{"do": "wait"})),
		beginRequest(t, f.plugin("exec"), leased(data{"command": "trap '' TERM; sleep 600 & echo $$ $!; wait"})),
	}
	stop()
	for _, g := range runs {
		wantExpired(t, g.wait(t))
	}
	wantGone(t, runs[1].pids...)
	out, _, err := do(t, f.plugin("probe"), leased(data{"do": "pid"}))
	wantExpired(t, err)
	if out != "" {
		t.Error("a run began with no lease")
	}

	f.Lease(time.Hour)
	_, _, err = do(t, f.plugin("probe"), leased(data{}))
	must(t, err)
	must(t, os.WriteFile(release, nil, 0o600))
	must(t, free.wait(t))
}

func TestRenewalsReachARunInProgress(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	defer keepLease(f.Host)()
	_, _, err := do(t, f.plugin("exec"), leased(data{"command": "sleep 3.2"})) // Longer than any one lease.
	must(t, err)
}

func TestLeaseKillsAJobThatIgnoresIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	stop := keepLease(f.Host)
	g := beginRequest(t, f.plugin("probe"), leased(data{"do": "ignore"}))
	stop()
	wantExpired(t, g.wait(t))
	wantGone(t, g.pids...)
}

func TestLeaseDoesNotWaitForAPluginThatIsNotReading(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	g := begin(t, f.plugin("probe"), data{"do": "wait"})
	must(t, syscall.Kill(g.pids[0], syscall.SIGSTOP))
	for range 10_000 { // More than the pipe holds.
		f.Lease(time.Hour)
	}
	must(t, syscall.Kill(g.pids[0], syscall.SIGCONT))
	_, _, err := do(t, f.plugin("probe"), leased(data{}))
	must(t, err)
}
