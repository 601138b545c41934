package config

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// RequestTrigger holds the fields that after and watch triggers share. These triggers have no
// schedule. They queue a request when something happens.
type RequestTrigger struct {
	// Label is the trigger's name, or else text such as "after extract" or "watch inbox/*.csv".
	Label string
	// Unnamed means that Label is not a name.
	Unnamed bool
	// Description is an English description. It is part of Job.Digest, so its wording must not change.
	Description string
	Priority    int
	// Own is the data set on the trigger. Data is Own merged over the job's data.
	Own, Data *data.Value
	Pos       data.Position
}

// ManualTrigger is the trigger label of a run that a user or an API caller requested.
const ManualTrigger = "manual"

// TimerTrigger replaces ManualTrigger if the run was requested for a given time.
const TimerTrigger = "timer"

func (j *Job) hasRequestTriggers() bool { return len(j.After)+len(j.Watches) > 0 }

// RequestTriggers lists the job's after and watch triggers.
func (j *Job) RequestTriggers() (triggers []*RequestTrigger) {
	for _, after := range j.After {
		triggers = append(triggers, &after.RequestTrigger)
	}
	for _, watch := range j.Watches {
		triggers = append(triggers, &watch.RequestTrigger)
	}
	return triggers
}

// AfterTrigger runs a job when a run of another one ends, or when several others have succeeded.
type AfterTrigger struct {
	RequestTrigger
	// Parents are sorted by key. There is only one, unless All is set.
	Parents []Parent
	// Statuses are among succeeded, failed, cancelled and interrupted.
	Statuses []string
	// All means that the trigger was written with the key all. Within is how far apart the parents' scheduled times may be.
	All    bool
	Within time.Duration
}

// Parent is a job that an after trigger names.
type Parent struct {
	// Job is its key, and FormerKeys are its renamed_from.
	Job        string
	FormerKeys []string
	// SamePartition means that both jobs are partitioned the same way, so each partition follows the one with its name.
	// AllPartitions means that the trigger waits for all of the parent's partitions to succeed.
	SamePartition, AllPartitions bool
	Pos                          data.Position
}

// WaitsForSuccess reports whether only a success starts a run.
func (a *AfterTrigger) WaitsForSuccess() bool {
	return len(a.Statuses) == 1 && a.Statuses[0] == statusSucceeded
}

// ParentKeys returns the keys of the trigger's parents.
func (a *AfterTrigger) ParentKeys() []string {
	keys := make([]string, len(a.Parents))
	for i := range a.Parents {
		keys[i] = a.Parents[i].Job
	}
	return keys
}

// Parent returns the trigger's parent with that key, or nil.
func (a *AfterTrigger) Parent(key string) *Parent {
	i := slices.IndexFunc(a.Parents, func(p Parent) bool { return p.Job == key })
	if i < 0 {
		return nil
	}
	return &a.Parents[i]
}

// Parents lists the parents of all the job's after triggers. A job is listed once for each trigger that names it.
func (j *Job) Parents() (parents []Parent) {
	for _, after := range j.After {
		parents = append(parents, after.Parents...)
	}
	return parents
}

// WatchTrigger runs a job for each file that matches a glob.
type WatchTrigger struct {
	RequestTrigger
	// Glob is absolute.
	Glob string
	// Parent is set for a glob that starts with "..". It is the config's folder followed by those ".."
	// elements. It is not cleaned, because a symbolic link changes where they lead.
	Parent string
	// Settle is how long a file must stay unchanged.
	Settle time.Duration
}

const defaultSettle = 2 * time.Second

var leadingParents = regexp.MustCompile(`^(\.\./)+`)

// requestKey returns the origin of after or watch, whichever is set. It is unset if neither is.
func (k *requestTriggerKeys) requestKey() *origin {
	return firstSet[setting](&k.after, &k.watch).source()
}

func (p *parser) checkSettleHasWatch(k *requestTriggerKeys, allKnown bool) {
	if k.settle.isSet() && !k.watch.isSet() && allKnown {
		p.report(k.settle.field.Pos, "settle has no effect without watch", "add watch, or remove settle")
	}
}

