package pluginhost

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/jobstate"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// ErrCrashed is wrapped by the error of a run whose process died, hung or could not start.
var ErrCrashed = errors.New("plugin crashed")

// crashError wraps ErrCrashed, but its message does not include "plugin crashed".
type crashError struct{ message string }

func (e crashError) Error() string { return e.message }
func (e crashError) Unwrap() error { return ErrCrashed }

func (p *Plugin) crashError(cause string) error {
	return crashError{fmt.Sprintf("plugin %q: %s", p.Name, cause)}
}

// Failure is a failure that the job itself reported. At most one of Permanent, RetryAfter and Veto is set.
type Failure struct {
	Message    string
	Permanent  bool
	RetryAfter time.Duration
	// Veto means that a veto listener refused a run. It can be true only if Veto was set in the Start message.
	Veto bool
	// CommandFailed means that Message only says how a command ended. The command's output may give the cause.
	CommandFailed bool
	// MemoryExceeded means that the run was ended because it used too much memory.
	MemoryExceeded bool
}

func (f *Failure) Error() string { return f.Message }

// parseResult returns the job's new state or its failure. It validates the result,
// because a plugin that does not use the SDK may send an invalid one.
func parseResult(start *proto.Start, result *proto.Result) ([]byte, error) {
	if result.GetFailure() != nil {
		return nil, parseFailure(start, result.GetFailure())
	}
	if len(result.GetState()) == 0 {
		return nil, nil
	}
	state, err := jobstate.Compact(result.GetState())
	if err != nil {
		return nil, &Failure{Message: "cannot keep the job's new state: " + err.Error()}
	}
	if jobstate.Same(state, start.GetState()) {
		return nil, nil
	}
	return state, nil
}

func parseFailure(start *proto.Start, sent *proto.Failure) error {
	failure := &Failure{Message: cmp.Or(sent.GetMessage(), "the job failed"), CommandFailed: sent.GetCommandFailed()}
	failure.MemoryExceeded = sent.GetMemoryExceeded()
	switch {
	case sent.GetLeaseExpired() && start.GetLease() != nil:
		return ErrLeaseExpired
	case sent.GetVeto() && start.GetVeto():
		failure.Veto = true
	case sent.GetPermanent():
		failure.Permanent = true
	case sent.GetRetryAfter() != nil:
		failure.RetryAfter = max(sent.GetRetryAfter().AsDuration(), time.Millisecond)
	}
	return failure
}
