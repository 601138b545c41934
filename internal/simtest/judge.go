package simtest

import (
	"fmt"
	"reflect"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
)

// Tally counts what a story held, to show that its checks had something to check.
type Tally struct {
	Runs, Missed, Skipped, Interrupted, Doubtful, Withdrawn, Requests, Retries, Cancelled int
}

// judge watches commits and starts from outside the core, and holds them to the promise.
type judge struct {
	node    *virtual.Node
	verdict error
	tally   Tally
	books
	// clock is the time of the last commit.
	clock time.Time

	// offered is the config last handed to the engine, and inForce the one it last committed.
	offered, inForce *config.Config
	accounts         map[accountKey]*account
	byID             map[model.TriggerID]*account
	records          map[event.RunID]model.Run
	inputs           map[event.RunID]map[string]string
	// going are the runs in progress, each with its pool.
	going map[event.RunID]runningIn
	// ran has each time that a job ran, with the triggers it had when it did.
	ran map[jobTime]map[*account]bool
}

type runningIn struct {
	job, pool string
	// asking says that its vetoes are asked before it may replace a run, which needs no slot.
	asking bool
}

type jobTime struct {
	job string
	at  int64
}

func newJudge(node *virtual.Node) *judge {
	return &judge{
		node: node, books: newBooks(), accounts: map[accountKey]*account{}, byID: map[model.TriggerID]*account{},
		inputs:  map[event.RunID]map[string]string{},
		records: map[event.RunID]model.Run{}, going: map[event.RunID]runningIn{}, ran: map[jobTime]map[*account]bool{},
	}
}

func (j *judge) fail(format string, args ...any) {
	if j.verdict == nil {
		j.verdict = fmt.Errorf("at %s: %s", event.FormatTime(j.node.Now), fmt.Sprintf(format, args...))
	}
}

func (j *judge) crashed() { clear(j.going) }

// committed sees each commit that lands, whether or not the engine is told so.
func (j *judge) committed(changes *model.Changes, doubtful bool) {
	changes = underFirstKeys(changes)
	if doubtful {
		j.tally.Doubtful++
	}
	if j.inForce != j.offered {
		j.inForce = j.offered
		j.openAccounts()
	}
	if j.clock.Sub(j.node.Now) > 24*time.Hour {
		for _, a := range j.accounts {
			a.removed = earliest(a.removed, j.node.Now)
		}
	}
	j.clock = j.node.Now
	for _, p := range changes.Positions {
		j.notePosition(p)
	}
	j.checkInputs(changes)
	for _, record := range changes.Runs {
		j.noteRecord(record)
	}
	for _, id := range changes.Withdrawn {
		if record := j.records[id]; record.Status != model.Missed && record.Status != model.Skipped {
			j.fail("a %s record was withdrawn", record.Status)
		}
		delete(j.records, id)
		j.tally.Withdrawn++
	}
	j.balance(changes)
}

