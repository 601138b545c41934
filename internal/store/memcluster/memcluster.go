// Package memcluster is an in-memory cluster store with a replaceable clock. Tests and the simulator use
// it to run several nodes in one process.
package memcluster

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
)

// Store implements [store.Cluster].
type Store struct {
	*memory.Store
	now func() time.Time

	mu           sync.Mutex
	sessions     []*session // Sorted by id.
	leaseHolder  model.Session
	leaseExpires time.Time
	inbox        []store.InboxEntry
	messages     []*message
	lastID       int64
	revision     store.Revision
	digests      map[string]bool
	// server is reported as both the server and its timeline.
	server    string
	listeners []*func(store.Hint)
}

var _ store.Cluster = (*Store)(nil)

// New returns an empty store whose clock is now.
func New(now func() time.Time) *Store {
	return &Store{Store: memory.New(), now: now, server: "1", digests: map[string]bool{}}
}

// Elect gives the session the lease, and starts a new epoch.
func (s *Store) Elect(ctx context.Context, id model.Session, lease time.Duration) (store.Epoch, error) {
	return s.TakeOver(ctx, id, id, lease)
}

// TakeOver is like Elect, but also succeeds while the lease is held by from.
func (s *Store) TakeOver(ctx context.Context, id, from model.Session, lease time.Duration) (store.Epoch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, exists := s.findSession(id); !exists {
		return 0, store.ErrNoSession
	}
	if leader := s.leader(); leader != 0 && leader != id && leader != from {
		return 0, store.ErrFenced
	}
	epoch, err := s.Lead(ctx)
	if err == nil {
		s.leaseHolder = id
		s.leaseExpires = s.now().Add(lease)
	}
	return epoch, err
}

func (s *Store) leader() model.Session {
	if s.now().Before(s.leaseExpires) {
		return s.leaseHolder
	}
	return 0
}

func (s *Store) releaseLease(id model.Session) {
	if s.leaseHolder == id {
		s.leaseHolder = 0
		s.sendHint(store.Hint{All: true})
	}
}

// Decide applies all of a decision, or none.
func (s *Store) Decide(ctx context.Context, epoch store.Epoch, d *store.Decision) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.followsLatestCommit(d) {
		return store.ErrFenced
	}
	if err := s.Commit(ctx, epoch, ChangesOf(d)); err != nil {
		return err
	}
	for _, id := range d.Replayed {
		s.inbox = slices.DeleteFunc(s.inbox, func(e store.InboxEntry) bool { return e.ID == id.ID && store.IDOf(&e) == id })
	}
	s.inbox = slices.DeleteFunc(s.inbox, func(e store.InboxEntry) bool { return slices.Contains(d.Consumed, e.ID) })
	for _, m := range d.Messages {
		s.lastID++
		m.ID = s.lastID
		m.Body = bytes.Clone(m.Body)
		m.Receipt = bytes.Clone(m.Receipt)
		s.messages = append(s.messages, &message{NodeMessage: m, expires: s.now().Add(d.OfferFor)})
		s.sendHint(store.Hint{Session: m.To})
	}
	return nil
}

// Leave ends a session.
func (s *Store) Leave(ctx context.Context, id model.Session) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return other.Session == id })
	s.releaseLease(id)
	return nil
}

// Submit adds an inbox entry, as an application does.
func (s *Store) Submit(body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addToInbox(store.FromApplication, 0, body)
}

// PublishConfig makes a file the active revision, if the mode allows it.
func (s *Store) PublishConfig(ctx context.Context, file store.ConfigFile, mode store.PublishMode) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	activeIsInUse := slices.ContainsFunc(s.sessions, func(other *session) bool {
		return other.Digest == s.revision.Digest && s.now().Before(other.Expires)
	})
	switch {
	case mode != store.Forced && s.revision.Number > 0 && file.Digest == s.revision.Digest:
		// The file is already active.
	case mode == store.AtStart && s.digests[file.Digest] && activeIsInUse:
		// The file is an old one, and a live node has the active one.
	default:
		file.Source = bytes.Clone(file.Source)
		s.digests[file.Digest] = true
		s.revision = store.Revision{Number: s.revision.Number + 1, ConfigFile: file}
		s.sendHint(store.Hint{All: true})
	}
	return s.revision.Number, nil
}

// Revision returns the active revision.
func (s *Store) Revision(ctx context.Context) (store.Revision, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	revision := s.revision
	revision.Source = bytes.Clone(revision.Source)
	return revision, ctx.Err()
}

// Listen calls notify with each hint until ctx ends.
func (s *Store) Listen(ctx context.Context, notify func(store.Hint)) {
	s.mu.Lock()
	s.listeners = append(s.listeners, &notify)
	s.mu.Unlock()
	<-ctx.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = slices.DeleteFunc(s.listeners, func(other *func(store.Hint)) bool { return other == &notify })
}

func (s *Store) sendHint(h store.Hint) {
	for _, notify := range s.listeners {
		(*notify)(h)
	}
}
