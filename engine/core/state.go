package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Identity says which engine a State belongs to.
type Identity struct {
	Node    string
	Session model.Session
	// Labels are this engine's labels. IgnoreRunOn means that every job may run on every node, as a forecast assumes.
	Labels      config.Labels
	IgnoreRunOn bool
	// Takeover means that the engine becomes the leader of a cluster that is already running.
	// Then `at: startup` does not fire, and an untimed standby continues.
	Takeover bool
	// Epoch is different for each period of leadership in a cluster. It is zero outside a cluster.
	Epoch int64
	// Server identifies the cluster's database server process. It changes each time that server starts.
	Server string
	// LostThrough is nonzero if the store may have lost commits that no node can replay. It is then the number of the
	// latest commit that any node has seen.
	LostThrough int64
	// ReportedSessions lists the sessions of the nodes that have reported their runs after a failover. It is nil if
	// there was no failover.
	ReportedSessions []model.Session
	// Paging is zero except in tests.
	Paging PagingLimits
}

// State holds everything that the scheduler keeps in memory between steps. The package comment describes its parts.
type State struct {
	Identity
	// firstCommit is the number of this engine's first commit, or 0 before its first step.
	firstCommit int64

	step *step
	tables
	listeners  *listeners
	joins      *joins
	repeater   *repeater
	renamer    *renamer
	reloader   *reloader
	lifecycle  *lifecycle
	recovery   *recovery
	dispatcher *dispatcher
	clock      *clockWatcher
	sweeper    *sweeper
	loader     *rowLoader
	saver      *rowSaver
	health     *healthTracker
	commands   *commands
	reader     *reader
}

// tables groups the in-memory collections of timers, jobs, pools, limits, runs, triggers, requests, rows and turns.
type tables struct {
	timers   *timers
	jobs     *jobTable
	pools    *poolTable
	limits   *limitTable
	runs     *runTable
	triggers *triggerTable
	requests *requestQueues
	rows     *rowTable
	turns    *turnTable
}

// New returns the state that a store's snapshot describes.
func New(id Identity, snapshot model.Snapshot) *State {
	step := &step{Identity: id, Env: cursor.Env{Ledger: snapshot.Ledger}}
	s := &State{Identity: id, step: step}
	s.timers = &timers{}
	s.jobs = newJobTable(step, len(snapshot.Jobs))
	s.rows = &rowTable{step: step, jobs: s.jobs, owners: newJobIndex(), scanning: newJobIndex()}
	s.jobs.addRows = s.rows.of
	s.turns = &turnTable{step: step, backlogged: map[*turnQueue]struct{}{}}
	s.pools = &poolTable{step: step, members: []model.Member{{Session: id.Session, Node: id.Node, Labels: id.Labels, Ready: true}}}
	s.limits = newLimitTable(step, s.pools)
	s.runs = &runTable{step: step, byID: map[event.RunID]*run{}}
	s.triggers = &triggerTable{step: step, timers: s.timers, jobs: s.jobs, rows: s.rows, awaiting: map[event.RunID][]*trigger{}}
	s.requests = &requestQueues{step: step, timers: s.timers, jobs: s.jobs, triggers: s.triggers, rows: s.rows, windowLimit: maxWindowBytes}
	s.listeners = &listeners{step: step, jobs: s.jobs, requests: s.requests}
	s.joins = &joins{step: step, tables: s.tables, listeners: s.listeners}
	s.repeater = &repeater{step: step, listeners: s.listeners, owners: newJobIndex(), withUndelivered: newJobIndex()}
	health := &healthTracker{step: step, timers: s.timers, pools: s.pools}
	editor := &editor{step: step, tables: s.tables, health: health}
	s.renamer = &renamer{editor: editor, moving: newJobIndex()}
	s.reloader = &reloader{editor: editor, renamer: s.renamer, listeners: s.listeners, repeater: s.repeater}
	s.clock = &clockWatcher{editor}
	s.lifecycle = &lifecycle{step: step, tables: s.tables, health: health, listeners: s.listeners, editor: editor}
	s.recovery = &recovery{step: step, tables: s.tables, lifecycle: s.lifecycle}
	s.dispatcher = &dispatcher{step: step, tables: s.tables, health: health, listeners: s.listeners, lifecycle: s.lifecycle}
	s.sweeper = &sweeper{step: step, tables: s.tables, renamer: s.renamer, lifecycle: s.lifecycle}
	s.health = health
	s.loader = &rowLoader{editor: editor, renamer: s.renamer, clock: s.clock, recovery: s.recovery, sweeper: s.sweeper}
	s.saver = &rowSaver{step: step, tables: s.tables}
	s.commands = &commands{editor: editor, listeners: s.listeners, lifecycle: s.lifecycle, dispatcher: s.dispatcher, loader: s.loader}
	s.lifecycle.commands = s.commands
	s.reader = &reader{step: step, tables: s.tables, editor: editor, repeater: s.repeater}
	s.load(&snapshot)
	return s
}

