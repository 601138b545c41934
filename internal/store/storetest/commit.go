package storetest

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func testEmpty(s *subject) {
	s.equal("snapshot", s.load(), model.Snapshot{})
	s.expect(store.RunFilter{})
	s.expect(store.RunFilter{Job: "a"})
	s.equal("queue", numbers(s.queued("a", model.QueueCursor{}, 10)), []int(nil))
	s.equal("output", s.output(1), []byte(nil))
	_, err := s.store.Run(s.Context(), id(1))
	s.equal("the error is ErrNoRun", errors.Is(err, store.ErrNoRun), true)
	s.prune(store.Retention{MaxRuns: 1, Before: at(0), Newest: 1})
}

func fullSnapshot() model.Snapshot {
	snapshot := filled[model.Snapshot]()
	snapshot.Running[0].Status = model.Running
	return snapshot
}

func changesOf(snapshot model.Snapshot) model.Changes {
	return model.Changes{Ledger: snapshot.Ledger, Jobs: snapshot.Jobs, UserStates: snapshot.UserStates, Positions: snapshot.Positions, Runs: snapshot.Running}
}

func testEveryField(s *subject) {
	s.commit(changesOf(fullSnapshot()))
	s.restart()
	s.equal("snapshot", s.load(), fullSnapshot())

	// A replacement keeps no field of the old value, and 1970 differs from the zero time.
	full := fullSnapshot()
	bare := model.Snapshot{
		Jobs:       []model.JobRecord{{Key: full.Jobs[0].Key}},
		UserStates: []model.UserState{{Job: full.UserStates[0].Job, JSON: []byte("{}")}},
		Positions:  []model.Position{{ID: full.Positions[0].ID}},
		Running:    []model.Run{{ID: full.Running[0].ID, Status: model.Running, StartedAt: time.UnixMilli(0).UTC()}},
	}
	s.commit(changesOf(bare))
	s.equal("snapshot", s.load(), bare)
}

