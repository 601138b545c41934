package core

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A rename has two parts. The step that applies the config moves all that the
// core holds in memory. Later steps move the stored requests, history and seen
// files a page at a time (see move.go), since there may be millions.

// renameJobs carries out the renames that the config asks for, and those that it reverts.
func (r *reload) renameJobs() {
	var inConfig map[string]bool
	for _, def := range r.cfg.Jobs {
		own := r.jobs[def.Key]
		reverted := own != nil && own.RenamedTo != ""
		if len(def.RenamedFrom) == 0 && !reverted {
			continue
		}
		if inConfig == nil {
			inConfig = keysOf(r.cfg)
		}
		sources := []string{r.currentKey(def.Key)}
		for _, key := range def.RenamedFrom {
			sources = append(sources, r.currentKey(key))
		}
		if reverted {
			r.reuseKey(own)
		}
		for _, key := range sources {
			from, claimant := r.jobs[key], r.cfg.Renamed(key)
			if from != nil && from.RenamedTo == "" && !inConfig[key] && (claimant == nil || claimant == def) {
				r.rename(from, r.job(def.Key), def)
			}
		}
	}
}

func keysOf(cfg *config.Config) map[string]bool {
	keys := make(map[string]bool, len(cfg.Jobs))
	for _, def := range cfg.Jobs {
		keys[def.Key] = true
	}
	return keys
}

// reuseKey makes the former key of a renamed job free for a job again.
func (s *State) reuseKey(j *job) {
	s.unlinkFormerKey(j)
	delete(s.moving, j.Key)
	j.JobRecord = model.JobRecord{Key: j.Key, Queued: j.Queued}
	s.saveJob(j)
}

func (s *State) unlinkFormerKey(j *job) {
	if to := s.jobs[j.RenamedTo]; to != nil {
		to.formerKeys = slices.DeleteFunc(to.formerKeys, func(key string) bool { return key == j.Key })
	}
}

// rename moves a job to another key. That key may have been in use for a while
// already, if renamed_from was added in a later edit. The two are then merged.
func (r *reload) rename(from, to *job, def *config.Job) {
	note := from.Key + " was renamed to " + to.Key
	newer, older := to, from
	if to.Digest == 0 || !to.RemovedAt.IsZero() && (from.RemovedAt.IsZero() || from.RemovedAt.After(to.RemovedAt)) {
		newer, older = from, to
	}
	if newer.data != nil && older.data != nil {
		note += "; both had a state, and that of " + newer.Key + " is kept"
	}
	r.dropDuplicateTriggers(older, newer)
	r.mergeState(from, to, newer, older)
	r.moveTriggers(from, to)
	r.moveRuns(from, to)
	r.relabelFollowers(from.Key, def)

	from.def = nil
	from.JobRecord = model.JobRecord{Key: from.Key, Digest: from.Digest, Queued: from.Queued, RemovedAt: r.now, Moving: true}
	for _, key := range append(from.formerKeys, from.Key) {
		former := r.jobs[key]
		former.RenamedTo = to.Key
		to.formerKeys = append(to.formerKeys, key)
		r.saveJob(former)
	}
	from.formerKeys = nil
	r.rearm(from)
	r.lingering[from.Key] = from
	r.moving[from.Key] = from
	if r.renamed == nil {
		r.renamed = map[*job]bool{}
	}
	r.renamed[to] = true
	r.news.addNote(event.JobChanged, to.Key, note)
}

// dropDuplicateTriggers forgets the triggers of older that newer has too.
func (r *reload) dropDuplicateTriggers(older, newer *job) {
	identity := func(t *trigger) [2]string {
		if t.Added != nil {
			return [2]string{t.Name}
		}
		return [2]string{t.Name, t.Schedule + " " + t.Calendar}
	}
	kept := make(map[[2]string]bool, len(newer.triggers))
	for _, t := range newer.triggers {
		kept[identity(t)] = true
	}
	for _, t := range slices.Clone(older.triggers) {
		if !kept[identity(t)] || t.spec == nil && !r.recall(t) {
			continue
		}
		if !t.removed() {
			t.RemovedAt = r.now
		}
		r.skipOwedAtRemoval(t)
		r.forgetTrigger(t)
	}
}

