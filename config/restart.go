package config

import "github.com/sidereal-scheduler/sidereal/config/data"

// NeedsRestart lists the differences from the active config that a reload cannot apply.
func (c *Config) NeedsRestart(active *Config) (problems Problems) {
	const remedy = "restart the scheduler to apply this change, or undo it"
	if c.Scheduler.Name != active.Scheduler.Name {
		problems = append(problems, Problem{Pos: c.namePos, Cause: "scheduler.name has changed from " + quote(active.Scheduler.Name), Remedy: remedy})
	}
	if c.Scheduler.Node != active.Scheduler.Node {
		problems = append(problems, Problem{Pos: c.nodePos, Cause: "scheduler.node has changed", Remedy: remedy})
	}
	if c.Store.Type == active.Store.Type && c.Store != active.Store {
		problems = append(problems, Problem{Pos: c.storePos, Cause: "the store's url, leader_lease or node_timeout has changed", Remedy: remedy})
	} else if c.Store != active.Store {
		problems = append(problems, Problem{Pos: c.storePos, Cause: "store has changed from " + string(active.Store.Type), Remedy: remedy})
	}
	return problems
}

// positionOf returns the position of a setting, or the start of the config if it is not set.
func (p *parser) positionOf(o *origin) data.Position {
	if o.isSet() {
		return o.pos()
	}
	return data.Position{File: p.src.Files[0].Name, Line: 1, Column: 1}
}
