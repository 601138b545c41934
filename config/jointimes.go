package config

import (
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

const (
	// maxAncestors limits the jobs that are visited to find where a job's scheduled times come from.
	maxAncestors = 100
	// A search for a time that two schedules share gives up after maxComparedTimes times, or after comparedYears.
	maxComparedTimes = 20_000
	comparedYears    = 30
)

// timeSources says where the scheduled times of a job's runs come from.
type timeSources struct {
	parent *Parent
	// jobs are the job and its ancestors. triggers are their triggers that have a schedule.
	jobs     []*Job
	triggers []*Trigger
}

// findTimeSources returns false if the job has errors or too many ancestors.
func (p *parser) findTimeSources(parent *Parent) (timeSources, bool) {
	sources := timeSources{parent: parent, jobs: []*Job{p.cfg.Job(parent.Job)}}
	for i := 0; i < len(sources.jobs); i++ {
		job := sources.jobs[i]
		if job == nil || p.cfg.incomplete[job] || len(sources.jobs) > maxAncestors {
			return sources, false
		}
		sources.triggers = append(sources.triggers, job.Triggers...)
		for _, next := range job.Parents() {
			if ancestor := p.cfg.Job(next.Job); !slices.Contains(sources.jobs, ancestor) {
				sources.jobs = append(sources.jobs, ancestor)
			}
		}
	}
	return sources, !slices.ContainsFunc(sources.triggers, func(t *Trigger) bool { return t.Schedule == nil })
}

// checkCommonTimes reports two parents that will not have the same scheduled times, in a join that has no within.
func (p *parser) checkCommonTimes(after *AfterTrigger) {
	var earlier []timeSources
	for i := range after.Parents {
		sources, ok := p.findTimeSources(&after.Parents[i])
		if !ok {
			continue
		}
		for _, other := range earlier {
			if p.reportDifferentTimes(after, &other, &sources) {
				return
			}
		}
		earlier = append(earlier, sources)
	}
}

// reportDifferentTimes returns true if it has reported an error or a warning.
func (p *parser) reportDifferentTimes(after *AfterTrigger, a, b *timeSources) bool {
	if slices.ContainsFunc(a.jobs, func(job *Job) bool { return slices.Contains(b.jobs, job) }) {
		return false // One run of a shared ancestor gives its time to both.
	}
	const addWithin = "add within, such as within: 1h"
	both := quote(a.parent.Job) + " and " + quote(b.parent.Job)
	for _, sources := range []*timeSources{a, b} {
		key := quote(sources.parent.Job)
		switch {
		case len(sources.triggers) == 0:
			p.warn(after.Pos, fmt.Sprintf("%s has no schedule, so %s share a scheduled time only if both are requested for the same time", key, both), addWithin)
			return true
		case slices.ContainsFunc(sources.triggers, func(t *Trigger) bool { return t.Schedule.Relative() || t.Schedule.FromFinish() }):
			p.warn(after.Pos, fmt.Sprintf("the times of %s depend on when it was first loaded or last ran, so %s may never share one", key, both),
				addWithin+", or use cron")
			return true
		}
	}
	for _, first := range a.triggers {
		if slices.ContainsFunc(b.triggers, func(second *Trigger) bool { return p.mayCoincide(first, second) }) {
			return false
		}
	}
	p.report(after.Pos, both+" never have the same scheduled time, so this trigger would never start a run", addWithin+", or give them the same schedule")
	return true
}

func (p *parser) mayCoincide(a, b *Trigger) bool {
	pair := [2]digest{a.timesDigest, b.timesDigest}
	coincide, cached := p.coinciding[pair]
	if !cached {
		coincide = schedulesMayCoincide(a.Schedule, b.Schedule, p.cfg.readAt)
		if p.coinciding == nil {
			p.coinciding = map[[2]digest]bool{}
		}
		p.coinciding[pair] = coincide
	}
	return coincide
}

// schedulesMayCoincide searches for a time after now that both schedules have. It also returns true if a schedule ends,
// so that a valid file does not become invalid when its last common time has passed.
func schedulesMayCoincide(a, b *schedule.Spec, now time.Time) bool {
	schedules := [2]*schedule.Schedule{a.Bind(now), b.Bind(now)}
	end := now.AddDate(comparedYears, 0, 0)
	candidate := now
	for i := 0; i < maxComparedTimes && candidate.Before(end); i++ {
		next, ok := schedules[i%2].Next(candidate.Add(-time.Millisecond))
		if !ok || i > 0 && next.Equal(candidate) {
			return true
		}
		candidate = next
	}
	return false
}
