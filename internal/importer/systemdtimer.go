package importer

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// timerTrigger is a trigger with the shortest time between two of its runs, or 0.
type timerTrigger struct {
	*node
	minGap time.Duration
}

func (j *systemdJob) convertTimers() {
	var triggers []*node
	seen := map[string]bool{}
	overlap := "wait" // systemd starts the service again as soon as a run ends, if a time has passed during it.
	for _, timer := range j.timers {
		for _, trigger := range j.timerTriggers(timer) {
			if id := triggerID(trigger.node); !seen[id] && j.addSize(trigger.line, jobCost) {
				seen[id] = true
				triggers = append(triggers, trigger.node)
			}
		}
		if j.isTrue(timer.last("Timer.DeferReactivation")) {
			overlap = "skip"
		}
	}
	if len(triggers) == 1 {
		j.out.children = append(j.out.children, triggers[0].children...)
	} else if len(triggers) > 1 {
		j.out.set("triggers", listOf(triggers...))
	}
	if overlap != "wait" {
		j.out.set("overlap", bareWord(overlap))
	}
}

// triggerID is the same for triggers with the same times, which a job cannot have twice.
func triggerID(trigger *node) string {
	var b strings.Builder
	for _, field := range trigger.children {
		if field.key != "misfire" && field.key != "jitter" {
			b.WriteString(field.key + "=" + field.value + "\n")
		}
	}
	return b.String()
}

func (j *systemdJob) timerTriggers(timer *unit) (triggers []timerTrigger) {
	settings := timer.list("Timer.OnCalendar", "Timer.OnActiveSec", "Timer.OnBootSec", "Timer.OnStartupSec", "Timer.OnUnitActiveSec", "Timer.OnUnitInactiveSec")
	if len(settings) == 0 && timer.last("Timer.OnClockChange", "Timer.OnTimezoneChange").missing() {
		j.reject(timer.line, string(timer.name)+" has no schedule", "add OnCalendar or OnUnitActiveSec under [Timer], or leave the file out")
	}
	persistent := j.isTrue(timer.last("Timer.Persistent"))
	var delays, intervals []*setting
	for _, s := range settings {
		switch s.shortKey() {
		case "OnCalendar":
			triggers = append(triggers, j.calendarTriggers(timer, s, persistent)...)
		case "OnUnitActiveSec", "OnUnitInactiveSec":
			intervals = append(intervals, s)
		default:
			delays = append(delays, s)
		}
	}
	triggers = append(triggers, j.monotonicTriggers(delays, intervals, len(settings))...)
	j.addJitter(timer, triggers)
	for _, s := range timer.all("Timer.OnClockChange", "Timer.OnTimezoneChange") {
		s.used = !j.isTrue(s)
	}
	if accuracy := timer.last("Timer.AccuracySec"); j.timeSpan(accuracy) > time.Second {
		j.note(j.out, accuracy.line, "AccuracySec is left out: the job starts on time, but systemd could start it up to %s later", formatDuration(j.timeSpan(accuracy)))
	}
	return triggers
}

// monotonicTriggers converts the delays after boot and the intervals of a timer that has total settings with a time.
func (j *systemdJob) monotonicTriggers(delays, intervals []*setting, total int) (triggers []timerTrigger) {
	delays = slices.DeleteFunc(delays, j.isNever)
	for _, s := range slices.DeleteFunc(intervals, j.isNever) {
		const shortest = 10 * time.Millisecond
		interval := max(shortest, j.timeSpan(s))
		trigger := &node{line: s.line}
		trigger.set("every", bareWord(formatDuration(interval)))
		if s.shortKey() == "OnUnitInactiveSec" {
			trigger.set("from", bareWord("finish"))
		}
		if interval != j.timeSpan(s) {
			j.note(j.out, s.line, "the interval is raised to the minimum of %v", shortest)
		}
		switch {
		case len(delays) > 0 && len(triggers) == 0:
			start := "now"
			if delay := j.timeSpan(delays[0]); delay > 0 {
				start = "+" + formatDuration(delay)
			}
			trigger.set("start", text(start))
			j.note(j.out, delays[0].line, "%s delays only the first run; after a restart the interval continues, but systemd began it again", delays[0].shortKey())
			delays = delays[1:]
			total--
		case total == 1:
			j.note(j.out, s.line, "the first run is one interval after the job is loaded, but systemd waited until something else had started the service")
		}
		if total > 1 {
			j.note(j.out, s.line, "this interval counts only from its own runs, but systemd counted from any run of the service")
		}
		triggers = append(triggers, timerTrigger{trigger, interval})
	}
	for _, s := range delays {
		trigger := &node{line: s.line}
		trigger.set("at", bareWord("startup"))
		j.note(j.out, s.line, "%s is now at: startup, which runs as soon as the scheduler starts, without the delay of %s", s.shortKey(), formatDuration(j.timeSpan(s)))
		triggers = append(triggers, timerTrigger{node: trigger})
	}
	return triggers
}

func (j *systemdJob) isNever(s *setting) bool {
	if s.value == "infinity" {
		j.note(j.out, s.line, "%s is left out, because it never elapses", s.shortKey())
	}
	return s.value == "infinity"
}

