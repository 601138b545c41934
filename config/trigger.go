package config

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// place is where a key of a schedule was set.
type place struct {
	key string
	pos data.Position
}

// timing returns the key that says when a trigger fires. It may not be given.
func (k *scheduleKeys) timing() *text { return first(&k.cron, &k.every, &k.at) }

// over fills what k leaves out from outer. Data and priority come from the Job.
func (k *policyKeys) over(outer *policyKeys) policyKeys {
	return policyKeys{
		timezone:   *first(&k.timezone, &outer.timezone),
		exclude:    *first(&k.exclude, &outer.exclude),
		onExcluded: *first(&k.onExcluded, &outer.onExcluded),
		misfire:    *first(&k.misfire, &outer.misfire),
		jitter:     *first(&k.jitter, &outer.jitter),
	}
}

// policy is what is kept of a job's policyKeys, which would hold on to its YAML.
type policy struct {
	timezone, exclude, onExcluded, misfire string
	jitter                                 time.Duration
}

// keep returns one policy for all the jobs that have it, and nil for none.
func (p *parser) keep(k *policyKeys) *policy {
	c := policy{exclude: k.exclude.value, onExcluded: k.onExcluded.value, misfire: k.misfire.value, jitter: k.jitter.value}
	if k.timezone.value != nil {
		c.timezone = k.timezone.value.String()
	}
	if c != (policy{}) && p.policies[c] == nil {
		p.policies[c] = new(c)
	}
	return p.policies[c]
}

func (p *parser) addTriggers(job *Job, k *jobKeys, known bool) {
	inherited := k.over(&p.file.defaults.policyKeys)
	job.policy = p.keep(&inherited)
	p.excluded(&k.exclude) // Even if no trigger inherits it.

	p.refuseStraySettle(&k.causeKeys, known)
	if cause := k.cause(); cause.given() {
		short := &triggerKeys{scheduleKeys: k.scheduleKeys, causeKeys: k.causeKeys}
		if !k.triggers.given() {
			short.timezone, short.exclude, short.misfire, short.jitter = k.timezone, k.exclude, k.misfire, k.jitter
		}
		p.addCauses(job, short, cause.field.Pos)
	} else if timing := k.timing(); timing.given() {
		short := &triggerKeys{scheduleKeys: k.scheduleKeys}
		if !k.triggers.given() {
			// These can be meant for no other trigger, so they must fit this one.
			short.timezone, short.misfire, short.jitter = k.timezone, k.misfire, k.jitter
		}
		p.addTrigger(job, short, &inherited, timing.field.Pos)
	} else if known {
		p.rejectKeys(k.scheduleKeys.keys(), "on a job needs cron, every or at beside it", "add one of those, or move it into a trigger")
	}

	k.triggers.each(p, "in a trigger", func(t *triggerKeys, pos data.Position, known bool) {
		if t.group.given() && !t.name.given() && known {
			p.report(t.group.field.Pos, "this trigger has a group but no name", "give it a name")
		}
		p.refuseStraySettle(&t.causeKeys, known)
		if t.cause().given() {
			p.addCauses(job, t, pos)
		} else if known || t.timing().given() {
			p.addTrigger(job, t, &inherited, pos)
		}
		if !known || t.data.bad {
			p.cfg.unsure[job] = true
		}
	})
	p.refuseTwins(job)

	excludes := func(t *Trigger) bool { return t.Calendar != "" }
	if k.onExcluded.given() && !inherited.exclude.given() && known && !slices.ContainsFunc(job.Triggers, excludes) {
		p.report(k.onExcluded.field.Pos, "on_excluded has no calendar to go by", "name a calendar with exclude, or remove it")
	}
}

func (p *parser) addTrigger(job *Job, own *triggerKeys, inherited *policyKeys, pos data.Position) {
	k := p.merge(own, inherited)
	t := &Trigger{
		Name:     address(own.group.value, own.name.value),
		Calendar: k.exclude.value,
		Priority: own.priority.or(job.Priority),
		Jitter:   k.jitter.value,
		Own:      own.data.value,
		Data:     data.Merge(job.Data, own.data.value),
		Pos:      pos,
	}
	job.Triggers = append(job.Triggers, t)
	if t.Data != job.Data {
		p.checkData(job, t.Data, own.data.pos())
	}
	if t.Calendar == "" && !own.onExcluded.given() {
		k.onExcluded = choice{}
	}
	t.Schedule = p.schedule(job, t, k, own.timezone.given())
	if t.Schedule == nil {
		return
	}
	t.Misfire = p.misfire(t.Schedule, &k.misfire, own.misfire.given())
	if t.Jitter > 0 {
		if gap := t.Schedule.MinGap(); gap > 0 && t.Jitter >= gap {
			remedy := "shorten it"
			if !own.jitter.given() {
				remedy += ", or give that trigger its own"
			}
			p.report(k.jitter.pos(), fmt.Sprintf("a jitter of %s is not less than the time between two runs of %s",
				k.jitter.field.Value.Text, quote(job.Key+":"+t.Label())), remedy)
		}
	}
}

// mergedTrigger is a trigger's keys over those that it inherits.
type mergedTrigger struct {
	triggerKeys
	all, ofSchedule []key
}

