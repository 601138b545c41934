package config

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Trigger is one schedule of a job. Within a job, named triggers have different names, and unnamed
// ones differ in Schedule.Key or Calendar.
type Trigger struct {
	// Name is group/name, the name alone, or empty.
	Name     string
	Schedule *schedule.Spec
	// TriggerSettings is never nil.
	*TriggerSettings
	// Own is the data set on the trigger. Data is Own merged over the job's data.
	Own, Data *data.Value
	Pos       data.Position

	// keyPositions locates the schedule's keys, for warnings. It also tells which of them an edit has changed.
	keyPositions []keyPosition
	// timesDigest covers everything that determines the scheduled times.
	timesDigest digest
}

// NewTrigger returns a trigger that has only a schedule.
func NewTrigger(spec *schedule.Spec) *Trigger {
	return &Trigger{Schedule: spec, TriggerSettings: &TriggerSettings{}}
}

// TriggerSettings holds the fields of a Trigger that are often the same for many triggers. Such triggers share one
// TriggerSettings.
type TriggerSettings struct {
	// Calendar is the value of exclude, or empty. Config.CalendarNames returns the names in it.
	Calendar string
	// Misfire is never "smart", which the parser replaces with a specific policy.
	Misfire  Misfire
	Priority int
	Jitter   time.Duration
	// Refusals is like Job.Refusals. It is set only for a trigger added at run time.
	Refusals Problems

	// compiledWith is set for an added trigger. It combines the config's triggerContext and the job's inheritedDigest.
	compiledWith digest
}

// Label returns the trigger's name, or its schedule if it has no name.
func (t *Trigger) Label() string {
	if t.Name != "" {
		return t.Name
	}
	return t.Schedule.String()
}

// Misfire says what happens to scheduled times that are later than the misfire threshold.
type Misfire string

// The misfire policies.
const (
	MisfireFireOnce          Misfire = "fire-once"
	MisfireSkip              Misfire = "skip"
	MisfireFireAll           Misfire = "fire-all"
	MisfireNowExistingCount  Misfire = "now-existing-count"
	MisfireNowRemainingCount Misfire = "now-remaining-count"
)

// keyPosition is the position of one key of a schedule.
type keyPosition struct {
	key string
	pos data.Position
	// value is set only for the keys in timingKeyNames.
	value digest
}

// timingKey returns cron, every or at, whichever is set. It is unset if none is.
func (k *scheduleKeys) timingKey() *stringSetting { return firstSet(&k.cron, &k.every, &k.at) }

// withFallback returns k with its unset keys taken from outer. It omits data and priority, which
// come from the Job.
func (k *policyKeys) withFallback(outer *policyKeys) policyKeys {
	return policyKeys{
		timezone:   *firstSet(&k.timezone, &outer.timezone),
		exclude:    *firstSet(&k.exclude, &outer.exclude),
		onExcluded: *firstSet(&k.onExcluded, &outer.onExcluded),
		misfire:    *firstSet(&k.misfire, &outer.misfire),
		jitter:     *firstSet(&k.jitter, &outer.jitter),
	}
}

// triggerPolicy holds the values of a job's policyKeys. Keeping the keys themselves would keep the
// YAML tree in memory.
type triggerPolicy struct {
	timezone, exclude, onExcluded, misfire string
	jitter                                 time.Duration
}

// internPolicy returns a triggerPolicy that all jobs with the same values share, or nil if no key is set.
func (p *parser) internPolicy(k *policyKeys) *triggerPolicy {
	policy := triggerPolicy{exclude: k.exclude.value, onExcluded: k.onExcluded.value, misfire: k.misfire.value, jitter: k.jitter.value}
	if k.timezone.value != nil {
		policy.timezone = k.timezone.value.String()
	}
	if policy != (triggerPolicy{}) && p.policies[policy] == nil {
		p.policies[policy] = new(policy)
	}
	return p.policies[policy]
}