func (s *State) load(snapshot *model.Snapshot) {
	if snapshot.Ledger.LastJoin != 0 {
		s.step.joinsWakeAt = arrivalWakeAt()
	}
	for i := range snapshot.Jobs {
		j := s.jobs.load(&snapshot.Jobs[i])
		s.requests.load(j)
		s.rows.load(j)
	}
	for i := range snapshot.Jobs {
		s.renamer.load(&snapshot.Jobs[i])
	}
	for _, state := range snapshot.UserStates {
		s.jobs.getOrAdd(state.Job).editExtra().userState = state.JSON
	}
	for _, position := range snapshot.Positions {
		s.triggers.load(s.jobs.getOrAdd(position.Job), position)
	}
	for _, record := range snapshot.Running {
		r := s.runs.load(s.jobs.getOrAdd(record.PartitionKey()), record)
		s.limits.acquire(r, r.detail.Limits)
	}
	for _, p := range s.jobs.pendingPartitions {
		p.partition.counted = partitionTotalsOf(p)
	}
}

// Rollback undoes the steps that the store does not have, by building a new State from the store's snapshot. Call it
// once it is known whether a failed commit was applied. The caller must give those steps' inputs to the new State.
func (s *State) Rollback(snapshot model.Snapshot) *State {
	fresh := New(s.Identity, snapshot)
	fresh.reloader.pending = s.step.Config
	fresh.reloader.previous = cmp.Or(s.reloader.previous, s.step.Config)
	fresh.step.stopping = s.step.stopping
	fresh.step.halted = s.step.halted
	fresh.pools.members = s.pools.members
	fresh.limits.keepConfirmedStarts(s.limits)
	if snapshot.Ledger.Commit >= s.firstCommit {
		fresh.firstCommit = s.firstCommit
		fresh.step.StartedAt = s.step.StartedAt
		fresh.step.Now = s.step.Now
		fresh.step.Ledger.TrustedTime = s.step.Ledger.TrustedTime
		fresh.step.Ledger.SinceClockJump = s.step.Ledger.SinceClockJump
	}
	for id, r := range fresh.runs.byID {
		if old := s.runs.byID[id]; old != nil && old.pool != nil && r.assigned() {
			fresh.pools.getOrAdd(old.pool.name).takeSlot(r)
		}
	}
	return fresh
}

// SetPreviousConfig gives a new State the config that the store's last engine probably used, or nil. The audit log can
// then name the keys that were edited since.
func (s *State) SetPreviousConfig(cfg *config.Config) { s.reloader.previous = cfg }

