package core

import (
	"iter"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// The triggers that apply to a job or partition can be in several sets. These methods search all of them.

// triggerSets returns the job's own triggers, followed by the other sets that apply. The last items may be nil.
func (j *job) triggerSets() (sets [3]*triggerSet) {
	sets[0] = &j.triggers
	switch {
	case j.partition != nil:
		sets[1] = &j.partition.parent.triggers
		sets[2] = &j.partition.parent.rows.triggers
	case j.rows != nil:
		sets[1] = &j.rows.triggers
		if p := j.rows.representative; p != nil {
			sets[2] = &p.triggers
		}
	}
	return sets
}

// findTrigger returns the first trigger in memory with that label for which accept is true, or nil.
func (j *job) findTrigger(label string, accept func(*trigger) bool) *trigger {
	for _, set := range j.triggerSets() {
		if set == nil {
			break
		}
		if t := set.find(label, accept); t != nil {
			return t
		}
	}
	return nil
}

// triggerWithID returns the trigger with that id if it is in memory, or nil.
func (j *job) triggerWithID(id model.TriggerID) *trigger {
	for _, set := range j.triggerSets() {
		if set == nil {
			break
		}
		if t := set.withID(id); t != nil {
			return t
		}
	}
	return nil
}

// activeTrigger returns the trigger with the given label, or nil. It ignores removed triggers.
func (j *job) activeTrigger(label string) *trigger {
	return j.findTrigger(label, func(t *trigger) bool { return !t.Removed() })
}

// addedTrigger returns the trigger that was added at run time with that name, or nil. It also finds orphaned triggers.
func (j *job) addedTrigger(name string) *trigger {
	return j.findTrigger(name, func(t *trigger) bool { return t.Added() != nil })
}

// pagedTrigger is like addedTrigger, but returns only one of the job's own paged triggers.
func (j *job) pagedTrigger(name string) *trigger {
	return j.rowsOrEmpty().triggers.find(name, func(*trigger) bool { return true })
}

// hasFileTrigger reports whether the file gives the job a trigger of any kind with that label.
func (j *job) hasFileTrigger(label string) bool {
	inFile := func(t *trigger) bool { return !t.Removed() && t.Added() == nil }
	return j.findTrigger(label, inFile) != nil || j.requestTrigger(label) != nil
}

// allTriggers yields the job's own triggers, and then its paged triggers that are in memory.
func (j *job) allTriggers() iter.Seq[*trigger] { return chain(&j.triggers, &j.rowsOrEmpty().triggers) }

// listedTriggers yields the triggers that describe a job: those of its representative partition, and its own.
func (j *job) listedTriggers() iter.Seq[*trigger] {
	if p := j.rowsOrEmpty().representative; p != nil {
		return chain(&p.triggers, &j.triggers)
	}
	return j.triggers.all()
}

func chain(first, second *triggerSet) iter.Seq[*trigger] {
	return func(yield func(*trigger) bool) {
		for _, set := range [...]*triggerSet{first, second} {
			for t := range set.all() {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// triggersWithLabel lists the active triggers with that label, in the job and in its partitions. Unnamed triggers can
// share a label.
func (j *job) triggersWithLabel(label string) []*trigger {
	triggers := j.triggers.withLabel(label)
	if t := j.pagedTrigger(label); t != nil && !t.Removed() {
		triggers = append(triggers, t)
	}
	for _, p := range j.fanOut() {
		triggers = append(triggers, p.triggers.withLabel(label)...)
	}
	return triggers
}
