package app

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// withheldVariables tracks the environment variables that jobs and plugins do not inherit.
type withheldVariables struct {
	// rejectedAtStart is the config that was rejected at startup. A successful reload clears it. Its
	// secret variables are withheld too, because the environment was set up for that config and probably
	// contains them.
	rejectedAtStart atomic.Pointer[config.Config]

	mu     sync.Mutex
	logged []string
}

// updateWithheld tells the plugin host to withhold the secret variables of the local config, the
// active config and rejectedAtStart. It logs each variable that was not withheld before.
func (a *app) updateWithheld() {
	a.withheld.mu.Lock()
	defer a.withheld.mu.Unlock()
	configs := []*config.Config{a.localConfig(), a.activeConfig(), a.withheld.rejectedAtStart.Load()}
	names := config.WithheldNames(configs...)
	a.plugins.Withhold(names)
	for _, variable := range config.Withheld(configs...) {
		if !slices.Contains(a.withheld.logged, variable.Name) {
			notice := variable.Notice()
			a.publish(event.Event{Kind: client.EventWithheld, Note: notice.Cause + "; " + notice.Remedy})
		}
	}
	a.withheld.logged = names
}

// withheldAtStart lists the variables to withhold from the plugins that are started to validate the
// config at startup. If the file has errors, its api section may be unreadable, so the list also
// includes the variables of the last good config.
func (a *app) withheldAtStart(file loadedFile) []string {
	if file.err == nil {
		return config.WithheldNames(file.cfg)
	}
	lastGood, _ := a.state.loadLastGood(file.src)
	return config.WithheldNames(file.cfg, lastGood)
}
