package simtest

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// brokenPlugin does not work on machine 0. Some of its processes lack it, and the others have a copy that cannot start.
const brokenPlugin = "http"

// pluginsOfFirstMachine returns the plugins for machine 0's next process.
func (w *world) pluginsOfFirstMachine() []string {
	if w.tally.Boots%2 == 0 {
		return []string{"exec"}
	}
	return []string{"exec", brokenPlugin}
}

func (p *process) health() wire.Health {
	if slices.Contains(p.plugins, brokenPlugin) {
		return wire.Health{BrokenPlugins: []string{brokenPlugin}}
	}
	return wire.Health{}
}

// checkPluginWorks applies once the faults have ended. Until then, there may be no node with a working copy.
func (p *process) checkPluginWorks(start *model.Start) {
	if p.calm && slices.Contains(p.health().BrokenPlugins, start.Job.Plugin) {
		p.fail("%s started on a node whose %s is broken", start.Job.Key, start.Job.Plugin)
	}
}