// addRequestTriggers adds a trigger for each job that after names, or each glob of watch.
func (p *parser) addRequestTriggers(job *Job, k *triggerKeys, pos data.Position) {
	from := k.requestKey()
	conflict := "cannot be used with " + from.field.Key
	const separate = "list them as separate triggers; each one runs the job independently"
	if k.after.isSet() {
		p.rejectKeys(keysNamed(k.keys(), "watch"), conflict, separate)
	}
	p.rejectKeys(keysNamed(k.keys(), "cron", "every", "at"), conflict, separate)
	if !k.timingKey().isSet() {
		p.rejectKeys(keysNamed(k.keys(), "from", "start", "end", "times", "between", "days", "timezone", "exclude", "on_excluded", "misfire", "jitter"),
			conflict+", which has no schedule", "remove it")
	}
	if k.name.isSet() && max(len(k.after.items), len(k.watch.items)) > 1 {
		p.report(k.name.pos(), "a name must belong to one trigger, but this "+from.field.Key+" defines several", "remove the name, or list them as separate triggers")
		return
	}
	common := RequestTrigger{
		Label: qualifiedName(k.group.value, k.name.value), Priority: k.priority.valueOr(job.Priority),
		Unnamed: k.name.value == "", Own: k.data.value, Data: data.Merge(job.Data, k.data.value), Pos: pos,
	}
	if common.Data != job.Data {
		p.checkData(job, common.Data, k.data.pos())
	}
	if from.invalid {
		p.cfg.incomplete[job] = true
	}
	for _, item := range k.after.items {
		after := &AfterTrigger{RequestTrigger: common, Parents: item.parents, Statuses: item.statuses, All: item.all, Within: item.within}
		after.Pos = item.pos
		job.After = append(job.After, after)
	}
	for _, item := range k.watch.items {
		common.Pos = item.Pos
		p.addWatch(job, common, strings.TrimSpace(item.Text), k.settle.valueOr(defaultSettle))
	}
}

func (p *parser) addWatch(job *Job, trigger RequestTrigger, glob string, settle time.Duration) {
	switch last := filepath.Base(glob); {
	case strings.Contains(glob, "**"):
		p.report(trigger.Pos, "watch does not support **", "give a glob for each depth, such as [in/*.csv, in/*/*.csv]")
	case strings.HasSuffix(glob, "/") || last == "." || last == "..":
		p.report(trigger.Pos, "watch takes files, and "+quote(glob)+" is a folder", "write "+quote(filepath.Join(glob, "*")))
	case strings.HasPrefix(glob, "~/"):
		p.report(trigger.Pos, "watch does not expand ~ to the home folder", "write the full path")
	}
	glob = filepath.Clean(glob)
	if trigger.Label == "" {
		trigger.Label = "watch " + glob
	}
	trigger.Description = fmt.Sprintf("for each file that matches %s, once it has not changed for %s", glob, settle)
	// Escape the folder's name, so that it is not read as a pattern.
	dir := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(p.cfg.Dir)
	watch := &WatchTrigger{RequestTrigger: trigger, Glob: absolute(dir, glob), Settle: settle}
	if parents := leadingParents.FindString(glob); parents != "" {
		watch.Parent = p.cfg.Dir + "/" + parents
	}
	job.Watches = append(job.Watches, watch)
}

// checkDuplicateLabels reports each after or watch trigger that has the same label as another trigger.
func (p *parser) checkDuplicateLabels(job *Job) {
	seen := map[string]data.Position{}
	for _, t := range job.Triggers {
		if t.Name != "" || t.Schedule != nil {
			seen[t.Label()] = t.Pos
		}
	}
	for _, trigger := range job.RequestTriggers() {
		if other, taken := seen[trigger.Label]; taken {
			p.report(trigger.Pos, fmt.Sprintf("the trigger %s is also defined on line %d", quote(trigger.Label), other.Line), "remove one of the two, or give them different names")
		}
		seen[trigger.Label] = trigger.Pos
	}
}
