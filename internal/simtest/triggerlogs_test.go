package simtest

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// triggerKey tells the file's triggers apart by what the file says, not by the core's ids. job is a partition's key.
type triggerKey struct{ job, schedule string }

func (k triggerKey) String() string { return k.job + ":" + k.schedule }

// triggerLog is what the checker knows of one added trigger, or of one trigger of the file in one partition.
type triggerLog struct {
	triggerKey
	def  *config.Trigger
	live bool
	// removed is when it last left the config, or was deleted.
	removed   time.Time
	deletedAt time.Time
	// loaded is the time of its first load, as the core recorded it.
	loaded time.Time
	// A new partition gets the same scheduled times as the others, and needs records only for those after since.
	since time.Time
	// predecessor is the job's own trigger, if this partition's trigger has continued from its position.
	predecessor  *triggerLog
	hasSuccessor bool
	// restarts are the recorded times at which a misfire restarted its interval.
	restarts []model.IntervalRestart
	// rewound is true if setting the clock back has changed its schedule.
	rewound bool
	ran     map[int64]bool
	// position is the latest stored position.
	position model.Position
}

func (a *triggerLog) isAdded() bool { return a.position.Added != nil }

// addedSpecs are the schedules of a single engine's added triggers.
func addedSpecs() []config.TriggerSpec {
	return []config.TriggerSpec{
		{Cron: "*/20 * * * *"},
		{Cron: "*/20 * * * *", Misfire: "fire-all", End: "2027-03-28T06:00:00Z"},
		{Cron: "*/30 * * * *", Misfire: "skip", Jitter: "3m"},
		{Cron: "*/10 * * * *", Exclude: "breaks", Times: 12},
		{Cron: "20 * * * *", Exclude: "sunday", OnExcluded: "later"},
		{Cron: "* * * * *", Times: 15, Misfire: "fire-all", Priority: new(6)},
		{Every: "17m", Start: "now", Misfire: "now-remaining-count"},
		{Every: "100s", From: "finish", Times: 10},
		{Every: "25m", From: "finish"},
		{At: "+5m"},
		{At: "+40m", Misfire: "skip"},
	}
}

// addedDefinitions has a compiled trigger for each schedule that an added trigger can have, by the schedule's key.
var addedDefinitions = sync.OnceValue(func() map[string]*config.Trigger {
	cfg := mustParse(draft{pools: [2]int{1, 1}, jobs: []draftJob{{name: "job0", triggers: []draftTrigger{{id: 1, schedule: "at: startup"}}}}}.yaml())
	defs := map[string]*config.Trigger{}
	for _, spec := range append(addedSpecs(), config.TriggerSpec{Cron: "* * * * *"}) {
		spec.Name = "any"
		def, err := cfg.CompileTrigger(cfg.Jobs[0], &spec)
		if err != nil {
			panic(err)
		}
		defs[def.Schedule.Key()] = def
	}
	return defs
})

// partitionsOf returns the partitions that have the job's triggers from the file.
func (c *checker) partitionsOf(job *config.Job) []string {
	switch {
	case job.ForEach.Input != "":
		return job.ForEach.Values
	case job.EachNode && c.node.Labels.Include(job.RunOn):
		return []string{c.node.Node}
	}
	return []string{""}
}

// activeJob returns the active definition of the job with that original key, or nil.
func (c *checker) activeJob(key string) *config.Job {
	if job := c.active.Job(key); job != nil {
		return job
	}
	return c.active.Job(key + renamedSuffix)
}

// canRun reports whether the active config allows an added trigger.
func (c *checker) canRun(a *triggerLog) bool {
	job := c.activeJob(a.position.Job)
	return job != nil && !job.EachNode && (job.ForEach.Input == "" || hasValue(job, a.position.Added.Inputs[tenantInput]))
}

// trackTriggers updates the triggers from the active config.
func (c *checker) trackTriggers() {
	inFile := map[*triggerLog]bool{}
	for _, job := range c.active.Jobs {
		for _, partition := range c.partitionsOf(job) {
			for _, def := range job.Triggers {
				key := triggerKey{model.PartitionKey(originalKey(job.Key), partition), def.Schedule.Key()}
				if c.triggers[key] == nil {
					c.triggers[key] = c.newTriggerLog(key)
				}
				c.triggers[key].def = def
				inFile[c.triggers[key]] = true
			}
		}
	}
	for _, a := range c.allTriggers {
		c.setLive(a, inFile[a] || a.isAdded() && a.deletedAt.IsZero() && c.canRun(a))
	}
}

func (c *checker) newTriggerLog(key triggerKey) *triggerLog {
	a := &triggerLog{triggerKey: key, ran: map[int64]bool{}}
	c.allTriggers = append(c.allTriggers, a)
	return a
}

func (c *checker) setLive(a *triggerLog, live bool) {
	if a.live && !live {
		a.removed = c.now()
	}
	a.live = live
}

