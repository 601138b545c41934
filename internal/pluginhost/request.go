package pluginhost

import (
	"cmp"
	"crypto/rand"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/internal/jobstate"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Request is one attempt of a run. The job sees its fields as those of sdk.Run.
type Request struct {
	Run, Job, Trigger string
	// Dir is the config's folder.
	Dir string
	// All but ScheduledAt are zero if there is no such time.
	ScheduledAt, PreviousAt, NextAt, LastSuccessAt time.Time
	Attempt                                        int
	Recovering, LastAttempt                        bool
	// Timeout tells the plugin the job's timeout, or is zero. The caller enforces it.
	Timeout time.Duration
	// KillGrace is how long the run has to end once it is cancelled. Zero means Options.CancelGrace.
	KillGrace time.Duration
	// Data and State are JSON objects. Nil is the empty one.
	Data, State []byte
	// Inputs should hold every input that the job declares, given or not.
	Inputs    map[string]string
	WatchFile []byte
	// Event is a listener's event, as JSON.
	Event []byte
	// Veto asks a listener whether the run in Event may start.
	Veto bool
	// Listener is the key of the listener that Veto asks.
	Listener    string
	TraceParent string
	// Scheduler answers the job's calls. If it is nil they are refused.
	Scheduler Scheduler
	// OnUnkillable, if set, gets the names of the run's processes that SIGKILL has
	// not ended, and then "" when they have ended. Run calls it on the caller's goroutine.
	OnUnkillable func(processes string)
	// Leased ends the run if the lease runs out. See Host.Lease.
	Leased bool
}

// Failure is a job's own failure, and what it asks to be done about it. At most
// one of Permanent, RetryAfter and Veto is set.
type Failure struct {
	Message    string
	Permanent  bool
	RetryAfter time.Duration
	// Veto is set only for a Request that has it.
	Veto bool
	// CommandFailed means that Message says how a command ended, and its output may say why.
	CommandFailed bool
}

func (f *Failure) Error() string { return f.Message }

func (req *Request) start(grace time.Duration) *proto.Start {
	inputs := make(map[string][]byte, len(req.Inputs))
	for name, value := range req.Inputs {
		inputs[name] = []byte(value)
	}
	return &proto.Start{
		Run:           req.Run,
		Job:           req.Job,
		Trigger:       req.Trigger,
		ScheduledAt:   timestamp(req.ScheduledAt),
		PreviousAt:    timestamp(req.PreviousAt),
		NextAt:        timestamp(req.NextAt),
		Attempt:       int32(req.Attempt),
		Dir:           []byte(req.Dir),
		Data:          jobstate.OrEmpty(req.Data),
		CancelGrace:   durationpb.New(grace),
		Timeout:       duration(req.Timeout),
		Inputs:        inputs,
		Recovering:    req.Recovering,
		LastAttempt:   req.LastAttempt,
		LastSuccessAt: timestamp(req.LastSuccessAt),
		WatchFile:     req.WatchFile,
		Event:         req.Event,
		Veto:          req.Veto,
		Listener:      validText(req.Listener),
		State:         jobstate.OrEmpty(req.State),
		CommandId:     rand.Text(),
		TraceParent:   validText(req.TraceParent),
	}
}

// outcome trusts nothing in a result, since any program may have sent it.
func (req *Request) outcome(result *proto.Result) ([]byte, error) {
	if result.GetFailure() != nil {
		return nil, req.failure(result.GetFailure())
	}
	if len(result.GetState()) == 0 {
		return nil, nil
	}
	object, err := jobstate.Compact(result.GetState())
	if err != nil {
		return nil, &Failure{Message: "cannot keep the job's new state: " + err.Error()}
	}
	if jobstate.Same(object, jobstate.OrEmpty(req.State)) {
		return nil, nil
	}
	return object, nil
}

func (req *Request) failure(sent *proto.Failure) error {
	failure := &Failure{Message: cmp.Or(sent.GetMessage(), "the job failed"), CommandFailed: sent.GetCommandFailed()}
	switch {
	case sent.GetLeaseExpired() && req.Leased:
		return ErrLeaseExpired
	case sent.GetVeto() && req.Veto:
		failure.Veto = true
	case sent.GetPermanent():
		failure.Permanent = true
	case sent.GetRetryAfter() != nil:
		failure.RetryAfter = max(sent.GetRetryAfter().AsDuration(), time.Millisecond)
	}
	return failure
}

func timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func duration(d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(d)
}

// validText makes text fit for a protobuf string.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
