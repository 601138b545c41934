package core

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

const (
	// minStall is how long a running engine must have been unable to schedule for that to count as downtime.
	minStall = time.Minute
	// These limit the jobs that an outage lists. The list is in the Ledger, which every commit writes.
	maxOutageJobs      = 20
	maxOutageJobsBytes = 1024
	// maxJobsInSummary is how many jobs the summary of scheduler.outage names.
	maxJobsInSummary = 5
)

// downtime counts the times that were missed while no engine was scheduling. It exists only during the first step after
// such a period.
type downtime struct {
	since time.Time
	// missed counts the missed times by job.
	missed map[string]int64
}

// detectDowntime sets step.downtime if this is an engine's first step, or if the engine has been unable to schedule,
// for example because the machine slept or the store was down. Standby is planned, and is not downtime.
func (s *State) detectDowntime(booting bool) {
	step := s.step
	since := step.Ledger.LatestTime
	firstTimer, hasTimer := s.timers.next()
	timerIsLate := hasTimer && step.Now.Sub(firstTimer) > minStall
	rolledBack := s.reloader.pending != nil
	stalled := step.Now.Sub(since) > minStall && (timerIsLate || rolledBack)
	onStandby := step.Ledger.Standby
	if end := step.standbyUntil(); !end.IsZero() && end.Before(step.Now) {
		onStandby = false
		since = end
	}
	step.downtime = nil
	if (booting || stalled) && !since.IsZero() && !onStandby {
		step.downtime = &downtime{since: since, missed: map[string]int64{}}
	}
}

// countDowntimeMisses counts scheduled times that were added to a gap, if the downtime caused the gap.
func (s *step) countDowntimeMisses(job string, gap *model.Gap, count int64) {
	causedByDowntime := gap.Reason == event.ReasonDown || gap.Reason == event.ReasonLate
	if s.downtime != nil && causedByDowntime && gap.Last.After(s.downtime.since) {
		s.downtime.missed[job] += count
	}
}

// missDowntimeEarly applies `misfire: skip` to a trigger in the first step after downtime. Otherwise its missed times
// would be recorded only when its pool has a free slot, which is too late for the summary of the outage. It reports
// whether the trigger has no due time left.
func (d *dispatcher) missDowntimeEarly(t *trigger) bool {
	if d.downtime == nil || t.WaitReason() != "" || !t.Due() {
		return false
	}
	t.SkipMisfired()
	if t.Due() {
		return false
	}
	d.triggers.resetTimerAfterAdvance(t)
	return true
}

// reportOutage stores the outage and raises scheduler.outage, if times were missed in the downtime before this step.
// It also deletes an outage that is older than the history.
func (s *step) reportOutage(rows *rowTable) {
	if last := s.Ledger.LastOutage; last != nil && last.Until.Before(s.Horizon()) {
		s.Ledger.LastOutage = nil
	}
	down := s.downtime
	s.downtime = nil
	if down == nil || len(down.missed) == 0 {
		return
	}
	outage := down.summarize(s.Now)
	outage.Incomplete = rows.hasUnreadDueTriggers()
	s.Ledger.LastOutage = outage
	e := s.emit(event.SchedulerOutage, "", "")
	e.Node = s.Node
	e.Since = outage.Since
	e.Took = outage.Until.Sub(outage.Since)
	e.Count = outage.Missed
	for _, job := range outage.Jobs {
		e.Jobs = append(e.Jobs, job.Job)
	}
	named := e.Jobs[:min(len(e.Jobs), maxJobsInSummary)]
	names := strings.Join(named, ", ")
	if others := outage.JobCount - len(named); others > 0 {
		names += fmt.Sprintf(" and %d more", others)
	}
	atLeast := ""
	if outage.Incomplete {
		atLeast = "at least "
	}
	e.Note = fmt.Sprintf("%s was down for up to %s, and %s missed %s: %s", s.Config.Scheduler.Name, formatSeconds(e.Took),
		atLeast+model.Plural(int64(outage.JobCount), "job"), atLeast+model.Plural(outage.Missed, "scheduled time"), names)
}

// hasUnreadDueTriggers reports whether an active job may have due triggers that are still only in the store.
func (t *rowTable) hasUnreadDueTriggers() bool {
	for j := range t.owners.all() {
		if j.rows.triggerPager.hasDueRows(t.Now) && t.jobs.current(j).active() {
			return true
		}
	}
	return false
}

func (d *downtime) summarize(until time.Time) *model.Outage {
	outage := &model.Outage{Since: d.since, Until: until, JobCount: len(d.missed)}
	size := 0
	for _, key := range slices.Sorted(maps.Keys(d.missed)) {
		outage.Missed += d.missed[key]
		size += len(key)
		if len(outage.Jobs) < maxOutageJobs && size <= maxOutageJobsBytes {
			outage.Jobs = append(outage.Jobs, model.OutageJob{Job: key, Missed: d.missed[key]})
		}
	}
	return outage
}

// formatSeconds formats a duration, rounded up to whole seconds.
func formatSeconds(d time.Duration) string {
	return schedule.FormatDuration((d + time.Second - 1).Truncate(time.Second))
}
