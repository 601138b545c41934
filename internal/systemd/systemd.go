// Package systemd reports the scheduler's state to systemd, with the protocol of sd_notify(3).
package systemd

import (
	"context"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	// startPollInterval is how often Monitor checks whether the scheduling loop has started.
	startPollInterval = 20 * time.Millisecond
	// checksPerTimeout is how often Monitor checks the loop within one watchdog timeout.
	checksPerTimeout = 4
	// sendTimeout limits the wait for a socket whose queue is full.
	sendTimeout = time.Second
)

// Notifier sends messages to systemd. The zero value sends nothing.
type Notifier struct {
	socket string
	// watchdogTimeout is the unit's WatchdogSec, or 0 if the unit has no watchdog.
	watchdogTimeout time.Duration
}

// FromEnvironment returns the Notifier that systemd's variables describe. It also removes those
// variables from the environment, so that plugins and jobs do not send messages for this service.
func FromEnvironment() Notifier {
	n := Notifier{socket: takeVariable("NOTIFY_SOCKET")}
	pid := takeVariable("WATCHDOG_PID")
	microseconds, err := strconv.ParseInt(takeVariable("WATCHDOG_USEC"), 10, 64)
	if err == nil && (pid == "" || pid == strconv.Itoa(os.Getpid())) {
		n.watchdogTimeout = time.Duration(microseconds) * time.Microsecond
	}
	return n
}

func takeVariable(name string) string {
	value := os.Getenv(name)
	_ = os.Unsetenv(name) // It cannot fail on Unix.
	return value
}

// Status sets the text that systemctl status shows.
func (n Notifier) Status(text string) {
	// A line break would start another field of the message.
	_ = n.send("STATUS=" + strings.ReplaceAll(text, "\n", " ")) // The text is only informative.
}

// Stopping reports that a shutdown has begun.
func (n Notifier) Stopping() {
	_ = n.send("STOPPING=1") // systemd notices the exit without this message too.
}

// Monitor reports readiness after the first iteration of the scheduling loop. It then resets the
// watchdog for as long as the loop keeps iterating, until ctx ends. lastIteration returns when the
// latest iteration began, or zero before the first. onError gets the first of consecutive errors.
func (n Notifier) Monitor(ctx context.Context, lastIteration func() time.Time, onError func(error)) {
	if n.socket == "" {
		return
	}
	failing := false
	monitor(ctx, n.watchdogTimeout, lastIteration, func(message string) bool {
		err := n.send(message)
		if err != nil && !failing {
			onError(err)
		}
		failing = err != nil
		return !failing
	})
}

// monitor implements Monitor. send reports whether it has sent the message.
func monitor(ctx context.Context, watchdogTimeout time.Duration, lastIteration func() time.Time, send func(string) bool) {
	ticker := time.NewTicker(startPollInterval)
	defer ticker.Stop()
	nextTick := func() bool {
		select {
		case <-ticker.C:
			return true
		case <-ctx.Done():
			return false
		}
	}
	// The empty status clears any text from the start.
	for lastIteration().IsZero() || !send("READY=1\nSTATUS=") {
		if !nextTick() {
			return
		}
	}
	if watchdogTimeout <= 0 {
		return
	}
	ticker.Reset(watchdogTimeout / checksPerTimeout)
	for reported := lastIteration(); nextTick(); {
		if latest := lastIteration(); !latest.Equal(reported) && send("WATCHDOG=1") {
			reported = latest
		}
	}
}

func (n Notifier) send(message string) error {
	if n.socket == "" {
		return nil
	}
	// Like systemd, package net treats a name that starts with @ as an abstract socket.
	conn, err := net.Dial("unixgram", n.socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetWriteDeadline(time.Now().Add(sendTimeout)); err != nil {
		return err
	}
	_, err = conn.Write([]byte(message))
	return err
}
