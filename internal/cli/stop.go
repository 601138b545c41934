package cli

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/statelock"
)

func newStop(c *console) *cobra.Command {
	t := &target{console: c}
	request := client.StopRequest{Wait: true}
	cmd := t.command(&cobra.Command{
		Use:   "stop",
		Short: "Shut the scheduler down, and wait until it has",
		Long: `Shut the scheduler down, as SIGTERM does: nothing more starts, and the runs in
progress get shutdown_timeout to finish.`,
		Example: `  sidereal stop
  sidereal stop --now`,
		Args: operands(),
	}, func(ctx context.Context, _ []string) error {
		t.bePatient()
		if !request.Now {
			t.nameRunning(ctx)
		}
		reply, err := t.client.Stop(ctx, request)
		if err != nil {
			return err
		}
		if !reply.Stopped {
			return errors.New("the scheduler is stopping, but did not confirm that it has")
		}
		if t.url == "" {
			awaitRelease(filepath.Dir(t.where))
		}
		return t.tell(reply, "the scheduler has stopped")
	})
	cmd.Flags().BoolVar(&request.Now, "now", false, "cancel the runs in progress at once")
	return cmd
}

// nameRunning says what a shutdown will wait for.
func (t *target) nameRunning(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, quickPatience)
	defer cancel()
	status, err := t.client.Status(ctx)
	if err != nil || status.ReadOnly {
		return
	}
	var jobs []string
	for _, run := range status.Running {
		if run.RetryAt.IsZero() {
			jobs = append(jobs, run.Job)
		}
	}
	if jobs != nil {
		t.note("waiting for %s; to cancel instead:  %s", some(jobs, len(jobs)), t.suggest("stop", "--now"))
	}
}

// awaitRelease gives an engine that has replied the time to close its store and
// let go of the state folder, so that the next command can use that.
func awaitRelease(stateDir string) {
	// Bounded, since a supervisor may already have started the next engine.
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, held := statelock.Holder(stateDir); !held {
			return
		}
	}
}
