package cluster

import "time"

// ClockReading is a node's two clocks at one moment.
type ClockReading struct {
	// Wall can be wrong, and can be set.
	Wall time.Time
	// Uptime cannot be set, but it stops while the machine is suspended.
	Uptime time.Duration
}

// since returns the time elapsed after an earlier reading. If the two clocks disagree, it returns the longer duration.
func (r ClockReading) since(earlier ClockReading) time.Duration {
	return max(r.Uptime-earlier.Uptime, r.Wall.Sub(earlier.Wall))
}

// minSuspend is the shortest suspend that a node detects. A smaller difference between its clocks may be an error of measurement.
const minSuspend = 10 * time.Millisecond

// suspendedSince reports whether the machine may have been suspended after an earlier reading.
// It also returns true if the wall clock was set ahead, because the readings are then the same.
func (r ClockReading) suspendedSince(earlier ClockReading) bool {
	return r.since(earlier)-(r.Uptime-earlier.Uptime) >= minSuspend
}

// storeClock estimates the store's time from the node's uptime.
type storeClock struct {
	// origin is the store's time at an uptime of zero. It is zero before the first heartbeat.
	origin time.Time
}

func (c *storeClock) at(r ClockReading) time.Time { return c.origin.Add(r.Uptime) }

// observe updates the estimate with a time that the store read between the sending of a heartbeat and its response.
// The estimate is never ahead of the store's clock, and a slow response does not move the estimate back.
func (c *storeClock) observe(storeTime time.Time, sent, received ClockReading) {
	if c.at(received).Before(storeTime) || c.at(sent).After(storeTime) {
		c.origin = storeTime.Add(-received.Uptime)
	}
}

func (n *Node) storeTime() time.Time { return n.clock.at(n.opts.Clock()) }

// recordTime returns storeTime truncated to milliseconds, the precision of a record.
func (n *Node) recordTime() time.Time { return n.storeTime().UTC().Truncate(time.Millisecond) }

// toRecordTime converts a recent time of the node's wall clock to the store's clock.
func (n *Node) toRecordTime(wall time.Time) time.Time {
	now := n.opts.Clock()
	age := max(now.Wall.Sub(wall), 0)
	return n.clock.at(now).Add(-age).UTC().Truncate(time.Millisecond)
}

// latency is how long a node's heartbeats take to commit. It uses the shorter
// of the last two, so that one pause of the process does not count.
type latency struct {
	current, last time.Duration
}

func (l *latency) observe(took time.Duration) {
	l.current = min(took, l.last)
	l.last = took
}

// allowanceFor returns the time to add to a timeout between nodes when commits are
// slow. Several commits can pass before one node sees another's heartbeat: the
// heartbeat itself, a leader's step before it, and the reader's own heartbeat.
func allowanceFor(latency time.Duration) time.Duration { return 4 * latency }
