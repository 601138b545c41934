package config

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Retry says how a failed run is retried. It is zero for a job with no retry key.
type Retry struct {
	// Attempts includes the first attempt.
	Attempts        int
	Delay, MaxDelay time.Duration
	Multiplier      float64
}

const (
	defaultDelay      = 10 * time.Second
	defaultMultiplier = 2
	defaultMaxDelay   = 10 * time.Minute
)

// retrySetting is a map of retryKeys, or only the number of attempts.
type retrySetting struct{ parsedValue[Retry] }

func (r *retrySetting) parse(p *parser, e entry) bool {
	var table nestedTable[retryKeys, *retryKeys]
	k := &table.table
	switch {
	case e.Value.Kind != data.Map:
		if !k.attempts.parse(p, e) {
			return false
		}
	case !table.parse(p, e):
		return false
	case !k.attempts.isSet():
		p.report(e.Value.Pos, "retry has no attempts", "give it the total number of attempts, such as attempts: 3")
		return false
	case k.delay.isSet() && k.maxDelay.isSet() && k.maxDelay.value < k.delay.value:
		p.report(k.maxDelay.pos(), "max_delay is less than delay", "raise it, or remove it")
		return false
	}
	r.value = k.build(k.attempts.value)
	return true
}

// build fills in the defaults. It adjusts the default of delay or max_delay so that it agrees with the other.
func (k *retryKeys) build(attempts int) Retry {
	r := Retry{Attempts: attempts, Multiplier: cmp.Or(k.multiplier.value, defaultMultiplier)}
	r.MaxDelay = k.maxDelay.valueOr(max(defaultMaxDelay, k.delay.value))
	r.Delay = k.delay.valueOr(min(defaultDelay, r.MaxDelay))
	if r.Delay == 0 {
		r.Multiplier = 1 // Otherwise DelayAfter could multiply 0 by infinity, which is NaN.
	}
	return r
}

// multiplierSetting is a number of 1 or more.
type multiplierSetting struct{ parsedValue[float64] }

func (f *multiplierSetting) parse(p *parser, e entry) bool {
	if !p.expectLiteral(e, e.Value) {
		return false
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(e.Value.Text), 64)
	if err != nil || value < 1 || math.IsNaN(value) || math.IsInf(value, 0) {
		p.report(e.Value.Pos, e.Key+" must be a number of 1 or more, not "+quote(e.Value.Text), "give it "+e.hint)
		return false
	}
	f.value = value
	return true
}

// DelayAfter returns the wait between a failed attempt, counted from 1, and the next.
func (r Retry) DelayAfter(attempt int) time.Duration {
	grown := float64(r.Delay) * math.Pow(r.Multiplier, float64(attempt-1))
	return time.Duration(min(grown, float64(r.MaxDelay)))
}
