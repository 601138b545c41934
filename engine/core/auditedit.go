package core

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// maxAuditedJobs is how many jobs of one edit get their own audit entry. One more entry counts the rest.
	maxAuditedJobs = 100
	// maxAuditKeys limits the keys that one entry lists.
	maxAuditKeys = 50

	fileActor = "file edit"

	// The actions of an edit. It also uses the verbs for adding and removing a job.
	actionEdit      = "edit"
	actionFirstLoad = "first-load"
)

// editAudit records one change of the config in the audit log. It compares the new config with the store, so it also
// finds an edit that was made while the scheduler was stopped.
type editAudit struct {
	*step
	// previous is used only to name the keys that changed. It may be nil, or differ from what the store last had.
	previous *config.Config
	// isFirstLoad means that the store is new. Its jobs are then only counted.
	isFirstLoad bool
	// jobs counts the jobs that the edit has added, changed or removed.
	jobs int64
}

// settings records a change outside the jobs and listeners.
func (a *editAudit) settings() {
	stored := a.Ledger.SettingsDigest
	a.Ledger.SettingsDigest = a.Config.SettingsDigest()
	if stored == 0 || stored == a.Ledger.SettingsDigest {
		return
	}
	e := model.AuditEntry{Actor: fileActor, Action: actionEdit}
	if a.previous != nil && a.previous.SettingsDigest() == stored {
		e.Keys = limitAuditKeys(config.ChangedSettings(a.previous, a.Config))
	}
	a.addAuditEntry(e)
}

// define records a job's new definition. Call it before the job's record is updated.
func (a *editAudit) define(j *job, def *config.Job, renamed bool) {
	isNew := !renamed && (j.Digest == 0 || j.removed())
	if !isNew && j.Digest == def.Digest || !a.countJob() {
		return
	}
	e := model.AuditEntry{Actor: fileActor, Action: actionEdit, Job: def.Key}
	if isNew {
		e.Action = string(model.DoAddJob)
	} else if old := a.previousDefinition(j); old != nil {
		e.Keys = limitAuditKeys(config.ChangedKeys(old, def))
	}
	a.addAuditEntry(e)
}

// previousDefinition returns the definition that the job's record was made from, or nil if that is not known.
func (a *editAudit) previousDefinition(j *job) *config.Job {
	if a.previous == nil {
		return nil
	}
	for _, key := range append([]string{j.Key}, j.extra().formerKeys...) {
		if def := a.previous.Job(key); def != nil && def.Digest == j.Digest {
			return def
		}
	}
	return nil
}

// remove records that a job is no longer in the file. Call it before the job is marked as removed.
func (a *editAudit) remove(j *job) {
	if j.Digest != 0 && !j.removed() && a.countJob() {
		a.addAuditEntry(model.AuditEntry{Actor: fileActor, Action: string(model.DoRemoveJob), Job: j.Key})
	}
}

// countJob counts a job of the edit, and reports whether the job gets its own entry.
func (a *editAudit) countJob() bool {
	a.jobs++
	return !a.isFirstLoad && a.jobs <= maxAuditedJobs
}

// finish records the jobs that did not get their own entry.
func (a *editAudit) finish() {
	switch {
	case a.isFirstLoad:
		a.addAuditEntry(model.AuditEntry{Actor: fileActor, Action: actionFirstLoad, Count: a.jobs})
	case a.jobs > maxAuditedJobs:
		a.addAuditEntry(model.AuditEntry{Actor: fileActor, Action: actionEdit, Job: "*", IsGlob: true, Count: a.jobs - maxAuditedJobs})
	}
}

func limitAuditKeys(keys []string) []string {
	if len(keys) > maxAuditKeys {
		keys = slices.Concat(keys[:maxAuditKeys], []string{model.Plural(int64(len(keys)-maxAuditKeys), "more key")})
	}
	for i := range keys {
		keys[i] = shortenAuditText(keys[i])
	}
	return keys
}
