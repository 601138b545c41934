package worker

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

const (
	// maxError bounds a run's error, in bytes.
	maxError = 4 << 10
	// maxRetryAfter keeps a server's Retry-After from silencing a job, which counts as running while it waits.
	maxRetryAfter = 24 * time.Hour
)

var errTimeout = errors.New("timed out")

// cancellation is why the engine ended a run.
type cancellation event.Reason

func (c cancellation) Error() string { return "cancelled: " + string(c) }

// judge gives the outcome of a call that returned err. cancelled is why its
// context had ended by then, if it had.
func (c *call) judge(err, cancelled error) model.Result {
	switch reason, _ := errors.AsType[cancellation](cancelled); {
	case errors.Is(cancelled, errTimeout):
		message := "timed out after " + schedule.FormatDuration(c.def.Timeout) + c.quoteLastLine("; last output: ")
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
	failure, own := errors.AsType[*pluginhost.Failure](err)
	if own && failure.CommandFailed {
		result.Error += c.quoteLastLine(": ")
	}
	switch {
	case own && failure.Veto:
		return model.Result{Status: model.Skipped, Reason: event.ReasonVetoed, Error: fmt.Sprintf("vetoed by %s: %s", c.def.Key, result.Error)}
	case own:
		result.Permanent, result.RetryAfter = failure.Permanent, min(failure.RetryAfter, maxRetryAfter)
	}
	return result
}

// storable makes an error short, and text that any database takes. Mask it
// first: what a cut leaves of a secret would not be found.
func storable(text string) string {
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	if len(text) <= maxError {
		return text
	}
	start := strings.ToValidUTF8(text[:maxError], "")
	return fmt.Sprintf("%s [... %d bytes left out]", start, len(text)-len(start))
}
