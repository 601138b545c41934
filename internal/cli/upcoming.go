package cli

import (
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// upcoming is the JSON of one trigger.
type upcoming struct {
	Job         string         `json:"job,omitempty"`
	Trigger     string         `json:"trigger"`
	Description string         `json:"description"`
	Next        []show.Instant `json:"next"`
	Paused      bool           `json:"paused,omitempty"`
}

func upcomingOf(job *config.Job, t *config.Trigger, times []time.Time) upcoming {
	return upcoming{job.Key, t.Label(), t.Schedule.Describe(), show.Instants(times), job.Paused}
}

func (u upcoming) words() string {
	if u.Paused {
		return u.Description + "; but the job is paused"
	}
	return u.Description
}

// untimed lists what runs a job other than the clock: its after and watch triggers, or a listener's events.
func untimed(job *config.Job) (list []upcoming) {
	for _, cause := range job.RequestTriggers() {
		list = append(list, upcoming{Job: job.Key, Trigger: cause.Label, Description: cause.Description, Next: []show.Instant{}, Paused: job.Paused})
	}
	if l := job.Listener; l != nil {
		list = append(list, upcoming{Job: job.Key, Trigger: "listener", Description: describeListener(l), Next: []show.Instant{}, Paused: job.Paused})
	}
	return list
}

// describeListener reads "on job.failing or job.overdue, for group reports, except job reports/test".
func describeListener(l *config.Listener) string {
	text := "on " + either(l.Events)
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
	for _, part := range []struct {
		noun  string
		globs []string
	}{{"trigger", m.Triggers}, {"job", m.Jobs}, {"group", m.Groups}} {
		if len(part.globs) > 0 {
			parts = append(parts, part.noun+" "+either(part.globs))
		}
	}
	return strings.Join(parts, " of ")
}

func either(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return strings.Join(words, "")
}
