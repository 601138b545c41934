package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// afterSetting is one item or a list. Each item is a job's name or a map of afterKeys.
type afterSetting struct {
	origin
	items []afterItem
}

// afterItem defines one trigger.
type afterItem struct {
	parents  []Parent
	statuses []string
	all      bool
	within   time.Duration
	pos      data.Position
}

func (l *afterSetting) parse(p *parser, e entry) bool {
	if e.Value.Kind == data.Null {
		return p.reportWrongType(e, e.Value)
	}
	ok := true
	values := listOf(e.Value)
	namesOneJobEach := true
	for _, value := range values {
		items := p.parseAfterItem(entry{&data.Field{Key: e.Key, Value: value}, e.hint})
		ok = ok && len(items) > 0
		namesOneJobEach = namesOneJobEach && len(items) == 1 && !items[0].all
		l.items = append(l.items, items...)
	}
	if len(values) > 1 && namesOneJobEach {
		p.warn(e.Value.Pos, "a list in after means any: the job runs after each of these jobs, and does not wait for the others",
			"write {any: [...]} to keep that, or {all: [...]} to wait for all of them")
	}
	return p.expectNonEmpty(e) && ok
}

// parseAfterItem returns the triggers that a name or a map defines, or nil if it is invalid.
func (p *parser) parseAfterItem(e entry) []afterItem {
	var nested nestedTable[afterKeys, *afterKeys]
	k := &nested.table
	if e.Value.Kind != data.Map {
		if !k.job.parse(p, e) {
			return nil
		}
		return []afterItem{newAfterItem(k.job.value, e.Value.Pos, nil)}
	}
	if !nested.parse(p, e) || !p.checkAfterKeys(k, e.Value.Pos) {
		return nil
	}
	switch {
	case k.all.isSet():
		item := afterItem{statuses: []string{statusSucceeded}, all: true, within: k.within.value, pos: k.all.pos()}
		for i, name := range k.all.get() {
			item.parents = append(item.parents, Parent{Job: name, Pos: k.all.items[i].Pos})
		}
		return []afterItem{item}
	case k.any.isSet():
		var items []afterItem
		for i, name := range k.any.get() {
			items = append(items, newAfterItem(name, k.any.items[i].Pos, k.status.chosen))
		}
		return items
	}
	return []afterItem{newAfterItem(k.job.value, k.job.pos(), k.status.chosen)}
}

func newAfterItem(job string, pos data.Position, statuses []string) afterItem {
	if len(statuses) == 0 {
		statuses = []string{statusSucceeded}
	}
	return afterItem{parents: []Parent{{Job: job, Pos: pos}}, statuses: statuses, pos: pos}
}

// checkAfterKeys reports keys that cannot be used together, and returns false if there are any.
func (p *parser) checkAfterKeys(k *afterKeys, pos data.Position) bool {
	given := slices.DeleteFunc(keysNamed(k.keys(), "job", "all", "any"), func(k key) bool { return !k.setting.source().isSet() })
	switch {
	case len(given) == 0:
		p.report(pos, "after needs a job", "give it one, such as {job: extract}, or several, such as {all: [extract, clean]}")
	case len(given) > 1:
		p.rejectKeys(given[1:], "cannot be used with "+given[0].name, "keep one of them, or list them as separate triggers")
	case k.all.isSet() && k.status.isSet():
		p.rejectKeys(keysNamed(k.keys(), "status"), "cannot be used with all, which waits for successes", "remove it, or use any")
	case !k.all.isSet() && k.within.isSet():
		p.rejectKeys(keysNamed(k.keys(), "within"), "has no effect without all", "remove it, or list the jobs under all")
	case len(k.all.items) > maxJoinParents:
		p.report(k.all.pos(), fmt.Sprintf("all can name at most %d jobs", maxJoinParents), "make them one job with for_each, or join them in groups")
	default:
		return true
	}
	return false
}

// linkJobs completes the after and watch triggers. It runs once every job is known. It must not modify a job
// that has no such trigger, because an earlier config may share that job.
func (p *parser) linkJobs() {
	for _, job := range p.cfg.Jobs {
		if !job.hasRequestTriggers() {
			continue
		}
		for _, after := range job.After {
			p.linkParents(job, after)
			after.describe()
		}
		p.checkDuplicateLabels(job)
		job.Digest = p.digestRequestTriggers(job)
		p.listDataTriggers(job)
	}
	p.checkCycles()
	p.checkJoins()
}

// linkParents resolves the names of a trigger's parents, and sorts the parents by key.
func (p *parser) linkParents(job *Job, after *AfterTrigger) {
	for i := range after.Parents {
		parent := &after.Parents[i]
		def := p.resolveParent(job, parent)
		if def == nil {
			continue
		}
		parent.Job = def.Key
		parent.FormerKeys = def.RenamedFrom
		parent.SamePartition = job.partitionedLike(&def.Partitioning)
		parent.AllPartitions = def.FansOut() && !parent.SamePartition && after.WaitsForSuccess()
		if slices.ContainsFunc(after.Parents[:i], func(other Parent) bool { return other.Job == def.Key }) {
			p.report(parent.Pos, "all names "+quote(def.Key)+" twice", "remove one of the two")
		}
	}
	slices.SortStableFunc(after.Parents, func(a, b Parent) int { return strings.Compare(a.Job, b.Job) })
}

