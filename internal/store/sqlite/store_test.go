package sqlite

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/store/storetest"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "store.db") }

func mustOpen(tb testing.TB, path string) *Store {
	tb.Helper()
	s, err := Open(tb.Context(), path)
	must(tb, err)
	tb.Cleanup(func() { must(tb, s.Close()) })
	return s
}

// leader is a store with its epoch.
type leader struct {
	*Store
	tb    testing.TB
	epoch store.Epoch
	last  event.RunID
}

func lead(tb testing.TB, path string) *leader {
	tb.Helper()
	s := mustOpen(tb, path)
	epoch, err := s.Lead(tb.Context())
	must(tb, err)
	snapshot, err := s.Load(tb.Context())
	must(tb, err)
	return &leader{s, tb, epoch, snapshot.Ledger.LastRun}
}

// add commits n successful runs, each with outputSize bytes of output.
func (l *leader) add(n, outputSize int) error {
	changes := model.Changes{Ledger: model.Ledger{LastRun: l.last}}
	for range n {
		changes.Ledger.LastRun++
		id := changes.Ledger.LastRun
		changes.Runs = append(changes.Runs, model.Run{ID: id, Job: "a", Status: model.Succeeded, FinishedAt: time.Unix(int64(id), 0)})
		changes.Outputs = append(changes.Outputs, model.Output{Run: id, Data: bytes.Repeat([]byte("x"), outputSize)})
	}
	err := l.Commit(l.tb.Context(), l.epoch, &changes)
	if err == nil {
		l.last = changes.Ledger.LastRun
	}
	return err
}

func expectCount(tb testing.TB, h store.History, want int) {
	tb.Helper()
	runs, err := h.Runs(tb.Context(), store.RunFilter{})
	must(tb, err)
	if len(runs) != want {
		tb.Fatalf("history has %d records, want %d", len(runs), want)
	}
}

// execute runs SQL on a file as another program would.
func execute(tb testing.TB, path, sql string) *sqlite3.Conn {
	tb.Helper()
	db, err := sqlite3.Open(path)
	must(tb, err)
	tb.Cleanup(func() { must(tb, db.Close()) })
	must(tb, db.Exec(sql))
	return db
}

func size(tb testing.TB, path string) int64 {
	tb.Helper()
	info, err := os.Stat(path)
	must(tb, err)
	return info.Size()
}

func factory() storetest.Factory {
	return storetest.Factory{
		New: func(tb testing.TB) store.Store { return mustOpen(tb, newPath(tb)) },
		Reopen: func(tb testing.TB, s store.Store) store.Store {
			must(tb, s.Close())
			return mustOpen(tb, s.(*Store).path)
		},
	}
}

func TestConformance(t *testing.T) { storetest.Run(t, factory()) }

func TestAgreesWithTheMemoryStore(t *testing.T) {
	storetest.Compare(t, factory(), storetest.Factory{New: func(testing.TB) store.Store { return memory.New() }})
}

func BenchmarkStore(b *testing.B) { storetest.Bench(b, factory()) }

func BenchmarkRows(b *testing.B) { storetest.BenchRows(b, factory()) }

func TestASecondHandleFencesTheFirst(t *testing.T) {
	first := lead(t, newPath(t))
	must(t, first.add(5, 0))
	must(t, first.Prune(t.Context(), store.Retention{MaxRuns: 5}))
	second := lead(t, first.path)
	if err := first.add(1, 0); !errors.Is(err, store.ErrFenced) {
		t.Fatalf("got %v, want ErrFenced", err)
	}
	// The first must not prune by the counts that it had.
	must(t, second.Prune(t.Context(), store.Retention{MaxRuns: 3}))
	must(t, first.Prune(t.Context(), store.Retention{MaxRuns: 3}))
	expectCount(t, second, 3)
}

func TestACommitThatFailsHalfwayLeavesNothing(t *testing.T) {
	l := lead(t, newPath(t))
	must(t, l.add(3, 0))
	must(t, l.Prune(t.Context(), store.Retention{MaxRuns: 3}))
	const refuse = `CREATE TEMP TRIGGER refuse AFTER INSERT ON outputs WHEN new.run = 50 BEGIN SELECT raise(FAIL, 'refused'); END`
	must(t, l.transact(t.Context(), beginWrite, func(w *writer) { w.query(refuse).exec() }))

	if err := l.add(100, 10_000); !errors.Is(err, sqlite3.CONSTRAINT) {
		t.Fatalf("got %v, want the trigger's error", err)
	}
	snapshot, err := l.Load(t.Context())
	must(t, err)
	if snapshot.Ledger.LastRun != 3 {
		t.Errorf("the ledger has run %d, want 3", snapshot.Ledger.LastRun)
	}
	must(t, l.Prune(t.Context(), store.Retention{MaxRuns: 3}))
	expectCount(t, l, 3)
	must(t, l.add(100, 10_000))
	expectCount(t, l, 103)
}

