package pluginhost_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// useRunAPI is the part of the probe that uses a run's state, scheduler and failure types.
func (p probe) useRunAPI(ctx context.Context, run *sdk.Run) error {
	switch cause := errors.New("no"); p.Do {
	case "extras":
		fmt.Fprintf(run.Stdout, "%q %t %t %t %v %q %s %s", run.Inputs, run.Recovering, run.LastAttempt, run.Veto,
			run.LastSuccessAt, run.WatchFile, run.Event, run.TraceParent)
	case "save":
		return run.State.Save(json.RawMessage(p.File))
	case "save and fail":
		return errors.Join(run.State.Save(json.RawMessage(p.File)), cause)
	case "permanent":
		return fmt.Errorf("wrapped: %w", sdk.Permanent(cause))
	case "retry":
		return sdk.RetryAfter(time.Minute, cause)
	case "retry now":
		return sdk.RetryAfter(0, cause)
	case "veto":
		return sdk.Veto("frozen")
	case "list":
		jobs, err := run.Scheduler.Jobs(ctx)
		if err == nil {
			fmt.Fprint(run.Stdout, len(jobs), jobs[len(jobs)-1])
		}
		return err
	case "change":
		at := time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)
		fmt.Fprintln(run.Stdout, run.Scheduler.AddTrigger(ctx, run.Job, sdk.Trigger{Name: "again", At: at, Inputs: map[string]string{"a": "b"}}))
		fmt.Fprintln(run.Stdout, run.Scheduler.AddTrigger(ctx, run.Job, sdk.Trigger{Name: strings.Repeat("x", 5<<20)}))
		fmt.Fprintln(run.Stdout, run.Scheduler.RemoveTrigger(ctx, run.Job, "\xff"))
		fmt.Fprintln(run.Stdout, run.Scheduler.RemoveTrigger(ctx, run.Job, "old"))
	case "ask at once":
		var callers sync.WaitGroup
		for i := range 50 {
			callers.Go(func() {
				if err := run.Scheduler.RemoveTrigger(ctx, run.Job, strconv.Itoa(i)); fmt.Sprint(err) != "no trigger "+strconv.Itoa(i) {
					fmt.Fprintln(run.Stdout, i, err)
				}
			})
		}
		callers.Wait()
	default:
		return p.useLongRunAPI(ctx, run)
	}
	return nil
}

// do does a run and returns all its output, and its new state.
func do(t *testing.T, p *pluginhost.Plugin, req testRun) (output string, state []byte, err error) {
	var out strings.Builder
	state, err = req.send(t.Context(), p, func(_ proto.Output_Stream, chunk []byte) { out.Write(chunk) })
	return out.String(), state, err
}

func TestRunGetsTheRestOfItsContext(t *testing.T) {
	t.Parallel()
	req := request(data{"do": "extras"})
	req.Inputs, req.WatchFile, req.Event = map[string][]byte{"who": []byte("a\xff\n")}, []byte("/in/caf\xe9"), []byte(`{"event":"x"}`)
	req.Recovering, req.LastAttempt, req.Veto = true, true, true
	req.LastSuccessAt, req.TraceParent = timestamppb.New(time.Unix(60, 0)), "00-ab-cd-01"
	out, _, err := do(t, newFixture(t).plugin("probe"), req)
	must(t, err)
	wantText(t, out, `map["who":"a\xff\n"] true true true 1970-01-01 00:01:00 +0000 UTC "/in/caf\xe9" {"event":"x"} 00-ab-cd-01`)
}

func TestStateComesBackOnlyIfChangedByASuccess(t *testing.T) {
	t.Parallel()
	p := newFixture(t).plugin("probe")
	full := `{"a":"` + strings.Repeat("x", 1<<20-8) + `"}`
	for _, c := range []struct{ do, before, saved, want, failure string }{
		{"", `{"a":1}`, "", "", ""},
		{"save", "", `{ }`, "", ""},
		{"save", "", `{"a": "<b>"}`, `{"a":"<b>"}`, ""},
		{"save", `{"a":1}`, `{}`, `{}`, ""},
		{"save", `{"a":1,"b":"é"}`, "{\n\"b\": \"\\u00e9\", \"a\": 1}\n", "", ""},
		{"save", `{"id":9007199254740992}`, `{"id":9007199254740993}`, `{"id":9007199254740993}`, ""},
		{"save", "", full, full, ""},
		{"save", "", strings.Replace(full, "x", "xx", 1), "", "limit of 1 MiB"},
		{"save", "", `[1]`, "", "not a JSON object"},
		{"save and fail", "", `{"a":1}`, "", "no"},
	} {
		req := request(data{"do": c.do, "file": c.saved})
		req.State = []byte(c.before)
		_, state, err := do(t, p, req)
		if string(state) != c.want || (state == nil) != (c.want == "") || (err == nil) != (c.failure == "") {
			t.Errorf("from %s, saving %.40s gives %.40q, %v", c.before, c.saved, state, err)
		} else if err != nil {
			wantError(t, err, false, c.failure)
		}
	}
}

