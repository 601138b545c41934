package pluginhost

import "time"

// callWithTimeout calls f on another goroutine, and waits at most timeout for it to return.
func callWithTimeout(timeout time.Duration, f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	waitClosed(done, timeout)
}

// waitClosed reports whether done is closed within timeout.
func waitClosed(done <-chan struct{}, timeout time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(timeout):
		return false
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
