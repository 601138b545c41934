package core

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// limit is a named limit, which jobs share across all nodes. A run holds its limits while it is assigned to a node.
type limit struct {
	table *limitTable
	name  string
	// def is zero if the active config does not declare the limit.
	def     config.Limit
	holders map[*run]struct{}
	// heldMessage caches the message that names the holders. It is empty after a change.
	heldMessage string
	starts      startLog
	// pendingStarts counts the holders whose job may not have started yet. Each uses up one start of the rate in advance.
	pendingStarts int
	// waiting and reservations are described in limitqueue.go.
	waiting      heap[*waiter]
	reservations []reservation
	// contended means that the limit is in limitTable.contended.
	contended bool
}

// room returns how many more runs the limit allows now. It is negative if a reload has lowered the limit.
func (l *limit) room() int {
	if l.def == (config.Limit{}) {
		return 0 // An added job that still names the limit is about to be disabled.
	}
	return min(l.roomUnderMax(), l.roomUnderRate())
}

func (l *limit) roomUnderMax() int {
	if l.def.Max == 0 {
		return math.MaxInt
	}
	return l.def.Max - len(l.holders)
}

func (l *limit) roomUnderRate() int {
	rate := l.def.Rate
	if rate.Count == 0 {
		return math.MaxInt
	}
	l.starts.expire(l.table.Now, rate.Per)
	return rate.Count - l.starts.count - l.pendingStarts
}

// describeFull explains why the limit blocks a run. The text goes in the record of a scheduled time that was missed
// for that reason.
func (l *limit) describeFull() string {
	const maxNamed = 10
	switch {
	case l.roomUnderMax() <= 0:
		if l.heldMessage == "" {
			l.heldMessage = fmt.Sprintf("the limit %s was held by %s", l.name, strings.Join(l.holderKeys(maxNamed), ", "))
		}
		return l.heldMessage
	case l.roomUnderRate() <= 0:
		return fmt.Sprintf("the limit %s had reached its rate of %s", l.name, l.def.Rate)
	case len(l.reservations) > 0:
		return fmt.Sprintf("the limit %s was reserved for %s, which was ahead in the queue", l.name, l.reservations[0].waiter.job.root().Key)
	}
	return fmt.Sprintf("the limit %s was not available", l.name)
}

// holderKeys returns the sorted keys of at most n jobs that hold the limit.
func (l *limit) holderKeys(n int) (keys []string) {
	for r := range l.holders {
		keys = append(keys, r.record.Job)
	}
	return firstDistinct(keys, n)
}

func (l *limit) view(count func(*heap[*waiter]) int) model.LimitView {
	v := model.LimitView{
		Name: l.name, Max: l.def.Max, RateCount: l.def.Rate.Count, RatePeriod: l.def.Rate.Per,
		Running: len(l.holders), Waiting: count(&l.waiting), Holders: l.holderKeys(maxOverviewItems),
	}
	var first heap[*waiter]
	for _, queue := range l.table.groups.withGroups(&l.waiting) {
		for _, w := range queue.first(maxOverviewItems) {
			first.put(&handle[*waiter]{item: w}, w.queued.rank())
		}
	}
	for _, w := range first.first(maxOverviewItems) {
		if key := w.job.root().Key; !slices.Contains(v.Waiters, key) {
			v.Waiters = append(v.Waiters, key)
		}
	}
	return v
}

// limitTable holds the named limits.
type limitTable struct {
	*step
	pools  *poolTable
	byName map[string]*limit
	groups waiterGroups
	// contended are the limits that have waiters or reservations.
	contended []*limit
	// nextWake is when a rate next allows a waiter to start, or zero.
	nextWake time.Time
	// justStarted are the limits that have counted a start in the latest step.
	justStarted []*limit
	// recentlyStarted are the limits that are or will be in Ledger.RecentStarts.
	recentlyStarted []*limit
	// ledgerOutdated means that a start has been counted or confirmed since Ledger.RecentStarts was written.
	ledgerOutdated bool
}

func newLimitTable(step *step, pools *poolTable) *limitTable {
	t := &limitTable{step: step, pools: pools, byName: map[string]*limit{}}
	t.groups.byKey = map[groupKey]*waiterGroup{}
	for _, stored := range step.Ledger.RecentStarts {
		l := t.getOrAdd(stored.Limit)
		l.starts.load(stored.Starts)
		t.recentlyStarted = append(t.recentlyStarted, l)
	}
	return t
}

func (t *limitTable) getOrAdd(name string) *limit {
	l := t.byName[name]
	if l == nil {
		l = &limit{table: t, name: name, holders: map[*run]struct{}{}}
		t.byName[name] = l
	}
	return l
}

// configure sets the limits from the active config. A limit that was removed is kept while it is in use.
func (t *limitTable) configure() {
	t.groups.dropUnused()
	for name := range t.Config.Limits {
		t.getOrAdd(name)
	}
	for name, l := range t.byName {
		def, declared := t.Config.Limits[name]
		l.def = def
		if !declared && len(l.holders) == 0 && !l.contended && l.starts.isEmpty() {
			delete(t.byName, name)
		}
	}
}

// haveRoom reports whether each limit of the job allows one more run.
func (t *limitTable) haveRoom(j *job) bool {
	return !slices.ContainsFunc(j.def.Limits, func(name string) bool { return t.getOrAdd(name).room() <= 0 })
}

