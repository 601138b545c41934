package pluginhost

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/jobresult"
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
	// Unschedule says which triggers to stop. If it is set, so is Permanent.
	Unschedule proto.Failure_Unschedule
	// Veto means that a veto listener refused a run. It can be true only if Veto was set in the Start message.
	Veto bool
	// CommandFailed means that Message only says how a command ended. The command's output may give the cause.
	CommandFailed bool
	// MemoryExceeded means that the run was ended because it used too much memory.
	MemoryExceeded bool
}

func (f *Failure) Error() string { return f.Message }

// Success is what a run that did not fail has returned.
type Success struct {
	// State is the job's new state, or nil if the run did not change it.
	State []byte
	// StateCheckpointed means that State is the same as the run's last checkpoint.
	StateCheckpointed bool
	Results           map[string]string
	// Skipped means that the run had nothing to do.
	Skipped bool
}

// parseResult returns the run's success or its failure. It validates the result,
// because a plugin that does not use the SDK may send an invalid one.
func parseResult(start *proto.Start, saved checkpoints, result *proto.Result) (Success, error) {
	if result.GetFailure() != nil {
		return Success{}, parseFailure(start, result.GetFailure())
	}
	if err := jobresult.Check(result.GetResults()); err != nil {
		return Success{}, &Failure{Message: "cannot keep the run's results: " + err.Error()}
	}
	success := Success{Results: result.GetResults(), Skipped: result.GetSkip()}
	if len(result.GetState()) == 0 {
		return success, nil
	}
	state, err := jobstate.Compact(result.GetState())
	if err != nil {
		return Success{}, &Failure{Message: "cannot keep the job's new state: " + err.Error()}
	}
	if saved.attempted || !jobstate.Same(state, start.GetState()) {
		success.State = state
		success.StateCheckpointed = saved.committed != nil && jobstate.Same(state, saved.committed)
	}
	return success, nil
}

func parseFailure(start *proto.Start, sent *proto.Failure) error {
	failure := &Failure{Message: cmp.Or(sent.GetMessage(), "the job failed"), CommandFailed: sent.GetCommandFailed()}
	failure.MemoryExceeded = sent.GetMemoryExceeded()
	switch {
	case sent.GetLeaseExpired() && start.GetLease() != nil:
		return ErrLeaseExpired
	case sent.GetVeto() && start.GetVeto():
		failure.Veto = true
	case sent.GetPermanent() || sent.GetUnschedule() != proto.Failure_NONE:
		failure.Permanent = true
		failure.Unschedule = sent.GetUnschedule()
	case sent.GetRetryAfter() != nil:
		failure.RetryAfter = max(sent.GetRetryAfter().AsDuration(), time.Millisecond)
	}
	return failure
}
