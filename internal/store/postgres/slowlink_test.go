package postgres

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

func TestTransfersLongerThanTheTimeout(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t).NewDatabase(t)
	// Each transfer is 20 MiB or more, which takes 5 s.
	const mebibytes, rate, timeout = 20, 4 << 20, 3 * time.Second
	direct := func(t *testing.T) *Store { return mustOpen(t, longTimeouts(db, t.Name())) }
	direct(t) // It makes the schema.
	slow := func(t *testing.T) (*Store, *pgtest.Proxy) {
		proxy := pgtest.NewProxy(t, db)
		proxy.Throttle(rate)
		return mustOpen(t, Options{URL: proxy.Database.URL(), Scheduler: t.Name(), Timeout: timeout, LockTimeout: time.Minute}), proxy
	}
	states := &model.Changes{}
	for i := range mebibytes {
		states.UserStates = append(states.UserStates, model.UserState{Job: fmt.Sprint("job", i), JSON: bytes.Repeat([]byte("1"), 1<<20)})
	}

	t.Run("a revision", func(t *testing.T) {
		t.Parallel()
		s, _ := slow(t)
		file := store.ConfigFile{Digest: "large", Source: bytes.Repeat([]byte("x"), mebibytes<<20*3/4)}
		_, err := s.PublishConfig(t.Context(), file, store.Forced)
		must(t, err)
		revision, err := s.Revision(t.Context())
		must(t, err)
		if !bytes.Equal(revision.Source, file.Source) {
			t.Error("the revision differs")
		}
	})

	t.Run("a load", func(t *testing.T) {
		t.Parallel()
		l := lead(t, longTimeouts(db, t.Name()))
		must(t, l.Commit(t.Context(), l.epoch, states))
		s, _ := slow(t)
		snapshot, err := s.Load(t.Context())
		must(t, err)
		if len(snapshot.UserStates) != mebibytes {
			t.Errorf("%d states were loaded", len(snapshot.UserStates))
		}
	})

	t.Run("a decision leaves the lease free, and is fenced", func(t *testing.T) {
		t.Parallel()
		ctx := t.Context()
		other := direct(t)
		s, proxy := slow(t)
		heartbeat := &store.Heartbeat{Session: 1, Join: true, Timeout: time.Hour, Lease: time.Hour}
		_, err := other.Sync(ctx, heartbeat)
		must(t, err)
		epoch, err := other.Elect(ctx, 1, time.Hour)
		must(t, err)

		release := make(chan struct{})
		decided := make(chan error)
		stalled := proxy.StallAt("job3", release)
		go func() { decided <- s.Decide(ctx, epoch, &store.Decision{Changes: s.Encode(states)}) }()
		<-stalled
		_, err = other.Sync(ctx, heartbeat)
		must(t, err)
		_, err = other.Elect(ctx, 1, time.Hour)
		must(t, err)
		close(release)
		if err := <-decided; !errors.Is(err, store.ErrFenced) {
			t.Errorf("a decision of the last epoch gave %v", err)
		}
		snapshot, err := other.Load(ctx)
		must(t, err)
		if len(snapshot.UserStates) > 0 {
			t.Error("it wrote states")
		}
	})
}
