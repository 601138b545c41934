package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
)

const (
	backlogTriggers = 40
	backlogPageSize = 4
)

// backlog is a store with due triggers, which is read through a prefetcher.
type backlog struct {
	*testing.T
	random     *rand.Rand
	store      *memory.Store
	epoch      store.Epoch
	prefetcher prefetcher
	// background has the prefetches that have not run yet.
	background []func(context.Context)
	reads      *countedRows
	version    int64
}

type countedRows struct {
	store.Rows
	count int
}

func (r *countedRows) DueTriggers(ctx context.Context, filter store.DueFilter) ([]model.Position, error) {
	r.count++
	return r.Rows.DueTriggers(ctx, filter)
}

func (r *countedRows) Partitions(ctx context.Context, keys ...string) ([]model.StoredPartition, error) {
	r.count++
	return r.Rows.Partitions(ctx, keys...)
}

func newBacklog(t *testing.T, seed uint64) *backlog {
	b := &backlog{T: t, random: rand.New(rand.NewPCG(seed, 0)), store: memory.New()}
	b.reads = &countedRows{Rows: b.store}
	b.prefetcher = prefetcher{store: b.reads, start: func(work func(context.Context)) { b.background = append(b.background, work) }}
	var err error
	b.epoch, err = b.store.Lead(t.Context())
	b.must(err)
	var changes model.Changes
	for i := range backlogTriggers {
		changes.Positions = append(changes.Positions, b.trigger(i, int64(i)))
		changes.Jobs = append(changes.Jobs, model.JobRecord{Key: partitionOf(i), Paging: &model.Paging{}})
	}
	b.commit(&changes)
	return b
}

func partitionOf(trigger int) string { return model.PartitionKey("job", fmt.Sprint(trigger)) }

func (b *backlog) trigger(i int, wakeSecond int64) model.Position {
	b.version++
	name := fmt.Sprint(i)
	return model.Position{
		ID: model.TriggerID(i + 1), Job: "job", Name: name, Partition: name, Added: &config.TriggerSpec{Name: name},
		LastRun: time.Unix(b.version, 0), Paging: &model.Paging{WakeAt: time.Unix(wakeSecond, 0)},
	}
}

func (b *backlog) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *backlog) commit(changes *model.Changes) {
	b.prefetcher.noteCommit(changes)
	b.must(b.store.Commit(b.Context(), b.epoch, changes))
}

func (b *backlog) runPrefetches() {
	for _, work := range b.background {
		work(b.Context())
	}
	b.background = nil
}

func (b *backlog) commitRandomChange() {
	i := b.random.IntN(backlogTriggers)
	key := partitionOf(i)
	b.version++
	request := model.Run{ID: event.RunID(i + 1), Job: "job", Partition: fmt.Sprint(i), Status: model.Queued, DueAt: time.Unix(b.version, 0)}
	choices := []model.Changes{
		{Positions: []model.Position{b.trigger(i, b.random.Int64N(2*backlogTriggers))}},
		{ForgottenPositions: []model.TriggerID{model.TriggerID(i + 1)}},
		{Jobs: []model.JobRecord{{Key: key, StateVersion: b.version, Paging: &model.Paging{}}}},
		{UserStates: []model.UserState{{Job: key, JSON: fmt.Appendf(nil, `{"n":%d}`, b.version)}}},
		{Runs: []model.Run{request}},
		{Withdrawn: []event.RunID{request.ID}},
		{ForgottenJobs: []string{key}},
	}
	b.commit(&choices[b.random.IntN(len(choices))])
}

// readPage reads a page and its partitions, and compares them with what the store has.
func (b *backlog) readPage(after model.WakeCursor, untilSecond int64) []model.Position {
	ctx := b.Context()
	filter := store.DueFilter{Job: "job", After: after, Until: time.Unix(untilSecond, 0), Limit: backlogPageSize}
	page, err := b.prefetcher.dueTriggers(ctx, filter)
	b.must(err)
	stored, err := b.store.DueTriggers(ctx, filter)
	b.must(err)
	if !reflect.DeepEqual(page, stored) {
		b.Fatalf("the page is %+v, but the store has %+v", page, stored)
	}

	var keys []string
	for i := range page {
		keys = append(keys, model.PartitionKey("job", page[i].Partition))
	}
	partitions, err := b.prefetcher.readPartitions(ctx, keys)
	b.must(err)
	storedPartitions, err := b.store.Partitions(ctx, keys...)
	b.must(err)
	byKey := func(a, b model.StoredPartition) int { return strings.Compare(a.Record.Key, b.Record.Key) }
	slices.SortFunc(partitions, byKey)
	slices.SortFunc(storedPartitions, byKey)
	if len(partitions)+len(storedPartitions) > 0 && !reflect.DeepEqual(partitions, storedPartitions) {
		b.Fatalf("the partitions are %+v, but the store has %+v", partitions, storedPartitions)
	}
	return page
}

func TestPrefetchedRowsAreWhatTheStoreHas(t *testing.T) {
	for seed := range uint64(500) {
		b := newBacklog(t, seed)
		var after model.WakeCursor
		for {
			page := b.readPage(after, backlogTriggers-b.random.Int64N(10))
			if len(page) < backlogPageSize {
				break
			}
			after = page[len(page)-1].WakeCursor()
			for range b.random.IntN(6) {
				if b.random.IntN(2) == 0 {
					b.runPrefetches()
				} else {
					b.commitRandomChange()
				}
			}
		}
	}
}

func TestTheLeaderReadsOnlyTheFirstPageOfABacklogItself(t *testing.T) {
	b := newBacklog(t, 0)
	page := b.readPage(model.WakeCursor{}, backlogTriggers)
	for range backlogTriggers/backlogPageSize - 1 {
		b.runPrefetches()
		for _, fired := range page {
			fired.Paging = &model.Paging{WakeAt: time.Unix(0, 0).Add(24 * time.Hour)}
			b.commit(&model.Changes{Positions: []model.Position{fired}})
		}
		b.reads.count = 0
		page = b.readPage(page[len(page)-1].WakeCursor(), backlogTriggers)
		if b.reads.count > 0 {
			t.Fatalf("the page from %s needed %d reads", page[0].Name, b.reads.count)
		}
	}
}
