package simtest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// counter is the state that every pretended run adds one to.
type counter struct {
	N int `json:"n"`
}

func countOf(state json.RawMessage) int {
	var c counter
	_ = json.Unmarshal(state, &c) // No state counts 0.
	return c.N
}

// books is what the judge needs to hold requests, retries and state to the promise.
type books struct {
	// state is each job's counter as committed, and successes what it should be.
	state, successes map[string]int
	// owed are the requests that the present commit must queue, by job and trigger.
	owed map[[2]string]int
	keys map[[2]string]event.RunID
	// begun has each attempt of each run that a job has heard of.
	begun map[attempt]int
}

type attempt struct {
	run    event.RunID
	number int
}

func newBooks() books {
	return books{map[string]int{}, map[string]int{}, map[[2]string]int{}, map[[2]string]event.RunID{}, map[attempt]int{}}
}

// noteRequest checks a record that no schedule made, when it is first written.
func (j *judge) noteRequest(record model.Run) {
	j.tally.Requests++
	if record.Key != "" {
		key := [2]string{record.Job, record.Key}
		if j.keys[key] != 0 {
			j.fail("%s has two requests with the key %s", record.Job, record.Key)
		}
		j.keys[key] = record.ID
	}
	if strings.HasPrefix(record.Trigger, "after ") || strings.HasPrefix(record.Trigger, "run.") {
		j.owed[[2]string{record.Job, record.Trigger}]--
	}
}

// noteOutcome notes what must follow from the end of a run that had begun.
func (j *judge) noteOutcome(record model.Run) {
	if record.Status == model.Succeeded {
		j.successes[record.Job]++
	}
	for _, job := range j.inForce.Jobs {
		for _, after := range job.After {
			if firstKey(after.Job) == record.Job && slices.Contains(after.Statuses, string(record.Status)) {
				j.owed[[2]string{firstKey(job.Key), after.Label}]++
			}
		}
		kind := "run." + string(record.Status)
		if l := job.Listener; l != nil && slices.Contains(l.Events, kind) && record.Job != job.Key {
			j.owed[[2]string{job.Key, kind}]++
		}
	}
}

// balance checks that an outcome, its state and the runs that follow from it came in one commit.
func (j *judge) balance(changes *model.Changes) {
	for _, data := range changes.UserStates {
		j.state[data.Job] = countOf(data.JSON)
	}
	for _, record := range changes.Runs {
		if job := record.Job; j.state[job] != j.successes[job] {
			j.fail("%s counts %d in its state after %d successes", job, j.state[job], j.successes[job])
		}
	}
	for cause, owed := range j.owed {
		if owed != 0 {
			j.fail("%s is %d runs short for %q", cause[0], owed, cause[1])
		}
	}
	clear(j.owed)
}

// noteBegun checks that a job hears of a run again only if it asks for that.
func (j *judge) noteBegun(start *model.Start) {
	key := attempt{start.Run, start.Attempt}
	j.begun[key]++
	if start.Attempt > 1 {
		j.tally.Retries++
	}
	if j.begun[key] > 1 && !start.Recovering || j.begun[key] > 4 {
		j.fail("%s began attempt %d of one run %d times", start.Job.Key, start.Attempt, j.begun[key])
	}
	if start.Attempt > maxAttempts {
		j.fail("%s began attempt %d", start.Job.Key, start.Attempt)
	}
}
