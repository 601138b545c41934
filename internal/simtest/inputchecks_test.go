package simtest

import (
	"maps"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// inputName is the input that every job of a scenario declares.
const inputName = "doc"

// largestInput is shared by all requests, so that large inputs cost the simulator no memory.
var largestInput = sync.OnceValue(func() string { return strings.Repeat("x", 1_000_000) })

// randomInputs returns large inputs. A few of them fill a page, and a few dozen fill the core's memory for waiting runs.
func randomInputs(random *rand.Rand) map[string]string {
	text := largestInput()
	return map[string]string{inputName: text[:len(text)-random.IntN(len(text)/2)]}
}

// checkInputs checks that a record keeps the inputs that it was queued with, and
// that a follower gets those of a run that ended in the same commit.
func (c *checker) checkInputs(changes *model.Changes) {
	ended := map[int]bool{}
	for i := range changes.Runs {
		record := &changes.Runs[i]
		inputs := inputsOf(record)
		old, known := c.inputs[record.ID]
		// A request is replaced when its key is used again.
		replaceable := record.Status == model.Queued && record.Key != ""
		switch {
		case record.InputsOmitted():
			c.fail("%s was committed without its inputs", record.Job)
		case record.Reason == event.ReasonVetoed && record.Count > 1: // The record now covers several times.
		case known && !replaceable && !keepsInputs(old, inputs):
			c.fail("the run %s of %s lost its inputs", record.ID, record.Job)
		case !known && strings.HasPrefix(record.Trigger, "after ") && !ended[len(inputs[inputName])]:
			c.fail("%s did not get the inputs of the run that it follows", record.Job)
		}
		// A queued request can be copied to the partitions of its job.
		if record.Status.Final() || known {
			ended[len(inputs[inputName])] = true
		}
		c.inputs[record.ID] = inputs
	}
}

// keepsInputs reports whether a record still has its inputs. A request gains a tenant when it is copied to a partition.
func keepsInputs(old, inputs map[string]string) bool {
	return old[inputName] == inputs[inputName] && old[versionInput] == inputs[versionInput] &&
		(old[tenantInput] == "" || old[tenantInput] == inputs[tenantInput])
}

// checkStartInputs checks that a run starts with the inputs of its record.
func (c *checker) checkStartInputs(run event.RunID, job string, inputs map[string]string) {
	if !maps.Equal(inputs, c.inputs[run]) {
		c.fail("%s started without its inputs", job)
	}
}

func inputsOf(record *model.Run) map[string]string {
	if record.Detail == nil {
		return nil
	}
	return record.Detail.Inputs
}
