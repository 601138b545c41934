package engine

import "time"

const (
	firstRetry = 50 * time.Millisecond
	// reminder is how often a fault that goes on is logged again.
	reminder = time.Minute
)

// trouble follows a run of failures, to pace retries and keep the log quiet.
type trouble struct {
	failures      int
	told, retryAt time.Time
}

// fail counts a failure, and reports whether to log it.
func (t *trouble) fail() bool {
	t.retryAt = time.Now().Add(min(firstRetry<<min(t.failures, 5), maxSleep))
	t.failures++
	if t.failures > 1 && time.Since(t.told) < reminder {
		return false
	}
	t.told = time.Now()
	return true
}