func (c *checker) notePosition(p model.Position) {
	a := c.byID[p.ID]
	if a == nil {
		a = c.noteNewPosition(p)
	}
	a.position = p
	if p.Added != nil {
		c.setLive(a, c.canRun(a))
		c.counts.PagedWrites += int(oneIf(p.Paging != nil))
	}
	if a.def.Schedule.FromFinish() {
		return
	}
	restarted := !p.Restart.Start.IsZero() && (len(a.restarts) == 0 || !a.restarts[len(a.restarts)-1].Start.Equal(p.Restart.Start))
	if restarted {
		a.restarts = append(a.restarts, p.Restart)
	}
	if !p.LoadedAt.Equal(a.loaded) || restarted && !p.Restart.Start.Equal(c.now()) {
		a.rewound = true
	}
}

func (c *checker) noteNewPosition(p model.Position) *triggerLog {
	a := c.triggers[triggerKey{p.Job, p.Schedule}]
	if p.Added != nil {
		a = c.newTriggerLog(triggerKey{p.Job, p.Name + " " + p.Schedule})
		a.def = addedDefinitions()[p.Schedule]
	}
	if !a.loaded.IsZero() {
		c.fail("%s lost its position", a)
	}
	c.byID[p.ID] = a
	a.loaded = p.LoadedAt
	job, partition := model.SplitPartitionKey(p.Job)
	if def := c.activeJob(job); p.Added != nil || def == nil || !def.FansOut() {
		return a
	}
	a.since = latest(c.now(), p.After)
	own := c.triggers[triggerKey{job, p.Schedule}]
	if own != nil && partition != "" && own.removed.Equal(c.now()) && own.position.LoadedAt.Equal(a.loaded) && !a.def.Schedule.FromFinish() && !a.def.Schedule.Startup() {
		own.hasSuccessor = true
		a.predecessor = own
		a.since = own.since
		a.restarts = slices.Clone(own.restarts)
		a.rewound = own.rewound
		a.ran = maps.Clone(own.ran)
	}
	return a
}

// noteDeletedPosition checks that a trigger of the file keeps its position until its partitions have the trigger,
// or until history.keep has passed.
func (c *checker) noteDeletedPosition(id model.TriggerID) {
	a := c.byID[id]
	if a == nil || !a.deletedAt.IsZero() {
		return
	}
	if !a.isAdded() {
		job := c.activeJob(a.job)
		if a.live || !c.mayExpire() && (job == nil || !job.FansOut()) {
			c.fail("%s lost its position", a)
		}
		delete(c.triggers, a.triggerKey)
		if job != nil && c.partitionsHave(job, a.schedule) && !a.position.Next.IsZero() {
			a.removed = earliest(a.removed, a.position.Next) // The partitions account for the later times.
		}
		// Only the position showed which future times had run while the clock was ahead.
		c.forgetRuns(a)
	}
	a.deletedAt = c.now()
	c.setLive(a, false)
	// Its future records may not have been withdrawn yet.
	a.rewound = a.rewound || c.now().Sub(c.jumpedBackAt).Abs() < time.Minute
}

// forgetRuns allows the job's other triggers to repeat the times that a trigger has run.
func (c *checker) forgetRuns(a *triggerLog) {
	maps.DeleteFunc(c.ran, func(key jobTime, _ map[*triggerLog]bool) bool { return key.job == a.job && a.ran[key.at] })
}

// jobRanItself reports whether a partition's job ran that time of the trigger while it had no partitions.
func (c *checker) jobRanItself(a *triggerLog, at int64) bool {
	job, partition := model.SplitPartitionKey(a.job)
	return partition != "" && slices.ContainsFunc(c.allTriggers, func(own *triggerLog) bool {
		return own.triggerKey == triggerKey{job, a.schedule} && own.ran[at]
	})
}

// forgetInheritedRun is called when a run of the job's own trigger ends before its job has started.
// The partitions that have since taken over the trigger may then have that time again.
func (c *checker) forgetInheritedRun(own *triggerLog, at time.Time) {
	for _, a := range c.allTriggers {
		if a.predecessor == own {
			delete(a.ran, at.UnixMilli())
		}
	}
}

// hasMovedRecord reports whether a partition has a record of that time from its job's own trigger.
// An edit moves a queued run to the partition, and the record keeps the id of the trigger that made it.
func (c *checker) hasMovedRecord(a *triggerLog, at int64) bool {
	job, _ := model.SplitPartitionKey(a.job)
	for _, r := range c.records {
		own := c.byID[r.TriggerID]
		if own != nil && own.triggerKey == (triggerKey{job, a.schedule}) && r.PartitionKey() == a.job && r.ScheduledAt.UnixMilli() == at {
			return job != a.job
		}
	}
	return false
}

func (c *checker) partitionsHave(job *config.Job, schedule string) bool {
	return slices.ContainsFunc(c.partitionsOf(job), func(partition string) bool {
		a := c.triggers[triggerKey{model.PartitionKey(originalKey(job.Key), partition), schedule}]
		return a != nil && a.live
	})
}

// mayExpire reports whether history.keep is so short that the core deletes what was removed or has finished.
func (c *checker) mayExpire() bool { return c.active.History.Keep < 24*time.Hour }