// Step applies the inputs, and decides everything that is due by now.
func (s *State) Step(now time.Time, in Inputs) *Batch {
	previous := s.step.Now
	s.step.begin(now, &in)
	ledger := &s.step.Ledger
	if in.Members != nil {
		s.pools.members = in.Members
	}
	booting := s.firstCommit == 0
	if booting {
		s.boot()
	}
	s.detectDowntime(booting)
	s.limits.confirmStarts()

	// Apply the records that were read from the store first, before other inputs make them outdated.
	s.requests.addPages(in.Pages)
	found := newFoundRecords(in.Found)
	s.loader.insert(&in)
	s.renamer.applyMoves(in.Moves, &found)
	s.joins.apply(&in)
	s.applyConfigAndMembers(&in, booting)
	s.step.LostSince = time.Time{}
	s.loader.resumeParked(&found)
	s.rows.holdForQueries(in.Queries)
	s.clock.continueWithdrawal(in.WithdrawalPage)
	if jumpedBack := s.clock.observe(previous, in.Elapsed, booting); jumpedBack {
		s.sweeper.nextAt = s.step.Now
		s.loader.activate()
	}
	if booting && ledger.Restored {
		s.recovery.beginRestore()
	}
	if ledger.Restored {
		s.recovery.adoptReported(in.ReportedRuns, &found)
	}
	s.commands.endExpiredPauses()
	standbyEnded := s.dispatcher.endExpiredStandby()
	s.commands.applyAll(in.Commands, &found)

	s.applyNodeReports(&in, &found, booting)
	for i := range in.ExternalEvents {
		s.listeners.notifyOfExternal(in.ExternalEvents[i])
	}
	s.sweeper.sweep()
	restoring := ledger.Restored
	if restoring && !in.MoreReports {
		s.recovery.finishRestore()
	}
	s.repeater.queueDue()
	// Starting runs raises events, and the listeners of those events may start in the same step.
	for again := true; again; again = s.listeners.notifyOfNewEvents() || len(s.jobs.pendingPartitions) > 0 {
		s.loader.activate()
		if !ledger.Restored {
			s.dispatcher.dispatch()
		}
		s.step.reportOutage(s.rows)
	}

	s.updateIndexes()
	s.limits.saveStarts()
	s.step.end(booting || restoring || standbyEnded || in.Stop || in.ForceCommit || len(in.Commands) > 0)
	// These calls free memory. The data that they drop will be in the store once this batch is committed.
	s.runs.limitMemory()
	s.runs.recycleFinished()
	s.requests.limitMemory()
	return &s.step.batch
}

// applyConfigAndMembers gives the jobs, and then the rows that were read, their definitions.
func (s *State) applyConfigAndMembers(in *Inputs, booting bool) {
	firstConfig := s.step.Config == nil
	s.reloader.update(in.Config, booting)
	if in.Members != nil {
		s.reloader.followMembers()
	}
	if firstConfig {
		for j := range s.jobs.ordered.all() {
			s.loader.pageOutExcess(j)
		}
	}
	s.loader.activate()
}

// boot runs in the engine's first step. It checks for a failover, and records this engine as the store's writer.
func (s *State) boot() {
	s.recovery.detectFailover()
	ledger := &s.step.Ledger
	s.firstCommit = ledger.Commit + 1
	s.step.StartedAt = s.step.Now
	ledger.Session = s.Session
	if !s.Takeover {
		s.step.forgetUntimedStandby()
	}
	// Jobs use run ids as idempotency keys. A random offset keeps another store,
	// or a restored backup of this one, from giving out the same ids.
	if ledger.LastRun == 0 {
		ledger.LastRun = event.FirstRunID + event.RunID(s.Session>>4)
	} else {
		ledger.LastRun += event.RunID(uint32(s.Session))
	}
}

func (s *State) applyNodeReports(in *Inputs, found *foundRecords, booting bool) {
	changes := &s.step.batch.Changes
	changes.Outputs = append(changes.Outputs, in.Progress...)
	for _, claim := range in.Claims {
		s.lifecycle.applyClaim(claim)
	}
	for _, result := range in.Results {
		s.lifecycle.applyResult(result, found)
	}
	if in.Members != nil || booting {
		s.lifecycle.reapDeadNodes()
		s.recovery.auditNodes()
		s.listeners.closeRejectionsOfDeadNodes(s.pools.members)
	}
	if booting {
		s.recovery.repeatCancels()
	}
}

// updateIndexes updates the counters and indexes for the jobs and triggers that this step changed.
func (s *State) updateIndexes() {
	step := s.step
	for _, t := range step.touchedTriggers {
		if t.paged() {
			s.saver.saveTrigger(t)
		} else {
			s.triggers.reindex(t)
		}
	}
	// A job's totals depend on its partitions, so those come first. Each of these loops can add jobs to the list.
	for _, p := range growing(&step.touchedJobs) {
		if p.partition != nil {
			s.jobs.reindexPausesIfChanged(p)
			s.saver.savePartition(p)
		}
	}
	for _, j := range growing(&step.touchedJobs) {
		if j.rows != nil && !j.forgotten {
			s.saver.saveOwner(j)
			s.health.updatePartitionAlerts(j)
		}
		s.jobs.reindex(j)
		s.repeater.reindex(j)
	}
}

// NextWake returns when the next step is needed, if no input arrives before then.
func (s *State) NextWake() (time.Time, bool) {
	if len(s.limits.justStarted) > 0 {
		return s.step.Now, true
	}
	return s.NextWork()
}

