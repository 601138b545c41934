package app

import (
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// reportRefusals raises an error for the jobs of cfg that cannot run, so that
// nobody has to wait for their next scheduled time to learn of it.
func (a *app) reportRefusals(cfg *config.Config) {
	const maxNamed = 10
	refusals := cfg.Refusals()
	if len(refusals) == 0 {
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
	note := a.path + " has errors, but no job is stopped by them"
	if len(keys) > 0 {
		note = a.path + " has errors; every run of these jobs fails until they are fixed: " + strings.Join(keys, ", ")
	}
	a.say(event.Event{Kind: event.SchedulerError, Note: note, Error: refusals.Error(), Count: int64(len(refusals))})
}
