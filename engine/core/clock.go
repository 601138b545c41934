package core

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const (
	// longStep is the step of the clock that is taken for a fault. A schedule
	// waits out a shorter step back.
	longStep = 24 * time.Hour
	// drift is how far the clock may gain on elapsed time and not have jumped.
	drift = time.Minute
)

// Horizon is the time before which history has been kept long enough.
func (s *State) Horizon() time.Time { return s.HorizonFor(s.cfg.History.Keep) }

// HorizonFor is Horizon for a history.keep that may not be active yet.
func (s *State) HorizonFor(keep time.Duration) time.Time { return s.ledger.TrustedTime.Add(-keep) }

// watchClock notices steps of the clock since the last step, made at last.
func (s *State) watchClock(last time.Time, elapsed time.Duration, booting bool) {
	if !booting && s.now.Sub(last)-elapsed > longStep {
		s.emit(event.SchedulerError, "", "").Note = fmt.Sprintf(
			"the clock jumped ahead from %s, or the machine slept; the times between are late", event.FormatTime(last))
	}
	if s.ledger.LatestTime.Sub(s.now) > longStep {
		s.emit(event.SchedulerError, "", "").Note = fmt.Sprintf(
			"the clock went back from %s; times that did not run are scheduled again", event.FormatTime(s.ledger.LatestTime))
		s.rewind()
	}
	s.ledger.LatestTime = later(s.ledger.LatestTime, s.now)
	s.age(elapsed, booting)
}

// age moves the trusted time on. After a jump ahead it goes by elapsed time
// alone, until all that came before the jump has been kept long enough anyway.
func (s *State) age(elapsed time.Duration, booting bool) {
	l, slack := &s.ledger, drift
	if booting && l.SinceClockJump == 0 {
		slack = longStep // Downtime cannot be told from a jump.
	}
	expected := l.TrustedTime.Add(elapsed)
	if l.TrustedTime.IsZero() || s.now.Sub(expected) <= slack || l.SinceClockJump >= s.cfg.History.Keep {
		l.TrustedTime, l.SinceClockJump = s.now, 0
		return
	}
	l.TrustedTime, l.SinceClockJump = expected, l.SinceClockJump+max(elapsed, 1)
}
