package core

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/google/btree"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// jobTable holds the jobs, and the counters and indexes that let queries avoid visiting every job.
type jobTable struct {
	*step
	byKey   map[string]*job
	ordered jobIndex
	// expiring are the jobs that are removed, or that have a removed or finished trigger. The sweeper visits them.
	expiring           jobIndex
	withPausedTriggers jobIndex
	// pendingPartitions have been read or created, and have not been activated yet.
	pendingPartitions []*job
	// addRows is rowTable.of.
	addRows func(*job) *jobRows

	// The remaining fields are updated at the end of each step.

	// pauseEnds holds the jobs that have a timed pause, ordered by the first end.
	pauseEnds heap[*job]
	// counts has the number of jobs with each flag. indexes lists those jobs, but only for some flags.
	counts  [flagCount]int
	indexes [flagCount]jobIndex
	// failures holds the failing jobs, the latest failure first.
	failures heap[*job]
	// These are sums over all jobs.
	unfinished, queued, orphanedRequests int64
	orphanedTriggers                     int
}

// jobFlag is a property of a job that the table counts.
type jobFlag uint8

const (
	// The flags from flagActive through flagHasAdded are set only for active jobs.
	flagActive jobFlag = iota
	flagFailing
	flagOverdue
	flagPaused // The job or all of its triggers are paused.
	flagStuck
	flagAnyPaused // The job or one of its triggers is paused.
	flagRunning
	flagQueued
	flagAdded
	flagHasAdded
	flagHasOrphans
	// flagCompiled marks a job that was added at run time, or has had added triggers. The core itself compiles the
	// definitions of such jobs and triggers.
	flagCompiled
	flagCount
)

type jobFlags uint16

func (f jobFlags) has(flag jobFlag) bool { return f&(1<<flag) != 0 }

func (f *jobFlags) set(flag jobFlag, value bool) {
	if value {
		*f |= 1 << flag
	}
}

// jobCounts is one job's share of the table's counters.
type jobCounts struct {
	flags      jobFlags
	unfinished int32
	queued     int64
}

// orphanCounts is one job's share of the table's counts of orphaned work.
type orphanCounts struct {
	requests int64
	triggers int
}

func countsOf(j *job) (c jobCounts) {
	if j.forgotten {
		return c
	}
	if j.partition != nil {
		c.flags.set(flagStuck, j.active() && j.health().Blocking.Stuck)
		return c
	}
	own := &j.rowsOrEmpty().Partitions
	c.queued = j.Queued + own.Queued
	c.unfinished = int32(len(j.runs)) + int32(own.Unfinished)
	c.flags.set(flagCompiled, j.added() || j.triggers.hadAdded || j.rows != nil)
	c.flags.set(flagHasOrphans, j.hasOrphans())
	if j.active() {
		c.flags |= 1<<flagActive | conditionFlags(j)
	}
	return c
}

// conditionFlags returns the flags that are counted only for active jobs.
func conditionFlags(j *job) (f jobFlags) {
	rows := j.rowsOrEmpty()
	partitions := &rows.allPartitions
	f.set(flagFailing, j.Failing || partitions.Failing > 0)
	f.set(flagOverdue, j.Overdue || partitions.Overdue > 0)
	f.set(flagPaused, j.Paused || j.active() && j.allTriggersPaused())
	f.set(flagStuck, j.health().Blocking.Stuck)
	f.set(flagAnyPaused, j.Paused || j.hasPausedTrigger() || partitions.Paused > 0)
	f.set(flagRunning, len(j.runs) > 0 || partitions.Unfinished > 0)
	f.set(flagQueued, j.Queued+partitions.Queued > 0)
	f.set(flagAdded, j.Added != nil)
	f.set(flagHasAdded, j.Added != nil || j.triggers.hadAdded || rows.allTriggers.Stored > 0)
	return f
}

func newJobTable(step *step, capacity int) *jobTable {
	t := &jobTable{
		step: step, byKey: make(map[string]*job, capacity),
		ordered: newJobIndex(), expiring: newJobIndex(), withPausedTriggers: newJobIndex(),
	}
	// Flags that change with every run have no index, because updating it would slow every run down.
	for _, flag := range []jobFlag{flagFailing, flagOverdue, flagAnyPaused, flagStuck, flagHasOrphans, flagCompiled} {
		t.indexes[flag] = newJobIndex()
	}
	return t
}

func (t *jobTable) load(record *model.JobRecord) *job {
	j := t.getOrAdd(record.Key)
	j.setRecord(record)
	if j.partition != nil {
		j.partition.stored = true
		j.partition.lastStart = storedTurn(record)
	}
	t.loadPauses(j)
	return j
}

