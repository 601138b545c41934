package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/jobstate"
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
	// Enqueue queues a run. The request is unvalidated.
	Enqueue(ctx context.Context, request *proto.Enqueue) error
	// Checkpoint returns when the job's state is committed. The state is valid and compact. Its context ends
	// one grace period after the run's context.
	Checkpoint(ctx context.Context, state []byte) error
	// AttemptEnded reports whether the attempt with this id is known to have ended. It returns false for an
	// attempt that was not started by this scheduler or its cluster.
	AttemptEnded(ctx context.Context, id string) (bool, error)
}

// answerCall executes a call, and returns the messages of its reply.
func (r *run) answerCall(ctx context.Context, call *proto.Call) []*proto.Reply {
	answer, err := r.dispatchCall(ctx, call)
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

func (r *run) dispatchCall(ctx context.Context, call *proto.Call) (*proto.Reply, error) {
	scheduler := r.opts.Scheduler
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
	case *proto.Call_Enqueue:
		return nil, scheduler.Enqueue(ctx, kind.Enqueue)
	case *proto.Call_Checkpoint:
		return nil, r.checkpoint(ctx, kind.Checkpoint.GetState())
	}
	return nil, errors.New("this version of Sidereal does not support that call")
}

// checkpoints is what the host knows about a run's checkpoints.
type checkpoints struct {
	attempted bool
	// committed is the state of the last checkpoint. It is nil if that one may not have been saved.
	committed []byte
}

// checkpoint saves the job's state. A cancelled run can still do so during its grace period.
func (r *run) checkpoint(runCtx context.Context, text []byte) error {
	state, err := jobstate.Compact(text)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(runCtx))
	defer cancel(nil)
	stop := context.AfterFunc(runCtx, func() {
		waitClosed(ctx.Done(), r.grace)
		cancel(errors.New("the run's grace period ended before the state was committed"))
	})
	defer stop()
	r.checkpoints = checkpoints{attempted: true}
	if err := r.opts.Scheduler.Checkpoint(ctx, state); err != nil {
		return err
	}
	r.checkpoints.committed = state
	return nil
}
