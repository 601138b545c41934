package storetest

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

func testEmpty(s *subject) {
	s.equal("snapshot", s.load(), core.Snapshot{})
	s.expect(engine.RunFilter{})
	s.expect(engine.RunFilter{Job: "a"})
	s.equal("queue", numbers(s.queued("a", core.Cursor{}, 10)), []int(nil))
	s.equal("output", s.output(1), []byte(nil))
	_, err := s.store.Run(s.Context(), id(1))
	s.equal("the error is ErrNoRun", errors.Is(err, engine.ErrNoRun), true)
	s.prune(engine.Retention{MaxRuns: 1, Before: at(0), Newest: 1})
}

func fullSnapshot() core.Snapshot {
	snapshot := filled[core.Snapshot]()
	snapshot.Running[0].Status = core.Running
	return snapshot
}

func changesOf(snapshot core.Snapshot) core.Changes {
	return core.Changes{Ledger: snapshot.Ledger, Jobs: snapshot.Jobs, Data: snapshot.Data, Positions: snapshot.Positions, Runs: snapshot.Running}
}

func testEveryField(s *subject) {
	s.commit(changesOf(fullSnapshot()))
	s.restart()
	s.equal("snapshot", s.load(), fullSnapshot())

	// A replacement leaves nothing of what it replaces, and 1970 is not the zero time.
	full := fullSnapshot()
	bare := core.Snapshot{
		Jobs:      []core.JobState{{Key: full.Jobs[0].Key}},
		Data:      []core.JobData{{Job: full.Data[0].Job, JSON: []byte("{}")}},
		Positions: []core.Position{{ID: full.Positions[0].ID}},
		Running:   []core.Run{{ID: full.Running[0].ID, Status: core.Running, StartedAt: time.UnixMilli(0).UTC()}},
	}
	s.commit(changesOf(bare))
	s.equal("snapshot", s.load(), bare)
}

