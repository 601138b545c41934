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

// A scanner polls once a second, and a notification wakes it sooner, after a short pause. Both
// times grow with the duration of a scan, so that a large or slow folder uses little of a CPU.
const (
	minPollInterval, maxPollInterval = time.Second, 30 * time.Second
	minPause, maxPause               = 25 * time.Millisecond, 2 * time.Second
	pollIntervalFactor               = 50
	pauseFactor                      = 8
)

// maxNotifiedFolders bounds one job's share of the system's watches. A job with more folders only polls.
const maxNotifiedFolders = 1000

// scanner scans for one job's files, on one goroutine.
type scanner struct {
	*Watcher
	job     string
	folders *fswatch.Subscription

	// seen mirrors the store, by the path at which each file was last found. It is nil until it has been read.
	seen map[string]*seenFile
	// pending has the files that are new or changed. It is nil before the first scan.
	pending map[string]*pendingFile
	// nextScan is the latest time for the next scan, or zero if the polling interval is enough.
	nextScan time.Time
	// warnings has the warnings of this scan, and lastWarnings those of the previous one.
	warnings, lastWarnings map[string]bool
}

// pendingFile is a new or changed file that has not been reported yet.
type pendingFile struct {
	listedFile
	unchangedSince time.Time
	// foundAtStart means that the scanner's first scan found it.
	foundAtStart bool
}

// run returns when ctx ends or the job has no watch trigger left.
func (s *scanner) run(ctx context.Context) {
	defer s.folders.SetDirs()
	for {
		rules := s.rulesOf(s.job)
		if rules == nil {
			return
		}
		took := s.scanOnce(ctx, rules)
		s.scanAgainBy(time.Now().Add(min(max(pollIntervalFactor*took, minPollInterval), maxPollInterval)))
		pause := min(max(pauseFactor*took, minPause), maxPause)
		if !fswatch.Sleep(ctx, pause) || !s.folders.Wait(ctx, time.Until(s.nextScan)) {
			return
		}
	}
}

// scanOnce lists the files and reports the changes. It returns the time spent on the file system.
func (s *scanner) scanOnce(ctx context.Context, rules []*rule) (took time.Duration) {
	s.nextScan = time.Time{}
	s.lastWarnings = s.warnings
	s.warnings = map[string]bool{}
	err := s.loadSeen(ctx, rules[0])
	if s.seen != nil {
		began := time.Now()
		rules = slices.Clone(rules)
		for i, r := range rules {
			rules[i] = r.resolved()
		}
		l := s.list(rules)
		s.followAliases(l, rules)
		deleted := s.findDeleted(l)
		settled := s.findSettled(l, began)
		took = time.Since(began)
		err = s.report(ctx, rules, deleted, settled)
	}
	if err != nil && ctx.Err() == nil {
		s.warn("cannot queue runs for the files that "+s.job+" watches; trying again", err)
	}
	return took
}

func (s *scanner) list(rules []*rule) *listing {
	l := &listing{files: map[string]listedFile{}, folders: map[string]folder{}}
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
		s.scanAgainBy(time.Now()) // A file may have arrived before the notifications began.
	}
	return l
}

// findSettled updates s.pending. It returns the files that had been unchanged for their settle time when the scan began.
func (s *scanner) findSettled(l *listing, began time.Time) (settled []*pendingFile) {
	pending := map[string]*pendingFile{}
	now := time.Now()
	for path, f := range l.files {
		if seen := s.seen[path]; seen != nil && seen.version == f.version {
			continue
		}
		p := s.pending[path]
		if p == nil || p.version != f.version {
			p = &pendingFile{unchangedSince: now, foundAtStart: s.pending == nil}
		}
		p.listedFile = f
		pending[path] = p
		if due := p.unchangedSince.Add(f.rule.Settle); due.After(began) {
			s.scanAgainBy(due)
		} else {
			settled = append(settled, p)
		}
	}
	s.pending = pending
	return settled
}

func (s *scanner) scanAgainBy(at time.Time) {
	if s.nextScan.IsZero() || at.Before(s.nextScan) {
		s.nextScan = at
	}
}

// warn publishes a warning, unless this scan or the previous one already had it.
func (s *scanner) warn(note string, err error) {
	if !s.lastWarnings[note] && !s.warnings[note] {
		s.opts.Events.Publish(event.Event{Time: time.Now(), Kind: event.SchedulerWarning, Job: s.job, Note: note, Error: err.Error()})
	}
	s.warnings[note] = true
}