// mergeState gives to the health and the state of the newer job, and the pauses of both.
func (r *reload) mergeState(from, to, newer, older *job) {
	merged, data := newer.JobRecord, newer.data
	if data == nil && older.data != nil {
		data = older.data
		merged.StateVersion = older.StateVersion
	}
	if merged.LastSuccess.IsZero() {
		merged.LastSuccess = older.LastSuccess
	}
	merged.PausedByHand = merged.PausedByHand || older.PausedByHand
	merged.PausedTriggers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(merged.PausedTriggers, older.PausedTriggers))))
	merged.ForgottenUntil = later(merged.ForgottenUntil, older.ForgottenUntil)
	merged.Key = to.Key
	merged.Queued = to.Queued

	to.JobRecord = merged
	to.data = data
	to.def = nil // So that it is defined again.
	from.data = nil
	r.saveJob(to)
	r.out.Changes.UserStates = append(r.out.Changes.UserStates, model.UserState{Job: from.Key}, model.UserState{Job: to.Key, JSON: data})
}

func (r *reload) moveTriggers(from, to *job) {
	for _, t := range from.triggers {
		t.waiter.rest()
		t.Job = to.Key
		to.attach(t)
		r.save(t)
	}
	from.triggers = nil
	from.returning = 0
}

func (r *reload) moveRuns(from, to *job) {
	for _, run := range from.runs {
		run.rest()
		run.job = to
		run.index = len(to.runs)
		run.record.Job = to.Key
		to.runs = append(to.runs, run)
		r.writeRun(run)
	}
	to.executing += from.executing
	from.runs = nil
	from.executing = 0
}

// relabelFollowers keeps the pause of an unnamed after trigger, whose label holds the job's key.
func (r *reload) relabelFollowers(oldKey string, renamed *config.Job) {
	if r.pausedAfter == nil {
		r.pausedAfter = []*job{}
		for _, key := range slices.Sorted(maps.Keys(r.jobs)) {
			if j := r.jobs[key]; len(j.PausedTriggers) > 0 {
				r.pausedAfter = append(r.pausedAfter, j)
			}
		}
	}
	for _, j := range r.pausedAfter {
		if j.RenamedTo != "" {
			j = r.jobs[j.RenamedTo]
		}
		for _, label := range j.PausedTriggers {
			rest, found := strings.CutPrefix(label+" ", "after "+oldKey+" ")
			if found {
				r.markPaused(j, label, false)
				r.markPaused(j, strings.TrimSpace("after "+renamed.Key+" "+rest), true)
			}
		}
	}
}

// currentKey returns the key that a job has now, given one that it may have had before.
func (s *State) currentKey(key string) string {
	if j := s.jobs[key]; j != nil && j.RenamedTo != "" {
		return j.RenamedTo
	}
	return key
}

// KeyOwners returns a function that lists the job keys under which the store may
// have a request of a job, the likeliest first. next is the config that the next
// step will be given, or nil.
func (s *State) KeyOwners(next *config.Config) func(job string) []string {
	if next == nil {
		next = s.next
	}
	var pending map[string][]string
	if next != nil {
		pending = next.Renames()
	}
	return func(job string) (owners []string) {
		for _, key := range append([]string{job}, pending[job]...) {
			key = s.currentKey(key)
			if slices.Contains(owners, key) {
				continue
			}
			owners = append(owners, key)
			if j := s.jobs[key]; j != nil {
				owners = append(owners, j.formerKeys...)
			}
		}
		return owners
	}
}

// keepsFormerKey reports whether a renamed job's former key must still be remembered.
func (s *State) keepsFormerKey(j *job, horizon time.Time) bool {
	return j.Moving || !j.RemovedAt.Before(horizon) || s.cfg.Renamed(j.Key) != nil
}