func TestFailureFlagsReachTheCaller(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, c := range []struct {
		plugin string
		data   data
		asked  bool
		want   pluginhost.Failure
	}{
		{"probe", data{"do": "permanent"}, false, pluginhost.Failure{Message: "wrapped: no", Permanent: true}},
		{"probe", data{"do": "retry"}, false, pluginhost.Failure{Message: "no", RetryAfter: time.Minute}},
		{"probe", data{"do": "retry now"}, false, pluginhost.Failure{Message: "no", RetryAfter: time.Millisecond}},
		{"probe", data{"do": "veto"}, true, pluginhost.Failure{Message: "frozen", Veto: true}},
		{"probe", data{"do": "veto"}, false, pluginhost.Failure{Message: "frozen"}},
		{"exec", data{"command": "exit 99"}, true, pluginhost.Failure{Message: "exit status 99", CommandFailed: true, Veto: true}},
		{"exec", data{"command": "exit 99"}, false, pluginhost.Failure{Message: "exit status 99", CommandFailed: true}},
		{"exec", data{"command": "exit 98"}, true, pluginhost.Failure{Message: "exit status 98", CommandFailed: true}},
	} {
		req := request(c.data)
		req.Veto = c.asked
		_, _, err := do(t, f.plugin(c.plugin), req)
		if got, ok := errors.AsType[*pluginhost.Failure](err); !ok || *got != c.want {
			t.Errorf("%v, asked = %t: got %#v, want %+v", c.data, c.asked, err, c.want)
		}
	}
}

// recorder is a scheduler with many jobs, and no trigger to remove.
type recorder struct{ calls []string }

func (*recorder) Jobs(context.Context) ([]*proto.Job, error) {
	jobs := slices.Repeat([]*proto.Job{{Description: strings.Repeat("x", 1000)}}, 9999) // More than a message holds.
	return append(jobs, &proto.Job{Key: "g/j", Description: "last", Plugin: "exec", Paused: true, Triggers: []*proto.Trigger{
		{Name: "t", Description: "hourly", Next: timestamppb.New(time.Unix(0, 0)), Added: true},
	}}), nil
}

func (r *recorder) AddTrigger(_ context.Context, job string, trigger []byte) error {
	r.calls = append(r.calls, job+" + "+string(trigger))
	return nil
}

func (r *recorder) RemoveTrigger(_ context.Context, job, trigger string) error {
	r.calls = append(r.calls, job+" - "+trigger)
	return errors.New("no trigger " + trigger)
}

func (r *recorder) Enqueue(_ context.Context, request *proto.Enqueue) error {
	r.calls = append(r.calls, fmt.Sprintf("%s run %s at %d key %s", request.GetJob(), request.GetInputs(), request.GetAt().GetSeconds(), request.GetKey()))
	return nil
}

// Checkpoint fails for a state that contains "lost", as if the reply had been lost.
func (r *recorder) Checkpoint(ctx context.Context, state []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r.calls = append(r.calls, "checkpoint "+string(state))
	if strings.Contains(string(state), "lost") {
		return errors.New("no reply")
	}
	return nil
}

func (*recorder) AttemptEnded(context.Context, string) (bool, error) { return false, nil }

func TestSchedulerCalls(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, f *fixture) {
		p := f.plugin("probe")
		_, err := run(t.Context(), p, data{"do": "list"})
		wantError(t, err, false, "no scheduler")

		for _, c := range []struct {
			do, want string
			calls    []string
		}{
			{"list", "10000 {g/j last exec true [{t hourly 1970-01-01 00:00:00 +0000 UTC true}]}", nil},
			{"ask at once", "", nil},
			{
				"change", "<nil>\nthe request is over the limit of 1 MiB\nthe name is not UTF-8\nno trigger old\n",
				[]string{`job + {"name":"again","at":"2027-03-01T09:00:00Z","inputs":{"a":"b"}}`, "job - old"},
			},
		} {
			req, scheduler := request(data{"do": c.do}), new(recorder)
			req.Scheduler = scheduler
			if out, _, err := do(t, p, req); out != c.want || err != nil {
				t.Errorf("%s: got %q, %v", c.do, out, err)
			}
			if c.calls != nil && !slices.Equal(scheduler.calls, c.calls) {
				t.Errorf("%s: the calls are %q", c.do, scheduler.calls)
			}
		}
	})
}
