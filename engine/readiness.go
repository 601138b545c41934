package engine

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster"
	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
)

const (
	// readinessInterval is how often the leader looks for blocked runs.
	readinessInterval = time.Second
	// minStall is how long a fault must last to be reported. A cluster uses its leader_lease, if that is longer.
	minStall = 5 * time.Second
)

// Readiness describes the faults of a scheduler, other than a store outage. It is the zero value if there are none.
type Readiness struct {
	// Blocked is why due runs do not start. It contains no path or address, so the API can show it without a token.
	Blocked string
	// OthersRun is true if only some jobs are blocked, and other jobs have run since the fault began.
	OthersRun bool
	// Leaderless is true if runs are blocked because the cluster has no leader. Queries then get no answer.
	Leaderless bool
	// PruneError is why pruning keeps failing.
	PruneError string
}

// readinessMonitor tracks how long each fault has lasted.
type readinessMonitor struct {
	current   Readiness
	checkedAt time.Time
	// leaderSeenAt is when the cluster last had a leader, or when the store last failed.
	leaderSeenAt time.Time
	// leaderHealth is the last report of the leader, which may be this node.
	leaderHealth wire.Health
	// leading is true if this node made that report.
	leading bool

	// blocker is the current fault. blockedAt is when the fault began, by the core's clock.
	blocker   core.Blocker
	blockedAt time.Time
	othersRun bool
}

// SetBrokenPlugins tells the engine which of this node's plugins cannot start.
func (e *Engine) SetBrokenPlugins(names []string) { e.brokenPlugins.Store(&names) }

// reportedHealth is what the node tells the cluster in its heartbeats.
func (l *loop) reportedHealth() (health wire.Health) {
	if l.readiness.leading {
		health = l.readiness.leaderHealth
	}
	if broken := l.brokenPlugins.Load(); broken != nil {
		health.BrokenPlugins = *broken
	}
	return health
}

// checkReadiness updates the engine's Readiness after a tick. storeErr is the tick's error.
func (l *loop) checkReadiness(storeErr error) {
	m := &l.readiness
	if storeErr != nil || m.leaderSeenAt.IsZero() {
		m.leaderSeenAt = l.now
		m.blocker = core.Blocker{}
	}
	if storeErr != nil {
		return
	}
	limit := max(l.role.Config().Store.LeaderLease, minStall)
	if health := l.health.Load(); health.Leading {
		l.checkAsLeader(health.Roster, limit)
	} else {
		l.checkAsFollower(health.Roster)
	}
	m.current = Readiness{Blocked: m.leaderHealth.Blocked, OthersRun: m.leaderHealth.OthersRun, PruneError: m.leaderHealth.PruneError}
	if l.now.Sub(m.leaderSeenAt) > limit {
		m.current = Readiness{Blocked: "the cluster has had no leader for longer than an election takes", Leaderless: true}
	}
}

func (l *loop) checkAsFollower(roster *cluster.Roster) {
	m := &l.readiness
	m.blocker = core.Blocker{}
	m.leading = false
	if roster == nil || roster.Leader == roster.Self {
		return
	}
	if peer := roster.Peer(roster.Leader); peer != nil {
		m.leaderSeenAt = l.now
		m.leaderHealth = peer.Health
	}
}

func (l *loop) checkAsLeader(roster *cluster.Roster, limit time.Duration) {
	m := &l.readiness
	state := l.role.LeaderState()
	m.leaderSeenAt = l.now
	paused := state.ErrorListenersPausedByHand()
	if l.now.Sub(m.checkedAt) < readinessInterval && slices.Equal(paused, m.leaderHealth.PausedListeners) {
		return
	}
	m.checkedAt = l.now
	broken := l.reportedHealth().BrokenPlugins
	if roster != nil {
		broken = roster.BrokenEverywhere()
	}
	m.observe(state, broken)
	m.leading = true
	m.leaderHealth = wire.Health{PausedListeners: paused}
	if m.blocker.Cause != "" && state.Now().Sub(m.blockedAt) >= limit {
		m.leaderHealth.Blocked = m.blocker.Cause
		m.leaderHealth.OthersRun = m.othersRun
	}
	if err := l.PruneError(); err != nil {
		m.leaderHealth.PruneError = l.mask(err.Error())
	}
}

// observe updates the current fault and its start time. If a job has run since blockedAt, blockedAt is
// reset. The exception is a fault of one plugin: other jobs can run during it, so only othersRun is set.
func (m *readinessMonitor) observe(state *core.State, broken []string) {
	blocker := state.Blocker(broken)
	if m.blocker.Cause == "" {
		m.blockedAt = state.Now()
		m.othersRun = false
	}
	m.blocker = blocker
	switch {
	case blocker.Cause == "":
	case blocker.Plugin != "":
		m.othersRun = m.othersRun || state.RanSince(m.blockedAt, broken)
	case state.RanSince(m.blockedAt, broken):
		m.blockedAt = state.Now()
		m.othersRun = false
	}
}
