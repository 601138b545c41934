package importer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/importer/quartzdb"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// errFinished is the reason to leave out a trigger that Quartz would not fire again.
var errFinished = errors.New("it has no times left")

const irregularTimeNote = "Quartz's next fire time is not one of this trigger's regular times, so it is left out; use sidereal trigger to run it"

// quartzMisfireThreshold is Quartz's default. The tables do not record the setting.
const quartzMisfireThreshold = time.Minute

// The misfire instructions of each type of trigger, by their stored numbers.
var (
	simpleInstructions = map[int]string{
		-1: "IgnoreMisfirePolicy", 0: "SmartPolicy", 1: "FireNow",
		2: "RescheduleNowWithExistingRepeatCount", 3: "RescheduleNowWithRemainingRepeatCount",
		4: "RescheduleNextWithRemainingCount", 5: "RescheduleNextWithExistingCount",
	}
	otherInstructions = map[int]string{-1: "IgnoreMisfirePolicy", 0: "SmartPolicy", 1: "FireOnceNow", 2: "DoNothing"}
)

// quartzRow converts the schedule of one stored trigger. The result never starts before
// Quartz's next fire time, so a time that Quartz has fired cannot run again.
type quartzRow struct {
	*quartzdb.Trigger
	reader *quartzDBReader
	spec   config.TriggerSpec
	notes  []string
	zone   *time.Location
	// first is the earliest time that may run.
	first time.Time
	// times is the converted schedule, as if it were loaded now.
	times *schedule.Schedule
}

// convertTrigger converts a row, except for its data. An error says why the trigger must be left out.
func (r *quartzDBReader) convertTrigger(stored *quartzdb.Trigger) (*quartzRow, error) {
	if stored.Next <= 0 || stored.State == "COMPLETE" || stored.State == "DELETED" {
		return nil, errFinished
	}
	t := &quartzRow{Trigger: stored, reader: r, zone: time.UTC, first: time.UnixMilli(stored.Next)}
	var err error
	switch t.Type {
	case "CRON":
		err = t.readCron()
	case "SIMPLE":
		err = t.readSimple()
	case "CAL_INT":
		err = t.readCalendarInterval()
	case "DAILY_I":
		err = t.readDailyInterval()
	case "BLOB":
		err = errors.New("it is a serialised Java object; write its schedule by hand")
	default:
		err = fmt.Errorf("its type %q is not one of Quartz's own; write its schedule by hand", t.Type)
	}
	if err != nil {
		return nil, err
	}
	if err := t.readMisfire(); err != nil {
		return nil, err
	}
	t.readSettings()
	t.setBounds()
	t.restartIfMisfired()
	return t, t.check()
}

func (t *quartzRow) note(text string) { t.notes = append(t.notes, text) }

// setZone uses the zone that Java calls id. Without an id, Quartz uses the JVM's zone.
func (t *quartzRow) setZone(id string) error {
	if id == "" && t.reader.JVMZone == "" {
		t.zone = t.reader.Local
		t.note("Quartz ran this trigger in the JVM's time zone, and it now uses scheduler.timezone; if they differ, import again with --jvm-timezone")
		return nil
	}
	zone, err := t.reader.zones.get(cmp.Or(id, t.reader.JVMZone), loadJavaZone)
	if err != nil {
		return err
	}
	t.zone = zone
	t.spec.Timezone = zone.String()
	return nil
}

func loadJavaZone(id string) (*time.Location, error) {
	zone, err := schedule.LoadZone(ianaName(id))
	if err != nil {
		return nil, fmt.Errorf("no IANA time zone is equivalent to %q", id)
	}
	return zone, nil
}

func (t *quartzRow) readCron() error {
	timing, err := t.reader.crons.get(t.Cron, func(expression string) (cronSchedule, error) {
		timing, problem := parseQuartzCron(expression)
		if problem != nil {
			return timing, problem
		}
		return timing, nil
	})
	if err != nil {
		return err
	}
	if len(timing.crons) == 0 {
		return errFinished
	}
	t.spec.Cron = timing.crons[0]
	t.notes = append(t.notes, timing.notes...)
	return t.setZone(t.Zone)
}

