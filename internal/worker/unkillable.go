package worker

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// reportUnkillable writes to the run's output that the run is waiting for processes that cannot
// be killed. It also logs a warning, because the run's failure is not reported until they end.
func (c *call) reportUnkillable(processes string) {
	if processes == "" {
		c.recorder.Load().pin("")
		c.print(proto.Output_LOG, []byte(output.UnkillableEnded+"\n"))
		return
	}
	processes = oneLine(c.worker.opts.Secrets.Mask(processes))
	c.print(proto.Output_LOG, []byte(output.UnkillablePrefix+processes+"\n"))
	c.recorder.Load().pin(output.UnkillablePrefix + processes)
	if warn := c.worker.opts.Warn; warn != nil {
		warn(event.Event{
			Time: time.Now(), Kind: event.SchedulerWarning, Job: c.definition.Key, Partition: c.Partition, Run: c.Run,
			Note: fmt.Sprintf("%s has processes that cannot be killed: %s; run %s counts as running until they end, or until you kill them as root",
				c.definition.Key, processes, c.Run),
		})
	}
}
