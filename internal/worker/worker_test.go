package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

func TestOutcomes(t *testing.T) {
	r := newFixture(t)
	unknown, late := command("true"), command("trap 'exit 0' TERM; sleep 600 & wait")
	unknown.Job.Plugin, late.Job.Timeout = "nowhere", 500*time.Millisecond
	for _, c := range []struct {
		start           model.Start
		outcome, saying string
	}{
		{command("true"), "succeeded ", ""},
		{command("exit 3"), "failed error", "3"},
		{command("echo ran", "x", "${env:WORKER_TEST_UNSET}"), "failed error", "${env:WORKER_TEST_UNSET} is not set"},
		{unknown, "failed error", "nowhere"},
		{late, "failed timeout", "timed out after 500ms"},
		{command("kill -9 $PPID; sleep 600"), "failed crash", "exec"},
	} {
		got := r.run(t, c.start)
		if fmt.Sprint(got.Status, " ", got.Reason) != c.outcome || !strings.Contains(got.Error, c.saying) || got.Output != nil {
			t.Errorf("want %s saying %q, got %+v", c.outcome, c.saying, got)
		}
		if at := got.FinishedAt; got.Run != c.start.Run || at.IsZero() || at.Location() != time.UTC || at.Nanosecond()%1e6 != 0 {
			t.Errorf("run %s finished at %v", got.Run, at)
		}
	}
}

func TestOutputIsLoggedAndKept(t *testing.T) {
	r := newFixture(t)
	var refs []string
	for _, field := range data.RunFields() {
		refs = append(refs, "${run:"+field+"}")
	}
	start := command(`echo "$SIDEREAL_DATA_X"; printf last >&2`, "x", strings.Join(refs, " "))
	start.File = model.Path("/in/a")
	start.Partition = "acme"
	const fields = "1000000000000 g/job acme daily 2027-01-01T03:00:00Z 2027-01-01T03:00:00.020Z 1 web-1 /in/a"
	want := []output.Line{{Stream: event.Stdout, Text: fields}, {Stream: event.Stderr, Text: "last"}}
	if got := output.Decode(r.run(t, start).Output); !slices.Equal(got, want) || len(r.log.all()) != len(want) {
		t.Fatalf("kept %q, logged %v", got, r.log.all())
	}
	for i, got := range r.log.all() {
		if got.Time.IsZero() || !reflect.DeepEqual(got, event.Event{
			Time: got.Time, Kind: event.RunOutput, Job: "g/job", Partition: "acme", Trigger: "daily", Run: start.Run,
			ScheduledAt: start.ScheduledAt, Attempt: 1, Node: "web-1", Stream: want[i].Stream, Line: want[i].Text,
		}) {
			t.Errorf("logged %+v", got)
		}
	}
	start.Attempt = 2
	if got := texts(r.run(t, start).Output); !strings.HasSuffix(got[1], " 2 web-1 /in/a") {
		t.Errorf("the next run got %q", got)
	}
}

func TestCancel(t *testing.T) {
	r := newFixture(t)
	start, other := command("printf up; sleep 600"), command("printf up; sleep 600")
	other.Run++
	bystander := r.start(other)
	for reason, want := range map[event.Reason]model.Status{event.ReasonShutdown: model.Interrupted, event.ReasonReplaced: model.Cancelled} {
		start.Assignment++
		r.Cancel(start.Run, event.ReasonOperator) // It is gone, or yet to come.
		to := r.start(start)
		saved := await(t, to.progress)
		if live, ok := r.Live(start.Run); !ok || saved.Run != start.Run || !slices.Equal(live, saved.Data) || !slices.Equal(texts(live), []string{"up"}) {
			t.Errorf("saved %+v, with %q live", saved, live)
		}
		r.Cancel(start.Run, reason)
		r.Cancel(start.Run, event.ReasonOperator)
		if got := await(t, to.done); got.Status != want || got.Reason != reason || got.Ticket != start.Ticket {
			t.Errorf("%+v", got)
		}
		if _, ok := r.Live(start.Run); ok {
			t.Error("it is still live")
		}
	}
	r.Cancel(other.Run, event.ReasonOperator)
	if got := await(t, bystander.done); got.Reason != event.ReasonOperator {
		t.Errorf("the other run: %+v", got)
	}
}

func TestASuccessDuringShutdownIsKept(t *testing.T) {
	if got := new(call).resultOf(nil, cancellation(event.ReasonShutdown)); got.Status != model.Succeeded {
		t.Errorf("%+v", got)
	}
}

func TestSecretsAreMaskedWhicheverJobPrintsThem(t *testing.T) {
	t.Setenv("WORKER_TEST_TOKEN", "hunter2-env")
	r := newFixture(t, data.Ref{Kind: data.RefEnv, Name: "WORKER_TEST_TOKEN"}, data.Ref{Kind: data.RefFile, Name: "token"})
	if err := os.WriteFile(filepath.Join(r.dir, "token"), []byte("hunter2-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	acrossTheCut := fmt.Sprintf("printf %%0%dd 0; cat token", output.MaxLine-7)
	got := texts(r.run(t, command("echo $WORKER_TEST_TOKEN; cat token")).Output)
	got = append(got, texts(r.run(t, command("echo hunter2-new >token; cat token; "+acrossTheCut)).Output)...)
	if len(got) != 4 || strings.Join(got[:3], "") != "*********" || !strings.HasSuffix(got[3], "0***") {
		t.Errorf("kept %.20q", got)
	}
	failed := r.run(t, command("true", "dir", "${env:WORKER_TEST_TOKEN}"))
	if !strings.Contains(failed.Error, "***") || strings.Contains(failed.Error, "hunter2") {
		t.Errorf("the error is %q", failed.Error)
	}
	if strings.Contains(fmt.Sprint(r.log.all()), "hunter2") {
		t.Error("the log has a secret")
	}
}

func TestErrorsAreSanitized(t *testing.T) {
	if got := sanitizeError("a\x00b\xffc"); got != "a\uFFFDb\uFFFDc" {
		t.Errorf("%q", got)
	}
	if got := sanitizeError(strings.Repeat("€", 1<<20)); len(got) > maxError+50 || !utf8.ValidString(got) || !strings.HasSuffix(got, "left out]") {
		t.Errorf("%d bytes, ending %q", len(got), got[len(got)-50:])
	}
}

// BenchmarkRun is a run of a job that does nothing, through the host and a plugin.
func BenchmarkRun(b *testing.B) {
	r, to := newFixture(b), newReporter()
	start := r.load(b, "jobs: [{name: a, plugin: probe}]")
	for b.Loop() {
		r.Start(start, to)
		<-to.done
	}
}

func TestOnlyALeasedRunEndsWithTheLease(t *testing.T) {
	r := newFixture(t)
	r.opts.Plugins.Lease(time.Second)
	leased := command("sleep 600")
	leased.Leased = true
	if got := r.run(t, leased); got.Status != model.Interrupted || got.Reason != event.ReasonCrash {
		t.Errorf("a leased run ended as %+v", got)
	}
	if got := r.run(t, command("true")); got.Status != model.Succeeded {
		t.Errorf("a run with no lease ended as %+v", got)
	}
}