func (t *quartzRow) readSimple() error {
	if t.RepeatCount == 0 {
		t.spec.At = t.format(t.first)
		return nil
	}
	if t.Interval < 1 || t.Interval > maxDuration.Milliseconds() {
		return fmt.Errorf("its interval of %d ms is out of range", t.Interval)
	}
	every, note := simpleInterval(t.Interval)
	t.spec.Every = every
	if note != "" {
		t.note(note)
	}
	// Quartz also counts the times that a calendar or a misfire has skipped.
	return t.setRemaining(max(t.TimesTriggered, (t.Next-t.Start)/t.Interval))
}

// setRemaining limits the trigger to the times that are left after the used ones.
func (t *quartzRow) setRemaining(used int64) error {
	if t.RepeatCount < 0 {
		return nil
	}
	t.spec.Times = t.RepeatCount + 1 - used
	if t.spec.Times < 1 {
		return errFinished
	}
	return nil
}

func (t *quartzRow) readInterval() error {
	t.spec.Every = calendarInterval(t.Interval, t.Unit)
	if t.spec.Every == "" || t.Interval < 1 {
		return fmt.Errorf("its interval of %d %q is not valid", t.Interval, t.Unit)
	}
	return nil
}

func (t *quartzRow) readCalendarInterval() error {
	if err := t.readInterval(); err != nil {
		return err
	}
	if step, err := time.ParseDuration(t.spec.Every); err == nil {
		if (t.Next-t.Start)%step.Milliseconds() == 0 {
			return nil
		}
		return t.skipCatchUp()
	}
	if err := t.setZone(t.Zone); err != nil {
		return err
	}
	if t.SkipsMissingHour {
		t.note("on a day when daylight saving skips this trigger's time, it runs after the skipped hour, but Quartz skips that day")
	}
	if t.timeOfDay(t.first) != t.timeOfDay(time.UnixMilli(t.Start)) {
		if err := t.skipCatchUp(); err != nil {
			return err
		}
	}
	if t.Unit == "MONTH" && t.first.In(t.zone).Day() > 28 {
		t.note(shortMonthNote)
	}
	return nil
}

// skipCatchUp moves the first time to the next regular time of a calendar interval. A misfire or daylight
// saving has moved Quartz's next fire time, and starting from it would move every later time too.
func (t *quartzRow) skipCatchUp() error {
	start := time.UnixMilli(t.Start)
	spec, problems := schedule.Parse(schedule.Fields{Every: t.spec.Every, Start: t.format(start), Zone: t.zone})
	if problems != nil {
		return problems[0]
	}
	times := spec.Bind(start)
	next, found := times.Next(t.first)
	if found && spec.Elapsed() == 0 && t.timeOfDay(next) != t.timeOfDay(start) {
		next, found = times.Next(next) // Daylight saving has moved this time too.
	}
	if !found {
		return errFinished
	}
	t.first = next
	t.note(irregularTimeNote)
	return nil
}

func (t *quartzRow) readDailyInterval() error {
	if err := t.readInterval(); err != nil {
		return err
	}
	for day := range strings.SplitSeq(t.Days, ",") {
		if len(day) != 1 || day < "1" || day > "7" {
			return fmt.Errorf("its weekdays %q are not valid", t.Days)
		}
		t.spec.Days = append(t.spec.Days, strings.ToLower(time.Weekday(day[0] - '1').String()[:3]))
	}
	var from, to [3]int
	if _, err := fmt.Sscanf(t.Window, "%d,%d,%d,%d,%d,%d", &from[0], &from[1], &from[2], &to[0], &to[1], &to[2]); err != nil {
		return fmt.Errorf("its times of day %q are not valid", t.Window)
	}
	if from == to { // The window has a single time, which between cannot express.
		t.spec.Cron = fmt.Sprintf("%d %d %d ? * %s", from[2], from[1], from[0], strings.ToUpper(strings.Join(t.spec.Days, ",")))
		t.spec.Every = ""
		t.spec.Days = nil
	} else {
		t.spec.Between = formatClock(from) + "-" + formatClock(to)
	}
	if len(t.spec.Days) == 7 {
		t.spec.Days = nil
	}
	if err := t.setRemaining(t.TimesTriggered); err != nil {
		return err
	}
	return t.setZone("")
}

func formatClock(parts [3]int) string {
	return strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d", parts[0], parts[1], parts[2]), ":00")
}

func (t *quartzRow) readMisfire() error {
	instructions := otherInstructions
	if t.Type == "SIMPLE" {
		instructions = simpleInstructions
	}
	instruction, known := instructions[t.Misfire]
	if !known {
		return fmt.Errorf("%d is not a misfire instruction", t.Misfire)
	}
	t.spec.Misfire, _ = misfirePolicy(instruction, t.repeats(), t.spec.Times) // It knows every name in the tables.
	return nil
}

