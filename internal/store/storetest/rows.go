package storetest

import (
	"cmp"
	"context"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// query calls a method of the subject's store that takes a filter.
func query[F, T any](s *subject, method func(context.Context, F) ([]T, error), filter F) []T {
	s.Helper()
	rows, err := method(s.Context(), filter)
	s.must(err)
	return nilIfEmpty(rows)
}

// triggers returns the triggers with those names, by id.
func (s *subject) triggers(names ...model.TriggerName) []model.Position {
	s.Helper()
	positions, err := s.store.Triggers(s.Context(), names...)
	s.must(err)
	slices.SortFunc(positions, func(a, b model.Position) int { return cmp.Compare(a.ID, b.ID) })
	return nilIfEmpty(positions)
}

// partitions returns the partitions with those keys, by key.
func (s *subject) partitions(keys ...string) []model.StoredPartition {
	s.Helper()
	partitions, err := s.store.Partitions(s.Context(), keys...)
	s.must(err)
	slices.SortFunc(partitions, func(a, b model.StoredPartition) int { return cmp.Compare(a.Record.Key, b.Record.Key) })
	return nilIfEmpty(partitions)
}