func testAwkwardText(s *subject) {
	texts := []string{
		`'); DROP TABLE runs; --`, `"?1" $1 %_\`, "a\x00b", "a\x00c", "a", "A", "a ", "007", "1e3", "null",
		"línea\r\n\x1b[31m 日本語 🕰 \u2028", "\uffffYQ==", "NULL", `{a,"b"}\`, "$$ /* --", strings.Repeat("long ", 200),
	}
	for n, text := range texts {
		run := record(n, text, core.Failed, n)
		run.Trigger, run.Node, run.Key, run.Error = text, text, text, strings.Repeat(text, 250)+"\xff\xc0"
		file := core.SeenFile{Job: text, Path: core.Path("\xff" + text), Stamp: text}
		run.Detail = &core.Detail{Inputs: map[string]string{text: text}, File: file.Path}
		output := []byte("\x00\xff" + text)
		s.commit(core.Changes{
			Jobs:    []core.JobState{{Key: text}},
			Runs:    []core.Run{run},
			Files:   []core.SeenFile{file},
			Outputs: []core.Output{{Run: run.ID, Data: output}},
		})
		s.equal("records", s.runs(engine.RunFilter{Job: text}), []core.Run{run})
		s.equal("a trigger's records", s.runs(engine.RunFilter{Job: text, Trigger: text}), []core.Run{run})
		s.equal("keyed", s.keyed(text, text), run)
		s.commit(core.Changes{FreedKeys: []core.RequestKey{keyOf(run)}})
		s.equal("a freed key", s.keyed(text, text), core.Run{})
		s.equal("files", s.files(text), []core.SeenFile{file})
		s.equal("output is intact", bytes.Equal(s.output(n), output), true)
	}
	s.commit(core.Changes{ForgottenJobs: texts[1:]})
	s.equal("jobs", s.load().Jobs, []core.JobState{{Key: texts[0]}})
}

func testOrder(s *subject) {
	s.commit(core.Changes{
		Jobs:      []core.JobState{{Key: "b"}, {Key: "a"}, {Key: "b", Failing: true}, {Key: "gone"}},
		Positions: []core.Position{{ID: 10}, {ID: 9}, {ID: 10, Name: "second"}, {ID: 11}},
		Runs: []core.Run{
			record(1, "a", core.Running, 0), record(1, "a", core.Succeeded, 1), record(2, "a", core.Missed, 0),
			record(4, "a", core.Running, 0), record(3, "b", core.Running, 0),
		},
		Outputs: []core.Output{
			{Run: id(1), Data: []byte("first")}, {Run: id(1), Data: []byte("second")},
			{Run: id(2), Data: []byte("withdrawn")}, {Run: id(5), Data: []byte("no such run")},
		},
		Withdrawn:          []event.RunID{id(2), id(99)},
		ForgottenJobs:      []string{"gone", "never there"},
		ForgottenPositions: []core.TriggerID{11, 99},
	})
	s.equal("snapshot", s.load(), core.Snapshot{
		Jobs:      []core.JobState{{Key: "a"}, {Key: "b", Failing: true}},
		Positions: []core.Position{{ID: 9}, {ID: 10, Name: "second"}},
		Running:   []core.Run{record(3, "b", core.Running, 0), record(4, "a", core.Running, 0)},
	})
	s.expect(engine.RunFilter{}, 4, 3, 1)

	s.put(record(1, "a", core.Failed, 2), record(2, "a", core.Missed, 0), record(5, "a", core.Running, 0))
	s.equal("output of a replaced record", string(s.output(1)), "second")
	s.equal("output of a withdrawn record", s.output(2), []byte(nil))
	s.equal("output that came before its record", s.output(5), []byte(nil))
}

func testNoAliasing(s *subject) {
	given := fullSnapshot()
	run, data := given.Running[0].ID, []byte("output")
	changes := changesOf(given)
	changes.Outputs = []core.Output{{Run: run, Data: data}}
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
		overwrite(&s.runs(engine.RunFilter{})[0])

		output, err := s.store.Output(s.Context(), run)
		s.must(err)
		s.equal("output", string(output), "output")
		clear(output)
	}
}

func testFencing(s *subject) {
	refused := func(store engine.Store, epoch engine.Epoch) {
		s.Helper()
		changes := changesOf(fullSnapshot())
		if err := store.Commit(s.Context(), epoch, &changes); !errors.Is(err, engine.ErrFenced) {
			s.Fatalf("a commit in epoch %d returned %v, want ErrFenced", epoch, err)
		}
	}
	refused(s.kind.New(s.TB), 0)
	old := s.epoch
	s.restart()
	s.equal("the epoch has grown", s.epoch > old, true)
	refused(s.store, old)
	refused(s.store, s.epoch+1)
	s.equal("snapshot", s.load(), core.Snapshot{})

	s.commit(changesOf(fullSnapshot()))
	s.equal("snapshot", s.load(), fullSnapshot())
}

func testCancelled(s *subject) {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	changes := changesOf(fullSnapshot())
	s.equal("the commit was cancelled", errors.Is(s.store.Commit(ctx, s.epoch, &changes), context.Canceled), true)
	_, err := s.store.Runs(ctx, engine.RunFilter{})
	s.equal("the read was cancelled", errors.Is(err, context.Canceled), true)
	s.equal("snapshot", s.load(), core.Snapshot{})
	s.expect(engine.RunFilter{})
}

// beside calls work over and over until the function that it returns is called.
func (s *subject) beside(work func() error) (stop func()) {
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
		changes := core.Changes{Ledger: core.Ledger{Commit: int64(n)}, Jobs: []core.JobState{{Key: "a", Digest: uint64(n)}}}
		for i := range width {
			changes.Runs = append(changes.Runs, core.Run{ID: id(i), Job: "a", Status: core.Running, Count: int64(n)})
		}
		s.commit(changes)
	}
	commit(0)
	torn := errors.New("a reader saw part of a commit")
	defer s.beside(func() error {
		got, err := s.store.Load(s.Context())
		if n := got.Ledger.Commit; err == nil && (got.Jobs[0].Digest != uint64(n) || got.Running[width-1].Count != n) {
			return torn
		}
		return err
	})()
	defer s.beside(func() error {
		runs, err := s.store.Runs(s.Context(), engine.RunFilter{Job: "a"})
		if err == nil && (len(runs) != width || runs[0].Count != runs[width-1].Count) {
			return torn
		}
		return err
	})()
	for n := range 100 {
		commit(n)
	}
}
