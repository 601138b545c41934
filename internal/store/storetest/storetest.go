// Package storetest is the conformance suite that every [store.Store] must pass. [Run] has the fixed
// cases, [Compare] checks random operations against another store, and [Bench] has the benchmarks.
package storetest

import (
	"reflect"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Factory creates stores of one type.
type Factory struct {
	// New returns an empty store, and closes it when the test ends.
	New func(testing.TB) store.Store
	// Reopen closes a store and opens it again, as a restart does. It is nil for a store that is not durable.
	Reopen func(testing.TB, store.Store) store.Store
}

// Run runs the suite.
func Run(t *testing.T, factory Factory) {
	for name, test := range map[string]func(*subject){
		"a new store is empty":                      testEmpty,
		"every field is read back":                  testEveryField,
		"unusual text is read back":                 testUnusualText,
		"changes apply in order":                    testOrder,
		"nothing is shared with callers":            testNoAliasing,
		"an old epoch is fenced":                    testFencing,
		"a cancelled commit does nothing":           testCancelled,
		"readers see whole commits":                 testAtomicity,
		"requests are paged by due time":            testQueuePaging,
		"history is searched by status and time":    testSearch,
		"a long recent history is searched":         testSearchWithManyMatches,
		"all jobs are searched by time":             testTimeRangeOfAllJobs,
		"a key is kept after its record":            testKeys,
		"many keys are read in one call":            testManyKeys,
		"a key is freed only for its run":           testFreedKeys,
		"a key stays with the greater id":           testKeyStaysWithGreaterID,
		"history is filtered by trigger":            testTriggerFilter,
		"a record moves to another job":             testChangedJob,
		"state and files are kept":                  testStateAndFiles,
		"a large commit is read back":               testLargeCommit,
		"history is filtered":                       testFilters,
		"pruning limits the count":                  testPruneByCount,
		"pruning by age keeps the newest":           testPruneByAge,
		"pruning follows a changed retention":       testPruneChangedRetention,
		"pruning works during commits":              testPruneDuringCommits,
		"pages are limited in bytes":                testPagesAreLimitedInBytes,
		"retries are loaded without large inputs":   testLoadOmitsInputsOfRetries,
		"the record that ended last is kept":        testPruneByEndTime,
		"successes are pruned before failures":      testFailuresAreKeptLonger,
		"output is pruned before records":           testPruneBySize,
		"pruning by size takes no more than needed": testPruneBySizeIsExact,
		"pruned times are remembered":               testPrunedTimes,
		"records are found by their scheduled time": testSearchByTime,
		"join rows are read back":                   testJoinFields,
		"join rows are found by time":               testJoinReads,
		"a trigger is replaced in one commit":       testReplacedTrigger,
		"a partition comes with its first requests": testPartitionWithLargeQueue,
		"each partition is pruned by itself":        testPrunePartitions,
		"pruning by size spares small histories":    testPruneBySizeIsFair,
		"nothing to do is pruned as a success":      testNothingToDoIsASuccess,
		"audit entries are read back":               testAuditFields,
		"audit entries are filtered":                testAuditFilters,
		"a fenced commit adds no audit entry":       testAuditIsFenced,
		"each kind of audit entry has its limits":   testAuditPruning,
		"audit entries count towards the size":      testAuditCountsTowardsTheSizeLimit,
	} {
		t.Run(name, func(t *testing.T) { test(newSubject(t, factory)) })
	}
	t.Run("random use agrees with a reference", func(t *testing.T) {
		Compare(t, factory, Factory{New: func(testing.TB) store.Store { return newReference() }})
	})
}

// RunValues runs the quick part of the suite that writes and reads each type of value.
func RunValues(t *testing.T, factory Factory) {
	for _, test := range []func(*subject){testEveryField, testUnusualText, testStateAndFiles, testKeys, testSearch, testPruneByCount} {
		test(newSubject(t, factory))
	}
}

// subject is a store under test, with its current epoch. Its methods fail the test on any error.
type subject struct {
	testing.TB
	factory Factory
	store   store.Store
	epoch   store.Epoch
}

func newSubject(tb testing.TB, factory Factory) *subject {
	s := &subject{TB: tb, factory: factory, store: factory.New(tb)}
	s.lead()
	return s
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

func (s *subject) lead() {
	s.Helper()
	var err error
	s.epoch, err = s.store.Lead(s.Context())
	s.must(err)
}

func (s *subject) restart() {
	s.Helper()
	if s.factory.Reopen != nil {
		s.store = s.factory.Reopen(s.TB, s.store)
	}
	s.lead()
}

func (s *subject) commit(changes model.Changes) {
	s.Helper()
	s.must(s.store.Commit(s.Context(), s.epoch, &changes))
}

func (s *subject) put(runs ...model.Run) {
	s.Helper()
	s.commit(model.Changes{Runs: runs})
}

func (s *subject) prune(keep store.Retention) {
	s.Helper()
	s.must(s.store.Prune(s.Context(), keep))
}

func (s *subject) load() model.Snapshot {
	s.Helper()
	snapshot, err := s.store.Load(s.Context())
	s.must(err)
	return snapshot
}

func (s *subject) runs(filter store.RunFilter) []model.Run {
	s.Helper()
	runs, err := s.store.Runs(s.Context(), filter)
	s.must(err)
	return nilIfEmpty(runs)
}

func (s *subject) queued(job string, after model.QueueCursor, limit int) []model.Run {
	s.Helper()
	runs, err := s.store.Queued(s.Context(), job, after, limit)
	s.must(err)
	return nilIfEmpty(runs)
}

func (s *subject) allKeyed(keys ...store.JobKey) []model.Run {
	s.Helper()
	runs, err := s.store.Keyed(s.Context(), keys...)
	s.must(err)
	return runs
}

// keyed returns the zero record for a key that is not in use.
func (s *subject) keyed(job, key string) model.Run {
	s.Helper()
	runs := s.allKeyed(store.JobKey{Job: job, Key: key})
	if len(runs) == 0 {
		return model.Run{}
	}
	s.equal("the key", runs[0].Key, key)
	return runs[0]
}

func (s *subject) files(job string) []model.SeenFile {
	s.Helper()
	files, err := s.store.Files(s.Context(), job)
	s.must(err)
	return files
}

func (s *subject) output(n int) []byte {
	s.Helper()
	data, err := s.store.Output(s.Context(), id(n))
	s.must(err)
	return data
}

// expect checks the numbers of the records that match a filter.
func (s *subject) expect(filter store.RunFilter, want ...int) {
	s.Helper()
	s.equal("records", numbers(s.runs(filter)), want)
}

func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

func id(n int) event.RunID { return event.FirstRunID + event.RunID(n) }

func numbers(runs []model.Run) []int {
	var ns []int
	for _, run := range runs {
		ns = append(ns, int(run.ID-event.FirstRunID))
	}
	return ns
}

// at returns the time that is ms milliseconds after a fixed date.
func at(ms int) time.Time {
	return time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(ms) * time.Millisecond)
}

// record returns the nth record, which reached its status at ms.
func record(n int, job string, status model.Status, ms int) model.Run {
	run := model.Run{ID: id(n), Job: job, ScheduledAt: at(ms), LastAt: at(ms), Count: 1, Status: status}
	switch status {
	case model.Queued:
		run.DueAt = at(ms)
	case model.Running, model.Retrying:
		run.StartedAt = at(ms)
	case model.Missed, model.Skipped:
		run.FinishedAt = at(ms)
	default:
		run.StartedAt = at(ms)
		run.FinishedAt = at(ms)
	}
	return run
}
