package simtest

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// clusterCounts counts what happened in a scenario, to show that its checks had something to check.
type clusterCounts struct {
	Runs, Offered, Recovered, Interrupted, Requests int
	Boots, Shutdowns, Terms, Rejoins, Rejections    int
	Fenced, LostResponses                           int
	SlowCommits, SlowTransfers, Failovers, Restores int
	NodeRuns, AddedRuns, JoinParents                int
}

// observations are what the simulated jobs and nodes did. The checks compare them with the history.
type observations struct {
	counts clusterCounts
	// executions are by the key of their partition.
	executions map[string][]*execution
	// lastHolder is the latest execution that held each limit.
	lastHolder map[string]*execution
	// terms are by the epoch that their tickets have.
	terms map[int64]leaderTerm
	// lastExecution is by the work that it did.
	lastExecution map[workID]*execution
	// requests has the channel for the replies to each request, by its input. It is nil for an application's.
	requests []<-chan []model.Reply
	// mayLoseRuns has the nodes that were killed or could not reach the store for long. No other node may lose a run.
	mayLoseRuns map[string]bool
	// impreciseTimes has the nodes that were paused or slow, or whose clock was stepped.
	impreciseTimes map[string]bool
	// processes has the names of the processes that have used each node name. processOf has the process of each session.
	processes map[string][]string
	processOf map[model.Session]string
	// assigned has the committed assignments of the added triggers' runs.
	assigned map[model.Ticket]bool
	// history has the records of each partition, oldest first. It is filled in at the end.
	history map[string][]model.Run
	// firstLeaderAt is when the cluster began to schedule.
	firstLeaderAt time.Time
}

// workID is something that must be done once: a scheduled time, a request's input, or a listener's run.
type workID struct {
	job, input string
	number     int64
}

// execution is one call of a job, or of its veto listeners.
type execution struct {
	ticket      model.Ticket
	reporter    engine.Reporter
	node        string
	scheduledAt time.Time
	startedAt   time.Time
	attempt     int
	isVeto      bool
	assignedBy  leaderTerm
	// mayBeLate is true if a leader started it itself, and may have done so long after the commit.
	mayBeLate bool
	// startIsStored is true once the leader that assigned it has made a later commit.
	startIsStored bool
	// incrementsState is true if a success stores stateSeen plus one.
	incrementsState bool
	stateSeen       int
	// unreported is true if the store was restored with no report from its node.
	unreported bool

	cancelled, endedByShutdown bool
	// status is empty until it has ended.
	status  model.Status
	endedAt time.Time
}

func newObservations() observations {
	return observations{
		executions: map[string][]*execution{}, lastExecution: map[workID]*execution{}, lastHolder: map[string]*execution{},
		mayLoseRuns: map[string]bool{}, impreciseTimes: map[string]bool{},
		processes: map[string][]string{}, processOf: map[model.Session]string{}, assigned: map[model.Ticket]bool{},
		history: map[string][]model.Run{}, terms: map[int64]leaderTerm{},
	}
}

func (s *clusterScenario) noteNewLeader() {
	s.counts.Terms++
	if s.firstLeaderAt.IsZero() {
		s.firstLeaderAt = s.now()
	}
}

// checkStart checks a start against all that has run so far.
func (s *clusterScenario) checkStart(n *clusterNode, start *model.Start) *execution {
	job := start.Job
	key := model.PartitionKey(job.Key, start.Partition)
	s.idleSteps = 0
	s.checkPartition(start, n.engine.Node)
	e := &execution{ticket: start.Ticket, node: n.name, scheduledAt: start.ScheduledAt, attempt: start.Attempt, isVeto: len(start.Vetoes) > 0}
	record, _ := s.store.Run(context.Background(), start.Run)
	switch {
	case start.ScheduledAt.After(s.now()):
		s.fail("%s started before its time, %s", job.Key, start.ScheduledAt)
	case n.heartbeats > 0 && (record.Status != model.Running || record.Session != start.Session):
		s.fail("%s started while the store does not give it to %s", job.Key, n.name)
	case !n.engine.Labels.Include(job.RunOn):
		s.fail("%s started on a node without its labels", job.Key)
	case n.plugins != nil && !slices.Contains(n.plugins, job.Plugin):
		s.fail("%s started on a node with no %s", job.Key, job.Plugin)
	case n.plugins != nil && job.Plugin == brokenPlugin && s.faultsEnded && s.elapsed >= s.faultsOverAt:
		// During the faults, there may be no node with a working copy.
		s.fail("%s started on a node whose %s is broken", job.Key, job.Plugin)
	}
	if e.isVeto {
		return e
	}
	e.startedAt = s.now()
	e.assignedBy = s.terms[start.Epoch]
	hadFailedCall := n.lastFailedCall > 0 && s.elapsed-n.lastFailedCall < nodeTimeout
	e.mayBeLate = e.assignedBy.node == n.name && (hadFailedCall || s.impreciseTimes[n.name])
	s.counts.Runs++
	s.counts.NodeRuns += int(oneIf(job.EachNode))
	if !n.leading() {
		s.counts.Offered++
	}
	e.incrementsState = job.Overlap != config.OverlapAllow
	e.stateSeen = countOf(start.State)
	earlier := s.executions[key]
	if job.Overlap != config.OverlapAllow && len(earlier) > 0 && earlier[len(earlier)-1].status == "" {
		s.fail("%s overlaps itself", key)
	}
	s.checkLimits(start, e)
	s.checkJoinStart(key, start.ScheduledAt)
	s.checkNotRepeated(start, e)
	s.executions[key] = append(earlier, e)
	return e
}

