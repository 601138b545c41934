package model

import "time"

// LimitStarts are the recent starts of the runs that share a rate limit, oldest first.
// The Ledger keeps them, so that the rate also holds after a restart or a takeover.
type LimitStarts struct {
	Limit  string       `json:"limit"`
	Starts []StartGroup `json:"starts"`
}

// StartGroup counts starts that were close together. At is the latest of them, in Unix milliseconds.
type StartGroup struct {
	At    int64 `json:"at"`
	Count int   `json:"count"`
}

// LimitView describes a named limit.
type LimitView struct {
	Name string
	// Max and RateCount are 0 if the limit does not set them.
	Max, RateCount int
	RatePeriod     time.Duration
	// Running counts the runs that hold the limit, and Waiting counts the triggers, retries and queues that it blocks.
	Running, Waiting int
	// Holders and Waiters are the first few jobs of those.
	Holders, Waiters []string
}
