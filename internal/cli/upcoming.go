package cli

import (
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
)

// triggerSummary is one trigger in the output of next --json and check --json.
type triggerSummary struct {
	Job         string        `json:"job,omitempty"`
	Trigger     string        `json:"trigger"`
	Description string        `json:"description"`
	Next        []client.Time `json:"next"`
	Paused      bool          `json:"paused,omitempty"`
}

func summarizeTrigger(job *config.Job, t *config.Trigger, times []time.Time) triggerSummary {
	return triggerSummary{job.Key, t.Label(), t.Schedule.Describe(), convert.Times(times), job.Paused}
}

func (summary triggerSummary) describe() string {
	if summary.Paused {
		return summary.Description + "; but the job is paused"
	}
	return summary.Description
}

// untimedTriggers lists a job's after and watch triggers, or a listener's events.
func untimedTriggers(job *config.Job) (list []triggerSummary) {
	for _, trigger := range job.RequestTriggers() {
		list = append(list, triggerSummary{Job: job.Key, Trigger: trigger.Label, Description: trigger.Description, Next: []client.Time{}, Paused: job.Paused})
	}
	if l := job.Listener; l != nil {
		list = append(list, triggerSummary{Job: job.Key, Trigger: "listener", Description: describeListener(l), Next: []client.Time{}, Paused: job.Paused})
	}
	return list
}

// describeListener returns text such as "on job.failing or job.overdue, for group reports, except job reports/test".
func describeListener(l *config.Listener) string {
	text := "on " + joinWithOr(l.Events)
	if l.Veto {
		text = "before each run, which it may veto"
	}
	if match := describeMatcher(l.Match); match != "" {
		text += ", for " + match
	}
	if except := describeMatcher(l.Except); except != "" {
		text += ", except " + except
	}
	return text
}

func describeMatcher(m config.Matcher) string {
	var parts []string
	add := func(noun string, globs []string) {
		if len(globs) > 0 {
			parts = append(parts, noun+" "+joinWithOr(globs))
		}
	}
	add("trigger", m.Triggers)
	add("job", m.Jobs)
	add("group", m.Groups)
	return strings.Join(parts, " of ")
}

func joinWithOr(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return strings.Join(words, "")
}
