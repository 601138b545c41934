// Probe is the plugin of the end-to-end tests. Its data picks what a run does,
// and it writes down each run in the file "journal" of its working directory.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// version is overwritten in the binary, to make another version with no build.
const version = "probe-version-1"

var counted atomic.Int64

func main() { sdk.Serve[Probe]() }

// Probe is the job.
type Probe struct {
	Do string `json:"do" jsonschema:"enum=fail,enum=crash,enum=hang,enum=flood,enum=count,enum=tally,enum=plan"`
	// Say is printed and written down.
	Say string `json:"say"`
	// Gate names a file. The run goes on until it exists.
	Gate string `json:"gate"`
}

// Run writes down its beginning, and its end if it succeeds.
func (p Probe) Run(ctx context.Context, run *sdk.Run) error {
	if p.Do == "count" {
		if counted.Add(1)%1000 == 0 {
			return p.note(run, "thousand")
		}
		return nil
	}
	if err := p.note(run, "begin"); err != nil {
		return err
	}
	if p.Say != "" {
		fmt.Fprintln(run.Stdout, p.Say)
	}
	switch p.Do {
	case "tally":
		if err := tally(run); err != nil {
			return err
		}
	case "plan":
		if err := plan(ctx, run); err != nil {
			return err
		}
	case "fail":
		run.Log.Info("failing", "with", p.Say)
		return errors.New("failed with " + p.Say)
	case "crash":
		fmt.Fprintln(os.Stderr, "last words:", p.Say)
		os.Exit(7)
	case "hang":
		time.Sleep(time.Hour)
	case "flood":
		if _, err := run.Stdout.Write(bytes.Repeat([]byte("x"), 16<<20)); err != nil {
			return err
		}
	}
	if err := p.awaitGate(ctx); err != nil {
		return err
	}
	return p.note(run, "end")
}

// tally adds one to the counter in the job's state.
func tally(run *sdk.Run) error {
	var state struct{ N int }
	if err := run.State.Load(&state); err != nil {
		return err
	}
	state.N++
	return run.State.Save(state)
}

// plan prints the jobs, hands the job "follow-up" a trigger, and removes the run's own if it was added.
func plan(ctx context.Context, run *sdk.Run) error {
	jobs, err := run.Scheduler.Jobs(ctx)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		fmt.Fprintln(run.Stdout, "job", job.Key)
	}
	if run.Job == "follow-up" {
		return run.Scheduler.RemoveTrigger(ctx, run.Job, run.Trigger)
	}
	return run.Scheduler.AddTrigger(ctx, "follow-up", sdk.Trigger{Name: run.Job, Every: "50ms", Inputs: map[string]string{"key": run.Job}})
}

func (p Probe) awaitGate(ctx context.Context) error {
	for p.Gate != "" {
		if _, err := os.Stat(p.Gate); err == nil {
			break
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (p Probe) note(run *sdk.Run, step string) error {
	file, err := os.OpenFile("journal", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	return json.NewEncoder(file).Encode(map[string]any{
		"step": step, "job": run.Job, "run": run.ID, "at": run.ScheduledAt,
		"time": time.Now(), "say": p.Say, "pid": os.Getpid(), "version": version,
		"attempt": run.Attempt, "recovering": run.Recovering, "key": run.Inputs["key"], "file": run.WatchFile, "event": string(run.Event),
	})
}