// acquire makes the run a holder of the named limits that it does not hold yet. It reports whether there were any.
func (t *limitTable) acquire(r *run, names []string) (changed bool) {
	for _, name := range names {
		l := t.getOrAdd(name)
		if _, held := l.holders[r]; held {
			continue
		}
		l.holders[r] = struct{}{}
		l.heldMessage = ""
		if r.startPending {
			l.pendingStarts++
		}
		r.limits = append(r.limits, l)
		if !slices.Contains(r.detail.Limits, name) {
			r.detail.Limits = append(slices.Clip(r.detail.Limits), name)
		}
		changed = true
	}
	return changed
}

// holdsItsLimits reports whether the run holds each limit of its job, and none of those is exceeded.
func (r *run) holdsItsLimits() bool {
	for _, name := range r.job.def.Limits {
		i := slices.IndexFunc(r.limits, func(l *limit) bool { return l.name == name })
		if i < 0 || r.limits[i].room() < 0 {
			return false
		}
	}
	return true
}

// holdsLimitWithMax reports whether the run holds a limit that has a max.
func (r *run) holdsLimitWithMax() bool {
	return slices.ContainsFunc(r.limits, func(l *limit) bool { return l.def.Max > 0 })
}

// holdsLimitWithRate reports whether the run holds a limit that has a rate.
func (r *run) holdsLimitWithRate() bool {
	return slices.ContainsFunc(r.limits, func(l *limit) bool { return l.def.Rate.Count > 0 })
}

// stopAwaitingConfirmation counts the run's start now, if its node has claimed it. Otherwise the claim will count it.
func (r *run) stopAwaitingConfirmation() {
	r.detail.AwaitsConfirmation = false
	if r.state == runRunning {
		r.endPendingStart(true)
	}
}

// endPendingStart gives back the start that the run has used up in advance. If started is true, it counts a start now.
func (r *run) endPendingStart(started bool) {
	if !r.startPending {
		return
	}
	r.startPending = false
	for _, l := range r.limits {
		l.pendingStarts--
		// In an engine's first step, the limits have no definitions yet.
		mayHaveRate := l.def.Rate.Count > 0 || l.def == (config.Limit{})
		if started && mayHaveRate {
			l.table.countStart(l)
		}
	}
}

func (r *run) releaseLimits() {
	// A node may have started an offered run without the leader's knowledge.
	r.endPendingStart(r.state == runOffered || r.detail.AwaitsConfirmation)
	r.detail.AwaitsConfirmation = false
	for _, l := range r.limits {
		delete(l.holders, r)
		l.heldMessage = ""
	}
	r.limits = nil
	r.detail.Limits = nil
}

func (t *limitTable) countStart(l *limit) {
	if l.starts.isEmpty() {
		t.recentlyStarted = append(t.recentlyStarted, l)
	}
	if l.starts.unconfirmed == 0 {
		t.justStarted = append(t.justStarted, l)
	}
	l.starts.add()
	t.ledgerOutdated = true
}

// confirmStarts records the starts of the previous step at the current time. Those runs began only after that step's
// commit. With the earlier time, a slow commit would bring them too close to the next starts.
func (t *limitTable) confirmStarts() {
	for _, l := range t.justStarted {
		l.starts.confirm(t.Now, l.def.Rate.Per)
		t.ledgerOutdated = true
	}
	t.justStarted = reuse(t.justStarted)
}

// keepConfirmedStarts is called on a table that replaces old after a rollback. The store has the time at which each start
// was decided, but only old knows when its run began.
func (t *limitTable) keepConfirmedStarts(old *limitTable) {
	for _, l := range t.recentlyStarted {
		if previous := old.byName[l.name]; previous != nil && len(previous.starts.stored) > 0 {
			l.starts.replaceWithConfirmed(&previous.starts)
			t.ledgerOutdated = true
		}
	}
}

// saveStarts writes the recent starts to the Ledger. A step that starts a run is always committed. The confirmed time
// of that start is stored with the next commit.
func (t *limitTable) saveStarts() {
	if !t.ledgerOutdated {
		return
	}
	t.ledgerOutdated = false
	t.Ledger.RecentStarts = nil
	t.recentlyStarted = slices.DeleteFunc(t.recentlyStarted, func(l *limit) bool {
		l.starts.expireStored(t.Now, l.def.Rate.Per)
		return l.starts.isEmpty()
	})
	for _, l := range t.recentlyStarted {
		t.Ledger.RecentStarts = append(t.Ledger.RecentStarts, model.LimitStarts{Limit: l.name, Starts: l.starts.toStore(t.Now)})
	}
}

// describeFull explains the first limit that would block a new run of the job. It returns "" if there is none.
func (t *limitTable) describeFull(j *job) string {
	for _, name := range j.def.Limits {
		l := t.byName[name]
		if l == nil {
			continue
		}
		byOthers := slices.DeleteFunc(slices.Clone(l.reservations), func(r reservation) bool { return r.waiter.job.root() == j.root() })
		if l.room() <= len(byOthers) {
			return l.describeFull()
		}
	}
	return ""
}

// views describes the declared limits, ordered by name.
func (t *limitTable) views(count func(*heap[*waiter]) int) (views []model.LimitView) {
	for name := range t.Config.Limits {
		views = append(views, t.byName[name].view(count))
	}
	slices.SortFunc(views, func(a, b model.LimitView) int { return strings.Compare(a.Name, b.Name) })
	return views
}
