package app

import (
	"fmt"
	"os"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// maxNamed is the maximum number of jobs or variables that one message lists.
const maxNamed = 10

// warnOfUnsetVariables logs the unset environment variables that cfg uses and the previous config
// did not use. Without this warning, nobody would notice that a listener lacks a variable until it
// failed to send an alert.
func (a *app) warnOfUnsetVariables(cfg, old *config.Config) {
	usedBefore := map[data.Ref]bool{}
	if old != nil {
		for _, ref := range old.Secrets {
			usedBefore[ref] = true
		}
	}
	var unset []string
	for _, ref := range cfg.Secrets {
		if ref.Kind != data.RefEnv || ref.HasDefault || usedBefore[ref] {
			continue
		}
		if _, isSet := os.LookupEnv(ref.Name); !isSet && len(unset) < maxNamed {
			unset = append(unset, ref.Name)
		}
	}
	if len(unset) > 0 {
		a.publish(event.Event{Kind: event.SchedulerWarning, Note: "these variables are not set, so anything that uses them will fail: " + strings.Join(unset, ", ")})
	}
}

// reportJobErrors logs the jobs of cfg that cannot run, so that operators find out before those jobs are next due.
func (a *app) reportJobErrors(cfg *config.Config) {
	problems := cfg.Refusals()
	if len(problems) == 0 {
		return
	}
	var keys []string
	for _, job := range cfg.Jobs {
		if len(job.Refusals) > 0 {
			keys = append(keys, job.Key)
		}
	}
	if len(keys) > maxNamed {
		keys = append(keys[:maxNamed], fmt.Sprintf("and %d more", len(keys)-maxNamed))
	}
	note := a.opts.ConfigPath + " has errors, but no job is stopped by them"
	if len(keys) > 0 {
		note = a.opts.ConfigPath + " has errors; every run of these jobs fails until they are fixed: " + strings.Join(keys, ", ")
	}
	a.publish(event.Event{Kind: event.SchedulerError, Note: note, Error: problems.Error(), Count: int64(len(problems))})
}
