package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memcluster"
)

// slowness is shared by a cluster's slow links.
type slowness struct {
	// nextCall is how long the next Decide or Load takes.
	nextCall atomic.Int64
	// These are the most bytes of one heartbeat, and of the inputs and messages of one commit.
	largestSync, largestCommit atomic.Int64
}

func raise(largest *atomic.Int64, size int) { largest.Store(max(largest.Load(), int64(size))) }

type slowLink struct {
	store.Cluster
	*slowness
}

func (c *testCluster) slowDown() *slowness {
	s := &slowness{}
	c.slowLink = func(store store.Cluster) store.Cluster { return slowLink{store, s} }
	return s
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (l slowLink) Sync(ctx context.Context, r *store.Heartbeat) (*store.ClusterView, error) {
	view, err := l.Cluster.Sync(ctx, r)
	if err != nil {
		return nil, err
	}
	size := len(r.ToLeader)
	for _, message := range view.Messages {
		size += len(message.Body)
	}
	for _, entry := range view.Inbox {
		size += len(entry.Body)
	}
	raise(&l.largestSync, size)
	return view, nil
}

func (l slowLink) Decide(ctx context.Context, epoch store.Epoch, d *store.Decision) error {
	size := 0
	for _, message := range d.Messages {
		size += len(message.Body)
	}
	for _, record := range memcluster.ChangesOf(d).Runs {
		if record.Detail != nil {
			size += len(record.Detail.Inputs["n"])
		}
	}
	raise(&l.largestCommit, size)
	if err := sleep(ctx, time.Duration(l.nextCall.Swap(0))); err != nil {
		return err
	}
	return l.Cluster.Decide(ctx, epoch, d)
}

func (l slowLink) Load(ctx context.Context) (model.Snapshot, error) {
	if err := sleep(ctx, time.Duration(l.nextCall.Swap(0))); err != nil {
		return model.Snapshot{}, err
	}
	return l.Cluster.Load(ctx)
}

// PublishConfig takes 20 s for each MiB.
func (l slowLink) PublishConfig(ctx context.Context, file store.ConfigFile, mode store.PublishMode) (int64, error) {
	if err := sleep(ctx, time.Duration(len(file.Source)>>20)*20*time.Second); err != nil {
		return 0, err
	}
	return l.Cluster.PublishConfig(ctx, file, mode)
}

func TestALongCommitKeepsTheLeaseAndTheRuns(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		slow := c.slowDown()
		c.takes["a"] = 10 * time.Minute
		a, _ := c.join("a", idle), c.join("b", idle)
		a.do(model.Command{Verb: model.DoTrigger, Job: "a"})
		slow.nextCall.Store(int64(2 * time.Minute))
		replies := a.Post(model.Command{Verb: model.DoPause, Job: "a"})
		c.advance(90 * time.Second)
		if silence := time.Since(a.Health().At); silence > 2*time.Second {
			c.Errorf("the health check sees no step for %s", silence)
		}
		c.advance(10 * time.Minute)
		if len(replies) != 1 {
			c.Error("the commit was not applied")
		}
		c.wantLog(event.SchedulerLeading, "a")
		c.wantLog(event.RunSucceeded, "a")
		c.wantLog(event.SchedulerError)
	})
}

func TestALoadThatOutlastsTheLeaseIsNotRepeated(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		slow := c.slowDown()
		a, _ := c.join("a", idle), c.join("b", idle)
		slow.nextCall.Store(int64(time.Minute))
		a.kill()
		c.advance(20 * time.Second)
		c.join("c", idle)
		c.advance(2 * time.Minute)
		c.wantLog(event.SchedulerLeading, "a", "b")
	})
}

func TestJobsRunWhileALargeConfigIsUploaded(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.slowDown()
		a := c.join("a", tick)
		large := store.ConfigFile{Digest: "large", Source: []byte(idle + "\n#" + strings.Repeat("x", 1<<20))}
		a.PublishConfig(large, store.OnChange)
		c.advance(15500 * time.Millisecond)
		c.wantRuns("tick", 15)
		c.advance(5 * time.Second)
		if reply := a.do(model.Command{Verb: model.DoTrigger, Job: "a"}); reply.Refusal != nil {
			c.Errorf("the config is not active: %v", reply.Refusal)
		}
	})
}

func TestLargeInputsAndStateAreSentInBatches(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		const runs, jobs = 40, `{thread_pools: {default: {size: 40}}, jobs: [{name: a, command: x, inputs: [n], overlap: allow}]}`
		slow := c.slowDown()
		c.plugins["a"] = []string{}
		c.takes["a"] = time.Minute
		c.state = json.RawMessage(`{"a":"` + strings.Repeat("x", 300<<10) + `"}`)
		a, _ := c.join("a", jobs), c.join("b", jobs)
		a.do(model.Command{Verb: model.DoStandby})
		for range runs {
			a.do(model.Command{Verb: model.DoTrigger, Job: "a", Inputs: map[string]string{"n": strings.Repeat("<", 500<<10)}})
		}
		a.do(model.Command{Verb: model.DoStart})
		c.advance(2 * time.Minute)
		c.wantRuns("a", runs)
		if left := len(c.records(model.Running)); left > 0 {
			c.Errorf("%d runs have no outcome", left)
		}
		if heartbeat, commit := slow.largestSync.Load()>>20, slow.largestCommit.Load()>>20; heartbeat > 6 || commit > 20 {
			c.Errorf("a heartbeat carried %d MiB, and a commit %d MiB", heartbeat, commit)
		}
	})
}

func TestALargeAnswerIsSentInParts(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		slow := c.slowDown()
		description := strings.Repeat("x", 100<<10)
		jobs := "jobs:\n  - {name: first, command: x, description: &text " + description + "}\n"
		for i := range 99 {
			jobs += fmt.Sprintf("  - {name: job%d, command: x, description: *text}\n", i)
		}
		_, b := c.join("a", jobs), c.join("b", jobs)
		got := b.ask(model.Query{}).Jobs
		if len(got) != 100 || slices.ContainsFunc(got, func(job model.JobView) bool { return job.Description != description }) {
			c.Errorf("the answer has %d jobs, or a wrong one", len(got))
		}
		if size := slow.largestSync.Load() >> 20; size > 6 {
			c.Errorf("a heartbeat carried %d MiB", size)
		}
	})
}
