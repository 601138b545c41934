package core

import (
	"cmp"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// maxOverviewItems bounds each list of an Overview.
	maxOverviewItems = 50
	// scanChunk is the Query.ScanLimit that AskInChunks sets. Visiting a job counts as 1 towards that limit. Building a
	// view of a job or trigger takes longer, and counts as viewCost.
	scanChunk = 10_000
	viewCost  = 5
)

// reader answers queries between steps.
type reader struct {
	*step
	tables
	editor   *editor
	repeater *repeater
}

// Answer answers a query without changing the state. Call it only between steps. Use AskInChunks for a listing that may
// visit many jobs.
func (s *State) Answer(q model.Query) model.Answer { return s.reader.answer(&q) }

// AskInChunks answers a query by calling the given function, which must call State.Answer. It splits a listing into
// queries that each visit a bounded number of jobs, so that the caller's loop can call Step between them.
func AskInChunks(q model.Query, ask func(model.Query) (model.Answer, error)) (model.Answer, error) {
	limit := q.Limit
	q.ScanLimit = scanChunk
	whole, err := ask(q)
	for err == nil && whole.ScannedThrough != "" {
		q.ScanAfter = whole.ScannedThrough
		room := limit - len(whole.Jobs) - len(whole.Keys)
		if limit > 0 {
			q.Limit = max(room, 1) // A Limit of 0 would mean no limit.
		}
		var chunk model.Answer
		chunk, err = ask(q)
		if err != nil || chunk.Refusal != nil {
			return chunk, err
		}
		if limit > 0 && room == 0 {
			whole.More = whole.More || len(chunk.Jobs)+len(chunk.Keys) > 0
		} else {
			whole.Jobs = append(whole.Jobs, chunk.Jobs...)
			whole.Keys = append(whole.Keys, chunk.Keys...)
			whole.More = chunk.More
		}
		whole.Total += chunk.Total
		whole.ScannedThrough = chunk.ScannedThrough
	}
	return whole, err
}

func (r *reader) answer(q *model.Query) model.Answer {
	if r.Config == nil {
		return model.Answer{Now: r.Now, Refusal: &model.Refusal{Kind: model.Conflict, Message: "the scheduler has no active config yet"}}
	}
	a := model.Answer{
		Now: r.Now, StartedAt: r.StartedAt, Standby: r.Ledger.Standby, Stopping: r.stopping,
		StandbyUntil: r.standbyUntil(), StandbyReason: r.Ledger.StandbyReason,
		Zone: r.Config.Scheduler.Timezone.String(), Horizon: r.Horizon(), MaxRuns: r.Config.History.MaxRuns,
	}
	switch named := r.jobs.named(q.Job); {
	case q.Overview:
		a.Overview = r.overview()
	case q.Check != nil && q.Check.Verb == model.DoRerun:
		a.Refusal = refusalOf(r.checkRerun(q.Check))
	case q.Check != nil:
		a.Refusal = refusalOf(r.editor.checkFromRun(q.Check))
	case q.Partition != "" && named != nil && named.extra().RenamedTo == "":
		r.answerPartition(named, q, &a)
	case !q.List && named != nil && named.extra().RenamedTo == "":
		a.Jobs = []model.JobView{r.viewSingleJob(named, q)}
	case !q.List && q.Job != "" && !strings.ContainsAny(q.Job, "*?["):
		a.Refusal = refusalOf(r.jobs.notFound(q.Job))
	default:
		r.list(q, &a)
	}
	return a
}

// list fills in a page of jobs, and the total number of matches. With a glob or a search, it must visit every candidate
// to count the matches, unless NoTotal is set. Otherwise the total comes from a counter, and list stops when the page is full.
func (r *reader) list(q *model.Query, a *model.Answer) {
	filter := newJobFilter(q)
	mustCount := !q.NoTotal && (q.Job != "" || q.Search != "" || len(q.Scope) > 0)
	visitedThrough := q.ScanAfter
	if !mustCount && q.ScanAfter == "" {
		visitedThrough = q.After
		if !q.NoTotal {
			a.Total = r.jobs.counts[filter.flag]
		}
	}
	cost := 0
	for j := range r.candidates(filter.flag).withPrefix(filter.glob.prefix, visitedThrough) {
		if q.ScanLimit > 0 && cost >= q.ScanLimit {
			a.ScannedThrough = visitedThrough
			return
		}
		cost++
		visitedThrough = j.Key
		if !filter.matches(j) {
			continue
		}
		if mustCount {
			a.Total++
		}
		if j.Key > q.After {
			cost += r.addToPage(j, q, a)
		}
		if a.More && !mustCount {
			return
		}
	}
}

// addToPage adds the job to the answer, or sets More if the page is full. It returns the cost of the views that it built.
func (r *reader) addToPage(j *job, q *model.Query, a *model.Answer) (cost int) {
	switch {
	case q.Limit > 0 && len(a.Jobs)+len(a.Keys) == q.Limit:
		a.More = true
	case q.KeysOnly:
		a.Keys = append(a.Keys, j.Key)
	default:
		a.Jobs = append(a.Jobs, r.viewJob(j, q, false))
		return viewCost + int(j.triggers.size)*(viewCost+q.Times) + len(j.fanOut())
	}
	return 0
}

