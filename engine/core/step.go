package core

import (
	"iter"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// StepBytes is the approximate limit on the bytes of records that one step reads from the store or rewrites.
const StepBytes = 8 << 20

// Inputs is what has happened since the previous step.
type Inputs struct {
	// Elapsed is the time since the previous step, by a monotonic clock.
	Elapsed time.Duration
	// Config replaces the active config, if it is not nil. It is required in the first step.
	Config *config.Config
	// Members replaces the list of live engines, if it is not nil. At first the list has only this engine.
	Members []model.Member
	// Claims are the offered runs that other nodes have taken.
	Claims  []model.Claim
	Results []model.Result
	// Progress is the output so far of runs that have not ended.
	Progress []model.Output
	Commands []model.Command
	// Queries will be answered after this step. The rows that they name stay in memory until then.
	Queries []*model.Query
	// ExternalEvents were raised outside the core, and are given to the listeners. They are not in Batch.Events.
	ExternalEvents []event.Event
	// ReportedRuns are the runs that nodes report after a failover.
	ReportedRuns []ReportedRun
	// MoreReports means that a later step will get more ReportedRuns, so a restore cannot end yet.
	MoreReports bool
	// Stop means that only listeners may start from now on. Halt means that nothing may start.
	Stop, Halt bool
	// ForceCommit sets Batch.NeedsCommit, for a caller that has more to put in the transaction.
	ForceCommit bool

	// The remaining fields must be read from the store after the previous commit.

	// Joins is set if JoinsDue asked for it.
	Joins *JoinReads
	// Pages, Moves and WithdrawalPage hold the data that PendingReads, PendingMoves and PendingWithdrawal asked for.
	Pages          []Page
	Moves          []Move
	WithdrawalPage []model.Run
	// Found are the records that Commands, Moves and ReportedRuns refer to by id or by key.
	Found []model.Run
	// RowPages are the pages that PendingRowPages asked for. Triggers are those of NeededTriggers that exist.
	RowPages []RowPage
	Triggers []model.Position
	// PartitionKeys is the result of NeededPartitions, and Partitions are those that exist.
	PartitionKeys []string
	Partitions    []model.StoredPartition
}

// Batch is what a step decided. It is valid until the next step.
type Batch struct {
	// If NeedsCommit is set, Changes must be committed before the other fields are acted on.
	Changes     model.Changes
	NeedsCommit bool
	Starts      []model.Start
	Cancels     []model.Cancel
	Audits      []Audit
	Events      []event.Event
	// Replies has one reply for each of Inputs.Commands, in the same order.
	Replies []model.Reply
}

// step is the context that all parts of the core share, and the batch that they add to.
type step struct {
	cursor.Env
	Identity
	stopping, halted bool

	batch Batch
	// touchedJobs and touchedTriggers are reindexed at the end of the step. Any that are marked dirty are also stored.
	touchedJobs     []*job
	touchedTriggers []*trigger
	// spentBytes is how much of StepBytes this step has used. compiled is how much of maxCompilesPerStep it has used.
	spentBytes, compiled int
	// notifiedEvents is how many of the batch's events the listeners have been given.
	notifiedEvents int
	// joinsWakeAt is the earliest WakeAt of the stored rows of joins, or zero if there are none.
	joinsWakeAt time.Time
	// downtime is nil except in the first step after downtime.
	downtime *downtime
	// auditIndex has the index in Changes.Audit of each group's latest entry.
	auditIndex map[auditGroup]int
}

// begin empties the batch for a new step.
func (s *step) begin(now time.Time, in *Inputs) {
	s.Now = truncateToMillis(now)
	s.stopping = s.stopping || in.Stop || in.Halt
	s.halted = s.halted || in.Halt
	s.spentBytes = 0
	s.compiled = 0
	s.notifiedEvents = 0
	s.auditIndex = nil
	changes := &s.batch.Changes
	*changes = model.Changes{Jobs: reuse(changes.Jobs), Positions: reuse(changes.Positions), Runs: reuse(changes.Runs)}
	s.batch.Starts = reuse(s.batch.Starts)
	s.batch.Events = reuse(s.batch.Events)
	s.batch.Cancels = nil
	s.batch.Audits = nil
	s.batch.Replies = nil
}

// end completes the batch. It adds the changed jobs and trigger positions, and the scheduler's own state (Ledger).
func (s *step) end(forceCommit bool) {
	changes := &s.batch.Changes
	jobs := slices.DeleteFunc(s.touchedJobs, func(j *job) bool { return !j.takeDirty() })
	changes.Jobs = slices.Grow(changes.Jobs, len(jobs))
	for _, j := range jobs {
		if j.rows != nil {
			j.editExtra().Rows = new(j.rows.JobRows)
		} else if j.extra().Rows != nil {
			j.editExtra().Rows = nil
		}
		j.fillRecord(appendZero(&changes.Jobs))
	}
	s.touchedJobs = reuse(jobs)

	triggers := slices.DeleteFunc(s.touchedTriggers, func(t *trigger) bool { return !t.takeDirty() })
	changes.Positions = slices.Grow(changes.Positions, len(triggers))
	for _, t := range triggers {
		t.FillPosition(appendZero(&changes.Positions))
	}
	s.touchedTriggers = reuse(triggers)

	s.batch.NeedsCommit = forceCommit || !changes.Empty() || len(s.batch.Audits) > 0
	if s.batch.NeedsCommit {
		s.Ledger.Commit++
	}
	changes.Ledger = s.Ledger
}

// reuse empties a list and keeps its memory, unless its capacity is unusually large.
func reuse[T any](list []T) []T {
	const maxKept = 4096
	if cap(list) > maxKept {
		return nil
	}
	clear(list) // The items may point to large inputs or output.
	return list[:0]
}

// appendZero adds a zero item to a list, and returns it. Filling in a large item there is faster than copying it.
func appendZero[T any](list *[]T) *T {
	*list = append(*list, make([]T, 1)...)
	return &(*list)[len(*list)-1]
}

// growing iterates over a list, including the items that the loop's body appends to it.
func growing[T any](list *[]T) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for i := 0; i < len(*list) && yield(i, (*list)[i]); {
			i++
		}
	}
}

