package config

import (
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// parent returns the parent that a reference names, or nil. As in after, the name is a key, or a name in the job's own
// group.
func (j *Job) parent(name string) *Parent {
	for _, key := range []string{name, j.groupPrefix() + name} {
		for _, after := range j.After {
			if parent := after.Parent(key); parent != nil {
				return parent
			}
		}
	}
	return nil
}

// ParentKeys returns the keys under which a run may have the results of the job that a reference names. There can be
// several, because that job may have been renamed since the run was queued.
func (j *Job) ParentKeys(name string) []string {
	if parent := j.parent(name); parent != nil {
		return append([]string{parent.Job}, parent.FormerKeys...)
	}
	// The reference is in the stored data of a trigger that has since been removed.
	return []string{name, j.groupPrefix() + name}
}

func needsResult(ref data.Ref) bool { return ref.Kind == data.RefAfter && !ref.HasDefault }

// RequiredResults lists the ${after:} references in v that have no default.
func RequiredResults(v *data.Value) (refs []data.Ref) {
	eachRef(v, func(_ *data.Value, ref data.Ref) {
		if needsResult(ref) {
			refs = append(refs, ref)
		}
	})
	return refs
}

// CheckManualRun returns an error if a run with the given trigger data needs a result. A manual run follows no run, so
// it has no results to read.
func (j *Job) CheckManualRun(triggerData *data.Value) error {
	if !j.ReadsResults {
		return nil
	}
	_, ref := findRef(data.Merge(j.Data, triggerData), needsResult)
	if ref == nil {
		return nil
	}
	parent, _ := ref.Result()
	key := j.ParentKeys(parent)[0]
	remedy := "trigger " + key + " instead"
	if slices.ContainsFunc(j.After, func(a *AfterTrigger) bool { return len(a.Parents) > 1 && a.Parent(key) != nil }) {
		remedy = "trigger or backfill all the jobs that it runs after for the same time"
	}
	return fmt.Errorf("%s needs %s, and a manual run has no such value; %s, or repeat an earlier run with `sidereal rerun`", j.Key, ref, remedy)
}

// checkResultReferences reports the ${after:} references that cannot have a value. The job's after triggers must
// already be linked.
func (p *parser) checkResultReferences(job *Job) {
	if !job.ReadsResults || p.cfg.incomplete[job] {
		return
	}
	followsAll := true
	job.eachData(func(v *data.Value, _ data.Position) {
		eachRef(v, func(in *data.Value, ref data.Ref) {
			name, _ := ref.Result()
			if ref.Kind == data.RefAfter && job.parent(name) == nil {
				followsAll = false
				p.reportNotFollowed(job, in.Pos, ref)
			}
		})
	})
	if !followsAll {
		return
	}
	for _, t := range job.Triggers {
		p.checkTriggerHasResults(job, t.Data, t.Pos, nil)
	}
	for _, t := range job.Watches {
		p.checkTriggerHasResults(job, t.Data, t.Pos, nil)
	}
	for _, t := range job.After {
		p.checkParentHasOneRun(job, t)
		var sources []string
		if slices.Contains(t.Statuses, statusSucceeded) {
			sources = t.ParentKeys()
		}
		p.checkTriggerHasResults(job, t.Data, t.Pos, sources)
	}
}

// checkParentHasOneRun reports a reference to a parent whose partitions the trigger waits for. Each of them has its own
// results.
func (p *parser) checkParentHasOneRun(job *Job, after *AfterTrigger) {
	eachRef(after.Data, func(in *data.Value, ref data.Ref) {
		if ref.Kind != data.RefAfter {
			return
		}
		name, _ := ref.Result()
		if parent := after.Parent(job.parent(name).Job); parent != nil && parent.AllPartitions {
			p.report(in.Pos, fmt.Sprintf("%s has no single value, because %s waits for all the partitions of %s", ref, quote(job.Key), quote(parent.Job)),
				"partition both jobs the same way, or pass the values through a file or a database")
		}
	})
}

func (p *parser) reportNotFollowed(job *Job, pos data.Position, ref data.Ref) {
	if job.Listener != nil {
		p.report(pos, ref.String()+" cannot be used in a listener", "use ${event:FIELD}, or make this a job with after")
		return
	}
	name, _ := ref.Result()
	remedy := "add after: " + name
	var parents []string
	for _, parent := range job.Parents() {
		parents = append(parents, parent.Job)
		if slices.Contains(parent.FormerKeys, name) || slices.Contains(parent.FormerKeys, job.groupPrefix()+name) {
			remedy = "write its new name, " + quote(parent.Job)
		}
	}
	p.report(pos, fmt.Sprintf("%s names the job %s, which %s does not run after", ref, quote(name), quote(job.Key)), suggest(name, parents, remedy))
}

// checkTriggerHasResults reports a trigger whose runs would all fail for lack of a result. sources are the keys of the
// jobs whose results the trigger passes on.
func (p *parser) checkTriggerHasResults(job *Job, v *data.Value, trigger data.Position, sources []string) {
	pos, ref := findRef(v, func(ref data.Ref) bool {
		name, _ := ref.Result()
		return needsResult(ref) && !slices.Contains(sources, job.parent(name).Job)
	})
	if ref == nil {
		return
	}
	name, _ := ref.Result()
	p.report(pos, fmt.Sprintf("%s has no value in the runs of the trigger on line %d, because they do not follow a success of %s", ref, trigger.Line, quote(name)),
		"give it a default, as in ${after:"+ref.Name+":-none}, or move it to the data of a trigger that does")
}
