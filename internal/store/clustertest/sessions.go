package clustertest

import (
	"errors"
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func testSessions(s *subject) {
	_, err := s.Store.Sync(s.Context(), &store.Heartbeat{Session: second, Timeout: longTimeout})
	s.fails("a sync before joining", err, store.ErrNoSession)
	s.join(third, second, second)
	s.awaitShortTimeout()

	info := store.NodeInfo{
		Node: "wéb '1'", Plugins: []string{}, Digest: "abc", Revision: 1, TriedRevision: 2, Ready: true, Stopping: true, WasActive: true,
	}
	view := s.sync(store.Heartbeat{Session: second, NodeInfo: info})
	s.wantPeers(view, second, third)
	renewed := view.Peers[0]
	other := view.Peers[1]
	s.equal("the node info", renewed.NodeInfo, info)
	s.equal("empty node info", other.NodeInfo, store.NodeInfo{})
	if !renewed.Seen.After(other.Seen) || renewed.Seen.After(view.Now) || renewed.Expires.Sub(renewed.Seen) != longTimeout {
		s.Errorf("at %s, the peers are %+v", view.Now, view.Peers)
	}

	for range 2 {
		s.must(s.Store.Leave(s.Context(), third))
	}
	s.wantPeers(s.sync(store.Heartbeat{Session: second}), second)
	_, err = s.Store.Elect(s.Context(), third, longTimeout)
	s.fails("an election after leaving", err, store.ErrNoSession)
}

func testSessionExpiry(s *subject) {
	s.formCluster()
	s.sync(store.Heartbeat{Session: second, Timeout: shortTimeout})
	s.sync(store.Heartbeat{Session: third, Timeout: shortTimeout, ToLeader: body(1), Serial: 1})
	s.awaitShortTimeout()
	s.wantPeers(s.sync(store.Heartbeat{Session: leader, Lease: longTimeout, InboxLimit: 1}), leader, second, third)
	s.wantPeers(s.sync(store.Heartbeat{Session: second, Lease: longTimeout, InboxLimit: 1, DeleteExpired: true}), leader, second, third)
	s.wantPeers(s.readInbox(), leader, second)

	_, err := s.Store.Sync(s.Context(), &store.Heartbeat{Session: third, Timeout: longTimeout, ToLeader: body(2), Serial: 2})
	s.fails("a sync after the session was deleted", err, store.ErrNoSession)
	s.wantInbox(s.readInbox(), "node 1")
}

func testSessionExpiryRace(s *subject) {
	s.formCluster()
	for n := range 30 {
		session := model.Session(100 + n)
		s.sync(store.Heartbeat{Session: session, Join: true, Timeout: shortTimeout})
		s.awaitShortTimeout()
		var renewal sync.WaitGroup
		var err error
		renewal.Go(func() { _, err = s.Store.Sync(s.Context(), &store.Heartbeat{Session: session, Timeout: longTimeout}) })
		listed := slices.ContainsFunc(s.readInbox().Peers, func(p store.Peer) bool { return p.Session == session })
		renewal.Wait()
		if !listed {
			s.fails("renewing a session that the leader has deleted", err, store.ErrNoSession)
		}
	}
}

func testLease(s *subject) {
	s.formCluster()
	_, err := s.Store.Elect(s.Context(), second, longTimeout)
	s.fails("an election under a live lease", err, store.ErrFenced)
	s.decide(store.Decision{}) // The epoch is unchanged.
	s.equal("the leader", s.sync(store.Heartbeat{Session: second, Lease: longTimeout}).Leader, leader)
	s.equal("the leader", s.sync(store.Heartbeat{Session: third}).Leader, leader)

	s.elect(leader, longTimeout)
	s.equal("the leader after resigning", s.sync(store.Heartbeat{Session: leader}).Leader, model.Session(0))
	s.equal("the leader after renewing a released lease", s.readInbox().Leader, model.Session(0))
	s.elect(third, longTimeout)
	s.equal("the next leader", s.readInbox().Leader, third)
	s.must(s.Store.Leave(s.Context(), third))
	s.elect(second, longTimeout)
}

func testTakeOver(s *subject) {
	s.formCluster()
	_, err := s.Store.TakeOver(s.Context(), second, third, longTimeout)
	s.fails("a takeover from a session that does not lead", err, store.ErrFenced)
	_, err = s.Store.TakeOver(s.Context(), second, leader, longTimeout)
	s.must(err)
	s.equal("the leader", s.readInbox().Leader, second)
	err = s.Store.Decide(s.Context(), s.epoch, &store.Decision{Changes: s.Store.Encode(&model.Changes{})})
	s.fails("a decision of the former leader", err, store.ErrFenced)
}

func testExpiredLease(s *subject) {
	s.join(leader, second)
	s.elect(leader, shortTimeout)
	s.awaitShortTimeout()
	s.equal("the leader after its lease expired", s.sync(store.Heartbeat{Session: second}).Leader, model.Session(0))
	s.equal("the leader after renewing an expired lease", s.readInbox().Leader, leader)
	s.decide(store.Decision{})

	s.sync(store.Heartbeat{Session: leader, Lease: shortTimeout, ToLeader: body(1), Serial: 1})
	s.awaitShortTimeout()
	s.elect(second, longTimeout)
	view := s.readInbox()
	s.equal("the leader after another election", view.Leader, second)
	s.wantInbox(view)
}

func testElectionRace(s *subject) {
	errs := make([]error, 6)
	for n := range errs {
		s.join(model.Session(100 + n))
	}
	var candidates sync.WaitGroup
	for n := range errs {
		candidates.Go(func() { _, errs[n] = s.Store.Elect(s.Context(), model.Session(100+n), longTimeout) })
	}
	candidates.Wait()
	s.equal("the winners", slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, store.ErrFenced) }), []error{nil})
}

func testFencing(s *subject) {
	s.formCluster()
	s.sync(store.Heartbeat{Session: second, ToLeader: body(1), Serial: 1})
	d := &store.Decision{
		Changes:  s.Store.Encode(&model.Changes{Ledger: model.Ledger{Commit: 9}}),
		Consumed: []int64{s.readInbox().Inbox[0].ID},
		Messages: []store.NodeMessage{{To: second, Body: body(2)}},
	}
	commits := func() int64 {
		snapshot, err := s.Store.Load(s.Context())
		s.must(err)
		return snapshot.Ledger.Commit
	}
	old := s.epoch
	s.elect(leader, longTimeout)
	s.fails("a decision of an old epoch", s.Store.Decide(s.Context(), old, d), store.ErrFenced)
	s.equal("commits", commits(), int64(0))
	s.wantInbox(s.readInbox(), "node 1")
	s.wantMessages(s.sync(store.Heartbeat{Session: second}))

	s.must(s.Store.Decide(s.Context(), s.epoch, d))
	s.equal("commits", commits(), int64(9))
	s.wantInbox(s.readInbox())
	s.wantMessages(s.sync(store.Heartbeat{Session: second}), 2)
}
