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

	// A turn is large from largeTurn starts on. If they take under runCost each,
	// its time goes on them, and not on the commit that they share.
	largeTurn = 32
	runCost   = 100 * time.Microsecond
)

// pace sizes the commits of a busy loop. A few quick runs are best recorded
// together, and many in halves, of which one runs while the other commits.
type pace struct {
	// results, starts and took describe the last turn.
	results, starts int
	took            time.Duration
	// halves says that the last large turn had little to gain from being larger.
	halves bool
}

func (p *pace) note(took time.Duration) {
	p.took = took
	if p.starts >= largeTurn {
		p.halves = took < time.Duration(p.starts)*runCost
	}
}

// portion returns how many results the next turn is to take at the most.
func (l *loop) portion() int {
	if l.halves {
		return max((len(l.live)+1)/2, largeTurn)
	}
	return math.MaxInt
}

// linger lets the runs that have just started end before the next commit, and
// reports whether it waited. Otherwise the first result would have that commit
// to itself, and a pool of quick runs would need twice as many. It waits no
// longer than the turn took, which is what it can save, nor past a time that is due.
func (l *loop) linger(timer *time.Timer) bool {
	if l.starts < max(l.results, 1) || l.took < minLinger || l.stopping() {
		return false
	}
	timer.Reset(min(l.took, maxLinger, l.pause()))
	for want := l.mail.results() + l.starts; l.mail.results() < min(want, len(l.live), l.portion()); {
		select {
		case <-l.mail.arrived:
		case <-timer.C:
			return true
		}
	}
	return true
}