// changeMarks says what the current step has done to a job or trigger.
type changeMarks struct {
	// touched means that the job or trigger is in step.touchedJobs or step.touchedTriggers.
	// dirty means that it must also be stored.
	touched, dirty bool
}

// takeDirty reports whether dirty was set, and clears both marks.
func (m *changeMarks) takeDirty() bool {
	dirty := m.dirty
	*m = changeMarks{}
	return dirty
}

// touchJob marks the job for reindexing. Call it for a change that is not stored in the JobRecord.
func (s *step) touchJob(j *job) {
	if !j.touched {
		j.touched = true
		s.touchedJobs = append(s.touchedJobs, j)
	}
}

// saveJob marks the job's record to be stored at the end of the step.
func (s *step) saveJob(j *job) {
	j.dirty = true
	s.touchJob(j)
}

// saveUserState replaces the job's user state, which is the JSON object kept between runs. A nil state deletes it.
func (s *step) saveUserState(j *job, state []byte) {
	j.editExtra().userState = state
	s.saveJob(j)
	s.batch.Changes.UserStates = append(s.batch.Changes.UserStates, model.UserState{Job: j.Key, JSON: state})
}

func (s *step) writeRecord(record *model.Run) {
	s.batch.Changes.Runs = append(s.batch.Changes.Runs, *record)
}

// writeGap writes the history record for a gap, which is a range of missed or skipped times. A gap can also count the
// events that a listener dropped. Such a gap has no trigger.
func (s *step) writeGap(key, trigger string, id model.TriggerID, gap *model.Gap) {
	job, partition := model.SplitPartitionKey(key)
	s.writeRecord(&model.Run{
		ID: gap.Run, Job: job, Partition: partition, Trigger: trigger, TriggerID: id, ScheduledAt: gap.First, LastAt: gap.Last, Count: gap.Count,
		FinishedAt: s.Now, Status: gap.Status, Reason: gap.Reason, Error: gap.Message, Node: s.Node,
	})
}