func (j *systemdJob) calendarTriggers(timer *unit, s *setting, persistent bool) (triggers []timerTrigger) {
	event, err := parseCalendarEvent(j.expand(timer, s, s.value))
	if err != nil {
		j.reject(s.line, "OnCalendar is not valid: "+err.Error(), "write WEEKDAY YEAR-MONTH-DAY HOUR:MINUTE:SECOND ZONE, and test it with systemd-analyze calendar")
		return nil
	}
	if event.hadFraction {
		j.note(j.out, s.line, "the fractions of a second in OnCalendar are left out")
	}
	yesterday := j.Now.AddDate(0, 0, -1) // It is still that day in some zones.
	if !event.occursFrom(yesterday) {
		j.note(j.out, s.line, "no future date matches %.80q, so it is left out", s.value)
		return nil
	}
	crons, needsCalendar := event.crons(yesterday)
	if needsCalendar && persistent {
		j.note(j.out, s.line, "a missed time runs on the next of these weekdays, but systemd ran it at once")
	}
	for _, cron := range crons {
		spec, problems := schedule.Parse(schedule.Fields{Cron: cron, Zone: time.UTC})
		if problems != nil {
			j.reject(s.line, problems[0].Cause, problems[0].Remedy)
			return nil
		}
		trigger := &node{line: s.line}
		trigger.set("cron", text(cron))
		if event.zone != "" {
			trigger.set("timezone", text(event.zone))
		}
		if needsCalendar {
			trigger.set("exclude", text(j.weekdayCalendar(event.weekdays)))
		}
		if !persistent {
			trigger.set("misfire", bareWord("skip"))
			j.noteOnce(s.line, "with misfire: skip, a time that passes during a long run is missed, but systemd started the service again when that run ended")
		}
		triggers = append(triggers, timerTrigger{trigger, spec.MinGap()})
	}
	return triggers
}

// weekdayCalendar adds a calendar that excludes all other weekdays, and returns its name.
func (j *systemdJob) weekdayCalendar(weekdays []int) string {
	var allowed, excluded []string
	for day, name := range weekdayNames {
		if slices.Contains(weekdays, day) {
			allowed = append(allowed, name)
		} else {
			excluded = append(excluded, name)
		}
	}
	name := "not-" + strings.Join(allowed, "-")
	if calendars := j.root.ensure("calendars"); calendars.get(name) == nil {
		calendars.ensure(name).set("weekdays", literals(excluded...))
	}
	return name
}

func (j *systemdJob) addJitter(timer *unit, triggers []timerTrigger) {
	s := timer.last("Timer.RandomizedDelaySec")
	delay := j.timeSpan(s)
	if fixed := timer.last("Timer.FixedRandomDelay"); j.isTrue(fixed) && delay > 0 {
		j.note(j.out, fixed.line, "FixedRandomDelay is left out: jitter picks a new delay for each run")
	}
	for _, trigger := range triggers {
		jitter := delay
		if trigger.minGap > 0 && delay >= trigger.minGap {
			jitter = max(0, trigger.minGap-time.Second)
			j.note(j.out, s.line, "RandomizedDelaySec is reduced to %s, because jitter must be less than the time between two runs", formatDuration(jitter))
		}
		if jitter > 0 {
			trigger.set("jitter", bareWord(formatDuration(jitter)))
		}
	}
}

var (
	timeSpanPart = lazyRegexp(`^\s*\+?(\d+(?:\.\d+)?|\.\d+)\s*(\pL*)`)
	timeUnits    = []struct {
		names  string
		length time.Duration
	}{
		{"usec us µs μs", time.Microsecond},
		{"msec ms", time.Millisecond},
		{"seconds second sec s ", time.Second}, // A number with no unit is seconds.
		{"minutes minute min m", time.Minute},
		{"hours hour hr h", time.Hour},
		{"days day d", 24 * time.Hour},
		{"weeks week w", 7 * 24 * time.Hour},
		{"months month M", 2629800 * time.Second},
		{"years year y", 31557600 * time.Second},
	}
)

// timeSpan parses a value such as "1h 30min", to the millisecond. An empty value and "infinity" give 0.
func (j *systemdJob) timeSpan(s *setting) time.Duration {
	if s.value == "infinity" {
		return 0
	}
	var total float64
	for rest := s.value; rest != ""; {
		part := timeSpanPart().FindStringSubmatch(rest)
		length := time.Duration(0)
		for _, unit := range timeUnits {
			if part != nil && slices.Contains(strings.Split(unit.names, " "), part[2]) {
				length = unit.length
			}
		}
		if length > 0 {
			count, _ := strconv.ParseFloat(part[1], 64) // The pattern matches only numbers.
			total += count * float64(length)
			rest = rest[len(part[0]):]
		}
		if length == 0 || total > float64(maxDuration/2) {
			j.rejectValue(s, "write a time span of less than 100 years, such as 90s or 1h 30min")
			return 0
		}
	}
	return time.Duration(total).Round(time.Millisecond)
}
