package clustertest

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func testInbox(s *subject) {
	s.formCluster()
	for _, n := range []int{1, 1, 2, 1} {
		s.sync(store.Heartbeat{Session: third, ToLeader: body(n), Serial: int64(n)})
	}
	s.sync(store.Heartbeat{Session: second, Serial: 1})
	s.wantInbox(s.sync(store.Heartbeat{Session: second, ToLeader: body(3), Serial: 1, Lease: longTimeout, InboxLimit: 9}))
	s.wantInbox(s.sync(store.Heartbeat{Session: leader, Lease: longTimeout}))
	s.wantInbox(s.sync(store.Heartbeat{Session: leader, Lease: longTimeout, InboxLimit: 2}), "node 1", "node 2")

	view := s.sync(store.Heartbeat{Session: leader, Lease: longTimeout, InboxLimit: 9, ToLeader: body(4), Serial: 1})
	s.wantInbox(view, "node 1", "node 2", "node 3", "node 4")
	s.equal("the sender", view.Inbox[0].From, third)
	s.decide(store.Decision{Consumed: []int64{view.Inbox[0].ID, view.Inbox[2].ID}})
	s.sync(store.Heartbeat{Session: third, ToLeader: body(1), Serial: 1})
	s.wantInbox(s.readInbox(), "node 2", "node 4")
}

func testLateInboxEntry(s *subject) {
	s.formCluster()
	commit := s.Submit(body(1))
	s.Submit(body(2))()
	view := s.readInbox()
	s.wantInbox(view, "application 2")
	s.decide(store.Decision{Consumed: []int64{view.Inbox[0].ID}})
	commit()
	s.wantInbox(s.readInbox(), "application 1")
}

func testMessages(s *subject) {
	const absent model.Session = 99
	s.formCluster()
	s.decide(store.Decision{OfferFor: shortTimeout, Messages: []store.NodeMessage{
		{To: third, Body: body(1)}, {To: second, Body: body(2)}, {To: third, Body: body(3)}, {To: absent, Body: body(4)},
	}})
	s.awaitShortTimeout()
	s.wantInbox(s.readInbox())
	view := s.sync(store.Heartbeat{Session: third})
	s.wantMessages(view, 1, 3)
	first := []int64{view.Messages[0].ID}
	s.wantMessages(s.sync(store.Heartbeat{Session: second, Received: first}), 2)
	s.wantMessages(s.sync(store.Heartbeat{Session: third}), 1, 3)
	s.wantMessages(s.sync(store.Heartbeat{Session: third, Received: first}), 3)
	s.wantMessages(s.sync(store.Heartbeat{Session: absent, Join: true}))
}

func offer(to model.Session, n int) store.NodeMessage {
	return store.NodeMessage{To: to, Body: body(n), Receipt: body(-n)}
}

func testClaims(s *subject) {
	s.formCluster()
	s.decide(store.Decision{OfferFor: longTimeout, Messages: []store.NodeMessage{offer(second, 1), {To: second, Body: body(2)}, offer(third, 3)}})
	s.wantMessages(s.sync(store.Heartbeat{Session: second}), 2)
	s.wantInbox(s.readInbox())
	for _, claim := range []bool{true, true, false} {
		s.wantMessages(s.sync(store.Heartbeat{Session: second, Claim: claim}), 1, 2)
	}
	s.must(s.Store.Leave(s.Context(), second))
	s.wantInbox(s.readInbox(), "claimed -1")
}

func testOfferExpiry(s *subject) {
	s.formCluster()
	s.decide(store.Decision{OfferFor: shortTimeout, Messages: []store.NodeMessage{offer(second, 1)}})
	s.awaitShortTimeout()
	s.wantMessages(s.sync(store.Heartbeat{Session: second, Claim: true}))
	s.wantInbox(s.readInbox(), "lapsed -1")

	s.must(s.Store.Leave(s.Context(), third))
	s.decide(store.Decision{OfferFor: shortTimeout, Messages: []store.NodeMessage{offer(third, 2)}})
	s.awaitShortTimeout()
	s.wantInbox(s.readInbox(), "lapsed -1", "lapsed -2")
}

func testWithdrawal(s *subject) {
	s.formCluster()
	s.decide(store.Decision{OfferFor: longTimeout, Messages: []store.NodeMessage{offer(third, 1)}})
	s.sync(store.Heartbeat{Session: third, Claim: true})
	s.decide(store.Decision{OfferFor: longTimeout, Messages: []store.NodeMessage{offer(second, 2), offer(third, 3)}})
	s.sync(store.Heartbeat{Session: second, Lease: longTimeout, InboxLimit: 9, WithdrawOffers: []model.Session{second}}) // It does not lead.
	view := s.sync(store.Heartbeat{Session: leader, Lease: longTimeout, InboxLimit: 9, WithdrawOffers: []model.Session{third}})
	s.wantInbox(view, "claimed -1", "lapsed -3")
	s.wantMessages(s.sync(store.Heartbeat{Session: third, Claim: true}), 1)
	s.wantMessages(s.sync(store.Heartbeat{Session: second, Claim: true}), 2)
}

