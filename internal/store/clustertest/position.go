package clustertest

import (
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// numberedDecision returns the leader's commit with the given number. Its Previous is one less.
// It records one run, whose id is the number.
func (s *subject) numberedDecision(number int64, server string) *store.Decision {
	return &store.Decision{Server: server, Previous: number - 1, Changes: s.Store.Encode(&model.Changes{
		Ledger: model.Ledger{Commit: number, Session: leader, Server: server},
		Runs:   []model.Run{{ID: event.RunID(number), Job: "a", Status: model.Succeeded}},
	})}
}

// wantFenced checks that a decision is fenced, and that no part of it is applied.
func (s *subject) wantFenced(what string, d *store.Decision) {
	s.Helper()
	s.Submit(body(1))()
	before := s.readInbox()
	d.Replayed = []store.InboxEntryID{store.IDOf(&before.Inbox[0])}
	d.Consumed = []int64{before.Inbox[0].ID}
	d.Messages = []store.NodeMessage{{To: second, Body: body(2)}}
	s.fails(what, s.Store.Decide(s.Context(), s.epoch, d), store.ErrFenced)

	after := s.readInbox()
	s.equal("the position", after.Position, before.Position)
	s.equal("the inbox entries", after.Inbox, before.Inbox)
	s.wantMessages(s.sync(store.Heartbeat{Session: second}))
	_, err := s.Store.Run(s.Context(), event.RunID(d.Previous+1))
	s.fails("the decision's run", err, store.ErrNoRun)
}

func testPosition(s *subject) {
	s.formCluster()
	want := s.readInbox().Position
	if want.Server == "" || want.Timeline == "" {
		s.Fatalf("the position %+v has no server or no timeline", want)
	}
	s.equal("a new store's commit", want.Commit, store.CommitID{})
	s.equal("a new store's commit server", want.CommitServer, "")

	// A replayed commit keeps the server for which it was first made.
	d := s.numberedDecision(1, want.Server)
	d.Changes = s.Store.Encode(&model.Changes{Ledger: model.Ledger{Commit: 1, Session: third, Server: "former"}})
	s.must(s.Store.Decide(s.Context(), s.epoch, d))
	want.Commit = store.CommitID{Number: 1, Session: third}
	want.CommitServer = "former"
	s.equal("the leader's position", s.readInbox().Position, want)
	s.equal("a follower's position", s.sync(store.Heartbeat{Session: second}).Position, want)
}

func testPreviousCommit(s *subject) {
	s.formCluster()
	server := s.readInbox().Position.Server
	s.wantFenced("a second commit on an empty store", s.numberedDecision(2, server))
	s.must(s.Store.Decide(s.Context(), s.epoch, s.numberedDecision(1, server)))
	s.wantFenced("a commit after one that the store lacks", s.numberedDecision(3, server))

	// A restore leaves a gap in the numbers.
	restore := s.numberedDecision(1000, server)
	restore.Previous = 1
	s.must(s.Store.Decide(s.Context(), s.epoch, restore))
	s.wantFenced("a commit after one that is not the latest", s.numberedDecision(2, server))
	s.equal("the latest commit", s.readInbox().Position.Commit.Number, int64(1000))
}

func testServer(s *subject) {
	s.formCluster()
	s.wantFenced("a commit for another server", s.numberedDecision(1, "former"))
	// With no server, Previous is not checked either.
	s.must(s.Store.Decide(s.Context(), s.epoch, s.numberedDecision(5, "")))
	s.equal("the latest commit", s.readInbox().Position.Commit.Number, int64(5))
}

func testReplayedEntries(s *subject) {
	s.formCluster()
	for n := 1; n <= 3; n++ {
		s.sync(store.Heartbeat{Session: second, ToLeader: body(n), Serial: int64(n)})
	}
	view := s.readInbox()
	d := s.numberedDecision(1, view.Position.Server)
	d.Replayed = []store.InboxEntryID{
		store.IDOf(&view.Inbox[0]),
		// The store gave this id to another entry before it lost commits.
		store.IDOf(&store.InboxEntry{ID: view.Inbox[1].ID, Body: body(9)}),
		// This entry was lost. Another one has the same content.
		store.IDOf(&store.InboxEntry{ID: view.Inbox[2].ID + 1, Body: body(3)}),
	}
	s.must(s.Store.Decide(s.Context(), s.epoch, d))
	s.wantInbox(s.readInbox(), "node 2", "node 3")
}

func testEncodedChanges(s *subject) {
	s.formCluster()
	changes := model.Changes{Runs: []model.Run{{ID: 1, Job: "a", Status: model.Succeeded}}}
	d := &store.Decision{Changes: s.Store.Encode(&changes), Outputs: []model.Output{{Run: 1, Data: []byte("text")}}}
	changes.Runs[0].Job = "reused"
	for range 2 {
		s.must(s.Store.Decide(s.Context(), s.epoch, d))
		run, err := s.Store.Run(s.Context(), 1)
		s.must(err)
		s.equal("the run's job", run.Job, "a")
		output, err := s.Store.Output(s.Context(), 1)
		s.must(err)
		s.equal("the run's output", string(output), "text")
		s.must(s.Store.Commit(s.Context(), s.epoch, &model.Changes{Withdrawn: []event.RunID{1}}))
	}
}
