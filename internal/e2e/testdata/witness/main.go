// Witness is the plugin of the fault harness. It writes down what each run
// finds, in the file "testimony" of the folder above its node's.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func main() { sdk.Serve[Witness]() }

// Witness is the job.
type Witness struct {
	// Alone has it hold a lock, which shows another run of its job on any node.
	Alone bool `json:"alone"`
	// Lock names that lock, so that jobs can share it. By default, each partition of each job has its own.
	Lock string `json:"lock"`
	// Count has it add one to its state.
	Count bool `json:"count"`
	// Flaky fails the first attempt at one time in four.
	Flaky bool `json:"flaky"`
	// Gated has it last again and again, until there is a file "gate".
	Gated   bool         `json:"gated"`
	Lasts   sdk.Duration `json:"lasts"`
	Edition int          `json:"edition"`
}

// Run writes down its beginning, and its end if it succeeds.
func (w Witness) Run(ctx context.Context, run *sdk.Run) error {
	var state struct{ N int }
	if err := run.State.Load(&state); err != nil {
		return err
	}
	note := func(step string) error {
		file, err := os.OpenFile(filepath.Join(run.Dir, "..", "testimony"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		return json.NewEncoder(file).Encode(map[string]any{
			"step": step, "job": run.Job, "run": run.ID, "at": run.ScheduledAt, "time": time.Now(), "node": filepath.Base(run.Dir),
			"attempt": run.Attempt, "recovering": run.Recovering, "n": state.N, "edition": w.Edition,
			"partition": run.Partition, "version": run.Inputs["version"],
		})
	}
	if err := note("begin"); err != nil {
		return err
	}
	if w.Alone {
		lock, err := os.Create(filepath.Join(run.Dir, "..", cmp.Or(w.Lock, run.Job+run.Partition)+".lock"))
		if err != nil {
			return err
		}
		defer lock.Close()
		if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
			return errors.Join(err, note("overlap"))
		}
	}
	if w.Flaky && run.Attempt == 1 && run.ScheduledAt.Unix()%4 == 0 {
		return errors.New("the first attempt fails")
	}
	for closed := true; closed; {
		select {
		case <-time.After(time.Duration(w.Lasts)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		_, err := os.Stat(filepath.Join(run.Dir, "..", "gate"))
		closed = w.Gated && err != nil
	}
	if w.Count {
		if err := run.State.Save(struct{ N int }{state.N + 1}); err != nil {
			return err
		}
	}
	return note("end")
}
