package simtest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// counter is the state that every simulated run adds one to.
type counter struct {
	N int `json:"n"`
}

func countOf(state json.RawMessage) int {
	var c counter
	_ = json.Unmarshal(state, &c) // No state counts 0.
	return c.N
}

// requestLog is what the checker needs to check requests, retries and state.
type requestLog struct {
	// state is each job's counter as committed, and successes what it should be.
	state, successes map[string]int
	// expected are the requests that the present commit must queue, by job and trigger.
	expected map[[2]string]int
	keys     map[[2]string]event.RunID
	// started has each attempt of each run that has started.
	started map[attempt]int
}

type attempt struct {
	run    event.RunID
	number int
}

func newRequestLog() requestLog {
	return requestLog{map[string]int{}, map[string]int{}, map[[2]string]int{}, map[[2]string]event.RunID{}, map[attempt]int{}}
}

// noteRequest checks a record that no schedule made, when it is first written.
func (c *checker) noteRequest(record model.Run) {
	c.counts.Requests++
	if record.Key != "" {
		key := [2]string{record.Job, record.Key}
		if c.keys[key] != 0 {
			c.fail("%s has two requests with the key %s", record.Job, record.Key)
		}
		c.keys[key] = record.ID
	}
	if strings.HasPrefix(record.Trigger, "after ") || strings.HasPrefix(record.Trigger, "run.") {
		c.expected[[2]string{record.Job, record.Trigger}]--
	}
}

// noteOutcome notes what must follow from the end of a run that had started.
func (c *checker) noteOutcome(record model.Run) {
	if record.Status == model.Succeeded {
		c.successes[record.Job]++
	}
	for _, job := range c.active.Jobs {
		for _, after := range job.After {
			if originalKey(after.Parents[0].Job) == record.Job && slices.Contains(after.Statuses, string(record.Status)) {
				c.expected[[2]string{originalKey(job.Key), after.Label}]++
			}
		}
		kind := "run." + string(record.Status)
		if l := job.Listener; l != nil && slices.Contains(l.Events, kind) && record.Job != job.Key {
			c.expected[[2]string{job.Key, kind}]++
		}
	}
}

// checkAtomicOutcome checks that an outcome, its state and the runs that follow from it came in one commit.
func (c *checker) checkAtomicOutcome(changes *model.Changes) {
	for _, data := range changes.UserStates {
		c.state[data.Job] = countOf(data.JSON)
	}
	for _, record := range changes.Runs {
		if job := record.Job; c.state[job] != c.successes[job] {
			c.fail("%s counts %d in its state after %d successes", job, c.state[job], c.successes[job])
		}
	}
	for cause, expected := range c.expected {
		if expected != 0 {
			c.fail("%s is %d runs short for %q", cause[0], expected, cause[1])
		}
	}
	clear(c.expected)
}

// checkAttempt checks that an attempt is repeated only as a recovery, and that retries stay within their limit.
func (c *checker) checkAttempt(start *model.Start) {
	key := attempt{start.Run, start.Attempt}
	c.started[key]++
	if start.Attempt > 1 {
		c.counts.Retries++
	}
	if c.started[key] > 1 && !start.Recovering || c.started[key] > 4 {
		c.fail("%s began attempt %d of one run %d times", start.Job.Key, start.Attempt, c.started[key])
	}
	if start.Attempt > maxAttempts {
		c.fail("%s began attempt %d", start.Job.Key, start.Attempt)
	}
}
