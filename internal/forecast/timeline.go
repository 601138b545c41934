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
	t := &timeline{w: w, stop: stop, plan: plan, coloured: style.Coloured, jobs: map[string]*config.Job{}, runsLeft: lines, problemsLeft: lines}
	for _, job := range plan.Config.Jobs {
		t.jobs[job.Key] = job
		t.width = max(t.width, min(show.Width(job.Key), maxWidth))
		for _, partition := range plan.Partitions(job) {
			t.width = max(t.width, min(show.Width(event.Subject(job.Key, partition)), maxWidth))
		}
	}
	return t
}

func (t *timeline) outage(p schedule.Period) {
	text := "the scheduler is down until " + t.time(p.Until)
	if p.Until.Equal(p.From) {
		text = "the scheduler restarts"
	}
	t.print(show.Bold, p.From, text)
}

func (t *timeline) event(e *event.Event) {
	switch e.Kind {
	case event.RunStarted:
		if t.allow(&t.runsLeft) {
			t.printJob(show.Plain, e, t.startText(e))
		}
	case event.FireMissed, event.FireSkipped, event.RunFailed, event.RunInterrupted, event.RunRetrying, event.RunCancelled, event.JobOverdue:
		if t.allow(&t.problemsLeft) {
			t.printJob(show.Yellow, e, t.problemText(e))
		}
	}
}

func (t *timeline) allow(left *uint) bool {
	if *left == 0 {
		t.omitted++
		return false
	}
	*left--
	return true
}

func (t *timeline) startText(e *event.Event) string {
	job := t.jobs[e.Job]
	text := "runs"
	if duration := t.plan.Takes(job); duration > 0 {
		text += " for " + show.Duration(min(duration, cmp.Or(job.Timeout, duration)))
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

func (t *timeline) problemText(e *event.Event) string {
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
		return "was interrupted in its run of " + t.time(e.ScheduledAt) + ", and recovers"
	case e.Kind == event.RunCancelled:
		return "has its run of " + t.time(e.ScheduledAt) + " replaced"
	case e.Kind == event.JobOverdue && e.Count > 1:
		return "is overdue, with " + show.Count(e.Count-1, "other partition")
	case e.Kind == event.JobOverdue:
		return "is overdue"
	case e.Kind == event.RunInterrupted:
		return "was interrupted in its run of " + t.time(e.ScheduledAt)
	case e.Count > 1:
		return fmt.Sprintf("%s %d times from %s (%s)", verb, e.Count, t.time(e.ScheduledAt), e.Reason)
	}
	return fmt.Sprintf("%s %s (%s)", verb, t.time(e.ScheduledAt), e.Reason)
}

func (t *timeline) printJob(colour show.Colour, e *event.Event, text string) {
	t.print(colour, e.Time, show.Pad(event.Subject(e.Job, e.Partition), t.width)+"  "+text)
}

func (t *timeline) print(colour show.Colour, at time.Time, text string) {
	t.printOmitted()
	text = show.Text(t.time(at) + "  " + text)
	t.printed = true
	if t.coloured {
		text = colour.Paint(text)
	}
	if _, err := fmt.Fprintln(t.w, text); err != nil {
		t.stop(err)
	}
}

func (t *timeline) printOmitted() {
	if t.omitted == 0 {
		return
	}
	hint := "; --lines 0 shows all"
	if t.hinted {
		hint = ""
	}
	fmt.Fprintf(t.w, "… %s%s\n", show.Count(t.omitted, "more line"), hint)
	t.omitted = 0
	t.hinted = true
}

func (t *timeline) end() {
	t.printOmitted()
	if !t.printed {
		fmt.Fprintln(t.w, "Nothing is due.")
	}
}

func (t *timeline) time(at time.Time) string { return show.Time(at, t.plan.Config.Scheduler.Timezone) }