func testByteLimit(s *subject) {
	s.formCluster()
	for n := 1; n <= 3; n++ {
		s.sync(store.Heartbeat{Session: second, ToLeader: body(n), Serial: int64(n)})
		s.decide(store.Decision{Messages: []store.NodeMessage{{To: leader, Body: body(n)}}})
	}
	size := len(body(1))
	for maxBytes, count := range map[int]int{1: 1, size: 1, size + 1: 2, 2*size + 1: 3, 0: 3} {
		view := s.sync(store.Heartbeat{Session: leader, Lease: longTimeout, InboxLimit: 9, MaxBytes: maxBytes})
		s.wantMessages(view, []int{1, 2, 3}[:count]...)
		s.wantInbox(view, []string{"node 1", "node 2", "node 3"}[:count]...)
		s.equal("more messages", view.MoreMessages, count < 3)
		s.equal("more entries", view.MoreInbox, count < 3)
		s.wantPeers(view, leader, second, third)
	}
}

func testClaimRace(s *subject) {
	const offers = 60
	s.formCluster()
	claim := store.Heartbeat{Session: second, Timeout: longTimeout, Claim: true}
	for n := 1; n <= offers; n++ {
		s.decide(store.Decision{OfferFor: time.Duration(1+n%12) * time.Millisecond / 2, Messages: []store.NodeMessage{offer(second, n)}})
		var claiming sync.WaitGroup
		var err error
		claiming.Go(func() { _, err = s.Store.Sync(s.Context(), &claim) })
		s.readInbox()
		claiming.Wait()
		s.must(err)
	}
	got, want := map[int]string{}, map[int]string{}
	for n := 1; n <= offers; n++ {
		want[n] = string(store.Expired)
	}
	for _, message := range s.sync(claim).Messages {
		want[s.number(message.Body)] = string(store.Claimed)
	}
	for _, entry := range s.readInbox().Inbox {
		got[-s.number(entry.Body)] += string(entry.Kind)
	}
	s.equal("the outcome of each offer", got, want)
}

func (s *subject) publish(digest string, mode store.PublishMode, want int64) {
	s.Helper()
	got, err := s.Store.PublishConfig(s.Context(), store.ConfigFile{Digest: digest, Source: []byte("\x00\xff" + digest)}, mode)
	s.must(err)
	s.equal(fmt.Sprint("the revision after publishing ", digest), got, want)
}

func testRevisions(s *subject) {
	revision, err := s.Store.Revision(s.Context())
	s.must(err)
	s.equal("the first revision", revision, store.Revision{})
	s.publish("a", store.AtStart, 1)
	s.publish("a", store.AtStart, 1)
	s.publish("a", store.OnChange, 1)
	s.publish("a", store.Forced, 2)
	s.publish("b", store.OnChange, 3)
	view := s.sync(store.Heartbeat{Session: second, Join: true, NodeInfo: store.NodeInfo{Digest: "b"}})
	s.equal("the view's revision", fmt.Sprint(view.Revision, view.Digest), "3b")
	s.publish("a", store.OnChange, 4)
	revision, err = s.Store.Revision(s.Context())
	s.must(err)
	s.equal("the revision", revision, store.Revision{Number: 4, ConfigFile: store.ConfigFile{Digest: "a", Source: []byte("\x00\xffa")}})
}

func testRollback(s *subject) {
	s.publish("old", store.AtStart, 1)
	s.sync(store.Heartbeat{Session: second, Join: true, NodeInfo: store.NodeInfo{Digest: "old"}})
	s.publish("new", store.AtStart, 2)
	s.sync(store.Heartbeat{Session: third, Join: true, NodeInfo: store.NodeInfo{Digest: "new"}})
	s.publish("old", store.AtStart, 2)
	s.sync(store.Heartbeat{Session: third, Timeout: shortTimeout, NodeInfo: store.NodeInfo{Digest: "new"}})
	s.awaitShortTimeout()
	s.publish("old", store.AtStart, 3)
}

func testHints(s *subject) {
	s.formCluster()
	var received sync.Map
	var listening sync.WaitGroup
	ctx, stop := context.WithCancel(s.Context())
	defer listening.Wait()
	defer stop()
	listening.Go(func() { s.Store.Listen(ctx, func(h store.Hint) { received.Store(h, true) }) })

	var serial int64
	for hint, cause := range map[store.Hint]func(){
		{Session: third}: func() { s.decide(store.Decision{Messages: []store.NodeMessage{{To: third, Body: body(1)}}}) },
		{Leader: true}:   func() { s.sync(store.Heartbeat{Session: second, ToLeader: body(1), Serial: serial}) },
		{All: true}: func() {
			_, _ = s.Store.PublishConfig(ctx, store.ConfigFile{Digest: "a", Source: body(1)}, store.Forced)
		},
	} {
		// Hints that come before the listener is ready are lost.
		deadline := time.Now().Add(time.Minute)
		for arrived := false; !arrived; {
			serial++
			if time.Now().After(deadline) {
				s.Fatalf("the hint %+v was not received", hint)
			}
			cause()
			time.Sleep(shortTimeout)
			_, arrived = received.Load(hint)
		}
	}
}
