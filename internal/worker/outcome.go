package worker

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

const (
	// maxError bounds a run's error, in bytes.
	maxError = 4 << 10
	// maxRetryAfter keeps a server's Retry-After from blocking a job, which counts as running while it waits.
	maxRetryAfter = 24 * time.Hour
)

var errTimeout = errors.New("timed out")

var unscheduleValues = map[proto.Failure_Unschedule]model.Unschedule{
	proto.Failure_TRIGGER:      model.UnscheduleTrigger,
	proto.Failure_ALL_TRIGGERS: model.UnscheduleAll,
}

// cancellation is the cause with which the engine cancels a run's context.
type cancellation event.Reason

func (c cancellation) Error() string { return "cancelled: " + string(c) }

// resultOf returns the result of a call that returned err. cancelled is the cause of
// its context's end, or nil.
func (c *call) resultOf(err, cancelled error) model.Result {
	reason, _ := errors.AsType[cancellation](cancelled)
	switch {
	case errors.Is(cancelled, errTimeout):
		message := "timed out after " + schedule.FormatDuration(c.definition.Timeout) + c.quoteLastLine("; last output: ")
		return model.Result{Status: model.Failed, Reason: event.ReasonTimeout, Error: message}
	case err == nil:
		return model.Result{Status: model.Succeeded}
	case event.Reason(reason) == event.ReasonShutdown:
		return model.Result{Status: model.Interrupted, Reason: event.ReasonShutdown, Error: "the engine shut down"}
	case cancelled != nil:
		return model.Result{Status: model.Cancelled, Reason: event.Reason(reason)}
	case errors.Is(err, pluginhost.ErrLeaseExpired):
		return model.Result{Status: model.Interrupted, Reason: event.ReasonCrash, Error: "its node lost touch with the store"}
	case errors.Is(err, pluginhost.ErrCrashed):
		return model.Result{Status: model.Failed, Reason: event.ReasonCrash, Error: err.Error()}
	}
	result := model.Result{Status: model.Failed, Reason: event.ReasonError, Error: err.Error()}
	failure, ok := errors.AsType[*pluginhost.Failure](err)
	if !ok {
		return result
	}
	if failure.CommandFailed {
		result.Error += c.quoteLastLine(": ")
	}
	if failure.MemoryExceeded {
		result.Reason = event.ReasonMemory
	}
	if failure.Veto {
		return model.Result{Status: model.Skipped, Reason: event.ReasonVetoed, Error: fmt.Sprintf("vetoed by %s: %s", c.definition.Key, result.Error)}
	}
	result.Permanent = failure.Permanent
	if !c.veto {
		result.Unschedule = unscheduleValues[failure.Unschedule]
	}
	result.RetryAfter = min(failure.RetryAfter, maxRetryAfter)
	return result
}

// sanitizeError truncates an error, and replaces the bytes that a database may reject.
// Mask the text first, because a truncated secret would not be recognised.
func sanitizeError(text string) string {
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	if len(text) <= maxError {
		return text
	}
	start := strings.ToValidUTF8(text[:maxError], "")
	return fmt.Sprintf("%s [... %d bytes left out]", start, len(text)-len(start))
}