// candidates returns the smallest index that includes all jobs that have the flag. It may include other jobs too.
func (r *reader) candidates(flag jobFlag) jobIndex {
	if flag == flagAdded || flag == flagHasAdded {
		flag = flagCompiled
	}
	return cmp.Or(r.jobs.indexes[flag], r.jobs.ordered)
}

// conditionFlag maps a query's condition to a flag. A condition that is not listed gives the zero value, flagActive.
var conditionFlag = map[model.Condition]jobFlag{
	model.IsFailing:  flagFailing,
	model.IsOverdue:  flagOverdue,
	model.IsPaused:   flagAnyPaused,
	model.IsRunning:  flagRunning,
	model.IsQueued:   flagQueued,
	model.IsAdded:    flagAdded,
	model.HasAdded:   flagHasAdded,
	model.HasOrphans: flagHasOrphans,
}

// jobFilter selects the jobs of a listing.
type jobFilter struct {
	glob  keyGlob
	flag  jobFlag
	scope model.Scope
	// words are the words of the search, in lower case.
	words []string
}

func newJobFilter(q *model.Query) jobFilter {
	return jobFilter{glob: newKeyGlob(q.Job), flag: conditionFlag[q.Only], scope: q.Scope, words: strings.Fields(strings.ToLower(q.Search))}
}

func (f *jobFilter) matches(j *job) bool {
	flags := j.indexed.flags
	if flags.has(flagHasOrphans) && j.Key == f.glob.pattern {
		flags |= 1<<flagActive | conditionFlags(j) // List a removed job that has orphaned work if the query gives its exact key.
	}
	if !flags.has(f.flag) || !f.glob.matches(j.Key) || !f.scope.Includes(j.Key, j.IsListener) {
		return false
	}
	for _, word := range f.words {
		found := strings.Contains(strings.ToLower(j.Key), word) || j.active() && strings.Contains(strings.ToLower(j.def.Description), word)
		if !found {
			return false
		}
	}
	return true
}

func (r *reader) overview() *model.Overview {
	jobs := r.jobs
	o := &model.Overview{
		Name: r.Config.Scheduler.Name, Node: r.Node, StartedAt: r.StartedAt, Standby: r.Ledger.Standby, Stopping: r.stopping,
		Members: r.pools.members, Unfinished: int(jobs.unfinished),
		Jobs: jobs.counts[flagActive], Paused: jobs.counts[flagPaused], Failing: jobs.counts[flagFailing], Overdue: jobs.counts[flagOverdue],
		Queued: jobs.queued, OrphanedRequests: jobs.orphanedRequests, OrphanedTriggers: jobs.orphanedTriggers,
	}
	behind := r.countBehindContenders()
	countWaiting := func(queue *heap[*waiter]) int { return r.limits.groups.countWaiting(queue) + behind[queue] }
	o.Limits = r.limits.views(countWaiting)
	o.LastOutage = r.Ledger.LastOutage
	o.Undelivered = r.repeater.undelivered
	o.UndeliveredAlerts = r.repeater.listUndelivered(maxOverviewItems)
	o.Stuck = jobs.counts[flagStuck]
	for _, j := range jobs.indexes[flagStuck].page("", maxOverviewItems) {
		o.StuckRuns = r.appendStuckRun(o.StuckRuns, j)
		for p := range j.partitionsInMemory() {
			o.StuckRuns = r.appendStuckRun(o.StuckRuns, p)
		}
	}
	noTimes := &model.Query{}
	for _, j := range jobs.failures.first(maxOverviewItems) {
		o.FailingJobs = append(o.FailingJobs, r.viewJob(j, noTimes, false))
	}
	for _, j := range jobs.indexes[flagOverdue].page("", maxOverviewItems) {
		o.OverdueJobs = append(o.OverdueJobs, r.viewJob(j, noTimes, false))
	}
	for _, j := range jobs.indexes[flagAnyPaused].page("", maxOverviewItems) {
		o.PausedJobs = append(o.PausedJobs, r.viewJob(j, noTimes, false))
	}
	for _, j := range jobs.indexes[flagHasOrphans].page("", maxOverviewItems) {
		o.Orphans = append(o.Orphans, j.orphans())
	}
	o.Next = r.listUpcoming()
	for _, run := range r.runs.byAge.first(maxOverviewItems) {
		o.Runs = append(o.Runs, run.record)
	}
	for _, p := range r.pools.all {
		o.Pools = append(o.Pools, model.PoolView{
			Name: p.name, Size: p.size, Running: len(p.runs), Waiting: r.pools.countWaiting(p, countWaiting), Holders: p.holders(maxOverviewItems),
		})
	}
	return o
}

// appendStuckRun appends the stuck run of a job or partition, if it has one and the list has room.
func (r *reader) appendStuckRun(list []model.Run, j *job) []model.Run {
	if run := r.runs.byID[j.health().Blocking.Run]; run != nil && j.health().Blocking.Stuck && len(list) < maxOverviewItems {
		return append(list, run.record)
	}
	return list
}
