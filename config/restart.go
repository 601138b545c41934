package config

import "github.com/sidereal-scheduler/sidereal/config/data"

// NeedsRestart lists the changes from the live config that a reload cannot make.
func (c *Config) NeedsRestart(live *Config) (problems Problems) {
	const remedy = "that needs a restart: restart the scheduler, or change it back"
	if c.Scheduler.Name != live.Scheduler.Name {
		problems = append(problems, Problem{Pos: c.namePos, Cause: "scheduler.name has changed from " + quote(live.Scheduler.Name), Remedy: remedy})
	}
	if c.Scheduler.Node != live.Scheduler.Node {
		problems = append(problems, Problem{Pos: c.nodePos, Cause: "scheduler.node has changed", Remedy: remedy})
	}
	if c.Store.Type == live.Store.Type && c.Store != live.Store {
		problems = append(problems, Problem{Pos: c.storePos, Cause: "the store's url, leader_lease or node_timeout has changed", Remedy: remedy})
	} else if c.Store != live.Store {
		problems = append(problems, Problem{Pos: c.storePos, Cause: "store has changed from " + string(live.Store.Type), Remedy: remedy})
	}
	return problems
}

// positionOf returns where a setting is, or the start of the config if it is left out.
func (p *parser) positionOf(o *origin) data.Position {
	if o.isSet() {
		return o.pos()
	}
	return data.Position{File: p.src.Files[0].Name, Line: 1, Column: 1}
}
