package worker

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// recallTimeout bounds how long an attempt waits for what the earlier ones printed.
const recallTimeout = 3 * time.Second

// call is one call of a plugin for a run: its job's, or a veto listener's.
type call struct {
	*run
	def         *config.Job
	data        *data.Value
	event       []byte
	veto        bool
	traceParent string
	// commands are the changes to triggers that it has asked for.
	commands     []model.Command
	commandBytes int
}

func (c *call) do(ctx context.Context) model.Result {
	c.recorder.Store(nil)
	if c.again() {
		c.recall()
	}
	if c.def.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.def.Timeout, errTimeout)
		defer cancel()
	}
	state, err := c.invoke(ctx)
	cancelled := context.Cause(ctx)
	var kept []byte
	if rec := c.recorder.Load(); rec != nil {
		kept = rec.finish()
	}
	result := c.judge(err, cancelled)
	result.Output = kept
	result.Ticket, result.FinishedAt = c.Ticket, time.Now().UTC().Truncate(time.Millisecond)
	if result.Status == model.Succeeded && !c.veto {
		result.State, result.Commands = state, c.commands
	}
	if result.Error != "" {
		c.worker.opts.Secrets.Refresh()
		result.Error = storable(c.worker.opts.Secrets.Mask(result.Error))
	}
	return result
}

func (c *call) invoke(ctx context.Context) (state []byte, err error) {
	if len(c.def.Refusals) > 0 {
		return nil, &pluginhost.Failure{Message: c.def.Refusals.Error(), Permanent: true}
	}
	// An edit made while the engine was down may have renamed an input. The run must not go ahead without it.
	for name := range c.Inputs {
		if !slices.Contains(c.Job.Inputs, name) {
			return nil, &pluginhost.Failure{Message: c.Job.CheckInputs(c.Inputs).Error(), Permanent: true}
		}
	}
	plugin, err := c.plugin(ctx)
	if err != nil {
		return nil, err
	}
	if c.Added != nil {
		// SetConfig has learned only the passwords of the file's jobs.
		c.worker.opts.Secrets.LearnLikely(typedSecrets(c.data))
	}
	renderedData, err := c.render(ctx, plugin)
	if err != nil {
		return nil, err
	}
	state, err = plugin.Run(ctx, c.startMessage(renderedData), pluginhost.RunOptions{
		OnOutput: c.print, OnUnkillable: c.reportUnkillable, Scheduler: c, Leased: c.Leased,
	})
	switch {
	case state == nil:
	case c.veto:
		c.print(proto.Output_LOG, []byte("a veto listener has no state, so what it wrote there is not kept\n"))
	case c.holdsSecret(state):
		return nil, &pluginhost.Failure{Message: "cannot keep the job's new state: " + errSecret.Error(), Permanent: true}
	}
	return state, err
}

// startMessage describes the run to the plugin. A veto listener gets the description of the run that it is asked about.
func (c *call) startMessage(renderedData []byte) *proto.Start {
	start := &proto.Start{
		Run:           c.Run.String(),
		Job:           c.Job.Key,
		Trigger:       c.Trigger,
		Dir:           []byte(c.setting.dir),
		Data:          renderedData,
		ScheduledAt:   protoTime(c.ScheduledAt),
		PreviousAt:    protoTime(c.PreviousAt),
		NextAt:        protoTime(c.NextAt),
		LastSuccessAt: protoTime(c.LastSuccessAt),
		Attempt:       int32(c.Attempt),
		Recovering:    c.Recovering,
		LastAttempt:   c.LastAttempt,
		Timeout:       protoDuration(c.def.Timeout),
		CancelGrace:   protoDuration(c.def.KillGrace),
		WatchFile:     c.File,
		Event:         c.event,
		Veto:          c.veto,
		TraceParent:   protoString(c.traceParent),
	}
	if c.veto {
		start.Listener = protoString(c.def.Key)
	} else {
		start.State = c.State
	}
	if len(c.Job.Inputs) > 0 {
		// The plugin gets every declared input, including those that were not given.
		start.Inputs = make(map[string][]byte, len(c.Job.Inputs))
		for _, name := range c.Job.Inputs {
			start.Inputs[name] = []byte(c.Inputs[name])
		}
	}
	return start
}

// protoTime returns nil for the zero time.
func protoTime(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// protoDuration returns nil for zero.
func protoDuration(d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(d)
}

// protoString replaces invalid UTF-8, which a protobuf string must not contain.
func protoString(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func eventJSON(e *event.Event) []byte {
	if e == nil {
		return nil
	}
	return bytes.TrimSuffix(eventlog.AppendJSON(nil, e), []byte("\n"))
}

func (c *call) print(stream proto.Output_Stream, chunk []byte) {
	if c.recorder.Load() == nil {
		c.recorder.Store(c.newRecorder())
	}
	c.recorder.Load().write(stream, chunk)
}

func (c *call) newRecorder() *recorder {
	to := c.to
	if c.veto {
		to = nil
	}
	rec := newRecorder(c.worker.opts.Secrets, c.worker.opts.Events, to, event.Event{
		Job: c.def.Key, Trigger: c.Trigger, Run: c.Run, ScheduledAt: c.ScheduledAt, Attempt: c.Attempt, Node: c.Node,
	})
	rec.kept.Budget = c.worker.outputBudget
	return rec
}

// recall has the call's output go on from that of the run's earlier attempts.
func (c *call) recall() {
	ctx, cancel := context.WithTimeout(context.Background(), recallTimeout)
	defer cancel()
	earlier, err := c.worker.opts.Outputs.Output(ctx, c.Run)
	note := ""
	if c.Recovering {
		note = ", recovering"
	}
	if err != nil {
		note += "; the earlier output could not be read"
	}
	rec := c.newRecorder()
	rec.kept.Resume(earlier)
	rec.mark = fmt.Sprintf("[attempt %d%s]", c.Attempt, note)
	c.recorder.Store(rec)
}