func (s *clusterScenario) checkNotRepeated(start *model.Start, e *execution) {
	work := workID{job: model.PartitionKey(start.Job.Key, start.Partition), input: start.Inputs["n"]}
	switch {
	case work.input != "":
	case start.Job.Key == customersJob:
		work = workID{job: customersJob + ":" + start.Trigger, number: start.ScheduledAt.UnixMilli()}
	case start.Event != nil:
		work.number = int64(start.Run)
	default:
		work.number = start.ScheduledAt.UnixMilli()
	}
	before := s.lastExecution[work]
	s.lastExecution[work] = e
	if before == nil {
		return
	}
	sameRun := before.ticket.Run == start.Run
	recovery := start.Job.Recover && start.Recovering && (before.endedByShutdown || s.mayHaveLostRuns(before.node))
	retry := before.status == model.Failed && start.Attempt == before.attempt+1
	if !sameRun || !recovery && !retry {
		s.fail("%s ran %s twice, on %s and then on %s", work.job, start.ScheduledAt, before.node, e.node)
	}
	if recovery {
		s.counts.Recovered++
	}
}

// mayHaveLostRuns is like mayLoseRuns, but includes a node that has not yet noticed.
func (s *clusterScenario) mayHaveLostRuns(name string) bool {
	n := s.nodeNamed(name)
	return s.mayLoseRuns[name] || n != nil && n.leasedUntil < s.elapsed
}

// checkHistory is called once the faults have ended and the cluster has had time to catch up.
func (s *clusterScenario) checkHistory() {
	all, _ := s.store.Runs(context.Background(), store.RunFilter{})
	slices.Reverse(all)
	for _, r := range all {
		s.history[r.PartitionKey()] = append(s.history[r.PartitionKey()], r)
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(s.history)), maps.Keys(s.executions))
	slices.Sort(keys)
	keys = slices.Compact(keys)
	stored := s.readPartitions(keys)
	for _, key := range keys {
		p := stored[key]
		p.Record.Key = key
		s.checkRecords(&p.Record, s.history[key])
		// A restore loses the last changes of a dead node.
		if s.restoredAt.IsZero() {
			s.checkState(key, countOf(p.State), s.history[key])
		}
	}
	for _, job := range slices.Sorted(maps.Keys(periods())) {
		s.checkAccounted(job, s.history[job])
	}
	s.checkFromFinish()
	s.checkRequests(s.recordsOf(requestedJob))
	rows := readRows(s.store)
	s.checkRows(rows, all, s.now().Add(-maxLateness))
	s.checkAddedTriggers(rows)
	s.checkNodePartitions()
	s.checkJoins()
	s.triggers.checkStored(s.store, false)
}

// recordsOf returns the oldest first.
func (s *clusterScenario) recordsOf(job string) []model.Run {
	records, _ := s.store.Runs(context.Background(), store.RunFilter{Job: job})
	slices.Reverse(records)
	return records
}

// maxLateness is the most that a cluster with no faults may be behind.
const maxLateness = 3 * time.Second

