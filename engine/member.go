package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// RunCluster is Run for one node of a cluster. Propose takes the place of Apply.
func (e *Engine) RunCluster(ctx context.Context, db store.Cluster, runner Runner, membership Membership) error {
	defer close(e.ended)
	l, began := e.newLoop(runner), time.Now()
	var uploads sync.WaitGroup
	defer uploads.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := &member{loop: l, node: NewNode(NodeOptions{
		Membership: membership, Name: e.Node, Store: db, Events: e.Events, NewSession: randomSession,
		Start: l.start, Cancel: runner.Cancel,
		Background: func(work func(context.Context)) {
			uploads.Go(func() {
				work(ctx)
				e.mail.post(func(m *mail) { m.hear(store.Hint{All: true}) })
			})
		},
		Clock: func() Reading {
			now := time.Now()
			return Reading{Wall: e.wall(now).Round(0), Uptime: now.Sub(began)}
		},
	})}
	l.role, m.outdated = m, make(chan struct{}, 1)
	listen := func(ctx context.Context) {
		db.Listen(ctx, func(h store.Hint) { e.mail.post(func(m *mail) { m.hear(h) }) })
	}
	if err := l.runBeside(ctx, db, listen, m.fetch, m.keepAlive); err != nil {
		return err
	}
	if err := m.node.Leave(ctx); err != nil {
		e.say(event.SchedulerWarning, "the other nodes cannot be told that this one has stopped, and will find out", err)
	}
	e.Events.Publish(l.farewell())
	return nil
}

// PublishConfig puts a cluster node's file in force on all nodes. Commands that are given after it come after it.
func (e *Engine) PublishConfig(file store.ConfigFile, on store.PublishMode) {
	e.mail.post(func(m *mail) { m.proposals = append(m.proposals, proposal{file, on}) })
}

// RetryRevision has a cluster's node prepare the revision in force again, if it has rejected it.
func (e *Engine) RetryRevision() { e.mail.post(func(m *mail) { m.retryRevision = true }) }

type proposal struct {
	file store.ConfigFile
	on   store.PublishMode
}

// prepared is what Membership.Prepare made of a revision.
type prepared struct {
	number int64
	cfg    *config.Config
	err    error
}

// member is the role of a cluster's node.
type member struct {
	loop *loop
	node *Node
	// outdated sets fetch going, and fetching says that it has yet to report.
	outdated          chan struct{}
	fetching, leading bool
	// retry is set by RetryRevision. It waits for the result of a fetch in progress.
	retry bool
	// deadline cancels the turn in progress, if the node has runs to end by then.
	deadline atomic.Pointer[time.Timer]
}

func (m *member) take(mail mail) {
	n := m.node
	for _, p := range mail.proposals {
		n.Propose(p.file, p.on)
	}
	if p := mail.prepared; p != nil {
		m.fetching = false
		n.Adopt(p.number, p.cfg, p.err)
	}
	m.retry = m.retry || mail.retryRevision
	for hint := range mail.hints {
		n.Hear(hint)
	}
	for _, output := range mail.Progress {
		n.Progress(output)
	}
	for i := range mail.Results {
		n.Done(mail.Results[i])
	}
	n.Notice(mail.ExternalEvents...)
	var requests []request
	for i := range mail.orders {
		requests = append(requests, request{order: &mail.orders[i]})
	}
	for i := range mail.questions {
		requests = append(requests, request{question: &mail.questions[i]})
	}
	n.outbox.addRequests(requests)
	if mail.Stop || mail.Halt {
		n.Stop(mail.Halt)
	}
}

func (m *member) turn(ctx context.Context) error {
	n := m.node
	if patience, bound := n.Patience(); bound && patience > 0 {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		m.deadline.Store(time.AfterFunc(patience, func() { cancel(context.DeadlineExceeded) }))
		defer func() { m.deadline.Swap(nil).Stop() }()
	}
	err := n.Turn(ctx)
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if !m.fetching {
		m.fetching = n.Outdated() || m.retry && n.hasRejectedRevision()
		m.retry = false
		if m.fetching {
			m.outdated <- struct{}{}
		}
	}
	leading := n.Leading()
	m.loop.beat(Health{Err: err, Leading: leading, Roster: n.Roster()})
	if leading && err == nil {
		m.loop.retain(n.term.cfg.History, n.term.machine.State().Horizon())
	} else {
		m.loop.retention.Store(nil)
	}
	if leading != m.leading {
		m.leading = leading
		n.opts.Leading(leading)
	}
	return err
}

// keepAlive sends the leader's heartbeats while its turn waits for a long commit or read.
func (m *member) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		patience, renewed := m.node.KeepAlive(ctx)
		if !renewed {
			continue
		}
		if deadline := m.deadline.Load(); deadline != nil {
			deadline.Reset(patience)
		}
		// The health check must not take the long turn for a hung loop.
		last := m.loop.pulse.Load()
		pulse := *last
		pulse.At = time.Now()
		m.loop.pulse.CompareAndSwap(last, &pulse)
	}
}

// fetch reads and prepares revisions beside the loop.
func (m *member) fetch(ctx context.Context) {
	opts := &m.node.opts
	var retry <-chan time.Time
	var trouble trouble
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.outdated:
		case <-retry:
		}
		revision, err := opts.Store.Revision(ctx)
		if err != nil {
			if trouble.fail() && ctx.Err() == nil {
				m.loop.say(event.SchedulerError, "the cluster's config cannot be read", err)
			}
			retry = time.After(time.Until(trouble.retryAt))
			continue
		}
		trouble.failures = 0
		cfg, err := opts.Prepare(ctx, revision)
		m.loop.mail.post(func(m *mail) { m.prepared = &prepared{revision.Number, cfg, err} })
	}
}

func (m *member) answer()                { m.node.answer() }
func (m *member) pause() time.Duration   { return m.node.Pause() }
func (m *member) config() *config.Config { return cmp.Or(m.node.current.cfg, m.node.opts.Config) }
func (m *member) settled() bool          { return m.node.Settled() }

func (m *member) hasResults() bool {
	n := m.node
	return len(n.outbox.results)+len(n.posted.results) > 0 || n.term != nil && len(n.term.own.results) > 0
}

func (m *member) busy() bool {
	t := m.node.term
	return t != nil && (!t.booted || t.machine.State().ListenersBusy())
}
