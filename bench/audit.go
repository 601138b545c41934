package main

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/witness"
)

// miscount is how the runs that were seen differ from those that were due.
type miscount struct{ lost, repeated, unasked int }

func (m miscount) Error() string {
	return fmt.Sprintf("%d runs were lost, %d repeated, and %d never due", m.lost, m.repeated, m.unasked)
}

// audit returns a miscount, unless each slot ran once and nothing else did.
func audit(want []witness.Slot, saw runs) error {
	ran := make(map[witness.Slot]bool, len(want))
	for _, slot := range want {
		ran[slot] = false
	}
	m := miscount{lost: len(want)}
	for _, run := range saw {
		switch before, due := ran[run.Slot]; {
		case !due:
			m.unasked++
		case before:
			m.repeated++
		default:
			ran[run.Slot] = true
			m.lost--
		}
	}
	if m != (miscount{}) {
		return m
	}
	return nil
}

// runs are what a plugin saw.
type runs []witness.Entry

// rate is in runs a second, from start to the last of them.
func (r runs) rate(start time.Time) float64 {
	var last int64
	for _, run := range r {
		last = max(last, run.At)
	}
	return float64(len(r)) / time.UnixMicro(last).Sub(start).Seconds()
}

// lateness is in milliseconds, for each run that was due from a time on.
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
