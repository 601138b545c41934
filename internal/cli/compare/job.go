package compare

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
)

// scheduleKey is the key of a change whose values are descriptions of a schedule.
const scheduleKey = "schedule"

// jobChanges lists how two jobs differ. A job that is absent is the zero Job.
func jobChanges(a, b *config.Job) (c changes) {
	inBoth := a.Key != "" && b.Key != ""
	if inBoth {
		c.add("name", a.Key, b.Key)
	}
	c.add("renamed_from", strings.Join(a.RenamedFrom, ", "), strings.Join(b.RenamedFrom, ", "))
	c.add("plugin", a.Plugin, b.Plugin)
	if inBoth || a.Pool+b.Pool != config.DefaultPool {
		c.add("pool", a.Pool, b.Pool)
	}
	c.addOptions(a, b)
	c.addListener(a.Listener, b.Listener)
	c.addData("data", a.Data, b.Data)
	inherited := slices.Clone(c)
	addOwn := func(label string, own changes) {
		for _, change := range own {
			// A change that the trigger only inherits is already listed for the job.
			if !slices.Contains(inherited, change) {
				change.Trigger = label
				c = append(c, change)
			}
		}
	}

	for _, p := range pairTriggers(a.Triggers, b.Triggers) {
		var own changes
		var label string
		switch {
		case p.old == nil:
			own.add(scheduleKey, "", p.updated.Schedule.Describe())
			own.addData("data", b.Data, p.updated.Data)
			label = p.updated.Label()
		case p.updated == nil:
			own.add(scheduleKey, p.old.Schedule.Describe(), "")
			label = p.old.Label()
		default:
			own = triggerChanges(p.old, p.updated)
			label = p.updated.Label()
		}
		addOwn(label, own)
	}
	old, updated := requestTriggers(a), requestTriggers(b)
	for _, label := range union(old, updated) {
		addOwn(label, requestTriggerChanges(old[label], updated[label], b))
	}
	return c
}

// requestTriggers returns a job's after and watch triggers, by label.
func requestTriggers(job *config.Job) map[string]*config.RequestTrigger {
	byLabel := map[string]*config.RequestTrigger{}
	for _, trigger := range job.RequestTriggers() {
		byLabel[trigger.Label] = trigger
	}
	return byLabel
}

// requestTriggerChanges compares two triggers with no schedule, either of which may be nil. job is the job of b.
func requestTriggerChanges(a, b *config.RequestTrigger, job *config.Job) (c changes) {
	switch {
	case a == nil:
		c.add(scheduleKey, "", b.Description)
		c.addData("data", job.Data, b.Data)
	case b == nil:
		c.add(scheduleKey, a.Description, "")
	default:
		c.add(scheduleKey, a.Description, b.Description)
		c.add("priority", strconv.Itoa(a.Priority), strconv.Itoa(b.Priority))
		c.addData("data", a.Data, b.Data)
	}
	return c
}

func triggerChanges(a, b *config.Trigger) (c changes) {
	c.add("name", a.Name, b.Name)
	c.add(scheduleKey, a.Schedule.Describe(), b.Schedule.Describe())
	c.add("misfire", string(a.Misfire), string(b.Misfire))
	c.add("priority", strconv.Itoa(a.Priority), strconv.Itoa(b.Priority))
	c.add("jitter", formatOptionalDuration(a.Jitter), formatOptionalDuration(b.Jitter))
	c.addData("data", a.Data, b.Data)
	return c
}

// pair is one trigger before and after the edit. Either may be nil.
type pair struct{ old, updated *config.Trigger }

// pairTriggers matches by name, then by schedule. If that leaves one on each
// side, they are treated as one edited trigger.
func pairTriggers(before, after []*config.Trigger) []pair {
	pairs := make([]pair, len(after))
	unmatched := slices.Clone(before)
	for i, t := range after {
		pairs[i].updated = t
	}
	unpaired := len(after)
	for _, matches := range []func(a, b *config.Trigger) bool{
		func(a, b *config.Trigger) bool { return a.Name != "" && a.Name == b.Name },
		func(a, b *config.Trigger) bool {
			return a.Schedule.Key() == b.Schedule.Key() && a.Calendar == b.Calendar
		},
		func(a, b *config.Trigger) bool { return a.Schedule.Key() == b.Schedule.Key() },
		func(_, _ *config.Trigger) bool { return len(unmatched) == 1 && unpaired == 1 },
	} {
		for i, p := range pairs {
			if p.old != nil {
				continue
			}
			if k := slices.IndexFunc(unmatched, func(t *config.Trigger) bool { return matches(t, p.updated) }); k >= 0 {
				pairs[i].old = unmatched[k]
				unmatched = slices.Delete(unmatched, k, k+1)
				unpaired--
			}
		}
	}
	for _, t := range unmatched {
		pairs = append(pairs, pair{old: t})
	}
	return pairs
}
