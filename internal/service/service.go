package service

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Timeout is how long a request waits for the scheduler and its store.
const Timeout = 30 * time.Second

// concurrentReads is how many reads of the store one request makes at once, if it needs one for each of many jobs.
// A store allows four by default, so one is left for other requests.
const concurrentReads = 3

// Options are the dependencies of a Service.
type Options struct {
	Scheduler engine.Scheduler
	// Store may be nil if only Jobs, Triggers, Pools and Snapshot are called.
	Store store.Reader
	// Config returns the active config, with which paged triggers are described. It may be nil.
	Config func() *config.Config
	// LiveOutput returns the output so far of a run that is in progress on this node. It may be nil.
	LiveOutput func(event.RunID) ([]byte, bool)
	// Audit receives an event for each requested change, with the context of the request. It may be nil.
	Audit func(context.Context, event.Event)
	// Mask hides the secrets in a reason before it is stored. It may be nil.
	Mask func(string) string
}

// Service performs users' operations on a running scheduler. It is safe for concurrent use.
type Service struct {
	History
	config    func() *config.Config
	scheduler engine.Scheduler
	auditSink func(context.Context, event.Event)
}

// New returns a Service.
func New(opts Options) *Service {
	scheduler := callerScheduler{scheduler: opts.Scheduler, history: opts.Store, mask: opts.Mask}
	s := &Service{scheduler: WithSuggestions(scheduler), config: opts.Config, auditSink: opts.Audit}
	s.History = History{liveOutput: opts.LiveOutput, checkDefined: s.checkDefined, checkPartitionDefined: s.checkPartitionDefined}
	if opts.Store != nil {
		s.store = callerHistory{opts.Store, scheduler}
		s.rows = callerRows{opts.Store}
	}
	return s
}

// ask sends a query to the scheduler, and returns a refusal as an error.
func (s *Service) ask(ctx context.Context, query model.Query) (model.Answer, error) {
	answer, err := s.scheduler.Ask(ctx, query)
	if err == nil && answer.Refusal != nil {
		err = answer.Refusal
	}
	return answer, err
}

// askJob sends a query about exactly one job. If it succeeds, the answer's Jobs has that job.
func (s *Service) askJob(ctx context.Context, query model.Query) (model.Answer, error) {
	query.Limit = 1
	answer, err := s.ask(ctx, query)
	if err == nil && (len(answer.Jobs) == 0 || answer.Jobs[0].Key != query.Job) {
		err = model.Refuse(model.NotFound, "no job named %q; give one job's key, not a glob", query.Job)
	}
	if err == nil && answer.Jobs[0].Partition != query.Partition {
		err = model.Refuse(model.Conflict, "the leader is an earlier release, which has no partitions; try again when it has been upgraded")
	}
	return answer, err
}