func (j *judge) noteRecord(record model.Run) {
	old, known := j.records[record.ID]
	if known && old.Status.Final() && reflect.DeepEqual(old, record) {
		return // A rename has moved it.
	}
	j.records[record.ID] = record
	if key := [2]string{record.Job, record.Key}; record.Status == model.Cancelled && record.StartedAt.IsZero() && j.keys[key] == record.ID {
		delete(j.keys, key)
	}
	if known && old.Status.Final() && (old.Status != record.Status || !old.StartedAt.IsZero()) {
		j.fail("%s's outcome changed from %s to %s", record.Job, old.Status, record.Status)
	}
	if record.Status.Final() && record.Status != model.Succeeded && record.Reason == "" {
		j.fail("%s is %s for no reason", record.Job, record.Status)
	}
	if !known && record.TriggerID == 0 {
		j.noteRequest(record)
	}
	if known && !old.Status.Final() && record.Status.Final() && record.Status != model.Skipped && record.Attempt > 0 {
		j.noteOutcome(record)
	}
	switch record.Status {
	case model.Running:
		// A timer that was queued again has already been due, even if the clock has since been set back.
		timer := old.Status == model.Queued && old.Trigger == model.LabelTimer && old.Detail.Assignment == 0
		if (!known || timer) && record.ScheduledAt.After(j.node.Now) {
			j.fail("%s started before its time, %s", record.Job, record.ScheduledAt)
		}
		if !known {
			j.noteRun(record)
		}
	case model.Cancelled:
		j.tally.Cancelled++
	case model.Missed:
		j.tally.Missed++
	case model.Skipped:
		j.tally.Skipped++
		if a := j.byID[record.TriggerID]; a != nil && old.Status == model.Running {
			// It was vetoed, and so did not run after all.
			delete(a.ran, record.ScheduledAt.UnixMilli())
			delete(j.ran, jobTime{record.Job, record.ScheduledAt.UnixMilli()})
		}
	case model.Interrupted:
		j.tally.Interrupted++
		if _, going := j.going[record.ID]; going {
			j.fail("%s is recorded as interrupted while it runs", record.Job)
		}
	}
}

// noteRun checks that no time runs twice: not for one trigger, and not for one
// job unless two triggers that it had at once both name the time.
func (j *judge) noteRun(record model.Run) {
	a, key := j.byID[record.TriggerID], jobTime{record.Job, record.ScheduledAt.UnixMilli()}
	if !a.live {
		j.fail("%s ran while out of the config", a)
	}
	if a.ran[key.at] {
		j.fail("%s ran %s twice", a, record.ScheduledAt)
	}
	a.ran[key.at] = true
	if a.def.Schedule.MinGap() == 0 && !a.def.Schedule.Startup() && len(a.ran) > 1 {
		j.fail("%s is a one-shot, and ran twice", a)
	}
	if times := a.def.Schedule.Times(); times > 0 && int64(len(a.ran)) > times && !a.rewound {
		j.fail("%s ran more than its %d times", a, times)
	}
	if had, ran := j.ran[key]; ran && !had[a] && a.def.Schedule.MinGap() > 0 {
		j.fail("%s repeated %s, which its job ran while it was away", a, record.ScheduledAt)
	}
	had := map[*account]bool{}
	for _, other := range j.accounts {
		if other.job == record.Job && other.live {
			had[other] = true
		}
	}
	j.ran[key] = had
}

// acted sees each batch that the engine acts on.
func (j *judge) acted(batch *core.Batch) {
	for _, record := range batch.Changes.Runs {
		if record.Status != model.Running || record.Session == 0 {
			delete(j.going, record.ID)
		}
	}
	for _, start := range batch.Starts {
		j.tally.Runs++
		j.checkStartInputs(start.Run, start.Job.Key, start.Inputs)
		if len(start.Vetoes) == 0 {
			j.noteBegun(&start)
		}
		if before, cleared := j.going[start.Run]; cleared && !before.asking {
			continue // It has had its slot since its vetoes were asked.
		}
		if j.records[start.Run].Status != model.Running {
			j.fail("%s started before its commit", start.Job.Key)
		}
		job := firstKey(start.Job.Key)
		if len(start.Vetoes) > 0 && start.Job.Overlap == config.OverlapReplace {
			j.going[start.Run] = runningIn{job, start.Job.Pool, true}
			continue
		}
		inPool := 1
		for _, other := range j.going {
			if other.asking {
				continue
			}
			if other.job == job && start.Job.Overlap != config.OverlapAllow {
				j.fail("%s overlaps itself", other.job)
			}
			if other.pool == start.Job.Pool {
				inPool++
			}
		}
		if size := j.inForce.Pools[start.Job.Pool]; inPool > size {
			j.fail("%s has %d runs in %d slots", start.Job.Pool, inPool, size)
		}
		j.going[start.Run] = runningIn{job, start.Job.Pool, false}
	}
}

func milli(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
