package config

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

const defaultSettle = 2 * time.Second

var leadingParents = regexp.MustCompile(`^(\.\./)+`)

// kindKey returns the key that gives a trigger with no schedule. It may not be given.
func (k *requestTriggerKeys) requestKey() *origin {
	return firstSet[setting](&k.after, &k.watch).source()
}

func (p *parser) checkSettleHasWatch(k *requestTriggerKeys, known bool) {
	if k.settle.isSet() && !k.watch.isSet() && known {
		p.report(k.settle.field.Pos, "settle needs watch beside it", "add watch, or remove it")
	}
}

// addRequestTriggers adds a trigger for each job that after names, or each glob of watch.
func (p *parser) addRequestTriggers(job *Job, k *triggerKeys, pos data.Position) {
	from := k.requestKey()
	beside := "cannot go with " + from.field.Key
	const apart = "list them as separate triggers, each of which runs the job by itself"
	if k.after.isSet() {
		p.rejectKeys(keysNamed(k.keys(), "watch"), beside, apart)
	}
	p.rejectKeys(keysNamed(k.keys(), "cron", "every", "at"), beside, apart)
	if !k.timingKey().isSet() {
		p.rejectKeys(keysNamed(k.keys(), "start", "end", "times", "between", "days", "timezone", "exclude", "on_excluded", "misfire", "jitter"),
			beside+", which has no schedule", "remove it")
	}
	if k.name.isSet() && max(len(k.after.items), len(k.watch.items)) > 1 {
		p.report(k.name.pos(), "a name is for one trigger, and this "+from.field.Key+" makes several", "remove the name, or list them as separate triggers")
		return
	}
	common := RequestTrigger{
		Label: qualifiedName(k.group.value, k.name.value), Priority: k.priority.valueOr(job.Priority),
		Own: k.data.value, Data: data.Merge(job.Data, k.data.value), Pos: pos,
	}
	if common.Data != job.Data {
		p.checkData(job, common.Data, k.data.pos())
	}
	if from.invalid {
		p.cfg.incomplete[job] = true
	}
	for _, item := range k.after.items {
		after := &AfterTrigger{RequestTrigger: common, Job: item.job, Statuses: item.statuses}
		after.Pos = item.pos
		job.After = append(job.After, after)
	}
	for _, item := range k.watch.items {
		common.Pos = item.Pos
		p.addWatch(job, common, strings.TrimSpace(item.Text), k.settle.valueOr(defaultSettle))
	}
}

func (p *parser) addWatch(job *Job, cause RequestTrigger, glob string, settle time.Duration) {
	switch last := filepath.Base(glob); {
	case strings.Contains(glob, "**"):
		p.report(cause.Pos, "watch does not take **, since it does not search whole trees", "give a glob for each depth, such as [in/*.csv, in/*/*.csv]")
	case strings.HasSuffix(glob, "/") || last == "." || last == "..":
		p.report(cause.Pos, "watch takes files, and "+quote(glob)+" is a folder", "write "+quote(filepath.Join(glob, "*")))
	case strings.HasPrefix(glob, "~/"):
		p.report(cause.Pos, "only a shell reads ~ as a home folder", "write the path out")
	}
	glob = filepath.Clean(glob)
	if cause.Label == "" {
		cause.Label = "watch " + glob
	}
	cause.Description = fmt.Sprintf("for each file that matches %s, once it has not changed for %s", glob, settle)
	// The folder's own name is no pattern.
	dir := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(p.cfg.Dir)
	watch := &WatchTrigger{RequestTrigger: cause, Glob: absolute(dir, glob), Settle: settle}
	if parents := leadingParents.FindString(glob); parents != "" {
		watch.Parent = p.cfg.Dir + "/" + parents
	}
	job.Watches = append(job.Watches, watch)
}

// checkDuplicateLabels reports the triggers with no schedule that could not be told from another.
func (p *parser) checkDuplicateLabels(job *Job) {
	seen := map[string]data.Position{}
	for _, t := range job.Triggers {
		if t.Name != "" || t.Schedule != nil {
			seen[t.Label()] = t.Pos
		}
	}
	for _, cause := range job.RequestTriggers() {
		if other, taken := seen[cause.Label]; taken {
			p.report(cause.Pos, fmt.Sprintf("the trigger %s is also defined on line %d", quote(cause.Label), other.Line), "remove one of the two, or give each a name of its own")
		}
		seen[cause.Label] = cause.Pos
	}
}
