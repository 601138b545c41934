package engine

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/cluster"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// RunCluster is like Run, for one node of a cluster. Use PublishConfig in place of Apply.
func (e *Engine) RunCluster(ctx context.Context, db store.Cluster, runner Runner, membership cluster.Membership) error {
	defer close(e.stopped)
	l := e.newLoop(runner)
	l.pacing.canOverlap = true
	var tasks taskGroup
	tasks.init(e.Runtime)
	defer tasks.wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	began := e.Runtime.Now()
	m := &member{loop: l, db: db, membership: membership, revisionNeeded: newSignal()}
	m.Node = cluster.NewNode(cluster.Options{
		Membership:         membership,
		Name:               e.Node,
		Labels:             e.Labels,
		Paging:             e.Paging,
		Store:              db,
		Events:             e.Events,
		NewSession:         e.newSession,
		Start:              l.startRun,
		Cancel:             runner.Cancel,
		Committed:          e.pruning.countOutput,
		Health:             l.reportedHealth,
		OverlapCommit:      l.overlapCommit,
		TakePreviousConfig: e.takePreviousConfig,
		Background:         func(work func(context.Context)) { tasks.start(func() { work(ctx) }) },
		Wake:               func() { e.inputs.addHint(store.Hint{All: true}) },
		Clock: func() cluster.ClockReading {
			now := e.Runtime.Now()
			return cluster.ClockReading{Wall: e.wallTime(now).Round(0), Uptime: now.Sub(began)}
		},
	})
	l.role = m
	listen := func(ctx context.Context) { db.Listen(ctx, e.inputs.addHint) }
	if err := l.run(ctx, db, listen, m.prepareRevisions, m.keepAlive); err != nil {
		return err
	}
	if err := m.Leave(ctx); err != nil {
		e.report(event.SchedulerWarning, "cannot tell the other nodes that this node has stopped; they will notice when its session expires", err)
	}
	e.Events.Publish(l.stoppedEvent())
	return nil
}

// PublishConfig makes this node's file the config of all nodes.
// Commands that are submitted after this call are executed after the file is published.
func (e *Engine) PublishConfig(file store.ConfigFile, mode store.PublishMode) {
	e.inputs.add(func(in *inputs) { in.publications = append(in.publications, publication{file, mode}) })
}

// RetryRevision makes this node prepare the cluster's active revision again, if the node has rejected that revision.
func (e *Engine) RetryRevision() {
	e.inputs.add(func(in *inputs) { in.retryRevision = true })
}

type publication struct {
	file store.ConfigFile
	mode store.PublishMode
}

// preparedRevision is the result of Membership.Prepare.
type preparedRevision struct {
	number int64
	digest string
	cfg    *config.Config
	err    error
}

// member is the role of a cluster's node. It runs the node's slow work in the background.
type member struct {
	*cluster.Node
	loop       *loop
	db         store.Cluster
	membership cluster.Membership
	// wasLeading is the last value that was passed to Membership.Leading.
	wasLeading bool

	// revisionNeeded wakes prepareRevisions.
	revisionNeeded signal
	// preparing is true from when revisionNeeded is signalled until the prepared revision arrives.
	preparing bool
	// retryRevision is set by Engine.RetryRevision. It stays set while a revision is being prepared.
	retryRevision bool
	// A node that cannot write a heartbeat for too long must cancel its leased runs.
	// tickTimeout interrupts the current tick at that deadline. It is nil if the tick has no time limit.
	tickTimeout atomic.Pointer[Timer]
}

func (m *member) add(in *inputs) {
	for _, p := range in.publications {
		m.PublishConfig(p.file, p.mode)
	}
	if r := in.revision; r != nil {
		m.preparing = false
		m.SetRevision(r.number, r.digest, r.cfg, r.err)
	}
	m.retryRevision = m.retryRevision || in.retryRevision
	for hint := range in.hints {
		m.AddHint(hint)
	}
	for _, output := range in.Progress {
		m.AddProgress(output)
	}
	for i := range in.Results {
		m.Done(in.Results[i])
	}
	m.AddNotices(in.ExternalEvents...)
	m.Submit(in.requests)
	if in.Stop || in.Halt {
		m.Stop(in.Halt)
	}
}

func (m *member) tick(ctx context.Context) error {
	err := m.tickWithTimeout(ctx)
	if !m.preparing {
		m.preparing = m.NeedsRevision() || m.retryRevision && m.HasRejectedRevision()
		m.retryRevision = false
		if m.preparing {
			m.revisionNeeded.send()
		}
	}
	leading := m.Leading()
	m.loop.setHealth(Health{Err: err, Leading: leading, Roster: m.Roster()})
	if leading && err == nil {
		history := m.Config().History
		m.loop.pruning.setLimits(history, m.LeaderState().HorizonFor(history.Keep))
	} else {
		m.loop.pruning.limits.Store(nil)
	}
	if leading != m.wasLeading {
		m.wasLeading = leading
		m.membership.Leading(leading)
	}
	return err
}

func (m *member) tickWithTimeout(ctx context.Context) error {
	timeout, limited := m.StoreCallTimeout()
	if !limited || timeout <= 0 {
		return m.Tick(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := m.loop.Runtime.AfterFunc(timeout, func() { cancel(context.DeadlineExceeded) })
	defer timer.Stop()
	m.tickTimeout.Store(&timer)
	defer m.tickTimeout.Store(nil)
	err := m.Tick(ctx)
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// keepAlive sends the leader's heartbeats while its tick waits for a long commit or read.
func (m *member) keepAlive(ctx context.Context) {
	l := m.loop
	for ctx.Err() == nil {
		l.Runtime.Wait(ctx, cluster.HeartbeatInterval, nil)
		timeout, renewed := m.KeepAlive(ctx)
		if !renewed {
			continue
		}
		if timer := m.tickTimeout.Load(); timer != nil {
			(*timer).Reset(timeout)
		}
		// The liveness check must not mistake the long tick for a hung loop.
		last := l.health.Load()
		updated := *last
		updated.At = l.Runtime.Now()
		l.health.CompareAndSwap(last, &updated)
	}
}

// prepareRevisions reads and parses the active revision whenever the node needs it.
func (m *member) prepareRevisions(ctx context.Context) {
	l := m.loop
	for ctx.Err() == nil {
		if !l.Runtime.Wait(ctx, forever, m.revisionNeeded) {
			continue
		}
		revision, ok := m.readRevision(ctx)
		if !ok {
			return
		}
		cfg, err := m.membership.Prepare(ctx, revision)
		l.inputs.add(func(in *inputs) { in.revision = &preparedRevision{revision.Number, revision.Digest, cfg, err} })
	}
}

// readRevision reads the active revision. It retries until the read succeeds or ctx ends.
func (m *member) readRevision(ctx context.Context) (store.Revision, bool) {
	l := m.loop
	var backoff backoff
	for {
		revision, err := m.db.Revision(ctx)
		if err == nil || ctx.Err() != nil {
			return revision, err == nil
		}
		if backoff.fail(l.Runtime.Now()) {
			l.report(event.SchedulerError, "the cluster's config cannot be read", err)
		}
		waitUntil(ctx, l.Runtime, backoff.retryAt, nil)
	}
}
