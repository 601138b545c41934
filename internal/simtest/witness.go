package simtest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// ClusterTally counts what a cluster's story held, to show that its checks had something to check.
type ClusterTally struct {
	Runs, Offered, Recovered, Interrupted, Requests      int
	Boots, Terms, Rejoins, Refusals, Fenced, LostReplies int
	SlowCommits, SlowTransfers                           int
	Failovers, Restores                                  int
}

// witness keeps what the pretended jobs write down, to be set against the history.
type witness struct {
	verdict error
	tally   ClusterTally
	// executions are by job, and last has the latest for each occasion.
	executions map[string][]*execution
	last       map[occasion]*execution
	// requests has the replies to each that was made, by its input. An application's is nil.
	requests []<-chan []model.Reply
	// troubled are the nodes that were killed or long out of touch. No other may lose a run.
	troubled map[string]bool
	// disturbed are those that were frozen or had their clock set, which blurs their times.
	disturbed map[string]bool
	// firstLed is when the cluster began to schedule.
	firstLed time.Time
}

// occasion is what a job runs for: a time, a request's input, or else a run's id.
type occasion struct {
	job, input string
	number     int64
}

// execution is one call of a job, or of its vetoes.
type execution struct {
	ticket      model.Ticket
	node        string
	scheduledAt time.Time
	attempt     int
	asking      bool
	// counts says that it adds one to the state, in which it saw that many.
	counts bool
	saw    int
	// unreported says that the store was restored without word from its node.
	unreported bool
	// status is empty until it has ended.
	status model.Status
	ended  time.Time
}

func newWitness() witness {
	return witness{
		executions: map[string][]*execution{}, last: map[occasion]*execution{},
		troubled: map[string]bool{}, disturbed: map[string]bool{},
	}
}

func (w *world) fail(format string, args ...any) {
	if w.verdict == nil {
		w.verdict = fmt.Errorf("at %s: %s", event.FormatTime(w.now), fmt.Sprintf(format, args...))
	}
}

// Publish is every node's log.
func (w *world) Publish(events ...event.Event) {
	for i := range events {
		switch events[i].Kind {
		case event.SchedulerLeading:
			w.tally.Terms++
			if w.firstLed.IsZero() {
				w.firstLed = w.now
			}
		case event.SchedulerError:
			if strings.Contains(events[i].Note, "declared dead") {
				w.tally.Rejoins++
				w.troubled[events[i].Node] = true
			}
		case event.ConfigRejected:
			w.tally.Refusals++
		}
	}
}

// begin checks a start against all that has run so far.
func (w *world) begin(p *process, start *model.Start) *execution {
	job := start.Job
	e := &execution{ticket: start.Ticket, node: p.name, scheduledAt: start.ScheduledAt, attempt: start.Attempt, asking: len(start.Vetoes) > 0}
	switch record, _ := w.store.Run(w.ctx, start.Run); {
	case start.ScheduledAt.After(w.now):
		w.fail("%s started before its time, %s", job.Key, start.ScheduledAt)
	case p.syncs > 0 && (record.Status != model.Running || record.Session != start.Session):
		w.fail("%s started while the store does not give it to %s", job.Key, p.name)
	case p.plugins != nil && !slices.Contains(p.plugins, job.Plugin):
		w.fail("%s started on a node with no %s", job.Key, job.Plugin)
	}
	if e.asking {
		return e
	}
	w.tally.Runs++
	if !p.node.Leading() {
		w.tally.Offered++
	}
	e.counts, e.saw = job.Overlap != config.OverlapAllow, countOf(start.State)
	if e.counts {
		if earlier := w.executions[job.Key]; len(earlier) > 0 && earlier[len(earlier)-1].status == "" {
			w.fail("%s overlaps itself", job.Key)
		}
	}
	w.checkOnce(start, e)
	w.executions[job.Key] = append(w.executions[job.Key], e)
	return e
}

func (w *world) checkOnce(start *model.Start, e *execution) {
	key := occasion{job: start.Job.Key, input: start.Inputs["n"], number: start.ScheduledAt.UnixMilli()}
	if key.input != "" {
		key.number = 0
	} else if start.Event != nil {
		key.number = int64(start.Run)
	}
	switch before := w.last[key]; {
	case before == nil:
	case before.ticket.Run == start.Run && start.Job.Recover && start.Recovering && w.lost(before.node):
		w.tally.Recovered++
	case before.ticket.Run == start.Run && before.status == model.Failed && start.Attempt == before.attempt+1:
	default:
		w.fail("%s ran %s twice, on %s and then on %s", key.job, start.ScheduledAt, before.node, e.node)
	}
	w.last[key] = e
}

// lost reports whether a node is troubled, or has yet to find that it is.
func (w *world) lost(node string) bool {
	return w.troubled[node] || slices.ContainsFunc(w.processes[:], func(p *process) bool { return p.name == node && p.leasedUntil.Before(w.now) })
}

