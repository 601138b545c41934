package core

import (
	"time"
)

// justBefore is the instant before t: every time is a whole millisecond.
func justBefore(t time.Time) time.Time { return t.Add(-time.Millisecond) }

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
