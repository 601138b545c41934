package pluginhost_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

func TestRunGetsItsContextAndStreams(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	at := time.Date(2027, 3, 1, 9, 0, 0, 5e6, time.FixedZone("", 3600))
	got := map[proto.Output_Stream]string{}
	req := testRun{Start: &proto.Start{
		Run: "r7", Job: "g/j", Trigger: "often", Dir: []byte("/caf\xe9"), Attempt: 2,
		ScheduledAt: timestamppb.New(at), NextAt: timestamppb.New(at.Add(time.Hour)), Data: []byte(`{"do":"context"}`),
	}}
	must(t, errorOf(req.send(t.Context(), f.plugin("probe"), func(stream proto.Output_Stream, chunk []byte) { got[stream] += string(chunk) })))
	for stream, want := range map[proto.Output_Stream]string{
		proto.Output_STDOUT: "r7 g/j often 2 /caf\xe9\n",
		proto.Output_STDERR: "2027-03-01 08:00:00.005 +0000 UTC true 2027-03-01 09:00:00.005 +0000 UTC\n",
		proto.Output_LOG:    "level=WARN msg=low left=3\n",
	} {
		if got[stream] != want {
			t.Errorf("stream %d: got %q, want %q", stream, got[stream], want)
		}
	}
	f.wantCount("loaded", 1)
}

func TestFailuresHarmOnlyTheirRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	p := f.plugin("probe")
	pid := mustRun(t, p, data{"do": "pid"})

	_, err := run(t.Context(), p, data{"do": "fail"})
	wantError(t, err, false, "out of \uFFFD paper")
	out, err := run(t.Context(), p, data{"do": "panic"})
	wantError(t, err, false, "panic: no paper")
	wantText(t, out, "main_test.go")
	_, err = run(t.Context(), p, data{"do": 5})
	wantError(t, err, false, "bad data")
	_, err = run(t.Context(), p, data{"file": strings.Repeat("x", 5<<20)})
	wantError(t, err, false, "cannot send the run")

	if out := mustRun(t, p, data{}); out != "" {
		t.Errorf("a run with no data printed %q, so its struct was not fresh", out)
	}
	if got := mustRun(t, p, data{"do": "pid"}); got != pid {
		t.Errorf("the process changed from %s to %s", pid, got)
	}
	f.wantCount("crashed", 0)
}

func TestCancelReachesOnlyItsRun(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, f *fixture) {
		p := f.plugin("probe")
		release := filepath.Join(t.TempDir(), "release")
		other := begin(t, p, data{"do": "wait", "file": release})
		cancelled := begin(t, p, data{"do": "wait"})
		cancelled.cancel()
		wantError(t, cancelled.wait(t), false, "context canceled")
		must(t, os.WriteFile(release, nil, 0o600))
		must(t, other.wait(t))

		// A Cancel that crosses its run's result must not reach the next run.
		for range 300 {
			ctx, cancel := context.WithCancel(t.Context())
			_, _ = request(data{"do": "pid"}).send(ctx, p, func(proto.Output_Stream, []byte) { cancel() })
			cancel()
			mustRun(t, p, data{"do": "wait", "file": release})
		}
	})
}

func TestRunCancelledBeforehandIsNotSent(t *testing.T) {
	t.Parallel()
	p := newFixture(t).plugin("probe")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if out, err := run(ctx, p, data{"do": "pid"}); out != "" || !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestIgnoredCancelHarmsNoOtherRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = time.Millisecond })
	p := f.plugin("probe")
	release := filepath.Join(t.TempDir(), "release")
	other := begin(t, p, data{"do": "wait", "file": release})
	ignoresSIGTERM := begin(t, p, data{"do": "ignore"})
	ignoresSIGTERM.cancel()

	eventually(t, "a fresh process", func() bool {
		return pidsIn(t, mustRun(t, p, data{"do": "pid"}))[0] != ignoresSIGTERM.pids[0]
	})
	if len(ignoresSIGTERM.result) > 0 {
		t.Fatal("Run returned while the job was still going")
	}
	must(t, os.WriteFile(release, nil, 0o600))
	must(t, other.wait(t))
	wantError(t, ignoresSIGTERM.wait(t), true, "after it was cancelled")
	wantGone(t, ignoresSIGTERM.pids...)
	f.wantCount("crashed", 0)
}

func TestFloodSlowsOnlyItsRun(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, f *fixture) {
		p := f.plugin("probe")
		ctx, cancel := context.WithCancel(t.Context())
		flooding, result := make(chan struct{}), make(chan error)
		go func() {
			first := true
			result <- errorOf(request(data{"do": "flood"}).send(ctx, p, func(proto.Output_Stream, []byte) {
				if first {
					close(flooding)
					first = false
				}
				<-ctx.Done()
			}))
		}()
		<-flooding
		for range 200 {
			mustRun(t, p, data{"do": "pid"})
		}
		cancel()
		wantError(t, <-result, false, "context canceled")
	})
}

func TestOutputOutsideARunIsForwarded(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	if out := mustRun(t, f.plugin("probe"), data{"do": "stray"}); out != "" {
		t.Errorf("the run got %d stray bytes", len(out))
	}
	f.Close()
	if got := strings.Join(f.seen("stderr=false"), ""); got != strings.Repeat("x", 1<<20)+"\n" {
		t.Errorf("got %d bytes of standard output", len(got))
	}
	if got := strings.Join(f.seen("stderr=true"), ""); got != `{"@message":1}`+"\n" {
		t.Errorf("got standard error %q", got)
	}
}

func TestLateWriteDoesNotEnterTheNextRun(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, f *fixture) {
		p := f.plugin("probe")
		release := filepath.Join(t.TempDir(), "release")
		mustRun(t, p, data{"do": "late", "file": release})
		must(t, os.WriteFile(release, nil, 0o600))
		wantText(t, f.await("stderr=false", 1), "the run has ended")
		if out := mustRun(t, p, data{}); out != "" {
			t.Errorf("the next run got %q", out)
		}
	})
}

func TestPluginWithoutTheSDK(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	p := f.plugin("bare")
	if p.Version != "0.1" || string(p.Schemas[""]) != `{"type":"object"}` {
		t.Errorf("got version %q and schema %s", p.Version, p.Schemas)
	}
	if got := strings.Join(f.seen("stderr=false"), ""); got != "starting\nalmost there..." {
		t.Errorf("before the handshake, got %q", got)
	}
	first := pidsIn(t, mustRun(t, p, data{}))
	wantGone(t, first[1])

	_, err := run(t.Context(), p, data{"do": "break"})
	wantError(t, err, true, "an exception")
	if second := pidsIn(t, mustRun(t, p, data{})); second[0] != first[0] {
		t.Error("one broken stream cost the whole process")
	}
	f.Close()
	wantGone(t, first[0])
}
