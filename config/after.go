package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// afterSetting is one item or a list. Each item is a job's name or a map of afterKeys.
type afterSetting struct {
	origin
	items []afterItem
}

type afterItem struct {
	job      string
	statuses []string
	pos      data.Position
}

func (l *afterSetting) parse(p *parser, e entry) bool {
	if e.Value.Kind == data.Null {
		return p.reportWrongType(e, e.Value)
	}
	items := listOf(e.Value)
	for _, item := range items {
		if parsed, ok := p.parseAfterItem(entry{&data.Field{Key: e.Key, Value: item}, e.hint}); ok {
			l.items = append(l.items, parsed)
		}
	}
	return p.expectNonEmpty(e) && len(l.items) == len(items)
}

func (p *parser) parseAfterItem(e entry) (afterItem, bool) {
	var nested nestedTable[afterKeys, *afterKeys]
	k := &nested.table
	statuses := []string{statusSucceeded}
	if e.Value.Kind != data.Map {
		ok := k.job.parse(p, e)
		return afterItem{k.job.value, statuses, e.Value.Pos}, ok
	}
	if !nested.parse(p, e) {
		return afterItem{}, false
	}
	if !k.job.isSet() {
		p.report(e.Value.Pos, "after needs a job", "give it one, such as {job: extract}")
		return afterItem{}, false
	}
	if k.status.isSet() {
		statuses = k.status.chosen
	}
	return afterItem{k.job.value, statuses, k.job.pos()}, true
}

// linkJobs completes the after and watch triggers. It runs once every job is known.
func (p *parser) linkJobs() {
	for _, job := range p.cfg.Jobs {
		if len(job.After)+len(job.Watches) == 0 {
			continue
		}
		for _, after := range job.After {
			after.Job = p.resolveAfter(job, after)
			if parent := p.jobs[after.Job].job; parent != nil {
				after.FormerKeys = parent.RenamedFrom
			}
			after.describe()
		}
		p.checkDuplicateLabels(job)
		job.Digest = p.digestRequestTriggers(job)
	}
	p.checkCycles()
}

// resolveAfter returns the key of the job that after names. It tries the name as a key first, and
// then as a name in the job's own group.
func (p *parser) resolveAfter(job *Job, after *AfterTrigger) string {
	prefix := job.groupPrefix()
	found := cmp.Or(p.jobs[after.Job].job, p.jobs[prefix+after.Job].job)
	switch {
	case found == nil:
		p.report(after.Pos, "no job named "+quote(after.Job), p.suggestJob(after.Job, job, prefix))
	case found.Listener != nil:
		p.report(after.Pos, quote(after.Job)+" is a listener, and after can only name a job", "name a job, or add a listener for the same events")
	default:
		return found.Key
	}
	return after.Job
}

// groupPrefix returns the job's group and a slash, or "" if it has no group.
func (j *Job) groupPrefix() string { return j.Key[:strings.Index(j.Key, "/")+1] }

func (p *parser) suggestJob(name string, from *Job, prefix string) string {
	const otherwise = "give the name of a job in the config, or group/name"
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
	label := "after " + a.Job
	if !slices.Equal(a.Statuses, []string{statusSucceeded}) {
		label += " " + joinOr(a.Statuses)
	}
	a.Label = cmp.Or(a.Label, label)
	verbs := strings.NewReplacer("succeeded", "succeeds", "failed", "fails", "cancelled", "is cancelled", "interrupted", "is interrupted")
	a.Description = "each time " + a.Job + " " + verbs.Replace(joinOr(a.Statuses))
}

// pathEntry is a job on the path of a depth-first search. next is the index in job.After to follow next.
type pathEntry struct {
	job  *Job
	next int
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
		for path := []pathEntry{{job: root}}; len(path) > 0; {
			top := &path[len(path)-1]
			if top.next == len(top.job.After) {
				depth[top.job] = done
				path = path[:len(path)-1]
				continue
			}
			after := top.job.After[top.next]
			top.next++
			other := p.jobs[after.Job].job
			if at, seen := depth[other]; !seen && other != nil {
				depth[other] = len(path)
				path = append(path, pathEntry{job: other})
			} else if seen && at != done {
				p.report(after.Pos, "these after triggers form a cycle: "+formatCycle(path[at:]), "remove one of these triggers")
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
