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
		Short: "Shut the scheduler down, and wait until it has stopped",
		Long: `Shut the scheduler down, as SIGTERM does. No new runs start, and the runs in
progress get shutdown_timeout to finish.`,
		Example: `  sidereal stop
  sidereal stop --now`,
		Args: expectArgs(),
	}, func(ctx context.Context, _ []string) error {
		t.disableTimeout()
		if !request.Now {
			t.noteRunning(ctx)
		}
		reply, err := t.client.Stop(ctx, request)
		if err != nil {
			return err
		}
		if !reply.Stopped {
			return errors.New("the scheduler is stopping, but did not confirm that it has stopped")
		}
		if t.url == "" {
			awaitRelease(filepath.Dir(t.address))
		}
		return t.printReply(reply, "the scheduler has stopped")
	})
	cmd.Flags().BoolVar(&request.Now, "now", false, "cancel the runs in progress immediately")
	return cmd
}

// noteRunning says what a shutdown will wait for.
func (t *target) noteRunning(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	status, err := t.client.Status(ctx)
	if err != nil || status.ReadOnly || status.Access == client.AccessTrigger || len(status.Scope) > 0 {
		return
	}
	var jobs []string
	for _, run := range status.Running {
		if run.RetryAt.IsZero() {
			jobs = append(jobs, run.Job)
		}
	}
	if jobs != nil {
		t.note("waiting for %s; to cancel instead:  %s", joinNames(jobs, len(jobs)), t.commandLine("stop", "--now"))
	}
}

// awaitRelease waits until the scheduler has closed its store and unlocked the
// state folder, so that the next command can use them.
func awaitRelease(stateDir string) {
	// The wait is limited, because a supervisor may already have started the next scheduler.
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, held := statelock.Holder(stateDir); !held {
			return
		}
	}
}
