package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// maxDrift is how far the wall clock may get ahead of the monotonic clock in one step and still be trusted.
const maxDrift = time.Minute

// clockWatcher detects jumps of the clock, and undoes their effects when the clock is corrected.
//
// A jump ahead records scheduled times as missed or skipped although they are really in the future. When the clock
// is set back, those times are removed from their records, so that they are scheduled again. The code calls this a
// withdrawal. Each cursor immediately updates the few records that it has in memory. The following steps read all
// missed and skipped records from the store, a page at a time, and update the rest.
type clockWatcher struct {
	*editor
}

// observe detects and handles a jump of the clock since the previous step. It reports whether the clock has jumped
// back.
func (c *clockWatcher) observe(previous time.Time, elapsed time.Duration, booting bool) (jumpedBack bool) {
	if !booting && c.Now.Sub(previous)-elapsed > cursor.ClockJump {
		c.emit(event.SchedulerError, "", "").Note = fmt.Sprintf(
			"the clock jumped ahead from %s, or the machine slept; scheduled times since then are late", event.FormatTime(previous))
	}
	jumpedBack = c.Ledger.LatestTime.Sub(c.Now) > cursor.ClockJump
	if jumpedBack {
		c.emit(event.SchedulerError, "", "").Note = fmt.Sprintf(
			"the clock went back from %s; times that did not run are scheduled again", event.FormatTime(c.Ledger.LatestTime))
		c.rewind()
	}
	c.restartWaitAfterLargerJump(elapsed)
	c.Ledger.LatestTime = cursor.Later(c.Ledger.LatestTime, c.Now)
	c.advanceTrustedTime(elapsed, booting)
	return jumpedBack
}

// restartWaitAfterLargerJump restarts Ledger.SinceClockJump if the clock jumps far ahead while an earlier jump is still
// ignored. Otherwise the new jump would be trusted together with the earlier one, and recent history would be deleted.
// The new jump must be larger than the earlier ones together, so that the clock of a machine which often sleeps is
// still trusted in the end.
func (c *clockWatcher) restartWaitAfterLargerJump(elapsed time.Duration) {
	ledger := &c.Ledger
	jump := c.Now.Sub(ledger.LatestTime) - elapsed
	earlierJumps := ledger.LatestTime.Sub(ledger.TrustedTime)
	if ledger.SinceClockJump > 0 && jump > max(cursor.ClockJump, earlierJumps) {
		ledger.SinceClockJump = time.Nanosecond // Zero would mean that no jump is being ignored.
	}
}

// advanceTrustedTime updates Ledger.TrustedTime, which pruning uses as the current time. Normally TrustedTime equals
// the wall clock. After a jump ahead, pruning by the wall clock could delete all history, so TrustedTime advances only
// by the elapsed duration. Once history.keep has elapsed, the records from before the jump have expired anyway, so
// TrustedTime is set to the wall clock again.
func (c *clockWatcher) advanceTrustedTime(elapsed time.Duration, booting bool) {
	ledger := &c.Ledger
	tolerance := maxDrift
	if booting && ledger.SinceClockJump == 0 {
		tolerance = cursor.ClockJump // Downtime looks the same as a jump.
	}
	expected := ledger.TrustedTime.Add(elapsed)
	if ledger.TrustedTime.IsZero() || c.Now.Sub(expected) <= tolerance || ledger.SinceClockJump >= c.Config.History.Keep {
		ledger.TrustedTime = c.Now
		ledger.SinceClockJump = 0
		return
	}
	ledger.TrustedTime = expected
	ledger.SinceClockJump += max(elapsed, 1)
}

// rewind handles a jump back of the clock. It resets the future timestamps of jobs, runs and triggers to now, and
// begins the search for missed and skipped records that lie in the future.
func (c *clockWatcher) rewind() {
	lastRun := c.Ledger.LastRun
	c.Ledger.LatestTime = c.Now
	if outage := c.Ledger.LastOutage; outage != nil && outage.Until.After(c.Now) {
		c.Ledger.LastOutage = nil // The wrong clock made it look like an outage.
	}
	c.Ledger.Withdrawal = model.Withdrawal{After: c.Now, LastRun: lastRun, Status: model.Missed, Before: lastRun + 1}
	c.rewindStandby()
	c.Ledger.Corrections.Rewinds++
	for j := range c.jobs.withPartitions() {
		c.rewindJob(j)
	}
}

