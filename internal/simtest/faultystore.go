package simtest

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

var errInjected = errors.New("injected fault")

// faultyStore fails its next few calls. Half of the commits that fail land all the same.
type faultyStore struct {
	store.Store
	random   *rand.Rand
	failures int
	landed   func(changes *model.Changes, doubtful bool)
}

func (s *faultyStore) fails() bool {
	s.failures = max(s.failures-1, -1)
	return s.failures >= 0
}

func (s *faultyStore) Load(ctx context.Context) (model.Snapshot, error) {
	if s.random.IntN(3) == 0 && s.fails() {
		return model.Snapshot{}, errInjected
	}
	return s.Store.Load(ctx)
}

func (s *faultyStore) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	fails := s.fails()
	if fails && s.random.IntN(2) == 0 {
		return errInjected
	}
	if err := s.Store.Commit(ctx, epoch, changes); err != nil {
		return err
	}
	s.landed(changes, fails)
	if fails {
		return errInjected
	}
	return nil
}
