// Package clustertest is the conformance suite that every [store.Cluster] must pass.
package clustertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Subject is an empty store under test. Its clock must advance by itself.
type Subject struct {
	Store store.Cluster
	// Submit adds a FromApplication entry in a transaction that stays open until commit is called.
	Submit func(body []byte) (commit func())
}

// A test can wait for shortTimeout to pass. longTimeout never passes during a test.
const (
	shortTimeout = 2 * time.Millisecond
	longTimeout  = time.Hour
)

// The sessions. One has its top bit set, as a random one may.
const (
	leader model.Session = 3
	second model.Session = 5
	third  model.Session = 1<<63 + 1
)

// Run runs the suite.
func Run(t *testing.T, newSubject func(*testing.T) Subject) {
	for name, test := range map[string]func(*subject){
		"a session is joined, renewed and left":         testSessions,
		"an expired session exists until it is deleted": testSessionExpiry,
		"a live lease is not stolen":                    testLease,
		"an expired lease is renewed or lost":           testExpiredLease,
		"a lease is taken over from its holder":         testTakeOver,
		"one of many candidates wins":                   testElectionRace,
		"a fenced decision does nothing":                testFencing,
		"a decision sets and frees keys":                testKeys,
		"a view names the latest commit":                testPosition,
		"a decision must follow the last commit":        testPreviousCommit,
		"a decision must name the server":               testServer,
		"a replay deletes only the same inbox entries":  testReplayedEntries,
		"encoded changes can be written again":          testEncodedChanges,
		"an inbox entry is added once":                  testInbox,
		"an inbox entry that commits late is read":      testLateInboxEntry,
		"a message stays until it is received":          testMessages,
		"an offer is claimed once":                      testClaims,
		"an offer that is not claimed expires":          testOfferExpiry,
		"a withdrawn offer expires at once":             testWithdrawal,
		"a view is limited in bytes":                    testByteLimit,
		"claiming and expiry exclude each other":        testClaimRace,
		"renewal and deletion exclude each other":       testSessionExpiryRace,
		"a change makes a revision":                     testRevisions,
		"a restart does not roll the config back":       testRollback,
		"hints reach a listener":                        testHints,
	} {
		t.Run(name, func(t *testing.T) { test(&subject{T: t, Subject: newSubject(t)}) })
	}
}

// subject's methods fail the test on any error.
type subject struct {
	*testing.T
	Subject
	epoch store.Epoch
}

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) equal(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func (s *subject) fails(what string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("%s: got %v, want %v", what, err, want)
	}
}

// sync sends a heartbeat. The default Timeout is longTimeout.
func (s *subject) sync(h store.Heartbeat) *store.ClusterView {
	s.Helper()
	if h.Timeout == 0 {
		h.Timeout = longTimeout
	}
	view, err := s.Store.Sync(s.Context(), &h)
	s.must(err)
	return view
}

func (s *subject) join(sessions ...model.Session) {
	s.Helper()
	for _, session := range sessions {
		s.sync(store.Heartbeat{Session: session, Join: true})
	}
}

func (s *subject) elect(session model.Session, lease time.Duration) {
	s.Helper()
	epoch, err := s.Store.Elect(s.Context(), session, lease)
	s.must(err)
	if epoch <= s.epoch {
		s.Fatalf("epoch %d came after %d", epoch, s.epoch)
	}
	s.epoch = epoch
}

// formCluster joins three sessions and elects a leader.
func (s *subject) formCluster() {
	s.Helper()
	s.join(leader, second, third)
	s.elect(leader, longTimeout)
}

func (s *subject) readInbox() *store.ClusterView {
	s.Helper()
	return s.sync(store.Heartbeat{Session: leader, Lease: longTimeout, InboxLimit: 1000, DeleteExpired: true})
}

func (s *subject) decide(d store.Decision) {
	s.Helper()
	d.Changes = s.Store.Encode(&model.Changes{})
	s.must(s.Store.Decide(s.Context(), s.epoch, &d))
}

// awaitShortTimeout returns once the store's clock has advanced by shortTimeout.
func (s *subject) awaitShortTimeout() {
	s.Helper()
	const observer model.Session = 7
	now := func() time.Time { return s.sync(store.Heartbeat{Session: observer, Join: true}).Now }
	until := now().Add(shortTimeout)
	for !now().After(until) {
		time.Sleep(shortTimeout)
	}
	s.must(s.Store.Leave(s.Context(), observer))
}

// body returns JSON whose text the store must preserve exactly.
func body(n int) []byte { return fmt.Appendf(nil, `{"n": %d, "a":"'\\é\u0000"}`, n) }

// number returns the n of a body, and checks that the store has preserved its text.
func (s *subject) number(text []byte) int {
	s.Helper()
	var content struct{ N int }
	s.must(json.Unmarshal(text, &content))
	s.equal("a body", string(text), string(body(content.N)))
	return content.N
}

func (s *subject) wantInbox(view *store.ClusterView, want ...string) {
	s.Helper()
	var got []string
	for _, entry := range view.Inbox {
		got = append(got, fmt.Sprint(entry.Kind, " ", s.number(entry.Body)))
	}
	s.equal("inbox entries", got, want)
}

func (s *subject) wantMessages(view *store.ClusterView, want ...int) {
	s.Helper()
	var got []int
	for _, message := range view.Messages {
		got = append(got, s.number(message.Body))
	}
	s.equal("messages", got, want)
}

func (s *subject) wantPeers(view *store.ClusterView, want ...model.Session) {
	s.Helper()
	var got []model.Session
	for _, peer := range view.Peers {
		got = append(got, peer.Session)
	}
	s.equal("peers", got, want)
}
