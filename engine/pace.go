package engine

import (
	"math"
	"time"
)

const (
	// minLinger is about a round trip to a plugin: a quicker commit is not worth saving.
	minLinger = 250 * time.Microsecond
	// maxLinger bounds how late lingering can make a result or a command.
	maxLinger = 2 * time.Millisecond

	// A turn is ample if it starts ampleRuns, in under ampleCost each.
	ampleRuns = 32
	ampleCost = 100 * time.Microsecond
)

// pace sizes the commits of a busy loop by its last turn. A few quick runs are
// best recorded together, and many in halves, of which one runs while the other commits.
type pace struct {
	results, starts int
	took            time.Duration
}

// ample reports whether the turn's time went on its runs, and not on the commit that they shared.
func (p *pace) ample() bool {
	return p.starts >= ampleRuns && p.took < time.Duration(p.starts)*ampleCost
}

// portion returns how many results the next turn is to take at the most.
func (l *loop) portion() int {
	if l.ample() {
		return (len(l.live) + 1) / 2
	}
	return math.MaxInt
}

// linger lets the runs that have just started end before the next commit, and
// reports whether it waited. Otherwise the first result would have that commit
// to itself, and a pool of quick runs would need twice as many. It waits no
// longer than the turn took, which is what it can save, nor past a time that is due.
func (l *loop) linger(timer *time.Timer) bool {
	if l.starts < max(l.results, 1) || l.took < minLinger || l.ample() || l.stopping() {
		return false
	}
	timer.Reset(min(l.took, maxLinger, l.pause()))
	for want := l.mail.results() + l.starts; l.mail.results() < min(want, len(l.live)); {
		select {
		case <-l.mail.arrived:
		case <-timer.C:
			return true
		}
	}
	return true
}
