// Noop is the benchmark's plugin. A run only adds itself to the run log.
package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func main() { sdk.Serve[Noop]() }

var (
	process    = int64(os.Getpid())
	openRunLog = sync.OnceValues(func() (*runlog.Log, error) { return runlog.Open(os.Getenv(runlog.PathVariable)) })
)

// Noop is a job whose name is a number.
type Noop struct {
	// Say is a line to print.
	Say string `json:"say"`
	// Block names a partition whose runs do not end until they are cancelled.
	Block string `json:"block"`
}

// Run implements sdk.Job.
func (n Noop) Run(ctx context.Context, run *sdk.Run) error {
	now := time.Now()
	runLog, err := openRunLog()
	if err != nil {
		return err
	}
	job, err := strconv.ParseInt(run.Job, 10, 64)
	if err != nil {
		return err
	}
	runLog.Add(runlog.Entry{Slot: runlog.Slot{Job: job, Due: run.ScheduledAt.UnixMilli()}, At: now.UnixMicro(), Process: process})
	if n.Block != "" && n.Block == run.Partition {
		<-ctx.Done()
		return ctx.Err()
	}
	if n.Say != "" {
		_, err = fmt.Fprintln(run.Stdout, n.Say)
	}
	return err
}