func (p *parser) addTriggers(job *Job, k *jobKeys, allKnown bool) {
	inherited := k.withFallback(&p.file.defaults.policyKeys)
	job.policy = p.internPolicy(&inherited)
	p.lookUpCalendar(&k.exclude) // Validate the name even if no trigger inherits it.

	p.checkSettleHasWatch(&k.requestTriggerKeys, allKnown)
	if request := k.requestKey(); request.isSet() {
		short := &triggerKeys{scheduleKeys: k.scheduleKeys, requestTriggerKeys: k.requestTriggerKeys}
		if !k.triggers.isSet() {
			short.timezone = k.timezone
			short.exclude = k.exclude
			short.misfire = k.misfire
			short.jitter = k.jitter
		}
		p.addRequestTriggers(job, short, request.field.Pos)
	} else if timing := k.timingKey(); timing.isSet() {
		short := &triggerKeys{scheduleKeys: k.scheduleKeys}
		if !k.triggers.isSet() {
			// The job has no other trigger, so validate these keys as the trigger's own.
			short.timezone = k.timezone
			short.misfire = k.misfire
			short.jitter = k.jitter
			if k.from.value == fromFinish && inherited.exclude.value != "" {
				short.onExcluded = k.onExcluded
			}
		}
		p.addTrigger(job, short, &inherited, timing.field.Pos)
	} else if allKnown {
		p.rejectKeys(k.scheduleKeys.keys(), "has no effect unless the job also has cron, every or at", "add one of those, or move it into a trigger")
	}

	k.triggers.each(p, "in a trigger", func(t *triggerKeys, pos data.Position, allKnown bool) {
		if t.group.isSet() && !t.name.isSet() && allKnown {
			p.report(t.group.field.Pos, "this trigger has a group but no name", "give it a name")
		}
		p.checkSettleHasWatch(&t.requestTriggerKeys, allKnown)
		if t.requestKey().isSet() {
			p.addRequestTriggers(job, t, pos)
		} else if allKnown || t.timingKey().isSet() {
			p.addTrigger(job, t, &inherited, pos)
		}
		if !allKnown || t.data.invalid {
			p.cfg.incomplete[job] = true
		}
	})
	p.checkDuplicateTriggers(job)

	excludes := func(t *Trigger) bool { return t.Calendar != "" }
	if k.onExcluded.isSet() && !inherited.exclude.isSet() && allKnown && !slices.ContainsFunc(job.Triggers, excludes) {
		p.report(k.onExcluded.field.Pos, "on_excluded has no effect without a calendar", "name a calendar with exclude, or remove it")
	}
}

func (p *parser) addTrigger(job *Job, own *triggerKeys, inherited *policyKeys, pos data.Position) {
	k := p.mergeTriggerKeys(own, inherited)
	t := &Trigger{
		Name:            qualifiedName(own.group.value, own.name.value),
		TriggerSettings: &TriggerSettings{Calendar: k.exclude.value, Priority: own.priority.valueOr(job.Priority), Jitter: k.jitter.value},
		Own:             own.data.value,
		Data:            data.Merge(job.Data, own.data.value),
		Pos:             pos,
	}
	job.Triggers = append(job.Triggers, t)
	if t.Data != job.Data {
		p.checkData(job, t.Data, own.data.pos())
	}
	if (t.Calendar == "" || own.from.value == fromFinish) && !own.onExcluded.isSet() {
		k.onExcluded = choiceSetting{}
	}
	t.Schedule = p.buildSchedule(job, t, k, own.timezone.isSet())
	if t.Schedule == nil {
		return
	}
	t.Misfire = p.resolveMisfire(t.Schedule, &k.misfire, own.misfire.isSet())
	p.shareTriggerSettings(t)
	if t.Jitter > 0 {
		if gap := t.Schedule.MinGap(); gap > 0 && t.Jitter >= gap {
			remedy := "shorten it"
			if !own.jitter.isSet() {
				remedy += ", or set jitter on that trigger"
			}
			p.report(k.jitter.pos(), fmt.Sprintf("a jitter of %s is not less than the time between two runs of %s",
				k.jitter.field.Value.Text, quote(job.Key+":"+t.Label())), remedy)
		}
	}
}

// mergedTrigger is a trigger's own keys together with those that it inherits.
type mergedTrigger struct {
	triggerKeys
	allKeys, timingKeys []key
}

// mergeTriggerKeys reuses one mergedTrigger, because listing a table's keys is expensive.
func (p *parser) mergeTriggerKeys(own *triggerKeys, inherited *policyKeys) *mergedTrigger {
	if p.merged == nil {
		p.merged = new(mergedTrigger)
		p.merged.allKeys = p.merged.keys()
		p.merged.timingKeys = p.merged.scheduleKeys.keys()
	}
	p.merged.triggerKeys = triggerKeys{scheduleKeys: own.scheduleKeys, policyKeys: own.withFallback(inherited)}
	return p.merged
}

