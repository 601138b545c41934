package postgres

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/cluster"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// skewedNode is a node whose clock is wrong. Its runs end at once.
type skewedNode struct {
	*engine.Engine
	starts chan<- timedStart
}

// timedStart is a start, with the true time.
type timedStart struct {
	model.Start
	at time.Time
}

func (s skewedNode) Start(start model.Start, to engine.Reporter) {
	s.starts <- timedStart{start, time.Now()}
	to.Done(model.Result{Ticket: start.Ticket, Status: model.Succeeded, FinishedAt: s.Clock()})
}

func (skewedNode) Cancel(event.RunID, event.Reason) {}

func (skewedNode) Publish(...event.Event) {}

func TestAClockFiveMinutesOffStartsNothingEarlyOrTwice(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t).NewDatabase(t)
	const jobs = `jobs: [{name: a, command: x, every: 50ms, overlap: allow}, {name: b, command: x, every: 50ms, overlap: allow}]`
	cfg, err := config.Parse(&config.Source{Files: []config.File{{Name: "jobs.yaml", Content: []byte(jobs)}}})
	must(t, err)
	starts := make(chan timedStart, 1<<16)
	var running sync.WaitGroup
	defer running.Wait()
	join := func(skew time.Duration) skewedNode {
		node := skewedNode{engine.New(engine.Options{Node: skew.String(), Events: skewedNode{}, Clock: func() time.Time { return time.Now().Add(skew) }}), starts}
		db := mustOpen(t, longTimeouts(db, "clocks"))
		running.Go(func() {
			err := node.RunCluster(t.Context(), db, node, cluster.Membership{
				File: store.ConfigFile{Digest: "one", Source: []byte(jobs)}, Config: cfg, LeaderLease: time.Minute, NodeTimeout: time.Hour,
				Prepare: func(context.Context, store.Revision) (*config.Config, error) { return cfg, nil },
				Plugins: func() []string { return nil }, Renewed: func(time.Duration) {}, Leading: func(bool) {},
			})
			if err != nil {
				t.Error(err)
			}
		})
		return node
	}
	ran := map[string]bool{}
	awaitRuns := func(node skewedNode, leading bool) {
		for runs, deadline := 0, time.After(2*time.Minute); runs < 5; {
			select {
			case s := <-starts:
				name := s.Job.Key + " " + s.ScheduledAt.String()
				// Times are compared with this machine's clock, which is also the database's.
				if ran[name] || s.at.Before(s.ScheduledAt) || s.at.Sub(s.ScheduledAt) > 4*time.Minute {
					t.Errorf("%s began at %v on the node that is %s off; begun before: %v", name, s.at, s.Node, ran[name])
				}
				ran[name] = true
				if s.Node == node.Node && node.Health().Leading == leading {
					runs++
				}
			case <-deadline:
				t.Errorf("the node that is %s off gets no runs", node.Node)
				return
			}
		}
	}
	slow := join(-5 * time.Minute)
	awaitRuns(slow, true)
	fast := join(5 * time.Minute)
	awaitRuns(fast, false)
	slow.Stop()
	awaitRuns(fast, true)
	exact := join(0)
	awaitRuns(exact, false)
	fast.Stop()
	awaitRuns(exact, true)
	exact.Stop()
}
