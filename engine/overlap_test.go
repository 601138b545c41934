package engine_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// overlapLink makes each commit take 5 ms, and counts the steps that are encoded during a commit.
type overlapLink struct {
	store.Cluster
	committing atomic.Bool
	overlaps   atomic.Int64
}

func (l *overlapLink) Encode(changes *model.Changes) store.EncodedChanges {
	if l.committing.Load() {
		l.overlaps.Add(1)
	}
	return l.Cluster.Encode(changes)
}

func (l *overlapLink) Decide(ctx context.Context, epoch store.Epoch, d *store.Decision) error {
	l.committing.Store(true)
	defer l.committing.Store(false)
	time.Sleep(5 * time.Millisecond)
	return l.Cluster.Decide(ctx, epoch, d)
}

func TestTheLeaderDecidesDuringACommitOnlyWithManyRuns(t *testing.T) {
	const jobs = 1000
	for _, test := range []struct {
		pool         int
		wantOverlaps bool
	}{{10, false}, {200, true}} {
		t.Run(fmt.Sprint("pool of ", test.pool), func(t *testing.T) {
			inCluster(t, func(c *testCluster) {
				link := &overlapLink{}
				c.slowLink = func(db store.Cluster) store.Cluster {
					link.Cluster = db
					return link
				}
				var yaml strings.Builder
				fmt.Fprintf(&yaml, "thread_pools: {default: {size: %d}}\njobs:\n", test.pool)
				for i := range jobs {
					c.takes[fmt.Sprint("j", i)] = 3 * time.Millisecond
					fmt.Fprintf(&yaml, "- {name: j%d, command: x, at: +5s}\n", i)
				}
				c.join("a", yaml.String())
				c.advance(10 * time.Second)

				for i := range jobs {
					c.wantRuns(fmt.Sprint("j", i), 1)
				}
				if succeeded := len(c.records(model.Succeeded)); succeeded != jobs {
					c.Errorf("%d runs are recorded as successes, want %d", succeeded, jobs)
				}
				if overlaps := link.overlaps.Load(); overlaps > 0 != test.wantOverlaps {
					c.Errorf("%d steps were decided during a commit", overlaps)
				}
			})
		})
	}
}
