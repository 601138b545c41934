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

// timeline prints the first runs and the first problems. They have separate
// limits, so a problem is shown even after many runs.
type timeline struct {
	w        *bufio.Writer
	stop     func(error) // Ends the simulation, if a write fails.
	plan     virtual.Forecast
	coloured bool
	jobs     map[string]*config.Job
	// width is the width of the job column.
	width int

	runsLeft, problemsLeft uint
	// omitted counts the lines left out since the last one printed.
	omitted int64
	// printed is true after the first line, and hinted after the hint about --lines.
	printed, hinted bool
}

func newTimeline(w *bufio.Writer, plan virtual.Forecast, style Style, stop func(error)) *timeline {
	const maxWidth = 32 // One long key does not push every line to the right.
	lines := cmp.Or(style.Lines, math.MaxUint)
	l := &timeline{w: w, stop: stop, plan: plan, coloured: style.Coloured, jobs: map[string]*config.Job{}, runsLeft: lines, problemsLeft: lines}
	for _, job := range plan.Config.Jobs {
		l.jobs[job.Key] = job
		l.width = max(l.width, min(show.Width(job.Key), maxWidth))
	}
	return l
}

func (l *timeline) outage(p schedule.Period) {
	text := "the scheduler is down until " + l.time(p.Until)
	if p.Until.Equal(p.From) {
		text = "the scheduler restarts"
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
		if l.allow(&l.problemsLeft) {
			l.printJob(show.Yellow, e, l.problemText(e))
		}
	}
}

func (l *timeline) allow(left *uint) bool {
	if *left == 0 {
		l.omitted++
		return false
	}
	*left--
	return true
}

func (l *timeline) startText(e *event.Event) string {
	job := l.jobs[e.Job]
	text := "runs"
	if length := l.plan.Takes(job); length > 0 {
		text += " for " + show.Duration(min(length, cmp.Or(job.Timeout, length)))
	}
	if e.Attempt > 1 {
		text += fmt.Sprint(", on attempt ", e.Attempt)
	} else if wait := e.Time.Sub(e.ScheduledAt); wait > 0 {
		text += ", " + show.Duration(wait) + " late"
	}
	if len(job.Triggers) != 1 || len(job.After) > 0 {
		text += " (" + e.Trigger + ")"
	}
	return text
}

func (l *timeline) problemText(e *event.Event) string {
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
	l.printOmitted()
	text = show.Text(l.time(at) + "  " + text)
	l.printed = true
	if l.coloured {
		text = colour.Paint(text)
	}
	if _, err := fmt.Fprintln(l.w, text); err != nil {
		l.stop(err)
	}
}

func (l *timeline) printOmitted() {
	if l.omitted == 0 {
		return
	}
	hint := "; --lines 0 shows all"
	if l.hinted {
		hint = ""
	}
	fmt.Fprintf(l.w, "… %s%s\n", show.Count(l.omitted, "more line"), hint)
	l.omitted = 0
	l.hinted = true
}

func (l *timeline) end() {
	l.printOmitted()
	if !l.printed {
		fmt.Fprintln(l.w, "Nothing is due.")
	}
}

func (l *timeline) time(t time.Time) string { return show.Time(t, l.plan.Config.Scheduler.Timezone) }
