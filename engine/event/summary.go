package event

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// Level says how much attention an event needs.
type Level string

// The levels.
const (
	LevelInfo  Level = "info"
	LevelWarn  Level = "warn"
	LevelError Level = "error"
)

// Level returns the level of the event's kind. A run.output event is LevelInfo even for stderr, because many healthy
// commands write there.
func (e *Event) Level() Level {
	switch e.Kind {
	case SchedulerError, SchedulerOutage, ConfigRejected, PluginRejected, PluginCrashed, JobFailing, JobOverdue, JobStuck, RunFailed:
		return LevelError
	case SchedulerWarning, RunRetrying, RunCancelled, RunInterrupted, FireMissed:
		return LevelWarn
	}
	return LevelInfo
}

// Summary describes the event in one sentence.
func (e *Event) Summary() string { return string(e.AppendSummary(nil)) }

// AppendSummary appends Summary's text to b.
func (e *Event) AppendSummary(b []byte) []byte {
	b = e.appendSentence(b)
	if e.Reminder {
		b = append(AppendTime(append(b, " (reminder; since "...), e.Since.Truncate(time.Second)), ')')
	}
	return b
}

func (e *Event) appendSentence(b []byte) []byte {
	cause, _, multiline := strings.Cut(strings.TrimSpace(e.Error), "\n")
	switch {
	case e.Kind == SchedulerStandby || e.Kind == SchedulerResumed:
		cause = e.Note
	case e.Note != "" && strings.Contains(e.Note, cause):
		return append(b, e.Note...)
	case e.Note != "":
		return appendAll(b, e.Note, ": ", strings.TrimSpace(cause))
	}
	b = e.appendHeadline(b)
	if multiline && e.Kind == ConfigRejected {
		b = appendCount(append(b, ", with "...), int64(strings.Count(strings.TrimSpace(e.Error), "\n"))+1, "problem")
		return appendAll(b, "; the first is ", strings.TrimSpace(cause))
	}
	cause = cmp.Or(cause, reasonText[e.Reason], string(e.Reason))
	if cause == "" {
		return b
	}
	return appendAll(b, ": ", strings.TrimSpace(cause))
}

func (e *Event) appendHeadline(b []byte) []byte {
	noun, verb, _ := strings.Cut(string(e.Kind), ".")
	switch e.Kind {
	case RunStarted, RunSucceeded, RunSkipped, RunFailed, RunCancelled, RunInterrupted:
		return e.appendRun(b, verb)
	case RunRetrying:
		return e.appendRetry(b)
	case SchedulerStandby:
		return append(b, "the scheduler is on standby, and starts no jobs"...)
	case SchedulerResumed:
		return append(b, "the scheduler is starting jobs again"...)
	case RunOutput:
		if e.Job == "" {
			return appendAll(b, "plugin ", e.Plugin, " wrote to ", string(e.Stream))
		}
		return appendAll(b, e.subject(), " wrote to ", string(e.Stream))
	case FireMissed, FireSkipped:
		if e.Reason == ReasonBacklog {
			return AppendTime(appendAll(b, "listener ", e.Job, " has been dropping events since "), e.ScheduledAt)
		}
		b = appendAll(b, e.subject(), " ", verb, " ")
		if e.Count > 1 {
			return AppendTime(append(appendCount(b, e.Count, "time"), " from "...), e.ScheduledAt)
		}
		return AppendTime(append(b, "its run at "...), e.ScheduledAt)
	case JobFailing:
		return appendAll(b, e.subject(), " is failing")
	case JobOverdue:
		return appendAll(b, e.subject(), " is overdue")
	case JobStuck:
		return appendAll(b, e.subject(), " is stuck")
	case JobHealthy:
		return appendAll(b, e.subject(), " is healthy again")
	case JobAdded, JobChanged, JobRemoved, JobPaused, JobResumed, TriggerAdded, TriggerRemoved, TriggerFinished:
		return e.appendChange(b, noun, verb)
	case PluginLoaded, PluginRejected, PluginCrashed:
		return appendAll(b, "plugin ", e.Plugin, " ", verb)
	}
	return appendAll(b, noun, " ", verb)
}

