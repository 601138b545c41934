package forecast

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// timeline prints the first runs and the first mishaps. Each has its own
// allowance, so a mishap shows however many runs come before it.
type timeline struct {
	w        *bufio.Writer
	stop     func(error) // Ends the simulation, if a write fails.
	plan     virtual.Forecast
	coloured bool
	jobs     map[string]*config.Job
	// width is that of the column of jobs.
	width int

	runsLeft, mishapsLeft uint
	// passed counts the lines left out since the last one printed.
	passed       int64
	printed, cut bool
}

func newTimeline(w *bufio.Writer, plan virtual.Forecast, style Style, stop func(error)) *timeline {
	const widest = 32 // One long key does not push every line to the right.
	lines := cmp.Or(style.Lines, math.MaxUint)
	l := &timeline{w: w, stop: stop, plan: plan, coloured: style.Coloured, jobs: map[string]*config.Job{}, runsLeft: lines, mishapsLeft: lines}
	for _, job := range plan.Config.Jobs {
		l.jobs[job.Key] = job
		l.width = max(l.width, min(show.Width(job.Key), widest))
	}
	return l
}

func (l *timeline) outage(p schedule.Period) {
	text := "the engine is down until " + l.time(p.Until)
	if p.Until.Equal(p.From) {
		text = "the engine restarts"
	}
	l.print(show.Bold, p.From, text)
}

func (l *timeline) event(e *event.Event) {
	switch e.Kind {
	case event.RunStarted:
		if l.allow(&l.runsLeft) {
			l.printJob(show.Plain, e, l.startText(e))
		}
	case event.FireMissed, event.FireSkipped, event.RunFailed, event.RunInterrupted, event.RunRetrying, event.RunCancelled, event.JobOverdue:
		if l.allow(&l.mishapsLeft) {
			l.printJob(show.Yellow, e, l.mishapText(e))
		}
	}
}

func (l *timeline) allow(left *uint) bool {
	if *left == 0 {
		l.passed++
		return false
	}
	*left--
	return true
}

func (l *timeline) startText(e *event.Event) string {
	job, text := l.jobs[e.Job], "runs"
	if length := l.plan.Takes(job); length > 0 {
		text += " for " + show.Duration(min(length, cmp.Or(job.Timeout, length)))
	}
	if e.Attempt > 1 {
		text += fmt.Sprint(", on attempt ", e.Attempt)
	} else if wait := e.Time.Sub(e.ScheduledAt); wait > 0 {
		text += ", " + show.Duration(wait) + " after its time"
	}
	if len(job.Triggers) != 1 || len(job.After) > 0 {
		text += " (" + e.Trigger + ")"
	}
	return text
}

func (l *timeline) mishapText(e *event.Event) string {
	verb := "misses"
	if e.Kind == event.FireSkipped {
		verb = "skips"
	}
	switch {
	case e.Kind == event.RunFailed:
		return e.Error
	case e.Kind == event.RunRetrying && e.Reason == event.ReasonTimeout:
		return e.Error + ", and tries again in " + show.Duration(e.Took)
	case e.Kind == event.RunRetrying:
		return "was interrupted in its run of " + l.time(e.ScheduledAt) + ", and recovers"
	case e.Kind == event.RunCancelled:
		return "has its run of " + l.time(e.ScheduledAt) + " replaced"
	case e.Kind == event.JobOverdue:
		return "is overdue"
	case e.Kind == event.RunInterrupted:
		return "was interrupted in its run of " + l.time(e.ScheduledAt)
	case e.Count > 1:
		return fmt.Sprintf("%s %d times from %s (%s)", verb, e.Count, l.time(e.ScheduledAt), e.Reason)
	}
	return fmt.Sprintf("%s %s (%s)", verb, l.time(e.ScheduledAt), e.Reason)
}

func (l *timeline) printJob(colour show.Colour, e *event.Event, text string) {
	l.print(colour, e.Time, show.Pad(e.Job, l.width)+"  "+text)
}

func (l *timeline) print(colour show.Colour, at time.Time, text string) {
	l.printPassed()
	text = show.Text(l.time(at) + "  " + text)
	l.printed = true
	if l.coloured {
		text = colour.Paint(text)
	}
	if _, err := fmt.Fprintln(l.w, text); err != nil {
		l.stop(err)
	}
}

func (l *timeline) printPassed() {
	if l.passed == 0 {
		return
	}
	hint := "; --lines 0 shows all"
	if l.cut {
		hint = ""
	}
	fmt.Fprintf(l.w, "… %s%s\n", show.Count(l.passed, "more line"), hint)
	l.passed, l.cut = 0, true
}

func (l *timeline) end() {
	l.printPassed()
	if !l.printed {
		fmt.Fprintln(l.w, "Nothing is due.")
	}
}

func (l *timeline) time(t time.Time) string { return show.Time(t, l.plan.Config.Scheduler.Timezone) }
