package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/cron"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// Key identifies the nominal times. Different ways to write the same schedule have the same key.
// It does not include the calendar or on_excluded, and includes the zone only if the nominal times
// depend on it. Keys are stored, so their format must never change.
func (s *Spec) Key() string { return s.key }

func (s *Spec) makeKey() string {
	var parts []string
	add := func(name, value string) { parts = append(parts, name+"="+value) }
	switch s.kind {
	case kindOnce:
		add("at", s.start.key())
	case kindCron:
		add("cron", s.expr.Canonical())
	case kindElapsed:
		add("every", formatElapsed(s.step))
	case kindWindow:
		add("every", formatElapsed(s.step))
		add("between", s.window.key())
		if s.window.days != everyWeekday {
			add("days", weekdaysKey(s.window.days))
		}
	case kindDays:
		add("every", strconv.FormatInt(s.step, 10)+"d")
	case kindMonths:
		add("every", strconv.FormatInt(s.step, 10)+"mo")
	}
	if s.fromFinish {
		add("from", "finish")
	}
	if s.start.isSet() && s.kind != kindOnce {
		add("start", s.start.key())
	}
	if s.end.isSet() {
		add("end", s.end.key())
	}
	if s.times > 0 {
		add("times", strconv.FormatInt(s.times, 10))
	}
	if s.zoneMatters() {
		add("zone", zoneKey(s.zone))
	}
	return strings.Join(parts, ";")
}

func weekdaysKey(set uint8) string {
	var names []string
	for _, day := range words.Members(uint64(set)) {
		names = append(names, strings.ToLower(time.Weekday(day).String()[:3]))
	}
	return strings.Join(names, ",")
}

func (s *Spec) zoneMatters() bool {
	switch {
	case s.start.kind == nextHour || s.end.kind == nextHour:
		return true
	case s.kind == kindCron:
		return !s.expr.SameInAllZones()
	}
	return s.kind != kindOnce && s.kind != kindElapsed
}

// ParseKey is the inverse of [Spec.Key]. The Spec skips what the calendar
// excludes, and its zone is UTC if the key has none.
func ParseKey(key string, exclude *Calendar) (*Spec, error) {
	s, err := parseKey(key, exclude)
	if err == nil && s.key != key {
		err = errors.New("it is not in canonical form")
	}
	if err != nil {
		return nil, fmt.Errorf("schedule key %s: %w", words.Quote(key), err)
	}
	return s, nil
}

func parseKey(key string, exclude *Calendar) (*Spec, error) {
	parts := map[string]string{}
	for part := range strings.SplitSeq(key, ";") {
		name, value, _ := strings.Cut(part, "=")
		parts[name] = value
	}
	zone, err := ZoneNamed(parts["zone"])
	if err != nil {
		return nil, err
	}
	f := Fields{
		Every: parts["every"], From: parts["from"], At: parts["at"], Start: parts["start"], End: parts["end"],
		Between: parts["between"], Days: strings.Fields(parts["days"]), Zone: zone, Exclude: exclude,
	}
	if times, ok := parts["times"]; ok {
		f.Times, err = strconv.ParseInt(times, 10, 64)
		if err != nil {
			return nil, err
		}
	}
	canonical, isCron := parts["cron"]
	if isCron {
		f.Cron = "@daily" // A placeholder, because Parse does not accept the canonical form.
	}
	s, problems := Parse(f)
	if problems != nil {
		return nil, problems[0]
	}
	if isCron {
		expr, cronProblem := cron.ParseCanonical(canonical)
		if cronProblem != nil {
			return nil, errors.New(cronProblem.Cause)
		}
		s.expr = expr
		s.label = canonical
		s.key = s.makeKey()
	}
	return s, nil
}