// checkRecords checks that records and executions match.
func (s *clusterScenario) checkRecords(job *model.JobRecord, records []model.Run) {
	unmatched := map[event.RunID]*execution{}
	for _, e := range s.executions[job.Key] {
		unmatched[e.ticket.Run] = e
	}
	for i := range records {
		r := &records[i]
		e := unmatched[r.ID]
		delete(unmatched, r.ID)
		switch {
		case !r.Status.Final():
			if s.now().Sub(r.ScheduledAt) > maxLateness && job.RemovedAt.IsZero() && !job.Paused && !s.waitsForStaleNode(r) {
				s.fail("%s has no outcome for %s", r.PartitionKey(), r.ScheduledAt)
			}
		case r.Status == model.Interrupted:
			s.checkInterrupted(r, e)
		default:
			s.checkOutcome(r, e)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(unmatched)) {
		if !unmatched[id].unreported {
			s.fail("%s has no record of the run %s", job.Key, id)
		}
	}
}

func (s *clusterScenario) checkInterrupted(r *model.Run, e *execution) {
	s.counts.Interrupted++
	switch {
	case slices.ContainsFunc(s.processes[r.Node], func(name string) bool { return s.mayLoseRuns[name] }):
	case e != nil && (e.unreported || e.endedByShutdown):
	case (e == nil || e.attempt < r.Attempt) && s.counts.Failovers > 0: // Only its node could have said that it did not claim the offer.
	default:
		s.fail("%s for %s was interrupted on %s, where nothing went wrong", r.Job, r.ScheduledAt, r.Node)
	}
}

func (s *clusterScenario) checkOutcome(r *model.Run, e *execution) {
	if e == nil {
		// A job fails without running if its veto listener fails.
		if r.Status == model.Succeeded || r.Status == model.Failed && r.Job != "guarded" {
			s.fail("%s is recorded as %s for %s, and never ran", r.Job, r.Status, r.ScheduledAt)
		}
		return
	}
	succeededEarlier := slices.ContainsFunc(s.executions[r.PartitionKey()], func(earlier *execution) bool {
		return earlier != e && earlier.ticket.Run == r.ID && earlier.status == model.Succeeded
	})
	nodeIsGone := s.mayLoseRuns[e.node] || s.nodeNamed(e.node) == nil
	switch {
	case e.unreported || r.Status == model.Cancelled || r.Reason == event.ReasonRemoved:
	case r.Reason == event.ReasonRestored && r.Attempt > 0 && (e.status != model.Succeeded || nodeIsGone):
		// Its retry or recovery was skipped.
	case r.Status == model.Succeeded && e.status == model.Interrupted && succeededEarlier && !s.restoredAt.IsZero():
		// A node that was considered dead reported its success during a restore, after the recovery was interrupted.
	case s.restoredEarlierSuccess(r, e) && e.scheduledAt.Equal(r.ScheduledAt):
		// The record shows the earlier attempt, which the manual lists as a limit of a failover.
	case e.status != r.Status || !e.scheduledAt.Equal(r.ScheduledAt):
		s.fail("%s is recorded as %s for %s, and was %s", r.Job, r.Status, r.ScheduledAt, e.status)
	case !s.hasEndTimeOf(r, e):
		s.fail("%s ended at %s, and is recorded as at %s", r.Job, e.endedAt, r.FinishedAt)
	}
}

func (s *clusterScenario) hasEndTimeOf(r *model.Run, e *execution) bool {
	return s.impreciseTimes[e.node] || r.FinishedAt.Sub(e.endedAt).Abs() <= 10*time.Millisecond
}

// restoredEarlierSuccess reports whether the record has the node and end time of a success before the run's last execution.
// A run can succeed on a node that was considered dead, and then end with any status in its recovery. If a failover
// loses the record of the recovery, both nodes report the run. The leader records the report that it reads first.
func (s *clusterScenario) restoredEarlierSuccess(r *model.Run, last *execution) bool {
	if r.Status != model.Succeeded || !s.restoredAt.After(last.startedAt) {
		return false
	}
	return slices.ContainsFunc(s.executions[r.PartitionKey()], func(e *execution) bool {
		isEarlierSuccess := e != last && e.ticket.Run == r.ID && e.status == model.Succeeded
		return isEarlierSuccess && slices.Contains(s.processes[r.Node], e.node) && s.hasEndTimeOf(r, e)
	})
}

// checkState checks that each success started from the state that the one before it left.
func (s *clusterScenario) checkState(job string, stored int, records []model.Run) {
	succeeded := map[event.RunID]bool{}
	for _, r := range records {
		succeeded[r.ID] = r.Status == model.Succeeded
	}
	seen := map[event.RunID]int{}
	for _, e := range s.executions[job] {
		if e.incrementsState && succeeded[e.ticket.Run] {
			seen[e.ticket.Run] = e.stateSeen
		}
	}
	for successes, count := range append(slices.Sorted(maps.Values(seen)), stored) {
		if count != successes {
			s.fail("%s counts %d in its state after %d successes", job, count, successes)
		}
	}
}

// checkAccounted checks that each of a job's scheduled times is in exactly one record.
func (s *clusterScenario) checkAccounted(job string, records []model.Run) {
	period := time.Duration(periods()[job]) * time.Second
	slices.SortFunc(records, func(a, b model.Run) int { return a.ScheduledAt.Compare(b.ScheduledAt) })
	next := s.firstLeaderAt.Add(period).Truncate(period)
	if len(records) > 0 {
		next = earliest(next, records[0].ScheduledAt)
	}
	for _, r := range records {
		if !r.ScheduledAt.Equal(next) || r.LastAt.Sub(next) != time.Duration(r.Count-1)*period {
			s.fail("%s has a record of %d times from %s, where %s is next", job, r.Count, r.ScheduledAt, next)
		}
		next = r.LastAt.Add(period)
	}
	if s.now().Sub(next) > maxLateness {
		s.fail("%s has no record of %s", job, next)
	}
}

// checkRequests checks that no request is recorded twice, and that each accepted one is recorded.
func (s *clusterScenario) checkRequests(records []model.Run) {
	recorded := map[string]int{}
	for _, r := range records {
		// After a restore, an application's request can be skipped beside the record that its node reports.
		if r.Reason != event.ReasonRestored {
			recorded[r.Detail.Inputs["n"]]++
		}
	}
	for i, replies := range s.requests {
		count := recorded[strconv.Itoa(i)]
		s.counts.Requests += count
		accepted := replies == nil || len(replies) > 0
		if count > 1 || count == 0 && accepted && !s.mayBeLost[i] {
			s.fail("request %d has %d records", i, count)
		}
	}
}
