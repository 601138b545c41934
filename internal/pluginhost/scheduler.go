package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"

	protobuf "google.golang.org/protobuf/proto"
)

// maxReplySize is the size limit of one reply, in bytes. A longer list of jobs is split into several replies.
const maxReplySize = proto.MaxMessage / 16

// Scheduler answers a run's calls to the engine. Its methods are called on the run's goroutine, with
// the run's context. If a method returns an error, the job receives the error's text.
type Scheduler interface {
	Jobs(ctx context.Context) ([]*proto.Job, error)
	// AddTrigger adds a trigger to a job. The trigger is unvalidated JSON with the keys of config.TriggerSpec.
	AddTrigger(ctx context.Context, job string, trigger []byte) error
	RemoveTrigger(ctx context.Context, job, trigger string) error
	// AttemptEnded reports whether the attempt with this id is known to have ended. It returns false for an
	// attempt that was not started by this scheduler or its cluster.
	AttemptEnded(ctx context.Context, id string) (bool, error)
}

// answerCall executes a call, and returns the messages of its reply.
func answerCall(ctx context.Context, scheduler Scheduler, call *proto.Call) []*proto.Reply {
	answer, err := dispatchCall(ctx, scheduler, call)
	if err != nil {
		text := strings.ToValidUTF8(cmp.Or(err.Error(), "refused"), "\uFFFD")
		return []*proto.Reply{{Id: call.GetId(), Error: text}}
	}
	var replies []*proto.Reply
	reply := &proto.Reply{Id: call.GetId(), Ended: answer.GetEnded()}
	size := 0
	for _, job := range answer.GetJobs() {
		jobSize := protobuf.Size(job)
		if size+jobSize > maxReplySize {
			reply.More = true
			replies = append(replies, reply)
			reply = &proto.Reply{Id: call.GetId()}
			size = 0
		}
		reply.Jobs = append(reply.Jobs, job)
		size += jobSize
	}
	return append(replies, reply)
}

func dispatchCall(ctx context.Context, scheduler Scheduler, call *proto.Call) (*proto.Reply, error) {
	if scheduler == nil {
		return nil, errors.New("this run has no scheduler to ask")
	}
	switch kind := call.GetKind().(type) {
	case *proto.Call_ListJobs:
		jobs, err := scheduler.Jobs(ctx)
		return &proto.Reply{Jobs: jobs}, err
	case *proto.Call_AttemptEnded:
		ended, err := scheduler.AttemptEnded(ctx, kind.AttemptEnded.GetAttemptId())
		return &proto.Reply{Ended: ended}, err
	case *proto.Call_AddTrigger:
		return nil, scheduler.AddTrigger(ctx, kind.AddTrigger.GetJob(), kind.AddTrigger.GetTrigger())
	case *proto.Call_RemoveTrigger:
		return nil, scheduler.RemoveTrigger(ctx, kind.RemoveTrigger.GetJob(), kind.RemoveTrigger.GetTrigger())
	}
	return nil, errors.New("this version of Sidereal does not support that call")
}