// settle checks the history, once the faults have ended and the cluster has had time to catch up.
func (w *world) settle() {
	snapshot, _ := w.store.Load(w.ctx)
	for _, job := range snapshot.Jobs {
		records, _ := w.store.Runs(w.ctx, store.RunFilter{Job: job.Key})
		slices.Reverse(records)
		w.checkRecords(&job, records)
		var state model.UserState
		if i := slices.IndexFunc(snapshot.UserStates, func(d model.UserState) bool { return d.Job == job.Key }); i >= 0 {
			state = snapshot.UserStates[i]
		}
		if w.restoredAt.IsZero() { // Otherwise the last changes of a dead node are lost.
			w.checkState(job.Key, countOf(state.JSON), records)
		}
	}
	for _, job := range slices.Sorted(maps.Keys(periods())) {
		records, _ := w.store.Runs(w.ctx, store.RunFilter{Job: job})
		w.checkAccounted(job, records)
	}
	records, _ := w.store.Runs(w.ctx, store.RunFilter{Job: "asked"})
	w.checkRequests(records)
}

// lately is the most that a calm cluster may be behind.
const lately = 3 * time.Second

func (w *world) checkRecords(job *model.JobRecord, records []model.Run) {
	last := map[event.RunID]*execution{}
	for _, e := range w.executions[job.Key] {
		last[e.ticket.Run] = e
	}
	for _, r := range records {
		e := last[r.ID]
		delete(last, r.ID)
		switch {
		case !r.Status.Final():
			if w.now.Sub(r.ScheduledAt) > lately && job.RemovedAt.IsZero() && !job.Paused {
				w.fail("%s has no outcome for %s", r.Job, r.ScheduledAt)
			}
		case r.Status == model.Interrupted:
			w.tally.Interrupted++
			// After a failover, only its node could have said that an offer was not claimed.
			excused := e == nil && w.tally.Failovers > 0 || e != nil && e.unreported
			if !w.troubled[r.Node] && !excused {
				w.fail("%s for %s was interrupted on %s, where nothing went wrong", r.Job, r.ScheduledAt, r.Node)
			}
		case e == nil && (r.Status == model.Succeeded || r.Status == model.Failed && r.Job != "guarded"):
			w.fail("%s is recorded as %s for %s, and never ran", r.Job, r.Status, r.ScheduledAt)
		case e == nil || e.unreported || r.Status == model.Cancelled || r.Reason == event.ReasonRemoved:
		case r.Reason == event.ReasonRestored && r.Attempt > 0 && (e.status != model.Succeeded || w.gone(e.node)):
			// Its retry or recovery was skipped.
		case e.status != r.Status || !e.scheduledAt.Equal(r.ScheduledAt):
			w.fail("%s is recorded as %s for %s, and was %s", r.Job, r.Status, r.ScheduledAt, e.status)
		case !w.disturbed[e.node] && r.FinishedAt.Sub(e.ended).Abs() > 10*time.Millisecond:
			w.fail("%s ended at %s, and is recorded as at %s", r.Job, e.ended, r.FinishedAt)
		}
	}
	maps.DeleteFunc(last, func(_ event.RunID, e *execution) bool { return e.unreported })
	if len(last) > 0 {
		w.fail("%s has %d runs with no record", job.Key, len(last))
	}
}

// checkState checks that each success built on the one before.
func (w *world) checkState(job string, count int, records []model.Run) {
	succeeded := map[event.RunID]bool{}
	for _, r := range records {
		succeeded[r.ID] = r.Status == model.Succeeded
	}
	saw := map[event.RunID]int{}
	for _, e := range w.executions[job] {
		if e.counts && succeeded[e.ticket.Run] {
			saw[e.ticket.Run] = e.saw
		}
	}
	for i, n := range append(slices.Sorted(maps.Values(saw)), count) {
		if n != i {
			w.fail("%s counts %d in its state after %d successes", job, n, i)
		}
	}
}

// checkAccounted checks that each of a job's times is in exactly one record.
func (w *world) checkAccounted(job string, records []model.Run) {
	period := time.Duration(periods()[job]) * time.Second
	slices.SortFunc(records, func(a, b model.Run) int { return a.ScheduledAt.Compare(b.ScheduledAt) })
	next := w.firstLed.Add(period).Truncate(period)
	if len(records) > 0 {
		next = earliest(next, records[0].ScheduledAt)
	}
	for _, r := range records {
		if !r.ScheduledAt.Equal(next) || r.LastAt.Sub(next) != time.Duration(r.Count-1)*period {
			w.fail("%s has a record of %d times from %s, where %s is next", job, r.Count, r.ScheduledAt, next)
		}
		next = r.LastAt.Add(period)
	}
	if w.now.Sub(next) > lately {
		w.fail("%s has no record of %s", job, next)
	}
}

// checkRequests checks that none is on record twice, and each is that was committed or confirmed.
func (w *world) checkRequests(records []model.Run) {
	recorded := map[string]int{}
	for _, r := range records {
		// After a restore, an application's request can be skipped beside the record that its node reports.
		if n := r.Detail.Inputs["n"]; r.Reason != event.ReasonRestored {
			recorded[n]++
		}
	}
	for n, replies := range w.requests {
		count, sure := recorded[strconv.Itoa(n)], replies == nil || len(replies) > 0
		w.tally.Requests += count
		if count > 1 || sure && count == 0 && !w.forgotten[n] {
			w.fail("request %d has %d records", n, count)
		}
	}
}