// merge has one table serve every trigger, as its keys are costly to list.
func (p *parser) merge(own *triggerKeys, inherited *policyKeys) *mergedTrigger {
	if p.trigger == nil {
		p.trigger = new(mergedTrigger)
		p.trigger.all, p.trigger.ofSchedule = p.trigger.keys(), p.trigger.scheduleKeys.keys()
	}
	p.trigger.triggerKeys = triggerKeys{scheduleKeys: own.scheduleKeys, policyKeys: own.over(inherited)}
	return p.trigger
}

// schedule returns nil if the trigger's keys have a problem.
func (p *parser) schedule(job *Job, t *Trigger, k *mergedTrigger, zoneGiven bool) *schedule.Spec {
	fields := schedule.Fields{
		Cron: k.cron.value, Every: k.every.value, At: k.at.value, Start: k.start.value, End: k.end.value,
		Between: k.between.value, Days: k.days.values(), Times: int64(k.times.value),
		Zone: cmp.Or(k.timezone.value, p.cfg.Scheduler.Timezone), ZoneGiven: zoneGiven && !k.timezone.bad,
		Seed: job.seed(), Exclude: p.excluded(&k.exclude), OnExcluded: k.onExcluded.value,
	}
	if k.cron.given() {
		p.checkComment(k.cron.field.Value)
	}
	if k.days.given() && !k.days.bad && len(k.days.items) == 0 {
		p.report(k.days.pos(), "days is empty, so the trigger would never fire", "list the days, or remove the key for all of them")
	}
	noCalendar := k.exclude.bad || t.Calendar != "" && fields.Exclude == nil
	if noCalendar {
		fields.OnExcluded = ""
	}
	if anyBad(k.ofSchedule) {
		return nil
	}
	spec, problems := schedule.Parse(fields)
	for _, problem := range problems {
		p.report(locate(problem, k.all, t.Pos), problem.Cause, problem.Remedy)
	}
	if len(problems) > 0 || noCalendar || k.timezone.bad {
		return nil
	}
	t.timesDigest = digestTimes(spec, fields)
	if spec.NeedsUnknownZone() {
		p.refuseUnknownZone(job, t)
	}
	if problem := spec.AmbiguousEnd(p.cfg.readAt); problem != nil {
		// The job is not stopped, since all its times before that day are certain.
		p.refuse(nil, k.end.pos(), "in "+quote(job.Key)+", "+problem.Cause, problem.Remedy)
	}
	for _, problem := range p.cfg.calendarRefusals[t.Calendar] {
		p.refuse(job, problem.Pos, problem.Cause, problem.Remedy)
	}
	if fields.Exclude != nil && p.isBlocked(spec, t.timesDigest) {
		cause := fmt.Sprintf("the calendar %s excludes every time of %s", quote(t.Calendar), quote(job.Key+":"+spec.String()))
		if fields.Exclude.HasSources() {
			// An upgrade can change which days holidays and ics give, and must not stop the other jobs.
			p.refuse(job, k.exclude.pos(), cause, blockedRemedy)
		} else {
			p.report(k.exclude.pos(), cause, blockedRemedy)
		}
	}
	for _, key := range k.all {
		if from := key.into.source(); from.given() {
			t.places = append(t.places, place{key.name, from.pos()})
		}
	}
	return spec
}

const blockedRemedy = "a calendar lists the times not to run: exclude less, or change the schedule"

// isBlocked reports a schedule that its calendar leaves nothing of, whenever it
// is loaded. Where that depends on the day, as for every: 1 week with no start,
// it is only a warning, or a restart on a Sunday could turn a good file bad.
func (p *parser) isBlocked(spec *schedule.Spec, key digest) bool {
	blocked, known := p.blocked[key]
	if !known {
		blocked = !spec.Relative() && spec.Blocked(p.cfg.readAt)
		p.blocked[key] = blocked
	}
	return blocked
}

// misfire resolves smart, and an inherited policy that the schedule cannot have.
func (p *parser) misfire(spec *schedule.Spec, policy *choice, own bool) Misfire {
	switch m := Misfire(policy.value); m {
	case "", misfireSmart:
		if spec.Elapsed() > 0 && spec.Times() > 1 {
			return MisfireNowExistingCount
		}
	case MisfireNowExistingCount, MisfireNowRemainingCount:
		if spec.Elapsed() > 0 {
			return m
		}
		if own {
			p.report(policy.pos(), policy.value+" is only for an interval in elapsed time, such as every: 90s, with no between or days",
				"use fire-once, skip or fire-all")
		}
	default:
		return m
	}
	return MisfireFireOnce
}

// refuseTwins reports triggers that a reload could not tell apart.
func (p *parser) refuseTwins(job *Job) {
	if len(job.Triggers) < 2 {
		return
	}
	type identity struct{ name, schedule, calendar string }
	seen := map[identity]data.Position{}
	for _, t := range job.Triggers {
		id := identity{name: t.Name}
		if t.Name == "" {
			if t.Schedule == nil {
				continue
			}
			id.schedule, id.calendar = t.Schedule.Key(), t.Calendar
		}
		switch earlier, taken := seen[id]; {
		case !taken:
			seen[id] = t.Pos
		case t.Name != "":
			p.report(t.Pos, fmt.Sprintf("the trigger %s is already defined on line %d", quote(t.Name), earlier.Line), "rename one of the two")
		default:
			p.report(t.Pos, fmt.Sprintf("this trigger has the same schedule as the one on line %d", earlier.Line), "remove one of the two, or give each a name")
		}
	}
}
