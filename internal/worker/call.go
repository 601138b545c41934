package worker

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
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
	request := c.request()
	request.Data, err = c.render(ctx, plugin)
	if err != nil {
		return nil, err
	}
	state, err = plugin.Run(ctx, request, c.print)
	switch {
	case state == nil:
	case c.veto:
		c.print(pluginhost.Log, []byte("a veto listener has no state, so what it wrote there is not kept\n"))
	case c.holdsSecret(state):
		return nil, &pluginhost.Failure{Message: "cannot keep the job's new state: " + errSecret.Error(), Permanent: true}
	}
	return state, err
}

// request describes the run, also to a listener that is asked about it.
func (c *call) request() pluginhost.Request {
	request := pluginhost.Request{
		Run: c.Run.String(), Job: c.Job.Key, Trigger: c.Trigger, Dir: c.setting.dir,
		ScheduledAt: c.ScheduledAt, PreviousAt: c.PreviousAt, NextAt: c.NextAt, LastSuccessAt: c.LastSuccessAt,
		Attempt: c.Attempt, Recovering: c.Recovering, LastAttempt: c.LastAttempt,
		Timeout: c.def.Timeout, KillGrace: c.def.KillGrace, OnUnkillable: c.reportUnkillable,
		WatchFile: c.File, Event: c.event, Veto: c.veto, TraceParent: c.traceParent, Scheduler: c, Leased: c.Leased,
	}
	if c.veto {
		request.Listener = c.def.Key
	} else {
		request.State = c.State
	}
	if len(c.Job.Inputs) > 0 {
		request.Inputs = make(map[string]string, len(c.Job.Inputs))
		for _, name := range c.Job.Inputs {
			request.Inputs[name] = c.Inputs[name]
		}
	}
	return request
}

func eventJSON(e *event.Event) []byte {
	if e == nil {
		return nil
	}
	return bytes.TrimSuffix(eventlog.AppendJSON(nil, e), []byte("\n"))
}

func (c *call) print(stream pluginhost.Stream, chunk []byte) {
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
