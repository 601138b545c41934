package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// This file is a brute-force model of the rules. It lists nominal times one by
// one, with the time package alone. A reading is a wall time, held as UTC.

const day = 24 * time.Hour

// A world is the days around one clock change.
type world struct {
	*rand.Rand
	zone, other *time.Location
	from, until time.Time
	change      time.Time
}

func newWorld(t *testing.T, seed uint64) world {
	names := []string{
		"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago",
		"America/Havana", "Africa/Cairo", "Pacific/Chatham", "America/St_Johns", "Pacific/Apia",
	}
	w := world{Rand: rand.New(rand.NewPCG(seed, 1))}
	w.zone, w.other = zone(t, pick(w, names...)), zone(t, pick(w, names...))
	near := pick(w, utc("2024-01-15"), utc("2024-07-01"), utc("2041-01-15"), utc("2041-07-01"))
	if w.zone.String() == "Pacific/Apia" {
		near = utc("2011-12-01") // It then skipped a whole day.
	}
	_, w.change = near.In(w.zone).ZoneBounds()
	w.from, w.until = w.change.Add(-6*day).UTC(), w.change.Add(6*day).UTC()
	return w
}

func pick[T any](w world, from ...T) T { return from[w.IntN(len(from))] }

// instant is often near the change, and often on a quarter of an hour.
func (w world) instant() time.Time {
	width := pick(w, 2*time.Hour, 2*day, 6*day)
	t := w.change.Add(time.Duration(w.Int64N(int64(2*width))) - width).UTC()
	return t.Truncate(pick(w, time.Millisecond, time.Minute, 15*time.Minute))
}

