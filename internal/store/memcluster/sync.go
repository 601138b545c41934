package memcluster

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

type session struct {
	store.Peer
	serial int64
}

type message struct {
	store.NodeMessage
	expires time.Time
	claimed bool
}

func (m *message) isUnclaimedOffer() bool { return m.Receipt != nil && !m.claimed }

func (s *Store) findSession(id model.Session) (int, bool) {
	return slices.BinarySearchFunc(s.sessions, id, func(other *session, id model.Session) int { return cmp.Compare(other.Session, id) })
}

// Sync records a heartbeat and exchanges messages.
func (s *Store) Sync(ctx context.Context, h *store.Heartbeat) (*store.ClusterView, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i, exists := s.findSession(h.Session)
	if !exists && !h.Join {
		return nil, store.ErrNoSession
	}
	if !exists {
		s.sessions = slices.Insert(s.sessions, i, &session{})
	}
	current := s.sessions[i]
	now := s.now()
	current.Peer = store.Peer{Session: h.Session, NodeInfo: h.NodeInfo, Seen: now, Expires: now.Add(h.Timeout)}
	current.Plugins = slices.Clone(current.Plugins)
	if h.ToLeader != nil && h.Serial > current.serial {
		current.serial = h.Serial
		s.addToInbox(store.FromNode, h.Session, h.ToLeader)
	}
	view := &store.ClusterView{Now: now, Position: s.position(), Revision: s.revision.Number, Digest: s.revision.Digest}
	view.Messages = s.deliver(h, now)
	if h.Lease == 0 {
		s.releaseLease(h.Session)
	} else if s.leaseHolder == h.Session {
		s.leaseExpires = now.Add(h.Lease)
		if h.InboxLimit > 0 {
			s.deleteExpired(h, now)
			view.Inbox = s.readInbox(h.InboxLimit)
		}
	}
	view.Messages, view.MoreMessages = limitBytes(view.Messages, h.MaxBytes, func(m store.NodeMessage) []byte { return m.Body })
	view.Inbox, view.MoreInbox = limitBytes(view.Inbox, h.MaxBytes, func(e store.InboxEntry) []byte { return e.Body })
	view.Leader = s.leader()
	view.Peers = make([]store.Peer, len(s.sessions))
	for i, other := range s.sessions {
		view.Peers[i] = other.Peer
	}
	return view, nil
}

// readInbox returns the first entries, with those from applications last.
func (s *Store) readInbox(maxEntries int) (entries []store.InboxEntry) {
	for _, fromApplication := range []bool{false, true} {
		for _, entry := range s.inbox {
			if (entry.Kind == store.FromApplication) == fromApplication && len(entries) < maxEntries {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// limitBytes ends a list once its bodies add up to maxBytes, and reports whether that left any out.
func limitBytes[T any](list []T, maxBytes int, body func(T) []byte) ([]T, bool) {
	size := 0
	for i, item := range list {
		if maxBytes > 0 && size >= maxBytes {
			return list[:i], true
		}
		size += len(body(item))
	}
	return list, false
}

func (s *Store) addToInbox(kind store.InboxKind, from model.Session, body []byte) {
	s.lastID++
	s.inbox = append(s.inbox, store.InboxEntry{ID: s.lastID, Kind: kind, From: from, Body: bytes.Clone(body)})
	s.sendHint(store.Hint{Leader: true})
}

func (s *Store) deliver(h *store.Heartbeat, now time.Time) (delivered []store.NodeMessage) {
	s.messages = slices.DeleteFunc(s.messages, func(m *message) bool { return m.To == h.Session && slices.Contains(h.Received, m.ID) })
	for _, m := range s.messages {
		if m.To != h.Session {
			continue
		}
		if m.isUnclaimedOffer() && h.Claim && now.Before(m.expires) {
			m.claimed = true
			s.addToInbox(store.Claimed, 0, m.Receipt)
		}
		if !m.isUnclaimedOffer() {
			delivered = append(delivered, store.NodeMessage{ID: m.ID, Body: m.Body})
		}
	}
	return delivered
}

func (s *Store) deleteExpired(h *store.Heartbeat, now time.Time) {
	if h.DeleteExpired {
		s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return !now.Before(other.Expires) })
	}
	s.messages = slices.DeleteFunc(s.messages, func(m *message) bool {
		if !m.isUnclaimedOffer() {
			_, exists := s.findSession(m.To)
			return !exists
		}
		if now.Before(m.expires) && !slices.Contains(h.WithdrawOffers, m.To) {
			return false
		}
		s.addToInbox(store.Expired, 0, m.Receipt)
		return true
	})
}
