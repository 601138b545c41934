package memory

import (
	"cmp"
	"context"
	"time"

	"github.com/google/btree"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// keyEntry maps a request's key to its run.
type keyEntry struct {
	store.JobKey
	run        event.RunID
	finishedAt time.Time
}

// keys holds the keys that callers gave their requests.
type keys struct {
	entries map[store.JobKey]keyEntry
	// ended holds the entries whose run is final, ordered by end time.
	ended *btree.BTreeG[keyEntry]
}

func newKeys() *keys {
	endedFirst := func(a, b keyEntry) bool {
		return cmp.Or(a.finishedAt.Compare(b.finishedAt), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Key, b.Key)) < 0
	}
	return &keys{entries: map[store.JobKey]keyEntry{}, ended: btree.NewG(btreeDegree, endedFirst)}
}

func (k *keys) put(run *model.Run) {
	if run.Key == "" {
		return
	}
	owner := keyEntry{store.JobKey{Job: run.Job, Key: run.Key}, run.ID, run.FinishedAt}
	if old, inUse := k.entries[owner.JobKey]; inUse {
		if old.run > run.ID {
			return
		}
		k.ended.Delete(old)
	}
	k.entries[owner.JobKey] = owner
	if run.Status.Final() {
		k.ended.ReplaceOrInsert(owner)
	}
}

// free deletes a key if it still belongs to its run.
func (k *keys) free(key model.RequestKey) {
	owner, inUse := k.entries[store.JobKey{Job: key.Job, Key: key.Key}]
	if inUse && owner.run == key.Run {
		k.ended.Delete(owner)
		delete(k.entries, owner.JobKey)
	}
}

// expireOne deletes the oldest key if its run ended before the given time, and reports whether it did.
func (k *keys) expireOne(before time.Time) bool {
	oldest, ok := k.ended.Min()
	if !ok || !oldest.finishedAt.Before(before) {
		return false
	}
	k.ended.DeleteMin()
	delete(k.entries, oldest.JobKey)
	return true
}

// Keyed returns the request of each key that is in use.
func (s *Store) Keyed(ctx context.Context, keys ...store.JobKey) ([]model.Run, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	var found store.RecordList
	for _, k := range keys {
		owner, inUse := s.keys.entries[k]
		if !inUse {
			continue
		}
		record := model.Run{ID: owner.run, Job: k.Job, Key: k.Key}
		if stored := s.records.get(owner.run); stored != nil {
			record = stored.run
		}
		found.Add(record)
	}
	return found.Records, nil
}
