package config

// NeedsRestart lists the changes from the live config that a reload cannot make.
func (c *Config) NeedsRestart(live *Config) (problems Problems) {
	const remedy = "that needs a restart: restart the scheduler, or change it back"
	if c.Scheduler.Name != live.Scheduler.Name {
		problems = append(problems, Problem{Cause: "scheduler.name has changed from " + quote(live.Scheduler.Name), Remedy: remedy})
	}
	if c.Store != live.Store {
		problems = append(problems, Problem{Cause: "store has changed from " + string(live.Store.Type), Remedy: remedy})
	}
	return problems
}
