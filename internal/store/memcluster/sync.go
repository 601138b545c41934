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

func (m *message) onOffer() bool { return m.Receipt != nil && !m.claimed }

func (s *Store) find(id model.Session) (int, bool) {
	return slices.BinarySearchFunc(s.sessions, id, func(other *session, id model.Session) int { return cmp.Compare(other.Session, id) })
}

// Sync is a node's heartbeat, claim and posting.
func (s *Store) Sync(ctx context.Context, r *store.Heartbeat) (*store.ClusterView, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i, there := s.find(r.Session)
	if !there && !r.Join {
		return nil, store.ErrNoSession
	}
	if !there {
		s.sessions = slices.Insert(s.sessions, i, &session{})
	}
	own, now := s.sessions[i], s.now()
	own.Peer = store.Peer{Session: r.Session, NodeInfo: r.NodeInfo, Seen: now, Expires: now.Add(r.Timeout)}
	own.Plugins = slices.Clone(own.Plugins)
	if r.ToLeader != nil && r.Serial > own.serial {
		own.serial = r.Serial
		s.post(store.FromNode, r.Session, r.ToLeader)
	}
	view := &store.ClusterView{Now: now, Position: s.position(), Revision: s.revision.Number, Digest: s.revision.Digest, Messages: s.deliver(r, now)}
	if r.Lease == 0 {
		s.release(r.Session)
	} else if s.holder == r.Session {
		s.heldTo = now.Add(r.Lease)
		if r.InboxLimit > 0 {
			s.sweep(r, now)
			for _, applications := range []bool{false, true} {
				for _, letter := range s.inbox {
					if (letter.Kind == store.FromApplication) == applications && len(view.Inbox) < r.InboxLimit {
						view.Inbox = append(view.Inbox, letter)
					}
				}
			}
		}
	}
	view.Messages, view.MoreMessages = limit(view.Messages, r.MaxBytes, func(m store.NodeMessage) []byte { return m.Body })
	view.Inbox, view.MoreInbox = limit(view.Inbox, r.MaxBytes, func(l store.InboxEntry) []byte { return l.Body })
	view.Leader, view.Peers = s.leader(), make([]store.Peer, len(s.sessions))
	for i, other := range s.sessions {
		view.Peers[i] = other.Peer
	}
	return view, nil
}

// limit ends a list once its bodies add up to maxBytes, and reports whether that left any out.
func limit[T any](list []T, maxBytes int, body func(T) []byte) ([]T, bool) {
	size := 0
	for i, item := range list {
		if maxBytes > 0 && size >= maxBytes {
			return list[:i], true
		}
		size += len(body(item))
	}
	return list, false
}

func (s *Store) post(kind store.InboxKind, from model.Session, body []byte) {
	s.lastID++
	s.inbox = append(s.inbox, store.InboxEntry{ID: s.lastID, Kind: kind, From: from, Body: bytes.Clone(body)})
	s.hint(store.Hint{Leader: true})
}

func (s *Store) deliver(r *store.Heartbeat, now time.Time) (delivered []store.NodeMessage) {
	s.messages = slices.DeleteFunc(s.messages, func(m *message) bool { return m.To == r.Session && slices.Contains(r.Received, m.ID) })
	for _, m := range s.messages {
		if m.To != r.Session {
			continue
		}
		if m.onOffer() && r.Claim && now.Before(m.expires) {
			m.claimed = true
			s.post(store.Claimed, 0, m.Receipt)
		}
		if !m.onOffer() {
			delivered = append(delivered, store.NodeMessage{ID: m.ID, Body: m.Body})
		}
	}
	return delivered
}

func (s *Store) sweep(r *store.Heartbeat, now time.Time) {
	if r.DeleteExpired {
		s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return !now.Before(other.Expires) })
	}
	s.messages = slices.DeleteFunc(s.messages, func(m *message) bool {
		if !m.onOffer() {
			_, there := s.find(m.To)
			return !there
		}
		if now.Before(m.expires) && !slices.Contains(r.WithdrawOffers, m.To) {
			return false
		}
		s.post(store.Expired, 0, m.Receipt)
		return true
	})
}