// CanStepBeforeCommit reports whether the next step may be decided before the latest one is committed and acted on.
func (s *State) CanStepBeforeCommit() bool {
	// The next step would record that the runs under a rate limit have begun.
	hasRateLimitedStarts := len(s.limits.justStarted) > 0
	// The next step would drop the previous config, which a rollback needs.
	hasReloaded := s.reloader.previous != nil
	return !hasRateLimitedStarts && !hasReloaded
}

// NextWork is like NextWake, but ignores the step that only records when the latest runs under a rate limit began. A
// caller may delay that step briefly. Those starts then count towards the rate for that much longer.
func (s *State) NextWork() (time.Time, bool) {
	needsReads := len(s.requests.needPages) > 0 || s.renamer.moving.Len() > 0 || s.clock.withdrawing() || s.rows.needsStep()
	if needsReads || s.step.budgetSpent() || s.reloader.hasWork() {
		return s.step.Now, true
	}
	wake, ok := s.sweeper.nextAt, s.sweeper.hasWork()
	maintenanceEnd := cursor.EarliestSet(s.jobs.nextPauseEnd(), s.step.Ledger.TimedStandby.Until)
	at := cursor.EarliestSet(s.repeater.nextWake(), maintenanceEnd)
	at = cursor.EarliestSet(at, s.rows.nextPageAt())
	at = cursor.EarliestSet(at, s.joins.nextWake())
	if !s.step.Ledger.Standby {
		at = cursor.EarliestSet(at, s.limits.nextWake)
	}
	if !at.IsZero() && (!ok || at.Before(wake)) {
		wake = at
		ok = true
	}
	if first, hasTimer := s.timers.next(); hasTimer && (!ok || first.Before(wake)) {
		return first, true
	}
	return wake, ok
}

// Now returns the time of the latest step.
func (s *State) Now() time.Time { return s.step.Now }

// Horizon returns the time before which history may be pruned.
func (s *State) Horizon() time.Time { return s.step.Horizon() }

// HorizonFor is like Horizon, but uses the given history.keep duration instead of the active config's.
func (s *State) HorizonFor(keep time.Duration) time.Time { return s.step.Ledger.TrustedTime.Add(-keep) }

// BeforeRestore returns a timestamp that is earlier than the start of the restore that is in progress. If no step has
// run yet, it uses the restore that the first step will begin. The second result is false if no restore is in progress
// or pending.
func (s *State) BeforeRestore() (time.Time, bool) {
	ledger := &s.step.Ledger
	if s.firstCommit == 0 {
		return ledger.LatestTime, ledger.Restored
	}
	return cursor.JustBefore(ledger.RestoredAt), ledger.Restored
}

// ReceivedBy returns the inputs and the parents' results of an unfinished run. Each change to the run writes them to the
// store again, so callers use them to estimate the size of a commit.
func (s *State) ReceivedBy(id event.RunID) (map[string]string, model.ParentResults) {
	if r := s.runs.byID[id]; r != nil {
		return r.detail.Inputs, r.detail.ParentResults
	}
	return nil, nil
}

// Sessions lists the sessions of the nodes that have runs assigned to them.
func (s *State) Sessions() (sessions []model.Session) {
	for _, r := range s.runs.byID {
		if r.assigned() {
			sessions = append(sessions, r.record.Session)
		}
	}
	slices.Sort(sessions)
	return slices.Compact(sessions)
}

// ListenersBusy reports whether a listener is running or could start. A shutdown waits for such listeners.
func (s *State) ListenersBusy() bool {
	i, found := s.pools.search(config.ListenerPool)
	if !found {
		return false
	}
	p := s.pools.all[i]
	awaitsPage := slices.ContainsFunc(s.requests.needPages, func(q *requestQueue) bool { return q.job.IsListener })
	return awaitsPage || p.waiting.len()+p.unplaceable.len() > 0 || len(p.runs) > 0
}

// ErrorListenersPausedByHand lists the scheduler.error listeners that were paused by a command.
func (s *State) ErrorListenersPausedByHand() (keys []string) {
	for _, j := range s.listeners.byEvent[event.SchedulerError] {
		if j.PausedByHand {
			keys = append(keys, j.Key)
		}
	}
	return keys
}
