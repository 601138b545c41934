package engine

import (
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// defaultBatchBytes takes about 0.1 s on a link of 100 Mbit/s.
	defaultBatchBytes = 1 << 20
	// batchesPerRead is how many batches a node reads in one heartbeat.
	batchesPerRead = 3
	// itemOverhead is about what an item's fields of fixed size take in a message.
	itemOverhead = 200
)

// The functions below estimate an item's size in a message.

func startSize(s *model.Start) int {
	size := itemOverhead + inputBytes(s.Inputs) + len(s.State)
	if s.Added != nil {
		size += len(s.Added.Data) + len(s.Added.Description)
	}
	return size
}

func resultSize(r *model.Result) int {
	return itemOverhead + len(r.Error) + len(r.Output) + len(r.State) + commandsSize(r.Commands)
}

func outputSize(o *model.Output) int { return itemOverhead + len(o.Data) }

func eventSize(e *event.Event) int { return itemOverhead + len(e.Error) + len(e.Line) + len(e.Note) }

func commandsSize(commands []model.Command) (size int) {
	for i := range commands {
		c := &commands[i]
		size += itemOverhead*(1+len(c.Files)) + len(c.Job) + len(c.Trigger) + len(c.Key) + len(c.Note) + inputBytes(c.Inputs)
		if c.NewTrigger != nil {
			size += inputBytes(c.NewTrigger.Inputs)
		}
		if c.NewJob != nil {
			size += len(c.NewJob.Data) + len(c.NewJob.Description)
		}
	}
	return size
}

func requestSize(r *request) int {
	if r.order != nil {
		return itemOverhead + commandsSize(r.order.commands)
	}
	if check := r.question.query.Check; check != nil {
		return commandsSize([]model.Command{*check})
	}
	return itemOverhead
}
