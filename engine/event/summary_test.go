package event

import (
	"testing"
	"time"
)

func TestSummaryAndLevel(t *testing.T) {
	at := time.Date(2027, 1, 1, 3, 0, 0, 0, time.UTC)
	for want, e := range map[string]Event{
		"info scheduler started":                                        {Kind: SchedulerStarted},
		"warn a new store":                                              {Kind: SchedulerWarning, Note: "a new store"},
		"error scheduler error: disk full":                              {Kind: SchedulerError, Error: "disk full"},
		"error config rejected: f:1: bad":                               {Kind: ConfigRejected, Error: "f:1: bad\n"},
		"error config rejected, with 2 problems; the first is f:1: bad": {Kind: ConfigRejected, Error: "f:1: bad\nf:2: worse"},
		"error plugin exec crashed: killed":                             {Kind: PluginCrashed, Plugin: "exec", Error: "killed"},
		"info job a added":                                              {Kind: JobAdded, Job: "a"},
		"info 5000 jobs changed":                                        {Kind: JobChanged, Count: 5000},
		"info 1 trigger removed":                                        {Kind: TriggerRemoved, Count: 1},
		"info trigger a:daily finished":                                 {Kind: TriggerFinished, Job: "a", Trigger: "daily"},
		"error a is failing: exit status 1":                             {Kind: JobFailing, Job: "a", Error: "exit status 1"},
		"info a is healthy again":                                       {Kind: JobHealthy, Job: "a"},
		"info a started on attempt 2":                                   {Kind: RunStarted, Job: "a", Attempt: 2},
		"info a wrote to stderr":                                        {Kind: RunOutput, Job: "a", Stream: Stderr, Line: "x"},
		"info a succeeded in 1.23s":                                     {Kind: RunSucceeded, Job: "a", Attempt: 1, Took: 1234 * time.Millisecond},
		"error a failed after 5ms: panic":                               {Kind: RunFailed, Job: "a", Took: 5 * time.Millisecond, Reason: ReasonError, Error: "panic\nstack"},
		"error a failed: timed out after 5s":                            {Kind: RunFailed, Job: "a", Took: 5 * time.Second, Reason: ReasonTimeout, Error: "timed out after 5s"},
		"warn a was interrupted: the scheduler shut down":               {Kind: RunInterrupted, Job: "a", Reason: ReasonShutdown},
		"warn a missed 3 times from 2027-01-01T03:00:00Z: the scheduler was down": {
			Kind: FireMissed, Job: "a", Count: 3, ScheduledAt: at, Reason: ReasonDown,
		},
		"info a skipped its run at 2027-01-01T03:00:00Z: it was removed from the config, or an edit excluded it": {
			Kind: FireSkipped, Job: "a", Count: 1, ScheduledAt: at, Reason: ReasonRemoved,
		},
		"error cannot prune: disk full":                                  {Kind: SchedulerError, Note: "cannot prune", Error: "disk full\nmore"},
		"error cannot prune (disk full)":                                 {Kind: SchedulerError, Note: "cannot prune (disk full)", Error: "disk full"},
		"info job a paused":                                              {Kind: JobPaused, Job: "a"},
		"info trigger a:daily resumed":                                   {Kind: JobResumed, Job: "a", Trigger: "daily"},
		"info 40 jobs paused":                                            {Kind: JobPaused, Count: 40},
		"error a is overdue":                                             {Kind: JobOverdue, Job: "a"},
		"info the scheduler is starting jobs again":                      {Kind: SchedulerResumed},
		"info the scheduler is on standby, and starts no jobs: a deploy": {Kind: SchedulerStandby, Note: "a deploy"},
		"warn a was cancelled: an operator requested it":                 {Kind: RunCancelled, Job: "a", Reason: ReasonOperator},
		"warn a was cancelled after 1h: a newer run replaced it":         {Kind: RunCancelled, Job: "a", Reason: ReasonReplaced, Took: time.Hour},
		"warn a failed on attempt 2, and will try again in 10m: exit status 1": {
			Kind: RunRetrying, Job: "a", Attempt: 2, Took: 10 * time.Minute, Reason: ReasonError, Error: "exit status 1",
		},
		"warn a was interrupted, and will run again: a crash interrupted it": {Kind: RunRetrying, Job: "a", Attempt: 1, Reason: ReasonCrash},
		"info a skipped its run at 2027-01-01T03:00:00Z: vetoed by freeze: a release": {
			Kind: FireSkipped, Job: "a", Count: 1, ScheduledAt: at, Reason: ReasonVetoed, Error: "vetoed by freeze: a release",
		},
		"info a skipped 2 times from 2027-01-01T03:00:00Z: it was paused": {Kind: FireSkipped, Job: "a", Count: 2, ScheduledAt: at, Reason: ReasonPaused},
		"warn a missed its run at 2027-01-01T03:00:00Z: the scheduler was on standby": {
			Kind: FireMissed, Job: "a", Count: 1, ScheduledAt: at, Reason: ReasonStandby,
		},
		"warn listener a has been dropping events since 2027-01-01T03:00:00Z: its backlog is full": {
			Kind: FireMissed, Job: "a", Count: 1, ScheduledAt: at, Reason: ReasonBacklog,
		},
	} {
		if got := string(e.Level()) + " " + e.Summary(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFormatTime(t *testing.T) {
	at := time.Date(2027, 1, 1, 4, 0, 0, 0, time.FixedZone("", 3600))
	for d, want := range map[time.Duration]string{
		0:                      "2027-01-01T03:00:00Z",
		999 * time.Microsecond: "2027-01-01T03:00:00Z",
		7 * time.Millisecond:   "2027-01-01T03:00:00.007Z",
		500 * time.Millisecond: "2027-01-01T03:00:00.500Z",
	} {
		if got := FormatTime(at.Add(d)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
