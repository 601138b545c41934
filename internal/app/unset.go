package app

import (
	"os"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// warnOfUnset names the variables that cfg newly needs and this process lacks.
// An alert that lacks one would otherwise fail only when it is needed.
func (a *app) warnOfUnset(cfg, old *config.Config) {
	const named = 10
	known := map[data.Ref]bool{}
	if old != nil {
		for _, ref := range old.Secrets {
			known[ref] = true
		}
	}
	var unset []string
	for _, ref := range cfg.Secrets {
		if _, set := os.LookupEnv(ref.Name); ref.Kind == data.RefEnv && !set && !ref.HasDefault && !known[ref] && len(unset) < named {
			unset = append(unset, ref.Name)
		}
	}
	if len(unset) > 0 {
		a.say(event.Event{Kind: event.SchedulerWarning, Note: "whatever uses these variables will fail, as they are not set: " + strings.Join(unset, ", ")})
	}
}
