package engine

import "time"

const (
	minBackoff = 50 * time.Millisecond
	maxBackoff = time.Second
	// logAgainAfter is the minimum interval between log messages about consecutive failures.
	logAgainAfter = time.Minute
)

// backoff counts consecutive failures, to space out retries and limit logging.
type backoff struct {
	failures          int
	loggedAt, retryAt time.Time
}

// allows reports whether the next attempt may be made.
func (b *backoff) allows(now time.Time) bool { return b.failures == 0 || !now.Before(b.retryAt) }

// fail counts a failure, and reports whether to log it.
func (b *backoff) fail(now time.Time) (log bool) {
	b.retryAt = now.Add(min(minBackoff<<min(b.failures, 5), maxBackoff))
	b.failures++
	if b.failures > 1 && now.Sub(b.loggedAt) < logAgainAfter {
		return false
	}
	b.loggedAt = now
	return true
}
