package compare

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// maxValueLength is how many characters of a value are shown.
const maxValueLength = 120

// Markdown writes the report as lists that read well as plain text too, with times in zone.
func (r Report) Markdown(w io.Writer, window schedule.Period, zone *time.Location) {
	line := func(format string, args ...any) { fmt.Fprintln(w, show.Text(fmt.Sprintf(format, args...))) }
	if len(r.Settings)+len(r.Jobs) == 0 {
		line("Nothing changes.")
		return
	}
	line("%s.", r.headline())
	if len(r.Jobs) > 0 {
		line("Times are compared from %s to %s.", show.Time(window.From, zone), show.Time(window.Until, zone))
	}
	line("")
	for _, change := range r.Settings {
		if change.Key == "scheduler.name" || change.Key == "scheduler.node" || strings.HasPrefix(change.Key, "store.") {
			line("- %s (this needs a restart)", change.markdown(Changed))
		} else {
			line("- %s", change.markdown(Changed))
		}
	}
	for _, job := range r.Jobs {
		noun := "Job"
		if job.Listener {
			noun = "Listener"
		}
		line("- %s %s is %s", noun, codeSpan(job.Key), job.Verb)
		for _, change := range job.Changes {
			if job.Verb != Removed || change.Key == scheduleKey {
				line("  - %s", change.markdown(job.Verb))
			}
		}
		for _, text := range job.sentences(window, zone) {
			line("  - %s", text)
		}
	}
}

func (r Report) headline() string {
	jobs, listeners := map[Verb]int{}, map[Verb]int{}
	for _, job := range r.Jobs {
		if job.Listener {
			listeners[job.Verb]++
		} else {
			jobs[job.Verb]++
		}
	}
	var parts []string
	for _, verb := range []Verb{Added, Changed, Removed} {
		if jobs[verb] > 0 {
			parts = append(parts, show.Count(jobs[verb], "job")+" "+string(verb))
		}
		if listeners[verb] > 0 {
			parts = append(parts, show.Count(listeners[verb], "listener")+" "+string(verb))
		}
	}
	if len(r.Settings) > 0 {
		parts = append(parts, show.Count(len(r.Settings), "setting")+" changed")
	}
	return strings.Join(parts, ", ")
}

func (j Job) sentences(window schedule.Period, zone *time.Location) (all []string) {
	if j.Gained.Count > 0 {
		all = append(all, "gains "+j.Gained.text(zone))
	}
	if j.Lost.Count > 0 {
		all = append(all, "loses "+j.Lost.text(zone))
	}
	switch {
	case j.Estimated && all == nil:
		all = append(all, "its scheduled times depend on how long its runs take")
	case j.Estimated:
		all = append(all, "these times assume that its runs take no time; with `from: finish`, each run delays the later ones")
	case all == nil && j.Verb == Changed && j.timed:
		all = append(all, "its scheduled times are unchanged")
	}
	if j.Until.Before(window.Until) {
		all = append(all, "it has so many scheduled times that they were compared only up to "+show.Time(j.Until, zone))
	}
	return all
}

func (s TimeList) text(zone *time.Location) string {
	text := show.Count(s.Count, "time")
	var first []string
	for _, at := range s.First {
		first = append(first, show.Time(at, zone))
	}
	if len(first) > 0 {
		text += ": " + strings.Join(first, ", ")
	}
	if len(s.First) > 0 && s.Count > int64(len(s.First)) {
		text += ", …"
	}
	return text
}

// markdown formats the change. jobVerb says what happened to the job that has the key.
func (c Change) markdown(jobVerb Verb) string {
	subject := codeSpan(c.Key)
	old, updated := codeSpan(c.Old), codeSpan(c.New)
	if c.Verb == Changed {
		a, b := excerpts(c.Old, c.New)
		old, updated = codeSpan(a), codeSpan(b)
	}
	switch {
	case c.Key == scheduleKey:
		subject = "trigger " + codeSpan(c.Trigger)
		old, updated = formatDescription(c.Old), formatDescription(c.New)
	case c.Trigger != "":
		subject += " of trigger " + codeSpan(c.Trigger)
	}
	switch {
	case c.Old == "" && c.New == "":
		return subject + " is " + string(c.Verb)
	case jobVerb == Added && c.Verb == Added:
		return subject + ": " + updated
	case jobVerb == Removed:
		return subject + ": " + old
	case c.Verb == Added:
		return subject + " is added: " + updated
	case c.Verb == Removed:
		return subject + " is removed: " + old
	}
	return subject + ": " + old + " → " + updated
}

// excerpts drops the start that two long values share, so that where they differ is shown.
func excerpts(old, updated string) (string, string) {
	a, b := []rune(old), []rune(updated)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if max(len(a), len(b)) <= maxValueLength || same <= maxValueLength/2 {
		return old, updated
	}
	same -= maxValueLength / 4
	return "…" + string(a[same:]), "…" + string(b[same:])
}

// codeSpan formats text as a Markdown code span. That keeps users' text from
// being read as Markdown, HTML or a mention.
func codeSpan(text string) string {
	if runes := []rune(text); len(runes) > maxValueLength {
		text = string(runes[:maxValueLength]) + "…"
	}
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// formatDescription returns a schedule's description as plain text, unless a calendar's name in it could be read as markup.
func formatDescription(words string) string {
	if strings.ContainsAny(words, "\\`*<[@#~&") {
		return codeSpan(words)
	}
	return words
}
