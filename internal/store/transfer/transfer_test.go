package transfer

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
)

const records = rowsPerPage + 100

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func commit(t *testing.T, s store.Store, changes model.Changes) {
	t.Helper()
	epoch, err := s.Lead(t.Context())
	must(t, err)
	must(t, s.Commit(t.Context(), epoch, &changes))
}

// copyTest has a source with every type of content, and an empty target.
type copyTest struct {
	*testing.T
	db   pgtest.Database
	from string
	to   *postgres.Store
}

func newCopyTest(t *testing.T, db pgtest.Database) *copyTest {
	m := &copyTest{T: t, db: db, from: filepath.Join(t.TempDir(), "store.db")}
	m.to = m.target("billing")
	changes := model.Changes{
		Ledger:     model.Ledger{Commit: 7, LastRun: records},
		Jobs:       []model.JobRecord{{Key: "a", Queued: 1}},
		Positions:  []model.Position{{ID: 1, Job: "a"}},
		UserStates: []model.UserState{{Job: "a", JSON: []byte(`{"n": 1}`)}},
		Files:      []model.SeenFile{{Job: "a", Path: model.Path("\xff"), Stamp: "1"}},
	}
	for id := event.RunID(1); id <= records; id++ {
		run := model.Run{ID: id, Job: "a", Key: fmt.Sprint(id), ScheduledAt: time.Unix(1, 0).UTC(), LastAt: time.Unix(1, 0).UTC(), Status: model.Failed, Error: "\x00\xff", FinishedAt: time.Unix(int64(id), 0).UTC()}
		changes.Runs = append(changes.Runs, run)
		changes.Joins = append(changes.Joins, model.JoinRow{
			JoinKey: model.JoinKey{Series: "1/0/", At: model.FromMillis(int64(id))}, WakeAt: model.FromMillis(1), Parent: &model.JoinParent{Follower: "a"},
		})
		changes.Audit = append(changes.Audit, model.AuditEntry{ID: model.AuditID(id), Kind: min(model.AuditKind(id-1), model.AuditRoutine), Time: run.FinishedAt, Job: "a"})
		if id%10 == 0 {
			changes.Outputs = append(changes.Outputs, model.Output{Run: id, Data: fmt.Append(nil, id)})
		}
	}
	for n := range positionsPerPage + 1 {
		name := fmt.Sprint("customer-", n)
		key := model.PartitionKey("a", name)
		paging := &model.Paging{WakeAt: time.Unix(int64(n), 0).UTC()}
		changes.Positions = append(changes.Positions,
			model.Position{ID: model.TriggerID(2 + n), Job: "a", Name: name, Added: &config.TriggerSpec{Name: name}, Partition: name, Paging: paging})
		changes.Jobs = append(changes.Jobs, model.JobRecord{Key: key, Paging: paging})
		changes.UserStates = append(changes.UserStates, model.UserState{Job: key, JSON: fmt.Append(nil, n)})
	}
	changes.Jobs[2].Paging = nil
	changes.Runs[1].Partition = "customer-0"
	changes.Runs[0].Status, changes.Runs[1].Status = model.Queued, model.Retrying
	m.onSource(func(s *sqlite.Store) {
		commit(t, s, changes)
		must(t, s.Prune(t.Context(), store.Retention{MaxRuns: records - 3})) // Key 3 outlasts its record.
	})
	return m
}

func (m *copyTest) target(name string) *postgres.Store {
	s, err := postgres.Open(m.Context(), postgres.Options{URL: m.db.URL(), Scheduler: name, Timeout: time.Minute, LockTimeout: time.Minute})
	must(m.T, err)
	m.Cleanup(func() { must(m.T, s.Close()) })
	return s
}

// onSource fails unless the source can run.
func (m *copyTest) onSource(work func(*sqlite.Store)) {
	m.Helper()
	s, err := sqlite.Open(m.Context(), m.from)
	must(m.T, err)
	work(s)
	must(m.T, s.Close())
}

func (m *copyTest) copy(progress func(Counts)) error {
	_, err := Copy(m.Context(), m.from, m.to, progress)
	return err
}

func (m *copyTest) expectTargetBlocked() {
	m.Helper()
	_, err := m.to.Lead(m.Context())
	expectError(m.T, err, postgres.ErrCopying)
}

// readAll returns everything that an engine could read from a store.
func (m *copyTest) readAll(s store.Store) []any {
	ctx := m.Context()
	snapshot, err1 := s.Load(ctx)
	runs, err2 := s.Runs(ctx, store.RunFilter{})
	output, err3 := s.Output(ctx, records)
	pruned, err4 := s.Keyed(ctx, store.JobKey{Job: "a", Key: "3"})
	queued, err5 := s.Queued(ctx, "a", model.QueueCursor{}, 5)
	files, err6 := s.Files(ctx, "a")
	times, err7 := s.Pruned(ctx, "a")
	audit, err8 := s.Audit(ctx, store.AuditFilter{Limit: records})
	joins, err9 := s.DueJoins(ctx, model.FromMillis(1), records)
	triggers, err10 := s.DueTriggers(ctx, store.DueFilter{Job: "a", Until: time.Now(), Limit: records})
	partitions, err11 := s.ListPartitions(ctx, store.PartitionFilter{Job: "a"})
	partition, err12 := s.Partitions(ctx, "a::customer-0")
	must(m.T, errors.Join(err1, err2, err3, err4, err5, err6, err7, err8, err9, err10, err11, err12))
	return []any{snapshot, runs, output, pruned, queued, files, times, audit, joins, triggers, partitions, partition}
}

