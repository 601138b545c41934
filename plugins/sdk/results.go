package sdk

import (
	"errors"
	"sync"

	"github.com/sidereal-scheduler/sidereal/internal/jobresult"
)

// Skip is the error that a job returns if it has nothing to do. The run is recorded as skipped, and starts
// none of the jobs that come after it. In every other way it is a success: its state and its results are
// kept, and the job is healthy.
var Skip error = skipError{}

type skipError struct{}

func (skipError) Error() string { return "nothing to do" }

// IsSkip reports whether a job that returns err is skipped. That is so if err is [Skip] or wraps only it.
// Unlike errors.Is, it is false if Skip is joined with another error or is inside a [Failure], so that
// Skip cannot hide a failure.
func IsSkip(err error) bool {
	if _, failed := errors.AsType[*Failure](err); failed {
		return false
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	_, skipped := err.(skipError) //nolint:errorlint // errors.As would also look inside joined errors.
	return skipped
}

// results are the results that a run has set so far.
type results struct {
	mu  sync.Mutex
	set jobresult.Set
}

// SetResult sets one of the run's results, which the jobs that come after it read as ${after:JOB.NAME}.
// Results are committed with the run's success, or not at all. It may be called from any goroutine.
//
// A name has letters, digits and _, does not start with a digit, and is not "skip". A value is UTF-8 text
// with no NUL byte. All names and values together may take 64 KiB. If SetResult fails, the results stay as they were.
func (r *Run) SetResult(name, value string) error {
	r.results.CompareAndSwap(nil, new(results))
	current := r.results.Load().(*results)
	current.mu.Lock()
	defer current.mu.Unlock()
	return current.set.Put(name, value)
}

// Results returns a copy of the results that the run has set, or nil if there are none.
func (r *Run) Results() map[string]string {
	current, ok := r.results.Load().(*results)
	if !ok {
		return nil
	}
	current.mu.Lock()
	defer current.mu.Unlock()
	return current.set.Values()
}