// writeSkipped records a new request as skipped, instead of queueing it.
func (s *step) writeSkipped(record *model.Run, reason event.Reason) {
	record.End(model.Skipped, reason, s.Now)
	s.writeRecord(record)
	s.reportToJoins(record)
	s.emitRun(event.FireSkipped, record).Count = 1
}

func (s *step) writeOutput(id event.RunID, output []byte) {
	if output != nil {
		s.batch.Changes.Outputs = append(s.batch.Changes.Outputs, model.Output{Run: id, Data: output})
	}
}

// freeKey lets a request's key be used again.
func (s *step) freeKey(record *model.Run) {
	if record.Key != "" {
		s.batch.Changes.FreedKeys = append(s.batch.Changes.FreedKeys, model.RequestKey{Job: record.Job, Key: record.Key, Run: record.ID})
	}
}

// emit adds an event to the batch, and returns it so that the caller can set more fields. The pointer is valid until
// the next event is added. key is that of a job or a partition.
func (s *step) emit(kind event.Kind, key, trigger string) *event.Event {
	e := appendZero(&s.batch.Events)
	e.Time = s.Now
	e.Kind = kind
	e.Job, e.Partition = model.SplitPartitionKey(key)
	e.Trigger = trigger
	return e
}

func (s *step) emitRun(kind event.Kind, record *model.Run) *event.Event {
	e := appendZero(&s.batch.Events)
	s.fillRunEvent(e, kind, record, record.Detail)
	return e
}

// emitAttempt is like emitRun for a run that is in memory. It adds the output of the attempt that has just ended.
func (s *step) emitAttempt(kind event.Kind, r *run) *event.Event {
	e := appendZero(&s.batch.Events)
	s.fillRunEvent(e, kind, &r.record, &r.detail)
	e.Output = r.outputTail
	return e
}

// fillRunEvent makes the zero event e describe a record. detail may be nil.
func (s *step) fillRunEvent(e *event.Event, kind event.Kind, record *model.Run, detail *model.Detail) {
	e.Time = s.Now
	e.Kind = kind
	e.Job = record.Job
	e.Partition = record.Partition
	e.Trigger = record.Trigger
	e.Run = record.ID
	e.ScheduledAt = record.ScheduledAt
	e.Attempt = record.Attempt
	e.Node = record.Node
	e.Reason = record.Reason
	e.Error = record.Error
	e.Key = record.CallerKey()
	if detail != nil {
		e.Inputs = detail.Inputs
	}
	e.Shorten()
}

// emitGap emits a missed or skipped event for scheduled times that were added to a gap. The count parameter is the
// number of added times, and first is the earliest of them.
func (s *step) emitGap(job, trigger string, gap *model.Gap, first time.Time, count int64) {
	kind := event.FireMissed
	if gap.Status == model.Skipped {
		kind = event.FireSkipped
	}
	e := s.emit(kind, job, trigger)
	e.Run = gap.Run
	e.ScheduledAt = first
	e.Reason = gap.Reason
	e.Count = count
}

// reserveBytes charges size bytes to the step's budget (StepBytes). It returns false if the budget is already spent.
// The caller must then continue in the next step, which is due at once.
func (s *step) reserveBytes(size int) bool {
	if s.budgetSpent() {
		return false
	}
	s.spentBytes += size
	return true
}

func (s *step) budgetSpent() bool { return s.spentBytes >= StepBytes }

func truncateToMillis(t time.Time) time.Time { return model.FromMillis(t.UnixMilli()) }

// roundUpToMillis rounds t up to a whole millisecond. Use it for due times, so that nothing starts early.
func roundUpToMillis(t time.Time) time.Time { return truncateToMillis(t.Add(time.Millisecond - 1)) }
