package cluster

import (
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// defaultBatchBytes is the default of Membership.BatchBytes. Sending that much takes about 0.1 s at 100 Mbit/s.
	defaultBatchBytes = 1 << 20
	// batchesPerRead is how many batches a node reads in one heartbeat.
	batchesPerRead = 3
	// itemOverhead is the approximate number of bytes that an item's fixed-size fields take in a message.
	itemOverhead = 200
)

// The functions below estimate an item's size in a message.

func startSize(s *model.Start) int {
	size := itemOverhead + receivedBytes(s.Inputs, s.ParentResults) + len(s.State) + len(s.Key)
	if s.Event != nil {
		size += s.Event.Size()
	}
	if s.Added != nil {
		size += len(s.Added.Data) + len(s.Added.Description)
	}
	return size
}

func resultSize(r *model.Result) int {
	return itemOverhead + len(r.Error) + len(r.Output) + len(r.OutputTail) + len(r.State) + inputBytes(r.Results) + commandsSize(r.Commands)
}

func outputSize(o *model.Output) int { return itemOverhead + len(o.Data) }

func eventSize(e *event.Event) int { return itemOverhead + e.Size() }

func commandsSize(commands []model.Command) (size int) {
	for i := range commands {
		c := &commands[i]
		size += itemOverhead*(1+len(c.Files)) + len(c.Job) + len(c.Trigger) + len(c.Key) + len(c.Note) + len(c.Actor) + inputBytes(c.Inputs)
		size += len(c.State)
		if c.Progress != nil {
			size += len(c.Progress.Message)
		}
		if c.NewTrigger != nil {
			size += inputBytes(c.NewTrigger.Inputs)
		}
		if c.Work != nil {
			size += receivedBytes(c.Work.Inputs, c.Work.ParentResults)
		}
		if c.NewJob != nil {
			size += len(c.NewJob.Data) + len(c.NewJob.Description)
		}
		size += commandsSize(c.Edits)
	}
	return size
}

func requestSize(r **leader.Request) int {
	if query := (*r).Query; query != nil && query.Check != nil {
		return commandsSize([]model.Command{*query.Check})
	}
	return itemOverhead + commandsSize((*r).Commands)
}

func reportedRunSize(run *core.ReportedRun) int {
	size := recordOverhead + receivedBytes(run.Inputs, run.ParentResults)
	if r := run.Result; r != nil {
		size += len(r.State) + inputBytes(r.Results) + len(r.Output) + len(r.OutputTail) + len(r.Error) + recordOverhead*(1+len(r.Commands))
	}
	return size
}

func inputBytes(inputs map[string]string) (bytes int) {
	for name, value := range inputs {
		bytes += len(name) + len(value)
	}
	return bytes
}

func receivedBytes(inputs map[string]string, parents model.ParentResults) int {
	bytes := inputBytes(inputs)
	for job, results := range parents {
		bytes += len(job) + inputBytes(results)
	}
	return bytes
}

func totalSize[T any](list []T, size func(*T) int) (total int) {
	for i := range list {
		total += size(&list[i])
	}
	return total
}
