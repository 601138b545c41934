package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

// A scanner polls once a second, and hints wake it sooner. A large or slow
// folder stretches both, to hold it to a small share of a core.
const (
	leastPoll, mostPoll = time.Second, 30 * time.Second
	leastRest, mostRest = 25 * time.Millisecond, 2 * time.Second
	pollPerCost         = 50
	restPerCost         = 8
)

// maxNotifiedFolders bounds one job's share of the system's watches. A job with more folders only polls.
const maxNotifiedFolders = 1000

// scanner watches for one job, on one goroutine.
type scanner struct {
	*Watcher
	job     string
	folders *fswatch.Subscription

	// seen is what the store has, by the path at which each file was last found. It is nil until that has been read.
	seen map[string]*record
	// pending are the files that are new or changed. It is nil before the first look.
	pending map[string]*candidate
	// soon is when there is more to do, if that is known.
	soon time.Time
	// troubles are this round's warnings, and warned the last one's.
	troubles, warned map[string]bool
}

// candidate is a file that has looked the same since a time.
type candidate struct {
	found
	since time.Time
	// initial says that it was already there at the scanner's first look.
	initial bool
}

func (s *scanner) run(ctx context.Context) {
	defer s.folders.SetDirs()
	for rules := s.rulesOf(s.job); rules != nil; rules = s.rulesOf(s.job) {
		cost := s.round(ctx, rules)
		poll := time.Now().Add(min(max(pollPerCost*cost, leastPoll), mostPoll))
		if !s.soon.IsZero() && s.soon.Before(poll) {
			poll = s.soon
		}
		if !fswatch.Sleep(ctx, min(max(restPerCost*cost, leastRest), mostRest)) || !s.folders.Wait(ctx, time.Until(poll)) {
			return
		}
	}
}

// round looks once, sends what there is to send, and returns how long the looking took.
func (s *scanner) round(ctx context.Context, rules []*rule) (cost time.Duration) {
	s.soon, s.warned, s.troubles = time.Time{}, s.troubles, map[string]bool{}
	err := s.load(ctx, rules[0])
	if s.seen != nil {
		began := time.Now()
		rules = slices.Clone(rules)
		for i, r := range rules {
			rules[i] = r.resolved()
		}
		l := s.list(rules)
		s.followAliases(l, rules)
		gone, settled := s.findGone(l), s.findSettled(l, began)
		cost = time.Since(began)
		err = s.report(ctx, rules, gone, settled)
	}
	if err != nil && ctx.Err() == nil {
		s.warn("the files that "+s.job+" watches have to wait", err)
	}
	return cost
}

func (s *scanner) list(rules []*rule) *listing {
	l := &listing{files: map[string]found{}, folders: map[string]folder{}}
	for _, r := range rules {
		if err := l.walk(r, r.root, r.parts); err != nil {
			s.warn(fmt.Sprintf("%s:%s cannot read its folder, and keeps trying", s.job, r.Label), err)
		}
	}
	var dirs []string
	if len(l.folders) <= maxNotifiedFolders {
		dirs = slices.Collect(maps.Keys(l.folders))
	}
	if s.folders.SetDirs(dirs...) {
		s.lookBy(time.Now()) // Something may have come before the hints did.
	}
	return l
}

// findSettled returns the files that had stood still for long enough when the listing began.
func (s *scanner) findSettled(l *listing, began time.Time) (settled []*candidate) {
	pending, now := map[string]*candidate{}, time.Now()
	for path, f := range l.files {
		if r := s.seen[path]; r != nil && r.version == f.version {
			continue
		}
		c := s.pending[path]
		if c == nil || c.version != f.version {
			c = &candidate{since: now, initial: s.pending == nil}
		}
		c.found, pending[path] = f, c
		if due := c.since.Add(f.rule.Settle); due.After(began) {
			s.lookBy(due)
		} else {
			settled = append(settled, c)
		}
	}
	s.pending = pending
	return settled
}

func (s *scanner) lookBy(at time.Time) {
	if s.soon.IsZero() || at.Before(s.soon) {
		s.soon = at
	}
}

// warn speaks once for as long as a trouble lasts.
func (s *scanner) warn(note string, err error) {
	if !s.warned[note] && !s.troubles[note] {
		s.opts.Events.Publish(event.Event{Time: time.Now(), Kind: event.SchedulerWarning, Job: s.job, Note: note, Error: err.Error()})
	}
	s.troubles[note] = true
}
