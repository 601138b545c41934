package engine

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	// readinessEvery is how often the leader looks for blocked runs.
	readinessEvery = time.Second
	// minStall is the least time that a fault must last to be reported. A cluster waits for its leader_lease, if that is longer.
	minStall = 5 * time.Second
)

// Readiness is what keeps a scheduler with a working store from doing its job. It is zero if nothing does.
type Readiness struct {
	// Blocked is why due runs do not start. It has no path or address, so it needs no token.
	Blocked string
	// OthersRun says that Blocked affects only some jobs, and that others have run meanwhile.
	OthersRun bool
	// Leaderless says that Blocked is the lack of a leader, so no query is answered.
	Leaderless bool
	// PruneError is why pruning keeps failing.
	PruneError string
}

// readinessMonitor is the loop's record of how long each fault has lasted.
type readinessMonitor struct {
	// ledAt is when the cluster last had a leader, or the store last failed.
	ledAt     time.Time
	checkedAt time.Time
	// blocker has lasted since blockedAt, which is by the core's clock.
	blocker   core.Blocker
	blockedAt time.Time
	othersRun bool
	// health is the leader's last report, be that this node or another.
	health wire.Health
	// readiness goes into the next Pulse.
	readiness Readiness
}

// SetBrokenPlugins tells the engine which of this node's plugins cannot start.
func (e *Engine) SetBrokenPlugins(names []string) { e.brokenPlugins.Store(&names) }

// ReportedHealth is for [Membership.Health].
func (e *Engine) ReportedHealth() wire.Health {
	var health wire.Health
	if leaders := e.leaderHealth.Load(); leaders != nil {
		health = *leaders
	}
	if broken := e.brokenPlugins.Load(); broken != nil {
		health.BrokenPlugins = *broken
	}
	return health
}

// checkReadiness comes after each turn, whose error is storeErr.
func (l *loop) checkReadiness(storeErr error) {
	m, pulse := &l.monitor, l.pulse.Load()
	if storeErr != nil || m.ledAt.IsZero() {
		m.ledAt = l.last
		m.blocker = core.Blocker{}
	}
	if storeErr != nil {
		return
	}
	limit := max(l.role.config().Store.LeaderLease, minStall)
	if pulse.Leading {
		l.checkAsLeader(pulse.Roster, limit)
	} else {
		l.checkAsFollower(pulse.Roster)
	}
	m.readiness = Readiness{Blocked: m.health.Blocked, OthersRun: m.health.OthersRun, PruneError: m.health.PruneError}
	if l.last.Sub(m.ledAt) > limit {
		m.readiness = Readiness{Blocked: "the cluster has had no leader for longer than an election takes", Leaderless: true}
	}
}

func (l *loop) checkAsFollower(roster *Roster) {
	m := &l.monitor
	m.blocker = core.Blocker{}
	l.leaderHealth.Store(nil)
	if roster == nil || roster.Leader == roster.Self {
		return
	}
	if i := slices.IndexFunc(roster.Peers, func(p store.Peer) bool { return p.Session == roster.Leader }); i >= 0 {
		m.ledAt = l.last
		m.health = roster.Peers[i].Health
	}
}

func (l *loop) checkAsLeader(roster *Roster, limit time.Duration) {
	m, state := &l.monitor, l.role.state()
	m.ledAt = l.last
	paused := state.ErrorListenersPausedByHand()
	if l.last.Sub(m.checkedAt) < readinessEvery && slices.Equal(paused, m.health.PausedListeners) {
		return
	}
	m.checkedAt = l.last
	broken := l.ReportedHealth().BrokenPlugins
	if roster != nil {
		broken = roster.brokenEverywhere()
	}
	m.observe(state, broken)
	m.health = wire.Health{PausedListeners: paused}
	if m.blocker.Cause != "" && state.Now().Sub(m.blockedAt) >= limit {
		m.health.Blocked = m.blocker.Cause
		m.health.OthersRun = m.othersRun
	}
	if err := l.PruneError(); err != nil {
		m.health.PruneError = l.mask(err.Error())
	}
	l.leaderHealth.Store(new(m.health))
}

// observe updates how long runs have been blocked. A run of another job ends
// a fault that would affect all jobs, but not a fault of one plugin.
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

func (s *solo) state() *core.State   { return s.machine.State() }
func (m *member) state() *core.State { return m.node.term.machine.State() }