// getOrAdd returns the job with that key. A new job has no definition.
// Call it for a partition only if that partition is in memory or is known not to be in the store.
func (t *jobTable) getOrAdd(key string) *job {
	j := t.byKey[key]
	if j != nil {
		return j
	}
	j = &job{Key: key}
	t.byKey[key] = j
	parentKey, name := model.SplitPartitionKey(key)
	if name == "" {
		t.ordered.add(j)
		return j
	}
	j.partition = &partition{parent: t.getOrAdd(parentKey), name: name}
	t.addRows(j.partition.parent).partitions.add(j)
	t.markPending(j)
	return j
}

// markPending has a partition activated.
func (t *jobTable) markPending(p *job) {
	if !p.partition.pending {
		p.partition.pending = true
		t.pendingPartitions = append(t.pendingPartitions, p)
	}
}

// named returns the job with a key that a caller has given, or nil. It never returns a partition.
func (t *jobTable) named(key string) *job {
	if j := t.byKey[key]; j != nil && j.partition == nil {
		return j
	}
	return nil
}

// current returns the job that a former key was renamed to. It returns any other job unchanged.
func (t *jobTable) current(j *job) *job { return cmp.Or(t.byKey[j.extra().RenamedTo], j) }

// withPartitions yields all jobs, each followed by its partitions that are in memory.
func (t *jobTable) withPartitions() iter.Seq[*job] {
	return func(yield func(*job) bool) {
		for j := range t.ordered.all() {
			if !yield(j) {
				return
			}
			if j.rows != nil && slices.ContainsFunc(slices.Collect(j.rows.partitions.all()), func(p *job) bool { return !yield(p) }) {
				return
			}
		}
	}
}

// getActive returns the active job with that key, or a refusal.
func (t *jobTable) getActive(key string) (*job, error) {
	if j := t.named(key); j != nil && j.active() {
		return j, nil
	}
	return nil, t.notFound(key)
}

// notFound returns the refusal for a key that names no active job. It does not suggest a similar key, because that
// would mean reading all keys. The engine's caller can do so.
func (t *jobTable) notFound(key string) error {
	if current := t.currentKey(key); current != key {
		return model.Refuse(model.NotFound, "the job %q was renamed to %q", key, current)
	}
	return &model.Refusal{Kind: model.NotFound, UnknownJob: key, Message: fmt.Sprintf("no job named %q; `sidereal jobs` lists them", key)}
}

// currentKey returns the new key of a job that was renamed from the given key. Any other key is returned unchanged.
func (t *jobTable) currentKey(key string) string {
	if j := t.named(key); j != nil && j.extra().RenamedTo != "" {
		return j.extra().RenamedTo
	}
	return key
}

// movingFrom lists the job's former keys under which the store still has some of its data.
func (t *jobTable) movingFrom(j *job) (keys []string) {
	for _, key := range j.extra().formerKeys {
		if t.byKey[key].Moving {
			keys = append(keys, key)
		}
	}
	return keys
}

// matching yields the active jobs that a key or a glob names, and whose keys are greater than after.
// A glob does not match listeners.
func (t *jobTable) matching(pattern, after string) iter.Seq[*job] {
	return func(yield func(*job) bool) {
		if j := t.named(pattern); j != nil && j.active() {
			if j.Key > after {
				yield(j)
			}
			return
		}
		glob := newKeyGlob(pattern)
		if pattern == "" || glob.literal() {
			return
		}
		for j := range t.ordered.withPrefix(glob.prefix, after) {
			if j.active() && !j.IsListener && glob.matches(j.Key) && !yield(j) {
				return
			}
		}
	}
}

// forget deletes a job from memory and from the store.
func (t *jobTable) forget(j *job) {
	if j.partition != nil {
		j.partition.discarded = true
		t.touchJob(j)
		return
	}
	t.drop(j)
	t.batch.Changes.ForgottenJobs = append(t.batch.Changes.ForgottenJobs, j.Key)
}

// drop takes a job out of memory.
func (t *jobTable) drop(j *job) {
	delete(t.byKey, j.Key)
	if j.partition != nil {
		j.partition.parent.rows.partitions.remove(j)
	} else {
		t.ordered.remove(j)
	}
	t.expiring.remove(j)
	t.withPausedTriggers.remove(j)
	j.forgotten = true
	t.indexPauseEnd(j)
	t.touchJob(j)
}

