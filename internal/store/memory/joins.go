package memory

import (
	"context"
	"time"

	"github.com/google/btree"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// joinRows holds the rows of joins in two orders.
type joinRows struct {
	byKey, byWakeTime *btree.BTreeG[model.JoinRow]
}

func newJoinRows() joinRows {
	return joinRows{
		byKey:      btree.NewG(btreeDegree, func(a, b model.JoinRow) bool { return a.Compare(b.JoinKey) < 0 }),
		byWakeTime: btree.NewG(btreeDegree, func(a, b model.JoinRow) bool { return model.CompareJoinWakeTimes(a, b) < 0 }),
	}
}

func (j joinRows) apply(changes *model.Changes) {
	for _, row := range changes.Joins {
		j.put(row)
	}
	for _, key := range changes.ForgottenJoins {
		if old, found := j.byKey.Delete(model.JoinRow{JoinKey: key}); found {
			j.byWakeTime.Delete(old)
		}
	}
}

func (j joinRows) put(row model.JoinRow) {
	if old, found := j.byKey.ReplaceOrInsert(row); found {
		j.byWakeTime.Delete(old)
	}
	j.byWakeTime.ReplaceOrInsert(row)
}

// DueJoins returns the first rows by their WakeAt.
func (s *Store) DueJoins(ctx context.Context, until time.Time, limit int) (rows []model.JoinRow, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.joins.byWakeTime.Ascend(func(row model.JoinRow) bool {
		rows = append(rows, row)
		return len(rows) < limit && !row.WakeAt.After(until)
	})
	return rows, ctx.Err()
}

// NearestJoins returns the rows on both sides of each key.
func (s *Store) NearestJoins(ctx context.Context, keys ...model.JoinKey) (rows []model.JoinRow, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, key := range keys {
		takeFirst := func(row model.JoinRow) bool {
			if row.Series == key.Series {
				rows = append(rows, row)
			}
			return false
		}
		s.joins.byKey.DescendLessOrEqual(model.JoinRow{JoinKey: key}, takeFirst)
		s.joins.byKey.AscendGreaterOrEqual(justAfter(key), takeFirst)
	}
	return rows, ctx.Err()
}

// ListJoins returns a page of rows in the order of their keys.
func (s *Store) ListJoins(ctx context.Context, after model.JoinKey, limit int) (rows []model.JoinRow, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.joins.byKey.AscendGreaterOrEqual(justAfter(after), func(row model.JoinRow) bool {
		rows = append(rows, row)
		return len(rows) < limit
	})
	return rows, ctx.Err()
}

// justAfter returns a row with the smallest key that is greater than the given one.
func justAfter(key model.JoinKey) model.JoinRow {
	key.At = key.At.Add(1)
	return model.JoinRow{JoinKey: key}
}