func TestSpaceIsReusedAndTheLogStaysBounded(t *testing.T) {
	const mib, maxLog = 1 << 20, 3 * checkpointPages * pageSize
	l := lead(t, newPath(t))
	for range 70 {
		must(t, l.add(4, mib/4))
		must(t, l.Prune(t.Context(), store.Retention{MaxRuns: 8}))
		expectCount(t, l, min(8, int(l.last)))
	}
	if file, log := size(t, l.path), size(t, l.path+"-wal"); file > 4*mib || log > maxLog {
		t.Errorf("after 70 MiB of output, of which 2 are kept, the file has %d bytes and its log %d", file, log)
	}
}

func TestALongReaderNeitherStopsCommitsNorLeavesALongLog(t *testing.T) {
	const stretch = longLogPages * pageSize
	l := lead(t, newPath(t))
	reader := execute(t, l.path, `BEGIN; SELECT count(*) FROM runs`)
	for range 3 {
		must(t, l.add(1, stretch))
	}
	must(t, reader.Exec(`COMMIT`))
	must(t, l.add(1, stretch))
	must(t, l.add(1, 0))
	if log := size(t, l.path+"-wal"); log > stretch {
		t.Errorf("the log still has %d bytes", log)
	}
}

func TestCallsAfterCloseFail(t *testing.T) {
	l := lead(t, newPath(t))
	must(t, l.Close())
	_, err := l.Runs(t.Context(), store.RunFilter{})
	for _, err := range []error{err, l.add(1, 0)} {
		if !errors.Is(err, fs.ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	}
}

// A count that is too high would delete records that are to be kept.
func TestEachJobIsCountedExactly(t *testing.T) {
	const kept = 3
	l := lead(t, newPath(t))
	sizes := []int{prunePage + 1, 1, prunePage, kept, prunePage - 1, 2 * prunePage, kept + 1, 2*prunePage + 1}
	var changes model.Changes
	for job, size := range sizes {
		for range size {
			l.last++
			changes.Runs = append(changes.Runs, model.Run{ID: l.last, Job: strconv.Itoa(job), Status: model.Succeeded, FinishedAt: time.Unix(1, 0)})
		}
	}
	must(t, l.Commit(t.Context(), l.epoch, &changes))
	must(t, l.Prune(t.Context(), store.Retention{MaxRuns: kept}))
	for job, size := range sizes {
		runs, err := l.Runs(t.Context(), store.RunFilter{Job: strconv.Itoa(job)})
		must(t, err)
		if len(runs) != min(size, kept) {
			t.Errorf("of %d records, %d are left", size, len(runs))
		}
	}
}

func TestARunDoesNotChangeTheSizeOfItsDocuments(t *testing.T) {
	l := lead(t, newPath(t))
	now := time.UnixMilli(1_800_000_000_123).UTC()
	job := model.JobRecord{Key: "billing/invoices", Digest: 1 << 63}
	position := model.Position{ID: 1, Job: job.Key, Schedule: "cron=0 0 6 * * *", ScheduleText: "0 6 * * *", LoadedAt: now, After: now, Next: now}
	commit := func() (size int64) {
		must(t, l.Commit(t.Context(), l.epoch, &model.Changes{Jobs: []model.JobRecord{job}, Positions: []model.Position{position}}))
		must(t, l.read(t.Context(), func(c *conn) {
			size = c.query(`SELECT length(jobs.document || positions.document) FROM jobs, positions`).scanInt()
		}))
		return size
	}
	before := commit()
	job.Last = model.Outcome{Run: 1 << 62, Status: model.Succeeded, At: now}
	job.LastSuccess = now
	job.SucceededAt = now
	position.Previous = now
	position.LastRun = now
	if after := commit(); before == 0 || after != before {
		t.Errorf("they had %d bytes, and have %d", before, after)
	}
}

func TestLargeRecordsAreNotBatched(t *testing.T) {
	runs := make([]model.Run, 100)
	runs[20].Detail = &model.Detail{Inputs: map[string]string{"doc": strings.Repeat("x", 2*maxBatchBytes)}}
	var sizes []int
	for len(runs) > 0 {
		size := nextRunBatch(runs).records
		sizes = append(sizes, size)
		runs = runs[size:]
	}
	if want := []int{16, 4, 1, 64, 4, 4, 4, 1, 1, 1}; !slices.Equal(sizes, want) {
		t.Errorf("the batches have %v records, want %v", sizes, want)
	}
}