// resolveParent returns the job that after names, or nil. It tries the name as a key first, and
// then as a name in the job's own group.
func (p *parser) resolveParent(job *Job, parent *Parent) *Job {
	prefix := job.groupPrefix()
	found := cmp.Or(p.cfg.Job(parent.Job), p.cfg.Job(prefix+parent.Job))
	switch {
	case found == nil:
		p.report(parent.Pos, "no job named "+quote(parent.Job), p.suggestJob(parent.Job, job, prefix))
	case found.Listener != nil:
		p.report(parent.Pos, quote(parent.Job)+" is a listener, and after can only name a job", "name a job, or add a listener for the same events")
	default:
		return found
	}
	return nil
}

// groupPrefix returns the job's group and a slash, or "" if it has no group.
func (j *Job) groupPrefix() string { return j.Key[:strings.Index(j.Key, "/")+1] }

func (p *parser) suggestJob(name string, from *Job, prefix string) string {
	const otherwise = "give the name of a job in the config, or group/name"
	if renamed := cmp.Or(p.formerKeys[name].job, p.formerKeys[prefix+name].job); renamed != nil && renamed != from {
		return "it was renamed, so write " + quote(renamed.Key)
	}
	// Each search reads every job, so a large config gets suggestions only for its first errors.
	if len(p.problems) >= 20 && len(p.cfg.Jobs) > 1000 {
		return otherwise
	}
	var keys []string
	for _, job := range p.cfg.Jobs {
		if job == from || job.Listener != nil {
			continue
		}
		if strings.HasSuffix(job.Key, "/"+name) {
			return didYouMean(job.Key)
		}
		keys = append(keys, job.Key)
		if prefix != "" && strings.HasPrefix(job.Key, prefix) {
			keys = append(keys, job.Key[len(prefix):])
		}
	}
	return suggest(name, keys, otherwise)
}

// describe sets the description and the default label. Both are part of stored job digests, so
// their wording must not change.
func (a *AfterTrigger) describe() {
	if a.All {
		a.describeAll()
		return
	}
	parent := &a.Parents[0]
	label := "after " + parent.Job
	if !a.WaitsForSuccess() {
		label += " " + joinOr(a.Statuses)
	}
	a.Label = cmp.Or(a.Label, label)
	verbs := strings.NewReplacer("succeeded", "succeeds", "failed", "fails", "cancelled", "is cancelled", "interrupted", "is interrupted")
	a.Description = "each time " + parent.Job + " " + verbs.Replace(joinOr(a.Statuses))
	if parent.AllPartitions {
		a.Description += " in all its partitions"
	}
}

func (a *AfterTrigger) describeAll() {
	keys := strings.Join(a.ParentKeys(), ", ")
	a.Label = cmp.Or(a.Label, "after all of "+keys)
	a.Description = "when all of " + keys + " have succeeded for the same scheduled time"
	if a.Within > 0 {
		a.Description = "when all of " + keys + " have succeeded for scheduled times within " + formatDuration(a.Within)
	}
}

// pathEntry is a job on the path of a depth-first search, with the parents that remain to be visited.
type pathEntry struct {
	job     *Job
	parents []Parent
}

// checkCycles reports cycles of after triggers. It uses an explicit stack, because a chain can include every job.
func (p *parser) checkCycles() {
	const done = -1
	depth := map[*Job]int{} // The job's index in path, or done.
	for _, root := range p.cfg.Jobs {
		if _, seen := depth[root]; seen || len(root.After) == 0 {
			continue
		}
		depth[root] = 0
		for path := []pathEntry{{root, root.Parents()}}; len(path) > 0; {
			top := &path[len(path)-1]
			if len(top.parents) == 0 {
				depth[top.job] = done
				path = path[:len(path)-1]
				continue
			}
			parent := top.parents[0]
			top.parents = top.parents[1:]
			other := p.cfg.Job(parent.Job)
			if at, seen := depth[other]; !seen && other != nil {
				depth[other] = len(path)
				path = append(path, pathEntry{other, other.Parents()})
			} else if seen && at != done {
				p.report(parent.Pos, "these after triggers form a cycle: "+formatCycle(path[at:]), "remove one of these triggers")
			}
		}
	}
}

// formatCycle starts and ends with the last job, whose trigger closes the cycle.
func formatCycle(cycle []pathEntry) string {
	const maxShown = 10
	last := quote(cycle[len(cycle)-1].job.Key)
	keys := []string{last}
	for _, v := range cycle[:min(len(cycle)-1, maxShown)] {
		keys = append(keys, quote(v.job.Key))
	}
	if len(cycle)-1 > maxShown {
		keys = append(keys, "…")
	}
	return strings.Join(append(keys, last), " after ")
}
