package alert

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxWord, in bytes, keeps a command well within the smallest message of any service.
const maxWord = 300

// command returns the command to run next, quoted for a shell, or "" if the event needs no action.
// It names the state folder, so that it works from any folder.
func (e *Event) command() string {
	if e.Level == "info" {
		return ""
	}
	command := "sidereal " + e.action()
	if dir, ok := quote(e.stateDir); ok {
		command += " --state-dir " + dir
	}
	return command
}

func (e *Event) action() string {
	if run, ok := quote(e.Run); ok && e.Count <= 1 {
		switch e.Name {
		case "job.failing", "run.failed", "run.interrupted":
			// Without --wait, nothing would tell the user that the rerun has failed too.
			return "rerun " + run + " --wait"
		case "fire.missed":
			// The record also covers the times that were missed directly before and after this one.
			if at, ok := quote(e.ScheduledAt); ok {
				return "rerun " + run + " --at " + at + " --wait"
			}
		case "job.stuck":
			return "cancel " + run
		case "run.retrying", "run.cancelled":
			return "logs " + run
		}
	}
	if job, ok := quote(e.Job); ok && !strings.HasPrefix(e.Name, "scheduler.") {
		if partition, ok := quote(e.Partition); ok && len(e.Partitions) <= 1 && len(job)+len(partition) <= maxWord {
			return "why " + job + " --partition " + partition
		}
		return "why " + job
	}
	return "status"
}

// quote returns a word as a shell needs it. It returns false if the word is empty, looks like
// a flag, or would not survive the trip through a message.
func quote(word string) (string, bool) {
	if word == "" || word[0] == '-' || len(word) > maxWord || word != oneLine(word) || strings.ContainsAny(word, "`{<") {
		return "", false
	}
	quoted, err := syntax.Quote(word, syntax.LangPOSIX)
	return quoted, err == nil && len(quoted) <= maxWord
}
