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

type keyName struct{ job, key string }

// keyEntry maps a request's key to its run.
type keyEntry struct {
	keyName
	run        event.RunID
	finishedAt time.Time
}

// keys holds the keys that callers gave their requests.
type keys struct {
	entries map[keyName]keyEntry
	// ended holds the entries whose run is final, ordered by end time.
	ended *btree.BTreeG[keyEntry]
}

func newKeys() *keys {
	endedFirst := func(a, b keyEntry) bool {
		return cmp.Or(a.finishedAt.Compare(b.finishedAt), cmp.Compare(a.job, b.job), cmp.Compare(a.key, b.key)) < 0
	}
	return &keys{entries: map[keyName]keyEntry{}, ended: btree.NewG(degree, endedFirst)}
}

func (k *keys) put(run *model.Run) {
	if run.Key == "" {
		return
	}
	owner := keyEntry{keyName{run.Job, run.Key}, run.ID, run.FinishedAt}
	if old, inUse := k.entries[owner.keyName]; inUse {
		if old.run > run.ID {
			return
		}
		k.ended.Delete(old)
	}
	k.entries[owner.keyName] = owner
	if run.Status.Final() {
		k.ended.ReplaceOrInsert(owner)
	}
}

// free deletes a key if it still belongs to its run.
func (k *keys) free(key model.RequestKey) {
	owner, inUse := k.entries[keyName{key.Job, key.Key}]
	if inUse && owner.run == key.Run {
		k.ended.Delete(owner)
		delete(k.entries, owner.keyName)
	}
}

// expireOne deletes the oldest key if its run ended before the given time, and reports whether it did.
func (k *keys) expireOne(before time.Time) bool {
	oldest, ok := k.ended.Min()
	if !ok || !oldest.finishedAt.Before(before) {
		return false
	}
	k.ended.DeleteMin()
	delete(k.entries, oldest.keyName)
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
		owner, inUse := s.keys.entries[keyName{k.Job, k.Key}]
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
