package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// afterSetting is a list, or a single one, of names of jobs and maps of afterKeys.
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
		var table nestedTable[afterKeys, *afterKeys]
		k, inner := &table.table, entry{&data.Field{Key: e.Key, Value: item}, e.hint}
		switch {
		case item.Kind != data.Map:
			if k.job.parse(p, inner) {
				l.items = append(l.items, afterItem{k.job.value, []string{statusSucceeded}, item.Pos})
			}
		case !table.parse(p, inner):
		case !k.job.isSet():
			p.report(item.Pos, "after names no job", "give it one, such as {job: extract}")
		case !k.status.isSet():
			l.items = append(l.items, afterItem{k.job.value, []string{statusSucceeded}, k.job.pos()})
		default:
			l.items = append(l.items, afterItem{k.job.value, k.status.chosen, k.job.pos()})
		}
	}
	return p.expectNonEmpty(e) && len(l.items) == len(items)
}

// linkJobs completes the triggers with no schedule, once every job is known.
func (p *parser) linkJobs() {
	for _, job := range p.cfg.Jobs {
		if len(job.After)+len(job.Watches) == 0 {
			continue
		}
		for _, after := range job.After {
			after.Job = p.resolveAfter(job, after)
			after.describe()
		}
		p.checkDuplicateLabels(job)
		job.Digest = p.digestRequestTriggers(job)
	}
	p.checkCycles()
}

// resolveAfter takes what was typed for a key, or else for a name in the job's own group.
func (p *parser) resolveAfter(job *Job, after *AfterTrigger) string {
	prefix := job.Key[:strings.Index(job.Key, "/")+1]
	switch found := cmp.Or(p.jobs[after.Job].job, p.jobs[prefix+after.Job].job); {
	case found == nil:
		p.report(after.Pos, "no job named "+quote(after.Job), p.suggestJob(after.Job, job, prefix))
	case found.Listener != nil:
		p.report(after.Pos, quote(after.Job)+" is a listener, which no job can come after", "name a job, or add a listener for the same events")
	default:
		return found.Key
	}
	return after.Job
}

func (p *parser) suggestJob(name string, from *Job, prefix string) string {
	const otherwise, searches = "give the name of a job in the config, or group/name", 20
	if len(p.problems) >= searches && len(p.cfg.Jobs) > 1000 { // Each search reads every job.
		return otherwise
	}
	var keys []string
	for _, job := range p.cfg.Jobs {
		if job == from || job.Listener != nil {
			continue
		}
		if strings.HasSuffix(job.Key, "/"+name) {
			return "did you mean " + quote(job.Key) + "?"
		}
		keys = append(keys, job.Key)
		if prefix != "" && strings.HasPrefix(job.Key, prefix) {
			keys = append(keys, job.Key[len(prefix):])
		}
	}
	return suggest(name, keys, otherwise)
}

func (a *AfterTrigger) describe() {
	label := "after " + a.Job
	if !slices.Equal(a.Statuses, []string{statusSucceeded}) {
		label += " " + joinOr(a.Statuses)
	}
	a.Label = cmp.Or(a.Label, label)
	verbs := strings.NewReplacer("succeeded", "succeeds", "failed", "fails", "cancelled", "is cancelled", "interrupted", "is interrupted")
	a.Description = "each time " + a.Job + " " + verbs.Replace(joinOr(a.Statuses))
}

// pathEntry is a job on the way of a search, with how many of its After are followed.
type pathEntry struct {
	job  *Job
	next int
}

// checkCycles keeps a stack of its own, since a chain may be as long as the config.
func (p *parser) checkCycles() {
	const done = -1
	depth := map[*Job]int{} // A job's place in path.
	for _, root := range p.cfg.Jobs {
		if _, seen := depth[root]; seen || len(root.After) == 0 {
			continue
		}
		depth[root] = 0
		for path := []pathEntry{{job: root}}; len(path) > 0; {
			top := &path[len(path)-1]
			if top.next == len(top.job.After) {
				depth[top.job], path = done, path[:len(path)-1]
				continue
			}
			after := top.job.After[top.next]
			top.next++
			other := p.jobs[after.Job].job
			if at, seen := depth[other]; !seen && other != nil {
				depth[other], path = len(path), append(path, pathEntry{job: other})
			} else if seen && at != done {
				p.report(after.Pos, "jobs come after each other in a circle, which would never end: "+formatCycle(path[at:]), "remove one of these triggers")
			}
		}
	}
}

// formatCycle starts and ends at the last job, whose trigger closes the circle.
func formatCycle(circle []pathEntry) string {
	const most = 10
	last := quote(circle[len(circle)-1].job.Key)
	keys := []string{last}
	for _, v := range circle[:min(len(circle)-1, most)] {
		keys = append(keys, quote(v.job.Key))
	}
	if len(circle)-1 > most {
		keys = append(keys, "…")
	}
	return strings.Join(append(keys, last), " after ")
}