// expectMoved checks that the target has all the content, and that only the target can run.
func (m *copyTest) expectMoved() {
	m.Helper()
	_, err := sqlite.Open(m.Context(), m.from)
	expectError(m.T, err, sqlite.ErrRetired)
	if text := err.Error(); !strings.Contains(text, `"billing"`) || !strings.Contains(text, m.db.Address) || strings.Contains(text, m.db.Password) {
		m.Errorf("the refusal is %q", text)
	}
	source, err := sqlite.OpenExisting(m.Context(), m.from)
	must(m.T, err)
	defer source.Close()
	if !reflect.DeepEqual(m.readAll(source), m.readAll(m.to)) {
		m.Error("the stores differ")
	}
	_, err = source.Lead(m.Context())
	expectError(m.T, err, sqlite.ErrRetired)
	_, err = m.to.Lead(m.Context())
	must(m.T, err)
}

func TestCopy(t *testing.T) {
	server := pgtest.Start(t)
	for name, test := range map[string]func(*copyTest){
		"moves everything, once":              testOnce,
		"starts over after an interruption":   testInterrupted,
		"finishes after the source retired":   testCutAtTheEnd,
		"refuses a scheduler that has run":    testNotEmpty,
		"notices a copy that is not the same": testDiffers,
		"notices an engine on the source":     testEngineOnSource,
	} {
		t.Run(name, func(t *testing.T) { test(newCopyTest(t, server.NewDatabase(t))) })
	}
}

func testOnce(m *copyTest) {
	counts, err := Copy(m.Context(), m.from, m.to, nil)
	must(m.T, err)
	if want := (Counts{Jobs: 1, Triggers: positionsPerPage + 2, Records: records - 1, Outputs: records / 10, Keys: records, Files: 1}); counts != want {
		m.Errorf("copied %+v, want %+v", counts, want)
	}
	must(m.T, m.copy(nil))
	m.expectMoved()
	_, err = Copy(m.Context(), m.from, m.target("another"), nil)
	expectError(m.T, err, sqlite.ErrRetired)

	must(m.T, m.to.Prune(m.Context(), store.Retention{MaxRuns: 5}))
	history, err := sqlite.OpenHistory(m.Context(), m.from)
	must(m.T, err)
	defer history.Close()
	for h, want := range map[store.History]int{m.to: 7, history: records - 1} {
		if runs, err := h.Runs(m.Context(), store.RunFilter{}); len(runs) != want {
			m.Errorf("a %T has %d records (%v), want %d", h, len(runs), err, want)
		}
	}
}

func testInterrupted(m *copyTest) {
	for _, pages := range []int{1, 2, 6} {
		ctx, cancel := context.WithCancel(m.Context())
		_, err := Copy(ctx, m.from, m.to, func(Counts) {
			pages--
			if pages == 0 {
				cancel()
			}
		})
		cancel()
		expectError(m.T, err, context.Canceled)
		m.expectTargetBlocked()
	}
	_, err := Copy(m.Context(), newCopyTest(m.T, m.db).from, m.to, nil)
	expectError(m.T, err, postgres.ErrNotEmpty)

	// The source keeps running, and deletes a record that has already been copied.
	m.onSource(func(s *sqlite.Store) { commit(m.T, s, model.Changes{Withdrawn: []event.RunID{records}}) })
	must(m.T, m.copy(nil))
	m.expectMoved()
}

func testCutAtTheEnd(m *copyTest) {
	m.db.Exec(m, `ALTER TABLE sidereal.schedulers ADD CONSTRAINT cut CHECK (copying) NOT VALID`)
	if m.copy(nil) == nil {
		m.Fatal("the last step succeeded")
	}
	_, err := sqlite.Open(m.Context(), m.from)
	expectError(m.T, err, sqlite.ErrRetired)
	m.expectTargetBlocked()
	m.db.Exec(m, `ALTER TABLE sidereal.schedulers DROP CONSTRAINT cut`)
	must(m.T, m.copy(nil))
	m.expectMoved()
}

func testNotEmpty(m *copyTest) {
	commit(m.T, m.to, model.Changes{Jobs: []model.JobRecord{{Key: "theirs"}}})
	expectError(m.T, m.copy(nil), postgres.ErrNotEmpty)
	m.onSource(func(s *sqlite.Store) { commit(m.T, s, model.Changes{}) })
	if snapshot, err := m.to.Load(m.Context()); len(snapshot.Jobs) != 1 {
		m.Errorf("the target has %+v (%v)", snapshot, err)
	}
}

func testDiffers(m *copyTest) {
	err := m.copy(func(c Counts) {
		if c.Files > 0 {
			m.db.Exec(m, `UPDATE sidereal.runs SET attempt = 9 WHERE id = 50`)
		}
	})
	if err == nil || !strings.Contains(err.Error(), "differs") {
		m.Fatalf("got %v", err)
	}
	m.expectTargetBlocked()
	m.onSource(func(s *sqlite.Store) { commit(m.T, s, model.Changes{}) })
}

func testEngineOnSource(m *copyTest) {
	err := m.copy(func(c Counts) {
		if c.Files > 0 {
			m.onSource(func(s *sqlite.Store) { commit(m.T, s, model.Changes{}) })
		}
	})
	if err == nil || !strings.Contains(err.Error(), "an engine ran") {
		m.Fatalf("got %v", err)
	}
	m.expectTargetBlocked()
}
