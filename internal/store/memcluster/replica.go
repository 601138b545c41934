package memcluster

import (
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Replica returns a copy of the store's current state, for FailOver.
func (s *Store) Replica() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := New(s.now)
	r.copyFrom(s)
	r.Store = s.Clone()
	return r
}

// FailOver replaces the store's content with a replica's, under a new server and timeline.
func (s *Store) FailOver(replica *Store) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copyFrom(replica)
	s.Store = replica.Store
	s.server += "+"
}

func (s *Store) copyFrom(from *Store) {
	s.sessions = clonePointers(from.sessions)
	s.messages = clonePointers(from.messages)
	s.leaseHolder = from.leaseHolder
	s.leaseExpires = from.leaseExpires
	s.inbox = slices.Clone(from.inbox)
	s.lastID = from.lastID
	s.revision = from.revision
	s.digests = maps.Clone(from.digests)
}

func clonePointers[T any](list []*T) []*T {
	cloned := make([]*T, len(list))
	for i, item := range list {
		cloned[i] = new(*item)
	}
	return cloned
}

func (s *Store) position() store.ServerPosition {
	ledger := s.Ledger()
	return store.ServerPosition{
		Server: s.server, Timeline: s.server,
		Commit: store.CommitID{Number: ledger.Commit, Session: ledger.Session}, CommitServer: ledger.Server,
	}
}

// followsLatestCommit reports whether a decision follows the store's latest commit, on this server.
func (s *Store) followsLatestCommit(d *store.Decision) bool {
	at := s.position()
	return d.Server == "" || d.Server == at.Server && d.Previous == at.Commit.Number
}

// Server returns the current server's name.
func (s *Store) Server() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.server
}
