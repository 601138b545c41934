package storetest

import (
	"bytes"
	"math/rand/v2"
	"reflect"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func withKey(run model.Run, key string) model.Run {
	run.Key = key
	return run
}

func testKeys(s *subject) {
	pending := withKey(record(1, "a", model.Queued, 0), "pending")
	done := withKey(record(2, "a", model.Succeeded, 10), "done")
	s.put(pending, withKey(record(2, "a", model.Queued, 0), "done"), done, record(3, "a", model.Succeeded, 50))
	s.equal("a key's record", s.keyed("a", "done"), done)
	s.equal("another job's key", s.keyed("b", "done"), model.Run{})
	s.equal("no key", s.keyed("a", ""), model.Run{})

	s.prune(store.Retention{MaxRuns: 1, Before: at(10)})
	s.restart()
	s.equal("a pruned record's key", s.keyed("a", "done"), model.Run{ID: id(2), Job: "a", Key: "done"})

	s.prune(store.Retention{MaxRuns: 1, Before: at(11)})
	s.equal("an expired key", s.keyed("a", "done"), model.Run{})
	s.equal("a pending key", s.keyed("a", "pending"), pending)

	again := withKey(record(4, "a", model.Queued, 0), "done")
	s.put(again)
	s.prune(store.Retention{Before: at(100)})
	s.equal("a key used again", s.keyed("a", "done"), again)
}

func keyOf(run model.Run) model.RequestKey {
	return model.RequestKey{Job: run.Job, Key: run.Key, Run: run.ID}
}

func testFreedKeys(s *subject) {
	first := withKey(record(1, "a", model.Queued, 0), "k")
	otherJob := withKey(record(2, "b", model.Queued, 0), "k")
	s.put(first, otherJob)
	cancelled := withKey(record(1, "a", model.Cancelled, 10), "k")
	s.commit(model.Changes{
		Runs:      []model.Run{cancelled},
		FreedKeys: []model.RequestKey{keyOf(first), {Job: "a", Key: "never used", Run: id(1)}},
	})
	s.restart()
	s.equal("a freed key", s.keyed("a", "k"), model.Run{})
	s.equal("another job's key", s.keyed("b", "k"), otherJob)
	s.equal("the record of a freed key", s.runs(store.RunFilter{Job: "a"}), []model.Run{cancelled})

	second := withKey(record(3, "a", model.Queued, 20), "k")
	s.put(second)
	s.commit(model.Changes{FreedKeys: []model.RequestKey{keyOf(first)}})
	s.prune(store.Retention{Before: at(100)})
	s.equal("a key that was freed for an earlier run", s.keyed("a", "k"), second)

	third := withKey(record(4, "a", model.Queued, 40), "k")
	s.commit(model.Changes{
		Runs:      []model.Run{withKey(record(3, "a", model.Cancelled, 30), "k"), third},
		FreedKeys: []model.RequestKey{keyOf(second)},
	})
	s.equal("a key that was freed and used again in one commit", s.keyed("a", "k"), third)
}

func testKeyStaysWithGreaterID(s *subject) {
	newest := withKey(record(3, "a", model.Queued, 0), "k")
	s.put(newest, withKey(record(2, "a", model.Succeeded, 0), "k"))
	s.equal("the key after one commit", s.keyed("a", "k"), newest)
	s.put(withKey(record(1, "a", model.Succeeded, 0), "k"))
	s.equal("the key after a later commit", s.keyed("a", "k"), newest)
	s.prune(store.Retention{Before: at(100)})
	s.equal("the key after the older runs expired", s.keyed("a", "k"), newest)
}

// randomBytes returns bytes that do not compress.
func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	return data
}

func testStateAndFiles(s *subject) {
	// The store must preserve spacing, key order and digits.
	exact := model.UserState{Job: "a", JSON: []byte(`{"z": 1.10, "a": "\u0000", "n": 12345678901234567890}`)}
	file := func(job, path, stamp string) model.SeenFile {
		return model.SeenFile{Job: job, Path: model.Path(path), Stamp: stamp}
	}
	long := file("a", "z"+string(randomBytes(4000)), "1")
	s.commit(model.Changes{
		UserStates: []model.UserState{{Job: "c", JSON: []byte("{}")}, {Job: "b", JSON: []byte("{}")}, {Job: "a"}, exact},
		Files:      []model.SeenFile{long, file("a", "x", "1"), file("a", "y", "1"), file("b", "y", "1"), file("a", "x", "2")},
	})
	s.commit(model.Changes{UserStates: []model.UserState{{Job: "c"}}, Files: []model.SeenFile{file("a", "y", "")}})
	s.equal("files", s.files("b"), []model.SeenFile{file("b", "y", "1")})
	s.commit(model.Changes{ForgottenJobs: []string{"b"}})
	s.restart()
	s.equal("user state", s.load().UserStates, []model.UserState{exact})
	s.equal("files", s.files("a"), []model.SeenFile{file("a", "x", "2"), long})
	s.equal("a forgotten job's files", len(s.files("b")), 0)
}

func testLargeCommit(s *subject) {
	const runs = 12
	var changes model.Changes
	output := randomBytes(512 << 10)
	for n := runs; n > 0; n-- {
		changes.Runs = append(changes.Runs, record(n, "a", model.Succeeded, n))
		changes.Outputs = append(changes.Outputs, model.Output{Run: id(n), Data: output[n:]})
	}
	s.commit(changes)
	s.equal("records are intact", reflect.DeepEqual(s.runs(store.RunFilter{}), changes.Runs), true)
	for n := runs; n > 0; n-- {
		s.equal("output is intact", bytes.Equal(s.output(n), output[n:]), true)
	}
}
