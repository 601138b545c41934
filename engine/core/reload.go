package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// reloader activates a new config. It visits only the jobs that differ from the previous config.
type reloader struct {
	*editor
	renamer   *renamer
	listeners *listeners
	repeater  *repeater
	// pending is the config that was active before a rollback. The next step applies it again, without emitting a
	// ConfigLoaded event.
	pending *config.Config
	// previous is the config that the next or the latest step replaces, or nil. The audit log compares the two. It is
	// kept until the step after that, because a rollback needs it.
	previous *config.Config
	// scanning is set while compileStaleJobs looks for added jobs and triggers that need recompiling. The scan is in
	// key order, and scannedThrough is the last job key that it visited.
	scanning       bool
	scannedThrough string
	// definitionsToCheck are the active config's jobs that replaceOldDefinitions has not visited yet.
	definitionsToCheck []*config.Job
}

// maxDefinitionChecksPerStep limits the jobs that replaceOldDefinitions visits in one step.
const maxDefinitionChecksPerStep = 2000

// update applies a step's new config, if it has one, and continues to recompile stale added jobs and triggers.
func (r *reloader) update(cfg *config.Config, booting bool) {
	next := cmp.Or(cfg, r.pending)
	if r.Config != nil {
		r.previous = nil
	}
	if next == nil && !r.hasWork() {
		return
	}
	if next != nil {
		r.apply(next, booting)
	}
	r.compileStaleTriggers()
	r.compileStaleJobs()
	r.replaceOldDefinitions()
	r.endEdit()
	if cfg != nil {
		r.emitLoaded(booting)
	}
}

// hasWork reports whether the next step must continue the work of a reload.
func (r *reloader) hasWork() bool {
	return r.scanning || len(r.staleTriggers) > 0 || len(r.definitionsToCheck) > 0
}

func (r *reloader) apply(cfg *config.Config, booting bool) {
	diff := config.Compare(r.Config, cfg)
	r.previous = cmp.Or(r.Config, r.previous)
	r.loading = r.Config == nil
	r.startup = booting && !r.Takeover
	r.Config = cfg
	r.pending = nil
	if diff.HasCopies || len(r.definitionsToCheck) > 0 {
		r.definitionsToCheck = cfg.Jobs
	}
	r.limits.configure()
	audit := editAudit{step: r.step, previous: r.previous, isFirstLoad: r.Ledger.Commit == 0}
	audit.settings()

	for _, def := range r.renamer.applyRenames(diff.Changed) {
		j := r.jobs.getOrAdd(def.Key)
		audit.define(j, def, r.renamed[j])
		// The file takes over a job that was added at run time with the same key.
		j.Added = nil
		j.Deleted = false
		r.defineJob(j, def)
		r.defineJoins(j)
	}
	for _, j := range r.jobsNotInFile(diff) {
		if j.added() {
			r.refreshAddedJob(j)
		} else {
			audit.remove(j)
			r.removeJob(j)
		}
	}
	audit.finish()
	if !r.loading && (diff.RecompileJobs || diff.RecompileTriggers) {
		r.scanning = true
		r.scannedThrough = ""
	}
	for j := range r.rows.owners.all() {
		r.rows.scanIfEdited(j)
	}
	r.listeners.rebuild()
	r.repeater.rebuild()
	r.pools.resize()
}

// jobsNotInFile returns the jobs that this reload removed from the file, sorted by key. When the first config is
// loaded, it returns every stored job that is not in the file.
func (r *reloader) jobsNotInFile(diff *config.Diff) (jobs []*job) {
	if r.loading {
		for j := range r.jobs.ordered.all() {
			if !j.active() {
				jobs = append(jobs, j)
			}
		}
		return jobs
	}
	for _, def := range diff.Removed {
		if j := r.jobs.byKey[def.Key]; j.active() { // A renamed job is inactive already.
			jobs = append(jobs, j)
		}
	}
	slices.SortFunc(jobs, func(a, b *job) int { return strings.Compare(a.Key, b.Key) })
	return jobs
}

// compileStaleJobs continues the scan of the jobs that were added at run time or have added triggers.
func (r *reloader) compileStaleJobs() {
	for r.scanning && r.mayCompile() {
		next := r.jobs.indexes[flagCompiled].page(r.scannedThrough, 1)
		if len(next) == 0 {
			r.scanning = false
			return
		}
		j := next[0]
		r.scannedThrough = j.Key
		r.compiled++
		switch {
		case j.added():
			r.refreshAddedJob(j)
		case j.active():
			r.defineJob(j, r.Config.Job(j.Key))
		}
	}
}

// replaceOldDefinitions gives unchanged jobs the active config's copies of their definitions. Otherwise both the old
// and the new copies would stay in memory.
func (r *reloader) replaceOldDefinitions() {
	count := min(len(r.definitionsToCheck), maxDefinitionChecksPerStep)
	for _, def := range r.definitionsToCheck[:count] {
		if j := r.jobs.byKey[def.Key]; j.def != def && j.rows == nil && def.CanReplace(j.def) {
			r.replaceDefinition(j, def)
		}
	}
	r.definitionsToCheck = r.definitionsToCheck[count:]
	if len(r.definitionsToCheck) == 0 {
		r.definitionsToCheck = nil // An empty slice would keep the list in memory.
	}
}

func (r *reloader) replaceDefinition(j *job, def *config.Job) {
	next := 0
	for t := range j.triggers.all() {
		// After an edit, the job's triggers may be in a different order. Some then keep their old definitions.
		if next < len(def.Triggers) && t.Def == j.def.Triggers[next] {
			t.Def = def.Triggers[next]
			next++
		}
	}
	if g := r.limits.groups.of(j); g != nil && g.firstDef == j.def {
		g.firstDef = def
	}
	j.def = def
}

func (r *reloader) emitLoaded(booting bool) {
	if !booting || !r.Takeover {
		r.emit(event.ConfigLoaded, "", "").Note = "the config is active, with " + model.Plural(int64(len(r.Config.Jobs)), "job")
	}
	if !booting {
		return
	}
	name := r.Config.Scheduler.Name
	kind, note := event.SchedulerStarted, name+" is running"
	if r.Epoch != 0 {
		kind, note = event.SchedulerLeading, r.Node+" is the leader of "+name
	}
	e := r.emit(kind, "", "")
	e.Node = r.Node
	e.Note = note
}
