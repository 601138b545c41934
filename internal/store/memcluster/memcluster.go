// Package memcluster is a store that several engines in one process can share,
// on any clock. It is what clusters are simulated on.
package memcluster

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
)

// Store implements [engine.Cluster].
type Store struct {
	*memory.Store
	now func() time.Time

	mu       sync.Mutex
	sessions []*session // By id.
	holder   core.Session
	heldTo   time.Time
	inbox    []engine.Letter
	messages []*message
	lastID   int64
	revision engine.Revision
	digests  map[string]bool
	// server stands for both the server and its timeline.
	server  string
	hearers []*func(engine.Hint)
}

var _ engine.Cluster = (*Store)(nil)

// New returns an empty store whose clock is now.
func New(now func() time.Time) *Store {
	return &Store{Store: memory.New(), now: now, server: "1", digests: map[string]bool{}}
}

// Elect gives the session the lease, and starts a new epoch.
func (s *Store) Elect(ctx context.Context, id core.Session, lease time.Duration) (engine.Epoch, error) {
	return s.TakeOver(ctx, id, id, lease)
}

// TakeOver is Elect, but also succeeds while the session from holds the lease.
func (s *Store) TakeOver(ctx context.Context, id, from core.Session, lease time.Duration) (engine.Epoch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, there := s.find(id); !there {
		return 0, engine.ErrNoSession
	}
	if leader := s.leader(); leader != 0 && leader != id && leader != from {
		return 0, engine.ErrFenced
	}
	epoch, err := s.Lead(ctx)
	if err == nil {
		s.holder, s.heldTo = id, s.now().Add(lease)
	}
	return epoch, err
}

func (s *Store) leader() core.Session {
	if s.now().Before(s.heldTo) {
		return s.holder
	}
	return 0
}

func (s *Store) release(id core.Session) {
	if s.holder == id {
		s.holder = 0
		s.hint(engine.Hint{All: true})
	}
}

// Decide applies all of a decision, or none.
func (s *Store) Decide(ctx context.Context, epoch engine.Epoch, d *engine.Decision) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.continues(d) {
		return engine.ErrFenced
	}
	if err := s.Commit(ctx, epoch, d.Changes); err != nil {
		return err
	}
	for _, id := range d.Replayed {
		s.inbox = slices.DeleteFunc(s.inbox, func(l engine.Letter) bool { return l.ID == id.ID && engine.IDOf(&l) == id })
	}
	s.inbox = slices.DeleteFunc(s.inbox, func(l engine.Letter) bool { return slices.Contains(d.Consumed, l.ID) })
	for _, m := range d.Messages {
		s.lastID++
		m.ID, m.Body, m.Receipt = s.lastID, bytes.Clone(m.Body), bytes.Clone(m.Receipt)
		s.messages = append(s.messages, &message{Message: m, expires: s.now().Add(d.OfferFor)})
		s.hint(engine.Hint{Session: m.To})
	}
	return nil
}

// Leave ends a session.
func (s *Store) Leave(ctx context.Context, id core.Session) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return other.Session == id })
	s.release(id)
	return nil
}

// Submit posts a letter as an application does.
func (s *Store) Submit(body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.post(engine.FromApplication, 0, body)
}

// Propose makes a file the revision in force, if the occasion allows it.
func (s *Store) Propose(ctx context.Context, file engine.File, on engine.Occasion) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	upheld := slices.ContainsFunc(s.sessions, func(other *session) bool {
		return other.Digest == s.revision.Digest && s.now().Before(other.Expires)
	})
	switch {
	case on != engine.Forced && s.revision.Number > 0 && file.Digest == s.revision.Digest:
	case on == engine.AtStart && s.digests[file.Digest] && upheld:
	default:
		file.Source, s.digests[file.Digest] = bytes.Clone(file.Source), true
		s.revision = engine.Revision{Number: s.revision.Number + 1, File: file}
		s.hint(engine.Hint{All: true})
	}
	return s.revision.Number, nil
}

// Revision returns the one in force.
func (s *Store) Revision(ctx context.Context) (engine.Revision, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	revision := s.revision
	revision.Source = bytes.Clone(revision.Source)
	return revision, ctx.Err()
}

// Listen passes on hints until ctx ends.
func (s *Store) Listen(ctx context.Context, hear func(engine.Hint)) {
	s.mu.Lock()
	s.hearers = append(s.hearers, &hear)
	s.mu.Unlock()
	<-ctx.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hearers = slices.DeleteFunc(s.hearers, func(other *func(engine.Hint)) bool { return other == &hear })
}

func (s *Store) hint(h engine.Hint) {
	for _, hear := range s.hearers {
		(*hear)(h)
	}
}
