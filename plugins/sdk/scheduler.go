package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Scheduler lets a run call the engine. Each change is validated at once, so an invalid
// schedule returns an error. The change takes effect only if the run succeeds. The run's
// own job and trigger are [Run.Job] and [Run.Trigger].
type Scheduler interface {
	// Jobs lists every job.
	Jobs(ctx context.Context) ([]JobInfo, error)
	// AddTrigger gives a job a trigger, which is kept across reloads and restarts.
	AddTrigger(ctx context.Context, job string, trigger Trigger) error
	// RemoveTrigger removes one of a job's triggers, by name.
	RemoveTrigger(ctx context.Context, job, name string) error
	// Enqueue queues one run of a job. If that job is paused, the run waits.
	Enqueue(ctx context.Context, job string, request Request) error
}

// Trigger is a trigger to add. Its fields are the keys of one in a jobs file.
// It needs a Name, and one of Cron, Every and At.
type Trigger struct {
	Name string `json:"name"`
	Cron string `json:"cron,omitempty"`
	// Every is an interval such as "90s" or "2 weeks".
	Every string `json:"every,omitempty"`
	// At is the time of a trigger that fires once.
	At    time.Time `json:"at,omitzero"`
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Times is the total number of times that it fires. Zero means no limit.
	Times      int64    `json:"times,omitempty"`
	Between    string   `json:"between,omitempty"`
	Days       []string `json:"days,omitempty"`
	Timezone   string   `json:"timezone,omitempty"`
	Exclude    string   `json:"exclude,omitempty"`
	OnExcluded string   `json:"on_excluded,omitempty"`
	Misfire    string   `json:"misfire,omitempty"`
	// Priority is the job's if it is nil.
	Priority *int   `json:"priority,omitempty"`
	Jitter   string `json:"jitter,omitempty"`
	// Inputs are given to each of its runs. The job must declare them.
	Inputs Inputs `json:"inputs,omitempty"`
}

// JobInfo describes a job.
type JobInfo struct {
	Key, Description, Plugin string
	Paused                   bool
	Triggers                 []TriggerInfo
}

// TriggerInfo describes one of a job's triggers.
type TriggerInfo struct {
	Name string
	// Description is its schedule in words.
	Description string
	// Next is zero if it has no more scheduled times.
	Next time.Time
	// Added is true if it was added at run time, and is not in the jobs file.
	Added bool
}

// scheduler is the Scheduler at the other end of a run's stream.
type scheduler struct{ conn *runConn }

func (s scheduler) Jobs(ctx context.Context) ([]JobInfo, error) {
	reply, err := s.call(ctx, &proto.Call{Kind: &proto.Call_ListJobs{ListJobs: new(proto.ListJobs)}})
	if err != nil {
		return nil, err
	}
	listed := reply.GetJobs()
	jobs := make([]JobInfo, len(listed))
	for i, job := range listed {
		jobs[i] = JobInfo{Key: job.GetKey(), Description: job.GetDescription(), Plugin: job.GetPlugin(), Paused: job.GetPaused()}
		for _, t := range job.GetTriggers() {
			jobs[i].Triggers = append(jobs[i].Triggers, TriggerInfo{t.GetName(), t.GetDescription(), timeOf(t.GetNext()), t.GetAdded()})
		}
	}
	return jobs, nil
}

func (s scheduler) AddTrigger(ctx context.Context, job string, trigger Trigger) error {
	for name, value := range trigger.Inputs {
		if !utf8.ValidString(value) { // JSON would change it.
			return fmt.Errorf("the input %q is not UTF-8", name)
		}
	}
	text, err := json.Marshal(trigger)
	if err != nil {
		return err
	}
	return s.change(ctx, job+string(text), &proto.Call{Kind: &proto.Call_AddTrigger{AddTrigger: &proto.AddTrigger{Job: job, Trigger: text}}})
}

func (s scheduler) RemoveTrigger(ctx context.Context, job, name string) error {
	return s.change(ctx, job+name, &proto.Call{Kind: &proto.Call_RemoveTrigger{RemoveTrigger: &proto.RemoveTrigger{Job: job, Trigger: name}}})
}

// change validates the call's text first, because gRPC closes a stream if it cannot send a message.
func (s scheduler) change(ctx context.Context, text string, call *proto.Call) error {
	const limit = 1 << 20
	switch {
	case len(text) > limit:
		return errors.New("the request is over the limit of 1 MiB")
	case !utf8.ValidString(text):
		return errors.New("the name is not UTF-8")
	}
	_, err := s.call(ctx, call)
	return err
}

func (s scheduler) call(ctx context.Context, call *proto.Call) (*proto.Reply, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var waiting *pendingCall
	call.Id, waiting = s.conn.calls.open()
	if err := s.conn.send(&proto.PluginMessage{Kind: &proto.PluginMessage_Call{Call: call}}); err != nil {
		return nil, err
	}
	select {
	case <-waiting.done:
		return &waiting.reply, waiting.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// calls are a run's calls that have no reply yet.
type calls struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]*pendingCall
}

type pendingCall struct {
	done  chan struct{} // The fields below are complete when it is closed.
	reply proto.Reply
	err   error
}

func (c *calls) open() (uint64, *pendingCall) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil {
		c.waiting = map[uint64]*pendingCall{}
	}
	c.last++
	c.waiting[c.last] = &pendingCall{done: make(chan struct{})}
	return c.last, c.waiting[c.last]
}

// deliver must not block, because the stream's reader calls it.
func (c *calls) deliver(reply *proto.Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.waiting[reply.GetId()]
	if call == nil {
		return
	}
	call.reply.Jobs = append(call.reply.Jobs, reply.GetJobs()...)
	call.reply.Ended = reply.GetEnded()
	if reply.GetError() != "" {
		call.err = errors.New(reply.GetError())
	}
	if !reply.GetMore() {
		delete(c.waiting, reply.GetId())
		close(call.done)
	}
}
