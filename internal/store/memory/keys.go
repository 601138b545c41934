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

// keyUse is the run that has a key.
type keyUse struct {
	keyName
	run        event.RunID
	finishedAt time.Time
}

// keys are the names that callers gave their requests.
type keys struct {
	uses map[keyName]keyUse
	// ended are the uses whose run is final, by finish.
	ended *btree.BTreeG[keyUse]
}

func newKeys() *keys {
	return &keys{map[keyName]keyUse{}, btree.NewG(degree, func(a, b keyUse) bool {
		return cmp.Or(a.finishedAt.Compare(b.finishedAt), cmp.Compare(a.job, b.job), cmp.Compare(a.key, b.key)) < 0
	})}
}

func (k *keys) put(run *model.Run) {
	if run.Key == "" {
		return
	}
	use := keyUse{keyName{run.Job, run.Key}, run.ID, run.FinishedAt}
	if old, used := k.uses[use.keyName]; used {
		if old.run > run.ID {
			return
		}
		k.ended.Delete(old)
	}
	k.uses[use.keyName] = use
	if run.Status.Final() {
		k.ended.ReplaceOrInsert(use)
	}
}

// free deletes a key if it still belongs to its run.
func (k *keys) free(key model.RequestKey) {
	use, used := k.uses[keyName{key.Job, key.Key}]
	if used && use.run == key.Run {
		k.ended.Delete(use)
		delete(k.uses, use.keyName)
	}
}

// expireOne forgets the oldest key, if it is old enough.
func (k *keys) expireOne(before time.Time) bool {
	oldest, ok := k.ended.Min()
	if !ok || !oldest.finishedAt.Before(before) {
		return false
	}
	k.ended.DeleteMin()
	delete(k.uses, oldest.keyName)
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
		use, used := s.keys.uses[keyName{k.Job, k.Key}]
		if !used {
			continue
		}
		record := model.Run{ID: use.run, Job: k.Job, Key: k.Key}
		if stored := s.records.get(use.run); stored != nil {
			record = stored.run
		}
		found.Add(record)
	}
	return found.Records, nil
}