func testUnusualText(s *subject) {
	texts := []string{
		`'); DROP TABLE runs; --`, `"?1" $1 %_\`, "a\x00b", "a\x00c", "a", "A", "a ", "007", "1e3", "null",
		"línea\r\n\x1b[31m 日本語 🕰 \u2028", "\uffffYQ==", "NULL", `{a,"b"}\`, "$$ /* --", strings.Repeat("long ", 200),
	}
	for n, text := range texts {
		run := record(n, text, model.Failed, n)
		run.Trigger = text
		run.Node = text
		run.Key = text
		run.Error = strings.Repeat(text, 250) + "\xff\xc0"
		file := model.SeenFile{Job: text, Path: model.Path("\xff" + text), Stamp: text}
		run.Detail = &model.Detail{Inputs: map[string]string{text: text}, File: file.Path}
		output := []byte("\x00\xff" + text)
		s.commit(model.Changes{
			Jobs:    []model.JobRecord{{Key: text}},
			Runs:    []model.Run{run},
			Files:   []model.SeenFile{file},
			Outputs: []model.Output{{Run: run.ID, Data: output}},
		})
		s.equal("records", s.runs(store.RunFilter{Job: text}), []model.Run{run})
		s.equal("a trigger's records", s.runs(store.RunFilter{Job: text, Trigger: text}), []model.Run{run})
		s.equal("keyed", s.keyed(text, text), run)
		s.commit(model.Changes{FreedKeys: []model.RequestKey{keyOf(run)}})
		s.equal("a freed key", s.keyed(text, text), model.Run{})
		s.equal("files", s.files(text), []model.SeenFile{file})
		s.equal("output is intact", bytes.Equal(s.output(n), output), true)
	}
	s.commit(model.Changes{ForgottenJobs: texts[1:]})
	s.equal("jobs", s.load().Jobs, []model.JobRecord{{Key: texts[0]}})
}

func testOrder(s *subject) {
	s.commit(model.Changes{
		Jobs:      []model.JobRecord{{Key: "b"}, {Key: "a"}, {Key: "b", Failing: true}, {Key: "gone"}},
		Positions: []model.Position{{ID: 10}, {ID: 9}, {ID: 10, Name: "second"}, {ID: 11}},
		Runs: []model.Run{
			record(1, "a", model.Running, 0), record(1, "a", model.Succeeded, 1), record(2, "a", model.Missed, 0),
			record(4, "a", model.Running, 0), record(3, "b", model.Running, 0),
		},
		Outputs: []model.Output{
			{Run: id(1), Data: []byte("first")}, {Run: id(1), Data: []byte("second")},
			{Run: id(2), Data: []byte("withdrawn")}, {Run: id(5), Data: []byte("no such run")},
		},
		Withdrawn:          []event.RunID{id(2), id(99)},
		ForgottenJobs:      []string{"gone", "never there"},
		ForgottenPositions: []model.TriggerID{11, 99},
	})
	s.equal("snapshot", s.load(), model.Snapshot{
		Jobs:      []model.JobRecord{{Key: "a"}, {Key: "b", Failing: true}},
		Positions: []model.Position{{ID: 9}, {ID: 10, Name: "second"}},
		Running:   []model.Run{record(3, "b", model.Running, 0), record(4, "a", model.Running, 0)},
	})
	s.expect(store.RunFilter{}, 4, 3, 1)

	s.put(record(1, "a", model.Failed, 2), record(2, "a", model.Missed, 0), record(5, "a", model.Running, 0))
	s.equal("output of a replaced record", string(s.output(1)), "second")
	s.equal("output of a withdrawn record", s.output(2), []byte(nil))
	s.equal("output that came before its record", s.output(5), []byte(nil))
}

func testNoAliasing(s *subject) {
	given := fullSnapshot()
	run := given.Running[0].ID
	data := []byte("output")
	changes := changesOf(given)
	changes.Outputs = []model.Output{{Run: run, Data: data}}
	s.commit(changes)
	overwrite(&given)
	clear(data)

	for range 2 {
		loaded := s.load()
		s.equal("snapshot", loaded, fullSnapshot())
		overwrite(&loaded)

		got, err := s.store.Run(s.Context(), run)
		s.must(err)
		s.equal("record", got, fullSnapshot().Running[0])
		overwrite(&got)
		overwrite(&s.runs(store.RunFilter{})[0])

		output, err := s.store.Output(s.Context(), run)
		s.must(err)
		s.equal("output", string(output), "output")
		clear(output)
	}
}

func testFencing(s *subject) {
	refused := func(db store.Store, epoch store.Epoch) {
		s.Helper()
		changes := changesOf(fullSnapshot())
		if err := db.Commit(s.Context(), epoch, &changes); !errors.Is(err, store.ErrFenced) {
			s.Fatalf("a commit in epoch %d returned %v, want ErrFenced", epoch, err)
		}
	}
	refused(s.factory.New(s.TB), 0)
	old := s.epoch
	s.restart()
	s.equal("the epoch has grown", s.epoch > old, true)
	refused(s.store, old)
	refused(s.store, s.epoch+1)
	s.equal("snapshot", s.load(), model.Snapshot{})

	s.commit(changesOf(fullSnapshot()))
	s.equal("snapshot", s.load(), fullSnapshot())
}

func testCancelled(s *subject) {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	changes := changesOf(fullSnapshot())
	s.equal("the commit was cancelled", errors.Is(s.store.Commit(ctx, s.epoch, &changes), context.Canceled), true)
	_, err := s.store.Runs(ctx, store.RunFilter{})
	s.equal("the read was cancelled", errors.Is(err, context.Canceled), true)
	s.equal("snapshot", s.load(), model.Snapshot{})
	s.expect(store.RunFilter{})
}

// repeatInBackground calls work in a loop until stop is called.
func (s *subject) repeatInBackground(work func() error) (stop func()) {
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			if err := work(); err != nil {
				s.Error(err)
				return
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
	}
}

func testAtomicity(s *subject) {
	const width = 20
	commit := func(n int) {
		changes := model.Changes{Ledger: model.Ledger{Commit: int64(n)}, Jobs: []model.JobRecord{{Key: "a", Digest: uint64(n)}}}
		for i := range width {
			changes.Runs = append(changes.Runs, model.Run{ID: id(i), Job: "a", Status: model.Running, Count: int64(n)})
		}
		s.commit(changes)
	}
	commit(0)
	torn := errors.New("a reader saw part of a commit")
	defer s.repeatInBackground(func() error {
		got, err := s.store.Load(s.Context())
		if n := got.Ledger.Commit; err == nil && (got.Jobs[0].Digest != uint64(n) || got.Running[width-1].Count != n) {
			return torn
		}
		return err
	})()
	defer s.repeatInBackground(func() error {
		runs, err := s.store.Runs(s.Context(), store.RunFilter{Job: "a"})
		if err == nil && (len(runs) != width || runs[0].Count != runs[width-1].Count) {
			return torn
		}
		return err
	})()
	for n := range 100 {
		commit(n)
	}
}
