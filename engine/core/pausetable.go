package core

import (
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// This file stores the pauses that commands have set. In it, a label is a trigger's label, or wholeJob.

const wholeJob = ""

// pauseDetails is the in-memory form of JobRecord.Pauses.
type pauseDetails struct {
	byLabel map[string][]model.Pause
	// firstEnd is the job's entry in jobTable.pauseEnds.
	firstEnd handle[*job]
}

// pausesOf returns a copy of the pauses that commands have set on the job or on one of its triggers.
func (j *job) pausesOf(label string) []model.Pause {
	if t := j.pagedTrigger(label); t != nil {
		return slices.Clone(t.Extra().Pauses)
	}
	if j.extra().pauses != nil && len(j.extra().pauses.byLabel[label]) > 0 {
		return slices.Clone(j.extra().pauses.byLabel[label])
	}
	if label == wholeJob && j.PausedByHand || j.extra().pausedTriggers[label] {
		return []model.Pause{{Trigger: label}}
	}
	return nil
}

func (j *job) pauseDetails() *pauseDetails {
	if j.extra().pauses == nil {
		j.editExtra().pauses = &pauseDetails{byLabel: map[string][]model.Pause{}, firstEnd: handle[*job]{item: j}}
	}
	return j.extra().pauses
}

func (t *jobTable) loadPauses(j *job) {
	for _, label := range j.extra().PausedTriggers {
		t.addPausedTrigger(j, label)
	}
	for _, pause := range j.extra().Pauses {
		details := j.pauseDetails()
		details.byLabel[pause.Trigger] = append(details.byLabel[pause.Trigger], pause)
	}
	t.indexPauseEnd(j)
}

// setPauses replaces the pauses of the job or of one of its triggers, and reports whether that is a change.
func (t *jobTable) setPauses(j *job, label string, pauses []model.Pause) bool {
	if slices.Equal(pauses, j.pausesOf(label)) {
		return false
	}
	if trigger := j.pagedTrigger(label); trigger != nil {
		trigger.EditExtra().Pauses = pauses
		trigger.SavePosition()
		return true
	}
	paused := len(pauses) > 0
	switch {
	case label == wholeJob:
		j.PausedByHand = paused
	case paused:
		t.addPausedTrigger(j, label)
	default:
		delete(j.extra().pausedTriggers, label)
		if len(j.extra().pausedTriggers) == 0 {
			t.withPausedTriggers.remove(j)
		}
	}
	if hasDetails := paused && !slices.Equal(pauses, []model.Pause{{Trigger: label}}); hasDetails {
		j.pauseDetails().byLabel[label] = pauses
	} else if j.extra().pauses != nil {
		delete(j.editExtra().pauses.byLabel, label)
	}
	j.pausesChanged = true
	t.saveJob(j)
	return true
}

func (t *jobTable) addPausedTrigger(j *job, label string) {
	if len(j.extra().pausedTriggers) == 0 {
		j.editExtra().pausedTriggers = map[string]bool{}
		t.withPausedTriggers.add(j)
	}
	j.editExtra().pausedTriggers[label] = true
}

// movePauses moves pauses to another job or label, after a rename. The pauses that are already there are kept.
func (t *jobTable) movePauses(from *job, fromLabel string, to *job, toLabel string) {
	pauses := to.pausesOf(toLabel)
	for _, pause := range from.pausesOf(fromLabel) {
		pause.Trigger = toLabel
		switch i := slices.IndexFunc(pauses, func(p model.Pause) bool { return p.Glob == pause.Glob }); {
		case i < 0:
			pauses = append(pauses, pause)
		case pauses[i].Ended:
			pauses[i] = pause
		}
	}
	t.setPauses(from, fromLabel, nil)
	t.setPauses(to, toLabel, pauses)
}

// reindexPausesIfChanged rebuilds the lists of pauses in the job's record.
func (t *jobTable) reindexPausesIfChanged(j *job) {
	if !j.pausesChanged {
		return
	}
	j.pausesChanged = false
	extra := j.extraFields
	if extra == nil {
		return // Only PausedByHand has changed.
	}
	extra.PausedTriggers = slices.Sorted(maps.Keys(extra.pausedTriggers))
	extra.Pauses = nil
	if extra.pauses == nil {
		return
	}
	for _, label := range slices.Sorted(maps.Keys(extra.pauses.byLabel)) {
		extra.Pauses = append(extra.Pauses, extra.pauses.byLabel[label]...)
	}
	t.indexPauseEnd(j)
}

// indexPauseEnd updates the job's entry in pauseEnds.
func (t *jobTable) indexPauseEnd(j *job) {
	if j.extra().pauses == nil {
		return
	}
	if first := firstPauseEnd(j.extra().Pauses); first.IsZero() || j.forgotten {
		j.extra().pauses.firstEnd.remove()
	} else {
		t.pauseEnds.put(&j.editExtra().pauses.firstEnd, rank{at: first.UnixMilli(), tieBreak: int64(j.Digest >> 1)})
	}
}

// firstPauseEnd returns the earliest end of the pauses, or zero if none has an end.
func firstPauseEnd(pauses []model.Pause) (first time.Time) {
	for _, pause := range pauses {
		first = cursor.EarliestSet(first, pause.Until)
	}
	return first
}

// nextPauseEnd returns when the first timed pause ends, or zero if there is none.
func (t *jobTable) nextPauseEnd() time.Time {
	if t.pauseEnds.len() == 0 {
		return time.Time{}
	}
	return model.FromMillis(t.pauseEnds.entries[0].rank.at)
}

// rewindPauses is called after the clock has jumped back. No timed pause of the job may then have more than its
// length left.
func (t *jobTable) rewindPauses(j *job) {
	if j.extra().pauses == nil {
		return
	}
	for label := range j.extra().pauses.byLabel {
		pauses := j.pausesOf(label)
		for i := range pauses {
			pauses[i].Until = cursor.Earlier(pauses[i].Until, t.Now.Add(pauses[i].Length))
		}
		t.setPauses(j, label, pauses)
	}
}