// buildSchedule returns nil if the trigger's keys have a problem.
func (p *parser) buildSchedule(job *Job, t *Trigger, k *mergedTrigger, zoneGiven bool) *schedule.Spec {
	fields := schedule.Fields{
		Cron: p.packer.text(k.cron.value), Every: k.every.value, From: k.from.value, At: k.at.value, Start: k.start.value, End: k.end.value,
		Between: k.between.value, Days: k.days.get(), Times: int64(k.times.value),
		Zone: cmp.Or(k.timezone.value, p.cfg.Scheduler.Timezone), ZoneGiven: zoneGiven && !k.timezone.invalid,
		Seed: job.seed(), Exclude: p.lookUpCalendar(&k.exclude), OnExcluded: k.onExcluded.value,
	}
	if k.cron.isSet() {
		p.warnOfCronComment(k.cron.field.Value)
	}
	if k.days.isSet() && !k.days.invalid && len(k.days.items) == 0 {
		p.report(k.days.pos(), "days is empty, so the trigger would never fire", "list the days, or remove the key for all of them")
	}
	noCalendar := k.exclude.invalid || t.Calendar != "" && fields.Exclude == nil
	if noCalendar {
		fields.OnExcluded = ""
	}
	if anyInvalid(k.timingKeys) {
		return nil
	}
	spec, problems := schedule.Parse(fields)
	for _, problem := range problems {
		p.report(problemPosition(problem, k.allKeys, t.Pos), problem.Cause, problem.Remedy)
	}
	if len(problems) > 0 || noCalendar || k.timezone.invalid {
		return nil
	}
	t.timesDigest = digestTimes(spec, fields)
	spec = p.shareSchedule(spec, t.timesDigest)
	if spec.NeedsUnknownZone() {
		p.refuseUnknownZone(job, t)
	}
	if p.part != nil && (k.end.isSet() || fields.Exclude != nil) {
		p.part.datedTriggers = append(p.part.datedTriggers, datedTrigger{spec, t.timesDigest})
	}
	if problem := spec.AmbiguousEnd(p.cfg.readAt); problem != nil {
		// The job is not stopped, since all its times before that day are certain.
		p.refuse(nil, k.end.pos(), "in "+quote(job.Key)+", "+problem.Cause, problem.Remedy)
	}
	for _, name := range p.cfg.CalendarNames(t.Calendar) {
		for _, problem := range p.cfg.calendarRefusals[name] {
			p.refuse(job, problem.Pos, problem.Cause, problem.Remedy)
		}
	}
	if fields.Exclude != nil && p.isFullyExcluded(spec, t.timesDigest) {
		cause := fmt.Sprintf("the calendar %s excludes every time of %s", quote(fields.Exclude.Name()), quote(job.Key+":"+spec.String()))
		if fields.Exclude.HasSources() {
			// An upgrade can change which days holidays and ics give, and must not stop the other jobs.
			p.refuse(job, k.exclude.pos(), cause, fullyExcludedRemedy)
		} else {
			p.report(k.exclude.pos(), cause, fullyExcludedRemedy)
		}
	}
	for _, key := range k.allKeys {
		from := key.setting.source()
		if !from.isSet() {
			continue
		}
		position := keyPosition{key: key.name, pos: from.pos()}
		if slices.Contains(timingKeyNames, key.name) {
			position.value = digestMeaning(from.field.Value)
		}
		t.keyPositions = append(t.keyPositions, position)
	}
	return spec
}

const fullyExcludedRemedy = "a calendar lists the times not to run: exclude less, or change the schedule"

// isFullyExcluded reports whether the calendar excludes every time of the schedule, no matter when
// the config is loaded. If that depends on the day, as for "every: 1 week" with no start, it is
// only a warning. Otherwise a restart on a Sunday could make a valid file invalid.
func (p *parser) isFullyExcluded(spec *schedule.Spec, key digest) bool {
	excluded, cached := p.fullyExcluded[key]
	if !cached {
		excluded = !spec.Relative() && spec.Blocked(p.cfg.readAt)
		p.fullyExcluded[key] = excluded
	}
	return excluded
}

// resolveMisfire returns the trigger's policy. It replaces "smart", and an inherited policy that
// does not apply to the schedule.
func (p *parser) resolveMisfire(spec *schedule.Spec, policy *choiceSetting, own bool) Misfire {
	if m := Misfire(policy.value); spec.FromFinish() && m != MisfireSkip {
		if own && m != "" && m != misfireSmart && m != MisfireFireOnce {
			p.report(policy.pos(), policy.value+" cannot be used with from: finish, where each time depends on the run before it", "use fire-once or skip")
		}
		return MisfireFireOnce
	}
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
			p.report(policy.pos(), policy.value+" applies only to a fixed interval, such as every: 90s, without between or days",
				"use fire-once, skip or fire-all")
		}
	default:
		return m
	}
	return MisfireFireOnce
}

// checkDuplicateTriggers reports triggers that a reload could not tell apart.
func (p *parser) checkDuplicateTriggers(job *Job) {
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
			id.schedule = t.Schedule.Key()
			id.calendar = t.Calendar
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
