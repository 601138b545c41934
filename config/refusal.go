package config

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/internal/yamltree"
)

// refuse records a refusal: an error that stops one job but leaves the rest of the config usable.
// The scheduler starts with such a config, and fails each run of that job. job is nil for an error
// that stops no job.
func (p *parser) refuse(job *Job, pos data.Position, cause, remedy string) {
	if p.part != nil {
		p.part.hasFindings = true
	}
	problem := Problem{Pos: pos, Cause: cause, Remedy: remedy}
	if job != nil && !slices.Contains(job.Refusals, problem) {
		job.Refusals = append(job.Refusals, problem)
	}
	if len(p.cfg.refusals) < yamltree.MaxProblems && !slices.Contains(p.cfg.refusals, problem) {
		p.cfg.refusals = append(p.cfg.refusals, problem)
	}
}

// Refusals lists the errors that stop only the jobs that they affect.
func (c *Config) Refusals() Problems { return c.refusals.Merge(nil) }

// RefusalsSince lists the refusals that active does not have, or that now stop
// another job. Positions are not compared, because any edit can move a line.
func (c *Config) RefusalsSince(active *Config) Problems {
	if len(c.refusals) == 0 {
		return nil
	}
	type refusal struct{ job, cause string }
	known := map[refusal]bool{}
	for _, problem := range active.refusals {
		known[refusal{cause: problem.Cause}] = true
	}
	for _, job := range active.Jobs {
		for _, problem := range job.Refusals {
			known[refusal{job.Key, problem.Cause}] = true
		}
	}
	var added Problems
	collect := func(job string, problems Problems) {
		for _, problem := range problems {
			if !known[refusal{job, problem.Cause}] && len(added) < yamltree.MaxProblems {
				added = append(added, problem)
			}
		}
	}
	collect("", c.refusals)
	for _, job := range c.Jobs {
		collect(job.Key, job.Refusals)
	}
	return added.Merge(nil)
}
