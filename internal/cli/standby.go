package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
)

// drainPollInterval is how often --drain asks what is still running.
const drainPollInterval = 200 * time.Millisecond

type standbyCommand struct {
	target
	request client.StandbyRequest
	drain   bool
}

func newStandby(c *console) *cobra.Command {
	s := &standbyCommand{target: target{console: c}}
	cmd := s.command(&cobra.Command{
		Use:   "standby",
		Short: "Stop starting jobs, or start them again with --off",
		Long: `Make the scheduler start nothing except listeners. Runs in progress continue.
Scheduled times that pass become late, and are not skipped. When the standby
ends, each trigger's misfire policy decides whether they run.

A restart ends a standby, unless it has --for. The time on a standby with --for
does not count towards expect_success_within.`,
		Example: `  sidereal standby
  sidereal standby --for 2h --reason 'database upgrade' --drain
  sidereal standby --off`,
		Args: expectArgs(),
	}, s.run)
	cmd.Flags().BoolVar(&s.request.Off, "off", false, "start jobs again")
	cmd.Flags().StringVar(&s.request.For, "for", "", "end the standby after this `DURATION`, such as 2h")
	cmd.Flags().BoolVar(&s.drain, "drain", false, "wait until nothing is running")
	reasonFlag(cmd, &s.request.Reason)
	return cmd
}

func (s *standbyCommand) run(ctx context.Context, _ []string) error {
	if err := rejectEmpty(s.flags, "for"); err != nil {
		return err
	}
	if s.request.Off {
		return s.leave(ctx)
	}
	result, err := s.enter(ctx)
	if err != nil {
		return err
	}
	state := "the scheduler is on standby" + describeEnd(result.Until)
	if s.drain {
		if err := s.waitUntilIdle(ctx); err != nil {
			return err
		}
		state += ", and nothing is running"
	}
	return s.printReply(result, "%s; to start jobs again:  %s", state, s.commandLine("standby", "--off"))
}

func (s *standbyCommand) leave(ctx context.Context) error {
	if s.drain || s.request.For != "" {
		return usagef("--off ends the standby, so it cannot be used with --for or --drain")
	}
	result, err := s.client.Standby(ctx, s.request)
	switch {
	case err != nil:
		return err
	case result.Changed:
		return s.printReply(result, "the scheduler is starting jobs again")
	}
	return s.printReply(result, "the scheduler was not on standby")
}

// enter puts the scheduler on standby. With --drain alone, it leaves the end of a timed standby unchanged.
func (s *standbyCommand) enter(ctx context.Context) (client.Result, error) {
	if s.drain && s.request == (client.StandbyRequest{}) {
		status, err := s.client.Status(ctx)
		if err != nil || !status.StandbyUntil.IsZero() {
			return client.Result{Until: status.StandbyUntil}, err
		}
	}
	return s.client.Standby(ctx, s.request)
}

// waitUntilIdle returns when no attempt is in progress on any node. A run that waits for a retry does not count,
// because the retry cannot start during standby.
func (s *standbyCommand) waitUntilIdle(ctx context.Context) error {
	var announced []string
	for {
		status, err := s.client.Status(ctx)
		if err != nil {
			return err
		}
		if !status.Standby {
			return errors.New("the standby ended before the runs in progress did, so jobs are starting again")
		}
		running := runningJobs(&status)
		if len(running) == 0 {
			return nil
		}
		if !slices.Equal(running, announced) {
			s.note("waiting for %s", joinNames(running, len(running)))
			announced = running
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(drainPollInterval):
		}
	}
}

// runningJobs lists the jobs that have an attempt in progress. It also reads the pools, because Status.Running is
// truncated, and may list only runs that wait for a retry.
func runningJobs(status *client.Status) (jobs []string) {
	for _, run := range status.Running {
		if run.Status == client.Running {
			jobs = append(jobs, run.Job)
		}
	}
	for _, pool := range status.Pools {
		jobs = append(jobs, pool.Holders...)
	}
	slices.Sort(jobs)
	return slices.Compact(jobs)
}
