package app

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// withheld tracks the variables that jobs and plugins do not inherit.
type withheld struct {
	// startFile is a file that was rejected at the start, until a reload accepts one.
	// Its variables are withheld too, because the environment was set up for it.
	startFile atomic.Pointer[config.Config]

	mu     sync.Mutex
	logged []string
}

// updateWithheld withholds the variables that this node's own file or the active
// config refers to. In a cluster the two can differ. It logs each new one.
func (a *app) updateWithheld() {
	a.withheld.mu.Lock()
	defer a.withheld.mu.Unlock()
	configs := []*config.Config{a.reloads.own.Load(), a.setup().Config, a.withheld.startFile.Load()}
	names := config.WithheldNames(configs...)
	a.plugins.Withhold(names)
	for _, variable := range config.Withheld(configs...) {
		if !slices.Contains(a.withheld.logged, variable.Name) {
			notice := variable.Notice()
			a.say(event.Event{Kind: client.EventWithheld, Note: notice.Cause + "; " + notice.Remedy})
		}
	}
	a.withheld.logged = names
}

// withheldAtStart lists what to withhold from the plugins that are started to
// validate the file. A file with mistakes may have lost its api section.
func (a *app) withheldAtStart(cfg *config.Config, src *config.Source, loadErr error) []string {
	if loadErr == nil {
		return config.WithheldNames(cfg)
	}
	lastGood, _, _ := a.state.goodFrom(src)
	return config.WithheldNames(cfg, lastGood)
}
