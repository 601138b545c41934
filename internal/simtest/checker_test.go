package simtest

import (
	"maps"
	"reflect"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// singleCounts counts what happened in a scenario, to show that its checks had something to check.
type singleCounts struct {
	Runs, Missed, Skipped, Interrupted, Unconfirmed, Withdrawn, Requests, Retries, Cancelled, Shutdowns int
	PartitionRuns, AddedRuns, PagedWrites, DeletedPartitions, NothingToDo, Contentions                  int
	JoinsFired, JoinsSkipped                                                                            int
	MissedForLimit                                                                                      int
}

// checker checks a single engine's commits and starts.
type checker struct {
	// now reads the engine's wall clock.
	now    func() time.Time
	fail   func(format string, args ...any)
	counts singleCounts
	requestLog
	// clock is the time of the last commit.
	clock time.Time
	// trustedLag is how far the engine's trusted time was then behind its clock. It is zero unless the clock has jumped.
	trustedLag time.Duration
	// jumpedBackAt is the time to which the clock last jumped back.
	jumpedBackAt time.Time
	// corrections are those of the last commit.
	corrections model.Corrections

	// loaded is the config that the engine was last given, and active is the one that it last committed.
	loaded, active *config.Config
	// node has the name and labels of the latest engine.
	node engine.Options
	// triggers are those of the file. allTriggers also has the added and the deleted ones.
	triggers    map[triggerKey]*triggerLog
	allTriggers []*triggerLog
	byID        map[model.TriggerID]*triggerLog
	records     map[event.RunID]model.Run
	inputs      map[event.RunID]map[string]string
	// endCommittedAt is the engine's clock at the commit of each record's outcome.
	endCommittedAt map[event.RunID]time.Time
	// running are the runs in progress, each with its pool.
	running map[event.RunID]slotHolder
	// limitStarts has the times of the latest starts, by limit.
	limitStarts map[string][]time.Time
	// commits counts the commits. outcomes are by job, for checking the join.
	commits  int
	outcomes map[jobTime]*timeOutcomes
	join     *joinLog
	// ran has each time that a job ran, with the triggers it had when it did.
	ran map[jobTime]map[*triggerLog]bool
}

type slotHolder struct {
	// job is a partition's key.
	job, pool string
	limits    []string
	// isVeto is true while its veto listeners decide whether it may replace a run. That needs no slot.
	isVeto bool
	// interrupted is true once a shutdown has cancelled it.
	interrupted bool
}

type jobTime struct {
	job string
	at  int64
}

func newChecker(now func() time.Time, fail func(string, ...any)) *checker {
	return &checker{
		now: now, fail: fail, requestLog: newRequestLog(), triggers: map[triggerKey]*triggerLog{}, byID: map[model.TriggerID]*triggerLog{},
		outcomes: map[jobTime]*timeOutcomes{},
		inputs:   map[event.RunID]map[string]string{}, limitStarts: map[string][]time.Time{}, endCommittedAt: map[event.RunID]time.Time{},
		records: map[event.RunID]model.Run{}, running: map[event.RunID]slotHolder{}, ran: map[jobTime]map[*triggerLog]bool{},
	}
}

// noteNewEngine makes the next commit update the triggers, because each_node jobs depend on the engine's name and labels.
func (c *checker) noteNewEngine(options engine.Options) {
	c.node = options
	c.active = nil
}

func (c *checker) noteCrash() { clear(c.running) }

func (c *checker) noteInterrupted(run event.RunID) {
	if holder, running := c.running[run]; running {
		holder.interrupted = true
		c.running[run] = holder
	}
}

// checkCommit is called for each commit that is applied. unconfirmed is true if the engine gets an error for it.
func (c *checker) checkCommit(changes *model.Changes, unconfirmed bool) {
	changes = underOriginalKeys(changes)
	if unconfirmed {
		c.counts.Unconfirmed++
	}
	c.commits++
	if c.active != c.loaded {
		c.active = c.loaded
		c.trackTriggers()
		c.trackJoin()
	}
	// The engine can see a jump and its correction without making a commit in between.
	hasRewound := changes.Ledger.Corrections.Rewinds != c.corrections.Rewinds
	c.corrections = changes.Ledger.Corrections
	if hasRewound || c.clock.Sub(c.now()) > 24*time.Hour {
		c.jumpedBackAt = c.now()
		maps.DeleteFunc(c.join.outcomes, func(id event.RunID, _ bool) bool { return c.mayLoseJoinRecord(id) })
		for _, a := range c.allTriggers {
			a.removed = earliest(a.removed, c.now())
			a.since = earliest(a.since, c.now())
			// The records of a deleted trigger are not withdrawn, because nothing could schedule their times again.
			a.rewound = a.rewound || a.deletedAt.After(c.now())
			if a.def.Schedule.FromFinish() {
				// Its interval counts from the new time, so it may reach an instant that it has had before.
				a.rewound = true
				c.forgetRuns(a)
				clear(a.ran)
			}
		}
	}
	c.clock = c.now()
	c.trustedLag = max(c.now().Sub(changes.Ledger.TrustedTime), 0)
	for _, p := range changes.Positions {
		c.notePosition(p)
	}
	c.checkInputs(changes)
	c.noteRecords(changes.Runs)
	for _, id := range changes.Withdrawn {
		if record, stored := c.records[id]; stored && record.Status != model.Missed && record.Status != model.Skipped {
			c.fail("a %s record was withdrawn", record.Status)
		}
		delete(c.records, id)
		c.counts.Withdrawn++
	}
	for _, id := range changes.ForgottenPositions {
		c.noteDeletedPosition(id)
	}
	c.checkAtomicOutcome(changes)
	for _, record := range changes.Runs {
		if record.Status != model.Running || record.Session == 0 {
			delete(c.running, record.ID)
		}
	}
}

func (c *checker) noteRecords(records []model.Run) {
	// A queued request of the join is copied when it moves to the partitions of its job.
	moved := map[int64]bool{}
	for _, record := range records {
		old, known := c.records[record.ID]
		c.noteRecord(record)
		if record.Status.Final() && (!old.Status.Final() || old.Count < record.Count) {
			c.noteJoinOutcome(&record, &old)
		}
		if record.Count < old.Count {
			c.join.noteShortenedRange(&record)
		}
		switch at := record.ScheduledAt.UnixMilli(); {
		case record.Trigger != joinName:
		case known:
			moved[at] = moved[at] || old.Status == model.Queued
		case !moved[at]:
			c.checkJoinStart(&record)
		}
	}
}

func (c *checker) noteRecord(record model.Run) {
	old, known := c.records[record.ID]
	if known && old.Status.Final() && reflect.DeepEqual(old, record) {
		return // A rename has moved it.
	}
	c.records[record.ID] = record
	c.endCommittedAt[record.ID] = c.now()
	if key := [2]string{record.Job, record.Key}; record.Status == model.Cancelled && record.StartedAt.IsZero() && c.keys[key] == record.ID {
		delete(c.keys, key)
	}
	if known && old.Status.Final() && (old.Status != record.Status || !old.StartedAt.IsZero()) {
		c.fail("%s's outcome changed from %s to %s", record.Job, old.Status, record.Status)
	}
	if record.Status.Final() && record.Status != model.Succeeded && record.Reason == "" {
		c.fail("%s is %s for no reason", record.Job, record.Status)
	}
	if !known && record.TriggerID == 0 {
		c.noteRequest(record)
	}
	if known && !old.Status.Final() && record.Status.Final() && (record.Status != model.Skipped || record.CountsAsSuccess()) && record.Attempt > 0 {
		c.noteOutcome(record)
	}
	c.noteStatus(record, old, known)
}

// noteStatus checks and counts a record by its status. If known is set, old is its previous version.
func (c *checker) noteStatus(record, old model.Run, known bool) {
	switch record.Status {
	case model.Running:
		// A timer that was queued again has already been due, even if the clock has since been set back.
		timer := old.Status == model.Queued && old.Trigger == model.LabelTimer && old.Detail.Assignment == 0
		if (!known || timer) && record.ScheduledAt.After(c.now()) {
			c.fail("%s started before its time, %s", record.Job, record.ScheduledAt)
		}
		if !known {
			c.noteRun(record)
		}
	case model.Cancelled:
		c.counts.Cancelled++
	case model.Missed:
		c.counts.Missed++
		if record.Reason == event.ReasonLimit {
			c.counts.MissedForLimit++
		}
	case model.Skipped:
		c.counts.Skipped++
		neverStarted := old.Status == model.Running && !record.CountsAsSuccess() || old.Status == model.Queued && record.StartedAt.IsZero()
		if a := c.byID[record.TriggerID]; a != nil && neverStarted {
			// It was vetoed, or was queued again and then removed. So it did not run after all.
			delete(a.ran, record.ScheduledAt.UnixMilli())
			c.forgetInheritedRun(a, record.ScheduledAt)
			delete(c.ran, jobTime{record.PartitionKey(), record.ScheduledAt.UnixMilli()})
		}
	case model.Interrupted:
		c.counts.Interrupted++
		if holder, running := c.running[record.ID]; running && !holder.interrupted {
			c.fail("%s is recorded as interrupted while it runs", record.Job)
		}
	}
}

// noteRun checks that no trigger runs a scheduled time twice. A job may run a time
// twice only if two triggers that it had simultaneously both have that time.
func (c *checker) noteRun(record model.Run) {
	a, key := c.byID[record.TriggerID], jobTime{record.PartitionKey(), record.ScheduledAt.UnixMilli()}
	if !a.live {
		c.fail("%s ran while out of the config", a)
	}
	if a.ran[key.at] {
		c.fail("%s ran %s twice", a, record.ScheduledAt)
	}
	a.ran[key.at] = true
	if a.def.Schedule.MinGap() == 0 && !a.def.Schedule.Startup() && len(a.ran) > 1 {
		c.fail("%s is a one-shot, and ran twice", a)
	}
	if times := a.def.Schedule.Times(); times > 0 && int64(len(a.ran)) > times && !a.rewound {
		c.fail("%s ran more than its %d times", a, times)
	}
	if a.isAdded() {
		c.counts.AddedRuns++
		return
	}
	if had, ran := c.ran[key]; ran && !had[a] && a.def.Schedule.MinGap() > 0 {
		c.fail("%s repeated %s, which its job ran while it was away", a, record.ScheduledAt)
	}
	had := map[*triggerLog]bool{}
	for _, other := range c.triggers {
		if other.job == key.job && other.live {
			had[other] = true
		}
	}
	c.ran[key] = had
}

// checkStart checks that a run is committed before it starts, and that its pool and overlap policy allow it.
func (c *checker) checkStart(start *model.Start) {
	c.counts.Runs++
	c.counts.PartitionRuns += int(oneIf(start.Partition != ""))
	c.checkStartInputs(start.Run, start.Job.Key, start.Inputs)
	isVeto := len(start.Vetoes) > 0
	if !isVeto {
		c.checkAttempt(start)
		c.checkRates(start)
	}
	if before, running := c.running[start.Run]; running && !before.isVeto {
		if before.pool == start.Job.Pool {
			return // It has had its slot since its veto listeners ran.
		}
		delete(c.running, start.Run) // An edit has moved its job, so it needs a slot in the new pool.
	}
	if c.records[start.Run].Status != model.Running {
		c.fail("%s started before its commit", start.Job.Key)
	}
	holder := slotHolder{job: model.PartitionKey(originalKey(start.Job.Key), start.Partition), pool: start.Job.Pool, limits: start.Job.Limits}
	holder.isVeto = isVeto && start.Job.Overlap == config.OverlapReplace
	if !holder.isVeto {
		c.checkAdmission(start.Job, holder.job)
		c.checkHolders(start.Job)
	}
	c.running[start.Run] = holder
}

func (c *checker) checkAdmission(job *config.Job, partitionKey string) {
	inPool := 1
	for _, other := range c.running {
		if other.isVeto {
			continue
		}
		if other.job == partitionKey && job.Overlap != config.OverlapAllow {
			c.fail("%s overlaps itself", other.job)
		}
		if other.pool == job.Pool {
			inPool++
		}
	}
	if size := c.active.Pools[job.Pool]; inPool > size {
		c.fail("%s has %d runs in %d slots", job.Pool, inPool, size)
	}
}

func milli(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