func (c *clockWatcher) rewindJob(j *job) {
	times := []*time.Time{&j.SucceededAt}
	if j.extra().ListedAt.After(c.Now) {
		j.editExtra().ListedAt = cursor.JustBefore(c.Now) // Joins then wait for the partition from now on.
		c.saveJob(j)
	}
	c.jobs.rewindPauses(j)
	c.rewindAlerts(j)
	if extra := j.extraFields; extra != nil {
		times = append(times, &extra.RemovedAt, &extra.FailedDeliveries.LastAt)
		if extra.Paging != nil {
			extra.Paging = &model.Paging{WakeAt: extra.Paging.WakeAt, Corrections: c.Ledger.Corrections}
		}
		if extra.Activity != nil {
			extra.Activity = new(*extra.Activity)
			times = append(times, &extra.Activity.At, &extra.Activity.NextAt, &extra.Activity.ResumedAt)
			c.saveJob(j)
		}
	}
	if rows := j.rows; rows != nil {
		times = append(times, &rows.SucceededAt, &rows.ResumedAt, &rows.ReturnedAt, &rows.OrphansDeletedAt)
		c.rows.revisitAll(j)
		c.rows.beginScan(j)
	}
	if health := j.healthFields; health != nil {
		times = append(times, &health.ExpectedSince, &health.Blocking.Since)
		health.TriggerHealth = slices.Clone(health.TriggerHealth)
		for i := range health.TriggerHealth {
			entry := &health.TriggerHealth[i]
			times = append(times, &entry.RemovedAt, &entry.SucceededAt, &entry.Since)
		}
	}
	for _, at := range times {
		if at.After(c.Now) {
			*at = c.Now
			c.saveJob(j)
		}
	}
	if j.partition != nil && j.waitsForLeftNode() {
		c.timers.sleepUntil(j.partition.nodeLeft, j.extra().RemovedAt.Add(c.Config.Scheduler.MisfireThreshold))
	}
	for _, r := range j.runs {
		r.assignedAt = cursor.Earlier(r.assignedAt, c.Now)
		if r.record.DueAt.After(c.Now) {
			r.record.DueAt = c.Now
			c.runs.save(r)
		}
	}
	for t := range j.triggers.all() {
		j.triggers.update(t, t.Rewind)
		c.triggers.resetTimer(t)
	}
	if j.active() {
		c.health.rebuildTriggerHealth(j) // Computes the deadlines again.
	}
	c.rearm(j)
}

// PendingWithdrawal reports which page of missed or skipped records the next step needs in Inputs.WithdrawalPage. Pages
// are needed only after the clock has jumped back, to schedule the future times in them again.
func (s *State) PendingWithdrawal() (model.Withdrawal, bool) {
	return s.step.Ledger.Withdrawal, s.clock.withdrawing()
}

func (c *clockWatcher) withdrawing() bool { return c.Ledger.Withdrawal.Status != "" }

// continueWithdrawal removes the future times from the page of records that PendingWithdrawal asked for. Missed records
// are searched first, and then skipped records. An empty page ends each of the two searches.
func (c *clockWatcher) continueWithdrawal(page []model.Run) {
	if !c.withdrawing() {
		return
	}
	progress := &c.Ledger.Withdrawal
	for i := range page {
		c.triggers.withdrawRecord(&page[i], progress.After)
		c.withdrawInheritedRecord(&page[i], progress.After)
		c.withdrawSkippedJoin(&page[i], progress.After)
	}
	switch {
	case len(page) > 0:
		progress.Before = page[len(page)-1].ID
	case progress.Status == model.Missed:
		progress.Status = model.Skipped
		progress.Before = progress.LastRun + 1
	default:
		*progress = model.Withdrawal{}
	}
}

// withdrawInheritedRecord removes the future times from a record that a job made before its partitions took over the
// trigger, because the partitions will have those times.
func (c *clockWatcher) withdrawInheritedRecord(record *model.Run, rewoundTo time.Time) {
	j := c.jobs.byKey[c.jobs.currentKey(record.Job)]
	if j == nil || record.Partition != "" || record.TriggerID == 0 || !record.LastAt.After(rewoundTo) || !record.StartedAt.IsZero() {
		return
	}
	if j.triggerWithID(record.TriggerID) != nil {
		return
	}
	var successor *trigger
	for p := range j.partitionsInMemory() {
		for t := range p.triggers.all() {
			if t.Extra().Inherited != nil && slices.Contains(t.Extra().Inherited.From, record.TriggerID) && t.Spec != nil {
				t.WithdrawInherited(record, rewoundTo)
				c.triggers.resetTimer(t)
				successor = t
			}
		}
	}
	if successor != nil {
		shortened, remains := c.truncateRecord(record, rewoundTo, func() *schedule.Schedule { return successor.TimesOfRange(record.ScheduledAt) })
		if remains {
			c.writeRecord(&shortened)
		}
	}
}

// truncateRecord returns a record that no cursor owns, without its times after rewoundTo. The caller must write it. If
// no times remain, truncateRecord deletes the record instead. If findTimes returns nil, only the first time is kept.
func (c *clockWatcher) truncateRecord(record *model.Run, rewoundTo time.Time, findTimes func() *schedule.Schedule) (shortened model.Run, remains bool) {
	if record.ScheduledAt.After(rewoundTo) {
		c.batch.Changes.Withdrawn = append(c.batch.Changes.Withdrawn, record.ID)
		return shortened, false
	}
	shortened = *record
	shortened.Job = c.jobs.currentKey(record.Job) // This step may have moved the record.
	shortened.Count = 1
	shortened.LastAt = record.ScheduledAt
	if times := findTimes(); times != nil {
		further, last := times.Span(record.ScheduledAt, rewoundTo)
		shortened.Count += further
		shortened.LastAt = cursor.Later(last, record.ScheduledAt)
	}
	return shortened, true
}