func (e *Event) appendRun(b []byte, verb string) []byte {
	b = append(b, e.subject()...)
	if e.Kind == RunSkipped || e.Kind == RunCancelled || e.Kind == RunInterrupted {
		b = append(b, " was"...)
	}
	b = appendAll(b, " ", verb)
	if e.Attempt > 1 {
		b = strconv.AppendInt(append(b, " on attempt "...), int64(e.Attempt), 10)
	}
	switch {
	case e.Took <= 0 || e.Reason == ReasonTimeout: // A timeout's error already gives the duration.
		return b
	case e.Kind == RunSucceeded:
		return appendDuration(append(b, " in "...), e.Took)
	}
	return appendDuration(append(b, " after "...), e.Took)
}

func (e *Event) appendRetry(b []byte) []byte {
	// ReasonCrash is used both for a recovery and for a retry after a plugin's crash. A recovery is recognized by
	// having no delay.
	if e.Reason == ReasonShutdown || e.Reason == ReasonCrash && e.Took == 0 {
		return appendAll(b, e.subject(), " was interrupted, and will run again")
	}
	b = strconv.AppendInt(appendAll(b, e.subject(), " failed on attempt "), int64(e.Attempt), 10)
	if e.Took <= 0 {
		return append(b, ", and will try again immediately"...)
	}
	return appendDuration(append(b, ", and will try again in "...), e.Took)
}

func (e *Event) appendChange(b []byte, noun, verb string) []byte {
	switch {
	case e.Job == "":
		return appendAll(appendCount(b, e.Count, noun), " ", verb)
	case noun == "job" && e.Trigger == "":
		return appendAll(b, "job ", e.subject(), " ", verb)
	}
	return appendAll(b, "trigger ", e.subject(), ":", e.Trigger, " ", verb)
}

// reasonText explains each reason, for the summary of an event that has no error.
var reasonText = map[Reason]string{
	ReasonError:    "it ended with an error",
	ReasonTimeout:  "it timed out",
	ReasonMemory:   "it used too much memory",
	ReasonCrash:    "a crash interrupted it",
	ReasonShutdown: "the scheduler shut down",
	ReasonReplaced: "a newer run replaced it",
	ReasonOperator: "an operator requested it",
	ReasonStandby:  "the scheduler was on standby",
	ReasonPaused:   "it was paused",
	ReasonVetoed:   "a listener vetoed it",
	ReasonBacklog:  "its backlog is full",
	ReasonDown:     "the scheduler was down",
	ReasonLate:     "the scheduler was running late",
	ReasonPoolFull: "its pool was full",
	ReasonLimit:    "it was waiting for a limit",
	ReasonNoNode:   "no node could run it",
	ReasonOverlap:  "its previous run was still running",
	ReasonRemoved:  "it was removed from the config, or an edit excluded it",
	ReasonRestored: "the store was restored, and does not know whether it ran",
	ReasonUpstream: "a job that it runs after did not succeed",

	ReasonNothingToDo: "it had nothing to do",
}

func appendAll(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}

func appendCount(b []byte, n int64, noun string) []byte {
	b = appendAll(strconv.AppendInt(b, n, 10), " ", noun)
	if n != 1 {
		b = append(b, 's')
	}
	return b
}

// appendDuration appends d to b, rounded to about three significant figures: 12ms, 1.25s, 3m20s, 1h.
func appendDuration(b []byte, d time.Duration) []byte {
	switch {
	case d >= time.Minute:
		d = d.Round(time.Second)
	case d >= time.Second:
		d = d.Round(10 * time.Millisecond)
	default:
		d = max(d.Round(time.Millisecond), time.Millisecond)
	}
	text := strings.Replace(d.String(), "m0s", "m", 1)
	return append(b, strings.Replace(text, "h0m", "h", 1)...)
}

// FormatTime returns t in RFC 3339 format and UTC. It adds three digits of milliseconds if t has any.
func FormatTime(t time.Time) string { return string(AppendTime(make([]byte, 0, 32), t)) }

// AppendTime appends FormatTime's text to b.
func AppendTime(b []byte, t time.Time) []byte {
	b = t.UTC().AppendFormat(b, time.RFC3339) // Package time formats this layout much faster than others.
	ms := t.Nanosecond() / int(time.Millisecond)
	if ms == 0 {
		return b
	}
	return append(b[:len(b)-1], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z')
}