// repeats reports whether this is a simple trigger that repeats.
func (t *quartzRow) repeats() bool { return t.Type == "SIMPLE" && t.spec.Every != "" }

func (t *quartzRow) readSettings() {
	const defaultPriority = 5
	if t.Priority != defaultPriority {
		t.spec.Priority = &t.Priority
	}
	if t.Calendar != "" {
		t.spec.Exclude = t.reader.calendar(t.Calendar)
	}
	// Pausing a job or a group sets the state of each of its triggers. Quartz fires a trigger that
	// was then resumed, even while its group is still listed as paused.
	t.spec.Paused = strings.HasPrefix(t.State, "PAUSED") || t.State == "ERROR"
	if t.State == "ERROR" {
		t.note("Quartz stopped this trigger in the state ERROR, so it is imported as paused")
	} else if !t.spec.Paused && t.reader.pausedGroups[t.Group] {
		t.note("this trigger is not paused, because it was resumed after its group was paused")
	}
}

func (t *quartzRow) setBounds() {
	if t.spec.At != "" {
		return
	}
	t.spec.Start = t.format(t.first)
	const year9999 = 253_370_764_800_000 // Some applications write a later end to mean "never".
	if t.End <= 0 || t.End >= year9999 {
		return
	}
	end := t.End
	if t.Type == "SIMPLE" || t.Type == "CAL_INT" {
		end-- // Quartz does not fire these types at their end.
	}
	end = max(end, t.Next) // Quartz still fires the time that it has stored as the next one.
	t.spec.End = t.format(time.UnixMilli(end))
}

// restartIfMisfired does to a late simple trigger what Quartz would do when it starts. Without this, the
// times before the first load would use up the trigger's remaining count.
func (t *quartzRow) restartIfMisfired() {
	late := t.reader.Now.Sub(t.first)
	ended := t.End > 0 && t.End <= t.reader.Now.UnixMilli()
	if !t.repeats() || late <= quartzMisfireThreshold || ended {
		return
	}
	switch t.spec.Misfire {
	case "", "now-existing-count":
	case "now-remaining-count":
		if t.spec.Times > 0 {
			t.spec.Times = max(1, t.spec.Times-late.Milliseconds()/t.Interval)
		}
	default:
		return
	}
	t.spec.Start = "now"
	t.first = t.reader.Now
}

// check validates the converted schedule, and compares its first time with Quartz's.
func (t *quartzRow) check() error {
	s := &t.spec
	spec, problems := schedule.Parse(schedule.Fields{
		Cron: s.Cron, Every: s.Every, At: s.At, Start: s.Start, End: s.End, Between: s.Between, Days: s.Days, Times: s.Times, Zone: t.zone,
	})
	if problems != nil {
		return problems[0]
	}
	t.times = spec.Bind(t.reader.Now)
	next, found := t.times.Next(t.first.Truncate(time.Millisecond).Add(-time.Millisecond))
	switch {
	case !found:
		return errors.New("none of its regular times is left; use sidereal trigger to run its last, late time")
	case next.UnixMilli() != t.first.UnixMilli() && t.Type == "DAILY_I":
		t.note("Quartz's next fire time is not one of the converted times; check --jvm-timezone")
	case next.UnixMilli() != t.first.UnixMilli():
		t.note(irregularTimeNote)
	}
	return nil
}

// isLate reports whether the trigger's first time has passed.
func (t *quartzRow) isLate() bool { return t.first.Before(t.reader.Now) }

// hasTimesAfter reports whether the converted trigger has a scheduled time after the given one.
func (t *quartzRow) hasTimesAfter(after time.Time) bool {
	_, found := t.times.Next(after)
	return found
}

func (t *quartzRow) format(at time.Time) string { return at.In(t.zone).Format(withOffset) }

func (t *quartzRow) timeOfDay(at time.Time) string { return at.In(t.zone).Format(time.TimeOnly) }

// cache remembers the results of a slow function. It is emptied when it is full, so that its size is bounded.
type cache[T any] map[string]T

func (c cache[T]) get(key string, compute func(string) (T, error)) (T, error) {
	const maxEntries = 10_000
	if value, found := c[key]; found {
		return value, nil
	}
	value, err := compute(key)
	if err != nil {
		return value, err
	}
	if len(c) >= maxEntries {
		clear(c)
	}
	c[key] = value
	return value, nil
}
