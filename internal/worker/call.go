package worker

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// storeReadTimeout bounds how long an attempt waits for a read from the store.
const storeReadTimeout = 3 * time.Second

// call is one call of a plugin, for a run's job or for one of its veto listeners.
type call struct {
	*run
	// definition is the job or the veto listener that is called.
	definition  *config.Job
	data        *data.Value
	event       []byte
	veto        bool
	traceParent string
	// inputs are the run's inputs as the plugin gets them: in the job's types, and with its defaults.
	inputs input.Values
	// commands are the changes to triggers and the queued runs that the plugin has requested.
	commands     []model.Command
	commandBytes int
	// usage is nil unless the plugin has reported it.
	usage *model.Usage
	// pluginVersion is empty unless the call was sent to a drop-in.
	pluginVersion string
}

func (c *call) do(ctx context.Context) model.Result {
	c.recorder.Store(nil)
	c.callID.Store(rand.Uint64())
	if c.isRetry() {
		c.resumeOutput()
	}
	if c.definition.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.definition.Timeout, errTimeout)
		defer cancel()
	}
	success, err := c.invoke(ctx)
	cancelled := context.Cause(ctx)
	var kept []byte
	if rec := c.recorder.Load(); rec != nil {
		kept = rec.finish()
	}
	result := c.resultOf(err, cancelled)
	result.Output = kept
	result.Usage = c.usage
	result.PluginVersion = c.pluginVersion
	result.Ticket = c.Ticket
	result.FinishedAt = time.Now().UTC().Truncate(time.Millisecond)
	if result.Status == model.Succeeded && !c.veto {
		result.State = success.State
		result.StateCheckpointed = success.StateCheckpointed
		result.Commands = c.commands
		result.Results = success.Results
		if success.Skipped {
			result.Reason = event.ReasonNothingToDo
		}
	}
	if result.Error != "" {
		c.worker.opts.Secrets.Refresh()
		result.Error = sanitizeError(c.worker.opts.Secrets.Mask(result.Error))
	}
	result.OutputTail = c.worker.outputTail(kept)
	return result
}

func (c *call) invoke(ctx context.Context) (success pluginhost.Success, err error) {
	if len(c.definition.Refusals) > 0 {
		return success, &pluginhost.Failure{Message: c.definition.Refusals.Error(), Permanent: true}
	}
	if err := c.convertInputs(); err != nil {
		return success, &pluginhost.Failure{Message: err.Error(), Permanent: true}
	}
	plugin, err := c.plugin(ctx)
	if err != nil {
		return success, err
	}
	if c.definition.MaxMemory > 0 && !plugin.IsBuiltin() {
		// The drop-in was installed after the config was checked.
		return success, &pluginhost.Failure{Message: fmt.Sprintf("the drop-in plugin %q cannot enforce max_memory; remove max_memory", plugin.Name), Permanent: true}
	}
	if c.Added != nil {
		// SetConfig registers passwords for masking only for the jobs in the file.
		c.worker.opts.Secrets.LearnLikely(literalSecrets(c.data))
	}
	schema, err := plugin.NextRunSchema(ctx, c.jobType())
	if err != nil {
		return success, err
	}
	dataJSON, err := c.render(ctx, plugin, schema)
	if err != nil {
		return success, err
	}
	c.pluginVersion = recordedVersion(plugin)
	message := startMessages.Get().(*startMessage)
	defer message.release()
	success, err = plugin.Run(ctx, message.fill(c, dataJSON), pluginhost.RunOptions{
		OnOutput: c.print, OnUnkillable: c.reportUnkillable, OnUsage: c.setUsage, Scheduler: c, Leased: c.Leased, Schema: schema,
		OnProgress: c.reportProgress,
	})
	if err != nil {
		return success, err
	}
	return success, c.checkSuccess(&success)
}

// convertInputs sets c.inputs. The run's inputs may be those of the run that this one follows, or an
// edit may have changed the job since they arrived.
func (c *call) convertInputs() error {
	if len(c.Inputs) == 0 && len(c.Job.Inputs) == 0 {
		return nil
	}
	converted, err := c.Job.ConvertInputs(c.Inputs)
	if err != nil {
		return err
	}
	c.inputs = c.Job.WithDefaultInputs(converted)
	return nil
}

// recordedVersion returns the plugin's version for the run's record. A built-in has none, because its version
// is Sidereal's. That keeps the records of most runs small.
func recordedVersion(plugin *pluginhost.Plugin) string {
	const maxBytes = 64
	if plugin.IsBuiltin() {
		return ""
	}
	return cutText(oneLine(plugin.Version), maxBytes)
}

// cutText returns at most limit bytes of valid UTF-8 from the start of text.
func cutText(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// checkSuccess returns an error if the state or the results of a call must not be stored.
func (c *call) checkSuccess(success *pluginhost.Success) error {
	if c.veto {
		if success.State != nil {
			c.print(proto.Output_LOG, []byte("a veto listener has no state, so what it wrote there is not kept\n"))
		}
		if success.Skipped {
			// Its author probably meant to stop the run, so the run must not start.
			return &pluginhost.Failure{Message: "a veto listener cannot skip; to veto the run, exit with status 99 or return sdk.Veto", Permanent: true}
		}
		return nil
	}
	if success.State != nil && c.containsSecret(success.State) {
		return &pluginhost.Failure{Message: "cannot keep the job's new state: " + errSecret.Error(), Permanent: true}
	}
	return c.checkResults(success.Results)
}

func (c *call) setUsage(usage *proto.Usage) {
	c.usage = &model.Usage{CPUMillis: max(usage.GetCpu().AsDuration().Milliseconds(), 0), PeakMemory: max(usage.GetPeakMemory(), 0)}
}

func eventJSON(e *event.Event) []byte {
	return bytes.TrimSuffix(eventlog.AppendJSON(nil, e), []byte("\n"))
}

func (c *call) print(stream proto.Output_Stream, chunk []byte) {
	if c.recorder.Load() == nil {
		c.recorder.Store(c.newRecorder())
	}
	c.recorder.Load().write(stream, chunk)
}

func (c *call) newRecorder() *recorder {
	reporter := c.reporter
	if c.veto {
		reporter = nil
	}
	rec := newRecorder(c.worker.opts.Secrets, c.worker.opts.Events, reporter, event.Event{
		Job: c.definition.Key, Partition: c.Partition, Trigger: c.Trigger, Run: c.Run, ScheduledAt: c.ScheduledAt, Attempt: c.Attempt, Node: c.Node,
	})
	rec.kept.Budget = c.worker.outputBudget
	return rec
}

// resumeOutput reads the output of the run's earlier attempts, so that this attempt's is appended to it.
func (c *call) resumeOutput() {
	ctx, cancel := context.WithTimeout(context.Background(), storeReadTimeout)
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
	rec.separator = fmt.Sprintf("[attempt %d%s]", c.Attempt, note)
	c.recorder.Store(rec)
}
