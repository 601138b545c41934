package engine

import "time"

// Reading is a node's two clocks at one moment.
type Reading struct {
	// Wall may be wrong, and may be set.
	Wall time.Time
	// Uptime cannot be set, but stands still while the machine sleeps.
	Uptime time.Duration
}

// since returns the most time that can have passed.
func (r Reading) since(earlier Reading) time.Duration {
	return max(r.Uptime-earlier.Uptime, r.Wall.Sub(earlier.Wall))
}

// storeClock tells the store's time, which is the only one that a cluster schedules by.
type storeClock struct {
	// epoch is the store's time at an uptime of zero.
	epoch time.Time
}

func (c *storeClock) at(r Reading) time.Time { return c.epoch.Add(r.Uptime) }

// set takes in what the store's clock showed between two readings. It errs on
// the side of late, but a slow answer does not set it back.
func (c *storeClock) set(showed time.Time, sent, got Reading) {
	if c.at(got).Before(showed) || c.at(sent).After(showed) {
		c.epoch = showed.Add(-got.Uptime)
	}
}

// convert returns the store's time for a recent one by the node's wall clock.
func (c *storeClock) convert(wall time.Time, now Reading) time.Time {
	return c.at(now).Add(min(wall.Sub(now.Wall), 0)).UTC().Truncate(time.Millisecond)
}
