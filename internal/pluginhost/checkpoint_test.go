package pluginhost_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// useLongRunAPI has the probe's actions that report during a run.
func (p probe) useLongRunAPI(ctx context.Context, run *sdk.Run) error {
	switch p.Do {
	case "checkpoint":
		return run.Checkpoint(json.RawMessage(p.File))
	case "checkpoint and undo":
		_ = run.Checkpoint(json.RawMessage(p.File)) // The test makes some of these fail.
		return run.State.Save(struct{}{})
	case "report":
		for done := range int64(1000) {
			run.Progress(done+1, 1000, "rows")
		}
		<-ctx.Done()
		return errors.Join(ctx.Err(), run.Checkpoint(map[string]bool{"stopped": true}))
	case "enqueue":
		request := sdk.Request{At: time.Unix(60, 0), Key: "k"}
		return errors.Join(request.Inputs.Set("id", 42), run.Scheduler.Enqueue(ctx, "mail", request))
	case "unschedule":
		return sdk.Unschedule(errors.New("gone"))
	}
	return p.useStream(ctx, run)
}

func TestTheResultHasTheStateAfterACheckpoint(t *testing.T) {
	t.Parallel()
	p := newFixture(t).plugin("probe")
	for _, c := range []struct{ do, checkpoint, want string }{
		{"checkpoint", `{"n":1}`, `{"n":1}`},
		{"checkpoint and undo", `{"n":1}`, "{}"},
		{"checkpoint and undo", `{"lost":1}`, "{}"},
	} {
		req := request(data{"do": c.do, "file": c.checkpoint})
		scheduler := new(recorder)
		req.Scheduler = scheduler
		got, err := p.Run(t.Context(), req.Start, req.RunOptions)
		if got.StateCheckpointed != (c.want == c.checkpoint) {
			t.Errorf("%+v: StateCheckpointed is %t", c, got.StateCheckpointed)
		}
		if string(got.State) != c.want || err != nil || !slices.Equal(scheduler.calls, []string{"checkpoint " + c.checkpoint}) {
			t.Errorf("%+v: got %s, %v after %q", c, got.State, err, scheduler.calls)
		}
	}
}

func TestProgressAndACheckpointAfterACancellation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = time.Hour })
	wantProgressThenCheckpoint(t, f.plugin("probe"), request(data{"do": "report"}))
}

// wantProgressThenCheckpoint cancels a run when the last of its 1000 reports has arrived. The run then saves a checkpoint.
func wantProgressThenCheckpoint(t *testing.T, p *pluginhost.Plugin, req testRun) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	defer cancel()
	scheduler := new(recorder)
	req.Scheduler = scheduler
	var reports []*proto.Progress
	req.OnProgress = func(progress *proto.Progress) {
		reports = append(reports, progress)
		if progress.GetDone() == progress.GetTotal() && progress.GetMessage() == "rows" {
			cancel()
		}
	}
	_, err := req.send(ctx, p, func(proto.Output_Stream, []byte) {})
	wantError(t, err, false, "cancel")
	if !errors.Is(ctx.Err(), context.Canceled) || len(reports) == 1000 {
		t.Errorf("want the last report and fewer than all, got %d", len(reports))
	}
	if !slices.Equal(scheduler.calls, []string{`checkpoint {"stopped":true}`}) {
		t.Errorf("the calls are %q", scheduler.calls)
	}
}

func TestEnqueueAndUnschedule(t *testing.T) {
	t.Parallel()
	p := newFixture(t).plugin("probe")
	req := request(data{"do": "enqueue"})
	scheduler := new(recorder)
	req.Scheduler = scheduler
	if _, _, err := do(t, p, req); err != nil || !slices.Equal(scheduler.calls, []string{`mail run {"id":42} at 60 key k`}) {
		t.Errorf("got %v after %q", err, scheduler.calls)
	}
	_, err := run(t.Context(), p, data{"do": "unschedule"})
	if got, ok := errors.AsType[*pluginhost.Failure](err); !ok || !got.Permanent || got.Unschedule != proto.Failure_TRIGGER {
		t.Errorf("got %#v", err)
	}
}

func TestInvalidJobTypesAreRefused(t *testing.T) {
	for cause, types := range map[string][]*proto.JobType{
		"not a valid name":    {{Name: "a/b"}},
		"two job types named": {{Name: "a"}, {Name: "a"}},
		"is not JSON":         {{Name: "a", Schema: "{"}},
	} {
		_, err := pluginhost.SchemasOf(&proto.Description{JobTypes: types})
		wantError(t, err, false, cause)
	}
}
