package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"time"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// replySize is where a list of jobs goes on in another message.
const replySize = proto.MaxMessage / 16

// Scheduler answers what a run asks of the engine. It is called on the run's
// goroutine, with the run's context. The job gets the text of an error.
type Scheduler interface {
	Jobs(ctx context.Context) ([]JobInfo, error)
	// AddTrigger gets JSON with the keys of config.TriggerSpec, unchecked.
	AddTrigger(ctx context.Context, job string, trigger []byte) error
	RemoveTrigger(ctx context.Context, job, trigger string) error
}

// JobInfo describes a job.
type JobInfo struct {
	Key, Description, Plugin string
	Paused                   bool
	Triggers                 []TriggerInfo
}

// TriggerInfo describes one of a job's triggers.
type TriggerInfo struct {
	Name, Description string
	// Next is zero if it has no coming time.
	Next time.Time
	// Added is true if it is not in the jobs file.
	Added bool
}

// answer does a call, and returns the messages of its reply.
func answer(ctx context.Context, scheduler Scheduler, call *proto.Call) []*proto.Reply {
	jobs, err := dispatch(ctx, scheduler, call)
	if err != nil {
		return []*proto.Reply{{Id: call.GetId(), Error: validText(cmp.Or(err.Error(), "refused"))}}
	}
	last, size := &proto.Reply{Id: call.GetId()}, 0
	replies := []*proto.Reply{last}
	for _, job := range jobs {
		message := job.message()
		size += protobuf.Size(message)
		if size > replySize {
			last.More = true
			last, size = &proto.Reply{Id: call.GetId()}, protobuf.Size(message)
			replies = append(replies, last)
		}
		last.Jobs = append(last.Jobs, message)
	}
	return replies
}

func dispatch(ctx context.Context, scheduler Scheduler, call *proto.Call) ([]JobInfo, error) {
	if scheduler == nil {
		return nil, errors.New("this run has no scheduler to ask")
	}
	switch kind := call.GetKind().(type) {
	case *proto.Call_ListJobs:
		return scheduler.Jobs(ctx)
	case *proto.Call_AddTrigger:
		return nil, scheduler.AddTrigger(ctx, kind.AddTrigger.GetJob(), kind.AddTrigger.GetTrigger())
	case *proto.Call_RemoveTrigger:
		return nil, scheduler.RemoveTrigger(ctx, kind.RemoveTrigger.GetJob(), kind.RemoveTrigger.GetTrigger())
	}
	return nil, errors.New("this version of Sidereal does not know that call")
}

func (job JobInfo) message() *proto.Job {
	message := &proto.Job{Key: job.Key, Description: validText(job.Description), Plugin: job.Plugin, Paused: job.Paused}
	for _, t := range job.Triggers {
		message.Triggers = append(message.Triggers, &proto.Trigger{
			Name: t.Name, Description: validText(t.Description), Next: timestamp(t.Next), Added: t.Added,
		})
	}
	return message
}
