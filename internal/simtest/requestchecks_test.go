package simtest

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// counterJSON returns the state that every simulated run adds one to.
func counterJSON(count int) json.RawMessage {
	return json.RawMessage(`{"n":` + strconv.Itoa(count) + `}`)
}

func countOf(state json.RawMessage) int {
	count, _ := strconv.Atoi(strings.Trim(string(state), `{"n:}`)) // No state counts 0.
	return count
}

// runResult is the result in which every simulated run gives its id.
const runResult = "run"

// requestLog is what the checker needs to check requests, retries and state.
type requestLog struct {
	// state is each partition's counter as committed, and successes what it should be.
	state, successes map[string]int
	// stateKey is the key that each state is stored under. wasRemoved has the jobs and partitions that have ever been removed.
	stateKey   map[string]string
	wasRemoved map[string]bool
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
	return requestLog{
		state: map[string]int{}, successes: map[string]int{}, stateKey: map[string]string{}, wasRemoved: map[string]bool{},
		expected: map[[2]string]int{}, keys: map[[2]string]event.RunID{}, started: map[attempt]int{},
	}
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
	if record.CountsAsSuccess() {
		c.successes[record.PartitionKey()]++
	}
	if record.Status == model.Skipped {
		c.counts.NothingToDo++
		return
	}
	for _, job := range c.active.Jobs {
		for _, after := range job.After {
			if !after.IsJoin() && originalKey(after.Parents[0].Job) == record.Job && slices.Contains(after.Statuses, string(record.Status)) && c.followsPartition(job, after, &record) {
				c.expected[[2]string{originalKey(job.Key), after.Label}]++
			}
		}
		kind := "run." + string(record.Status)
		if l := job.Listener; l != nil && slices.Contains(l.Events, kind) && record.Job != job.Key {
			c.expected[[2]string{job.Key, kind}]++
		}
	}
}

// followsPartition reports whether the job follows the runs of the record's partition. A job that fans out follows only its own partitions.
func (c *checker) followsPartition(job *config.Job, after *config.AfterTrigger, record *model.Run) bool {
	return !job.FansOut() || !after.PerPartition() || record.Partition == "" || slices.Contains(c.partitionsOf(job), record.Partition)
}

// checkAtomicOutcome checks that an outcome, its state and the runs that follow from it came in one commit.
func (c *checker) checkAtomicOutcome(changes *model.Changes) {
	for _, data := range changes.UserStates {
		if key := originalKey(data.Job); data.JSON != nil || c.stateKey[key] == data.Job {
			c.state[key] = countOf(data.JSON)
			c.stateKey[key] = data.Job
		}
	}
	for _, record := range changes.Runs {
		if job := record.PartitionKey(); c.state[job] != c.successes[job] {
			c.fail("%s counts %d in its state after %d successes", job, c.state[job], c.successes[job])
		}
	}
	for cause, expected := range c.expected {
		// A job that fans out makes a copy of a request for each partition.
		if job := c.activeJob(cause[0]); expected > 0 || expected < 0 && (job == nil || !job.FansOut()) {
			c.fail("%s is %d runs short for %q", cause[0], expected, cause[1])
		}
	}
	clear(c.expected)
	for i := range changes.Jobs {
		if j := &changes.Jobs[i]; !j.RemovedAt.IsZero() && j.RenamedTo == "" {
			c.wasRemoved[originalKey(j.Key)] = true
		}
	}
	for _, key := range changes.ForgottenJobs {
		c.noteDeletedJob(key)
	}
}

// noteDeletedJob allows the deletion of a state only if its job or partition has been removed, and history.keep is short.
func (c *checker) noteDeletedJob(storedKey string) {
	key := originalKey(storedKey)
	if c.stateKey[key] != storedKey {
		return
	}
	name, partition := model.SplitPartitionKey(key)
	c.counts.DeletedPartitions += int(oneIf(partition != ""))
	if !c.mayExpire() || !c.wasRemoved[name] && !c.wasRemoved[key] {
		c.fail("the state of %s was deleted", key)
	}
	delete(c.state, key)
	delete(c.successes, key)
	delete(c.stateKey, key)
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
