package main

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
)

// auditError counts the differences between the observed runs and the expected ones.
type auditError struct{ lost, repeated, unexpected int }

func (e auditError) Error() string {
	return fmt.Sprintf("%d runs were lost, %d repeated, and %d never due", e.lost, e.repeated, e.unexpected)
}

// audit returns an auditError, unless each slot ran exactly once and nothing else ran.
func audit(want []runlog.Slot, observed runs) error {
	ran := make(map[runlog.Slot]bool, len(want))
	for _, slot := range want {
		ran[slot] = false
	}
	counts := auditError{lost: len(want)}
	for _, run := range observed {
		alreadyRan, wasDue := ran[run.Slot]
		switch {
		case !wasDue:
			counts.unexpected++
		case alreadyRan:
			counts.repeated++
		default:
			ran[run.Slot] = true
			counts.lost--
		}
	}
	if counts != (auditError{}) {
		return counts
	}
	return nil
}

// runs are the entries of a run log.
type runs []runlog.Entry

// rate returns the runs per second, from start to the last run.
func (r runs) rate(start time.Time) float64 {
	var last int64
	for _, run := range r {
		last = max(last, run.At)
	}
	return float64(len(r)) / time.UnixMicro(last).Sub(start).Seconds()
}

// lateness returns how many milliseconds late each run was, for the runs that were due at or after from.
func (r runs) lateness(from time.Time) (late []float64) {
	for _, run := range r {
		if run.Due >= from.UnixMilli() {
			late = append(late, float64(run.At-run.Due*1000)/1000)
		}
	}
	return late
}

// byProcess counts the runs of each plugin process.
func (r runs) byProcess() map[int64]int {
	counts := map[int64]int{}
	for _, run := range r {
		counts[run.Process]++
	}
	return counts
}
