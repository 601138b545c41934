//go:build !linux

package main

import "time"

// preciseTimer uses time.Sleep on systems that have no timerfd.
type preciseTimer struct{}

func newPreciseTimer() (*preciseTimer, error) { return &preciseTimer{}, nil }

func (*preciseTimer) Close() error { return nil }

func (*preciseTimer) sleep(d time.Duration) error {
	time.Sleep(d)
	return nil
}