// reindex updates the counters, the indexes and the stored pauses for a job that the step has changed.
func (t *jobTable) reindex(j *job) {
	t.reindexPausesIfChanged(j)
	old, current := j.indexed, countsOf(j)
	j.indexed = current
	t.unfinished += int64(current.unfinished - old.unfinished)
	t.queued += current.queued - old.queued
	if (old.flags | current.flags).has(flagHasOrphans) {
		t.recountOrphans(j)
	}
	changed := old.flags ^ current.flags
	for flag := jobFlag(0); changed>>flag != 0; flag++ {
		if changed.has(flag) {
			t.updateFlag(j, flag, current.flags.has(flag))
		}
	}
	t.indexFailure(j)
}

func (t *jobTable) recountOrphans(j *job) {
	var current orphanCounts
	if j.indexed.flags.has(flagHasOrphans) {
		current = orphanCounts{requests: j.orphanedRequests(), triggers: j.orphanedTriggers()}
	}
	indexed := &j.editExtra().indexedOrphans
	t.orphanedRequests += current.requests - indexed.requests
	t.orphanedTriggers += current.triggers - indexed.triggers
	*indexed = current
}

func (t *jobTable) indexFailure(j *job) {
	if !j.indexed.flags.has(flagFailing) {
		if j.health().failure != nil {
			j.health().failure.remove()
			j.editHealth().failure = nil
		}
		return
	}
	if j.health().failure == nil {
		j.editHealth().failure = &handle[*job]{item: j}
	}
	view := model.JobView{JobRecord: j.record()}
	j.addPartitionHealth(&view)
	last, _ := view.LastOutcome()
	t.failures.put(j.health().failure, rank{at: -last.At.UnixMilli(), tieBreak: int64(last.Run)})
}

func (t *jobTable) updateFlag(j *job, flag jobFlag, gained bool) {
	index := t.indexes[flag]
	hasIndex := index != jobIndex{}
	if gained {
		t.counts[flag]++
		if hasIndex {
			index.add(j)
		}
	} else {
		t.counts[flag]--
		if hasIndex {
			index.remove(j)
		}
	}
}

// jobIndex is a set of jobs, ordered by key. It must not be changed during an iteration.
type jobIndex struct {
	*btree.BTreeG[indexedJob]
}

// indexedJob stores a copy of the job's key, so that a search need not dereference the job pointers.
type indexedJob struct {
	key string
	job *job
}

func newJobIndex() jobIndex {
	const degree = 32
	return jobIndex{btree.NewG(degree, func(a, b indexedJob) bool { return a.key < b.key })}
}

func (x jobIndex) add(j *job) { x.ReplaceOrInsert(indexedJob{j.Key, j}) }

func (x jobIndex) remove(j *job) { x.Delete(indexedJob{key: j.Key}) }

// set adds or removes the job.
func (x jobIndex) set(j *job, present bool) {
	if present {
		x.add(j)
	} else {
		x.remove(j)
	}
}

func (x jobIndex) all() iter.Seq[*job] { return x.withPrefix("", "") }

// withPrefix yields, in order, the jobs whose keys have the prefix. It skips keys that are not greater than `after`.
func (x jobIndex) withPrefix(prefix, after string) iter.Seq[*job] {
	return func(yield func(*job) bool) {
		x.AscendGreaterOrEqual(indexedJob{key: max(prefix, after)}, func(item indexedJob) bool {
			return item.key == after || strings.HasPrefix(item.key, prefix) && yield(item.job)
		})
	}
}

// page returns at most `limit` jobs in key order, starting with the first key that is greater than `after`.
func (x jobIndex) page(after string, limit int) (jobs []*job) {
	for j := range x.withPrefix("", after) {
		if len(jobs) == limit {
			break
		}
		jobs = append(jobs, j)
	}
	return jobs
}

// keyGlob is a glob with its literal prefix, which narrows a search. The empty glob matches every key.
type keyGlob struct {
	pattern, prefix string
	// suffix is the literal end of the glob. Comparing it is much faster than matching the glob.
	suffix string
	// anySuffix means that every key with the prefix matches.
	anySuffix bool
}

func newKeyGlob(pattern string) keyGlob {
	prefix := pattern
	if i := strings.IndexAny(pattern, `*?[\`); i >= 0 {
		prefix = pattern[:i]
	}
	suffix := pattern[strings.LastIndexAny(pattern, `*?]\`)+1:]
	return keyGlob{pattern: pattern, prefix: prefix, suffix: suffix, anySuffix: pattern == "" || pattern == prefix+"*"}
}

// literal reports whether the glob matches only itself.
func (g keyGlob) literal() bool { return g.pattern != "" && g.prefix == g.pattern }

func (g keyGlob) matches(key string) bool {
	return strings.HasPrefix(key, g.prefix) && strings.HasSuffix(key, g.suffix) && (g.anySuffix || config.MatchGlob(g.pattern, key))
}
