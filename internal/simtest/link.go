package simtest

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// moment is when a fault strikes.
type moment int

const (
	atOnce moment = iota
	beforeCommit
	afterCommit
	afterClaim
	moments
	never
)

// faults are what is wrong with a process, or soon will be.
type faults struct {
	frozenUntil, cutUntil, flakyUntil time.Time

	trap   func()
	trapAt moment
}

func (p *process) spring(at moment) {
	if trap := p.trap; trap != nil && p.trapAt == at && !p.calm {
		p.trap = nil
		trap()
	}
}

// link is a process's way to the store. Calls take time, and they or their replies are lost or held up.
type link struct {
	store.Cluster
	p *process
}

// call makes one. It returns the moment that its reply makes, and may come long after its caller has given up.
func (l *link) call(before moment, do func() (moment, error)) error {
	p := l.p
	p.spring(before)
	p.wait(p.upTo(3 * time.Millisecond))
	flaky := p.flakyUntil.After(p.now) && p.oneIn(3)
	switch {
	case p.dead:
		return errInjected
	case flaky && p.oneIn(3):
		p.after(p.upTo(nodeTimeout)>>p.random.IntN(8), func() { _, _ = do() })
		return errInjected
	case p.cutUntil.After(p.now):
		p.wait(p.upTo(retryAfter))
		return errInjected
	}
	after, err := do()
	p.spring(after)
	if p.frozenUntil.After(p.now) || p.oneIn(4) {
		p.wait(p.upTo(3 * time.Millisecond))
	}
	if flaky || p.dead || p.cutUntil.After(p.now) {
		p.tally.LostReplies++
		return errInjected
	}
	return err
}

// write is call, for one that commits.
func (l *link) write(before moment, do func() (moment, error)) error {
	return l.call(before, l.committing(do))
}

func (l *link) hint(h store.Hint) {
	for _, p := range l.p.processes {
		if p.hints && !p.dead && !p.cutUntil.After(p.now) {
			p.hinted = append(p.hinted, h)
			p.nudge()
		}
	}
}

func (l *link) Sync(ctx context.Context, r *store.Heartbeat) (view *store.ClusterView, err error) {
	if !l.carry(len(r.ToLeader)) {
		return nil, errInjected
	}
	err = l.write(never, func() (_ moment, err error) {
		view, err = l.Cluster.Sync(ctx, r)
		if r.ToLeader != nil {
			l.hint(store.Hint{Leader: true})
		}
		if err == nil && len(view.Messages) > 0 {
			return afterClaim, nil
		}
		return never, err
	})
	if err == nil && (!l.carry(viewSize(view)) || l.p.dead) {
		return nil, errInjected
	}
	if err == nil {
		l.p.noteView(view)
	}
	return view, err
}

func (l *link) Elect(ctx context.Context, session model.Session, lease time.Duration) (epoch store.Epoch, err error) {
	err = l.write(never, func() (_ moment, err error) {
		epoch, err = l.Cluster.Elect(ctx, session, lease)
		return never, err
	})
	return epoch, err
}

func (l *link) Load(ctx context.Context) (snapshot model.Snapshot, err error) {
	err = l.call(never, func() (_ moment, err error) {
		snapshot, err = l.Cluster.Load(ctx)
		return never, err
	})
	return snapshot, err
}

func (l *link) Decide(ctx context.Context, epoch store.Epoch, d *store.Decision) error {
	// The core reuses these lists, and the call may outlast its step.
	sent, c := *d, *d.Changes
	sent.Changes, c.Jobs, c.Runs, c.Positions = &c, slices.Clone(c.Jobs), slices.Clone(c.Runs), slices.Clone(c.Positions)
	for i := range c.Positions {
		c.Positions[i] = c.Positions[i].Clone()
	}
	l.upload(ctx, d)
	return l.write(beforeCommit, func() (moment, error) {
		err := l.Cluster.Decide(ctx, epoch, &sent)
		if err != nil {
			l.p.tally.Fenced++
		}
		l.p.noteRestore()
		for _, message := range sent.Messages {
			l.hint(store.Hint{Session: message.To})
		}
		return afterCommit, err
	})
}

func (l *link) PublishConfig(ctx context.Context, file store.ConfigFile, on store.PublishMode) (number int64, err error) {
	err = l.write(never, func() (_ moment, err error) {
		number, err = l.Cluster.PublishConfig(ctx, file, on)
		return never, err
	})
	return number, err
}

func (l *link) Leave(ctx context.Context, session model.Session) error {
	return l.write(never, func() (moment, error) { return never, l.Cluster.Leave(ctx, session) })
}