func readingAt(t time.Time, zone *time.Location) time.Time {
	_, offset := t.In(zone).Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

// reach is when the clock first shows the reading, or jumps over it.
func (w world) reach(reading time.Time) time.Time {
	var tries []time.Time
	for _, near := range []time.Time{reading.Add(-2 * day), reading.Add(2 * day)} {
		tries = append(tries, reading.Add(near.Sub(readingAt(near, w.zone))))
	}
	slices.SortFunc(tries, time.Time.Compare)
	for _, t := range tries {
		if readingAt(t, w.zone).Equal(reading) {
			return t
		}
	}
	t := tries[0].Truncate(15 * time.Minute)
	for readingAt(t, w.zone).Before(reading) {
		t = t.Add(15 * time.Minute)
	}
	return t
}

type nominal struct{ at, reading time.Time }

func (w world) atInstant(t time.Time) nominal { return nominal{t, readingAt(t, w.zone)} }
func (w world) atReading(r time.Time) nominal { return nominal{w.reach(r), r} }

// A trigger is fields with all the nominal times that they should give.
type trigger struct {
	fields
	nominals []nominal
}

func (w world) trigger() trigger {
	start, end := w.from, w.until
	if w.IntN(3) == 0 {
		start = w.instant()
	}
	if other := w.instant(); w.IntN(3) == 0 && other.After(start) {
		end = other
	}
	tr := pick(w, w.cron, w.cron, w.elapsed, w.window, w.daily)(start)
	tr.Zone, tr.Start, tr.End = w.zone, start.Format(time.RFC3339Nano), end.Format(time.RFC3339Nano)
	tr.nominals = slices.DeleteFunc(tr.nominals, func(n nominal) bool { return n.at.Before(start) || n.at.After(end) })
	var instants []time.Time
	for _, n := range tr.nominals {
		instants = append(instants, n.at)
	}
	instants = distinct(instants)
	if len(instants) > 0 && w.IntN(4) == 0 {
		tr.Times = 1 + w.Int64N(int64(len(instants)))
		tr.nominals = slices.DeleteFunc(tr.nominals, func(n nominal) bool { return n.at.After(instants[tr.Times-1]) })
	}
	return tr
}

func distinct(times []time.Time) []time.Time {
	slices.SortFunc(times, time.Time.Compare)
	return slices.CompactFunc(times, time.Time.Equal)
}

// some picks one or more of the values, and writes them as a list.
func (w world) some(most int, values ...int) ([]int, string) {
	var picked []int
	var texts []string
	for range 1 + w.IntN(most) {
		v := pick(w, values...)
		picked, texts = append(picked, v), append(texts, fmt.Sprint(v))
	}
	return picked, strings.Join(texts, ",")
}

func (w world) weekdays(most int) (days []time.Weekday, names []string) {
	for range 1 + w.IntN(most) {
		d := pick(w, time.Weekday(w.IntN(7)), readingAt(w.change, w.zone).Weekday())
		days, names = append(days, d), append(names, d.String())
	}
	return days, names
}

func (w world) cron(time.Time) (tr trigger) {
	seconds, secondText := w.some(2, 0, 0, 0, 20, 59)
	minutes, minuteText := w.some(3, 0, 15, 30, 45, 50)
	hours, hourText := w.some(4, 0, 1, 2, 3, 9, 17, 23)
	days, names := w.weekdays(4)
	if w.IntN(3) == 0 {
		hourText = "*"
	}
	if w.IntN(2) == 0 {
		days, names = nil, []string{"*"}
	}
	tr.Cron = fmt.Sprintf("%s %s %s ? * %s", secondText, minuteText, hourText, strings.Join(names, ","))
	for t := w.from.Add(-day); t.Before(w.until.Add(day)); t = t.Add(5 * time.Minute) {
		r, place := t, w.atReading
		if hourText == "*" {
			r, place = readingAt(t, w.zone), w.atInstant
		} else if !slices.Contains(hours, r.Hour()) {
			continue
		}
		if slices.Contains(minutes, r.Minute()) && (days == nil || slices.Contains(days, r.Weekday())) {
			for _, s := range seconds {
				tr.nominals = append(tr.nominals, place(t.Add(time.Duration(s)*time.Second)))
			}
		}
	}
	return tr
}

func (w world) elapsed(start time.Time) (tr trigger) {
	step := pick(w, 30*time.Minute, 37*time.Minute+1500*time.Millisecond, 7*time.Hour, 24*time.Hour, 36*time.Hour)
	tr.Every = step.String()
	for t := start; !t.After(w.until); t = t.Add(step) {
		tr.nominals = append(tr.nominals, w.atInstant(t))
	}
	return tr
}

func (w world) daily(start time.Time) (tr trigger) {
	days := 1 + w.IntN(3)
	tr.Every, tr.nominals = fmt.Sprint(days, " days"), []nominal{w.atInstant(start)}
	for k := 1; k <= 14; k++ {
		tr.nominals = append(tr.nominals, w.atReading(readingAt(start, w.zone).AddDate(0, 0, k*days)))
	}
	return tr
}

// hours is a range of times of day, which may wrap.
func (w world) hours() (from, until time.Duration, text string) {
	from = time.Duration(pick(w, 0, 30, 90, 150, 540, 1350)) * time.Minute
	until = from + time.Duration(pick(w, 30, 60, 150, 480, 900))*time.Minute
	var midnight time.Time
	return from, until, midnight.Add(from).Format("15:04-") + midnight.Add(until).Format("15:04")
}

func (w world) window(time.Time) (tr trigger) {
	step := pick(w, 20*time.Minute, 50*time.Minute, 6*time.Hour)
	opens, closes, text := w.hours()
	days, names := w.weekdays(6)
	tr.Every, tr.Between, tr.Days = step.String(), text, names
	for d := w.from.Truncate(day).Add(-2 * day); d.Before(w.until.Add(day)); d = d.Add(day) {
		if !slices.Contains(days, d.Weekday()) {
			continue
		}
		last, reopens := w.reach(d.Add(closes)), w.reach(d.Add(day+opens))
		for t := w.reach(d.Add(opens)); !t.After(last) && t.Before(reopens); t = t.Add(step) {
			tr.nominals = append(tr.nominals, w.atInstant(t))
		}
	}
	return tr
}

// An exclusion is a calendar and an on_excluded, with what they should do.
type exclusion struct {
	rules    rules
	calendar *schedule.Calendar
	mode     string
	excludes func(time.Time) bool
}

func (e exclusion) String() string { return fmt.Sprintf("%s %+v", e.mode, e.rules) }

func (w world) exclusion(t *testing.T) exclusion {
	e := exclusion{excludes: func(time.Time) bool { return false }}
	if w.IntN(6) == 0 {
		return e
	}
	e.mode = pick(w, "skip", "earlier", "earlier", "later", "later")
	in := w.zone
	if w.IntN(3) == 0 {
		in, e.rules.Zone = w.other, w.other
	}
	var days []time.Weekday
	if w.IntN(2) == 0 {
		days, e.rules.Weekdays = w.weekdays(3)
	}
	for range w.IntN(5) {
		e.rules.Dates = append(e.rules.Dates, readingAt(w.instant(), in).Format(time.DateOnly))
	}
	from, until, text := w.hours()
	if w.IntN(5) == 0 {
		e.rules.Hours = []string{text}
	}
	cronDays, names := w.weekdays(3)
	if w.IntN(3) == 0 {
		e.rules.Cron = []string{"10-35 1-9,23 * * " + strings.Join(names, ",")}
	}
	e.calendar = calendar(t, e.rules)
	e.excludes = func(t time.Time) bool {
		r := readingAt(t, in)
		h, m, _ := r.Clock()
		clock := r.Sub(r.Truncate(day))
		return e.rules.Hours != nil && (clock >= from && clock < until || clock+day < until) ||
			e.rules.Cron != nil && m >= 10 && m <= 35 && (h >= 1 && h <= 9 || h == 23) && slices.Contains(cronDays, r.Weekday()) ||
			slices.Contains(days, r.Weekday()) || slices.Contains(e.rules.Dates, r.Format(time.DateOnly))
	}
	return e
}

// place is where a nominal time comes, leaving start and end aside.
func (w world) place(n nominal, e exclusion) (time.Time, bool) {
	if !e.excludes(n.at) {
		return n.at, true
	}
	step := map[string]time.Duration{"earlier": -day, "later": day}[e.mode]
	for r, k := n.reading, 0; step != 0 && k < 366; k++ {
		r = r.Add(step)
		if t := w.reach(r); !e.excludes(t) {
			return t, true
		}
	}
	return time.Time{}, false
}

func (tr trigger) bounds() (start, end time.Time) {
	start, _ = time.Parse(time.RFC3339, tr.Start)
	end, _ = time.Parse(time.RFC3339, tr.End)
	return start, end
}

func (tr trigger) bind(t *testing.T, w world, e exclusion) *schedule.Schedule {
	f := tr.fields
	f.Exclude, f.OnExcluded = e.calendar, e.mode
	return parse(t, f).Bind(w.from.Add(-day))
}
