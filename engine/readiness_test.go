package engine_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/cluster"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const fetching = `
jobs:
  - {name: fetch, plugin: http, data: {url: "http://localhost"}, every: 1s}
  - {name: manual, command: x}
`

// reportingNode can be given faults that leave its heartbeats working.
type reportingNode struct {
	*clusterNode
	claimsNothing, losesElections atomic.Bool
}

type faultyLink struct {
	link
	node *reportingNode
}

func (l faultyLink) Sync(ctx context.Context, r *store.Heartbeat) (*store.ClusterView, error) {
	r.Claim = r.Claim && !l.node.claimsNothing.Load()
	return l.link.Sync(ctx, r)
}

func (l faultyLink) Elect(ctx context.Context, session model.Session, lease time.Duration) (store.Epoch, error) {
	if l.node.losesElections.Load() {
		time.Sleep(100 * time.Millisecond) // The node tries again at once, so virtual time must pass.
		return 0, store.ErrFenced
	}
	return l.link.Elect(ctx, session, lease)
}

func (c *testCluster) joinReporting(name, yaml string) *reportingNode {
	cfg := parse(c.T, yaml)
	n := &reportingNode{clusterNode: &clusterNode{
		Engine: engine.New(engine.Options{Node: name, Events: c, Clock: time.Now}),
		c:      c, runner: testRunner{takes: c.takes, cancels: map[event.RunID]chan event.Reason{}},
	}}
	membership := cluster.Membership{
		File: fileOf(yaml), Config: cfg, LeaderLease: 10 * time.Second, NodeTimeout: time.Minute,
		Prepare: func(context.Context, store.Revision) (*config.Config, error) { return cfg, nil },
		Plugins: func() []string { return c.plugins[name] }, Renewed: func(time.Duration) {}, Leading: n.leads.Store,
	}
	ctx, cancel := context.WithCancel(c.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = n.RunCluster(ctx, faultyLink{link{c.store, n.clusterNode}, n}, n, membership) })
	n.kill = func() { cancel(); running.Wait() }
	c.Cleanup(n.kill)
	c.advance(400 * time.Millisecond)
	return n
}

func (n *reportingNode) wantBlocked(cause string, othersRun bool) {
	n.c.Helper()
	got := n.Health().Readiness
	if (got.Blocked == "") != (cause == "") || !strings.Contains(got.Blocked, cause) || got.OthersRun != othersRun {
		n.c.Errorf("%s has %+v, want %q with OthersRun %t", n.Node, got, cause, othersRun)
	}
}

func TestEveryNodeReportsAPluginThatNoNodeHas(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.plugins["a"] = []string{"exec"}
		c.plugins["b"] = []string{"exec"}
		a, b := c.joinReporting("a", fetching), c.joinReporting("b", fetching)
		c.advance(3 * time.Second)
		a.wantBlocked("", false)
		c.advance(10 * time.Second)
		a.wantBlocked(`plugin "http"`, false)
		b.wantBlocked(`plugin "http"`, false)

		a.do(model.Command{Verb: model.DoTrigger, Job: "manual"})
		c.advance(3 * time.Second)
		b.wantBlocked(`plugin "http"`, true)

		// A node that brings the plugin is ready, so that its rollout goes on.
		fixed := c.joinReporting("c", fetching)
		c.advance(3 * time.Second)
		for _, n := range []*reportingNode{a, b, fixed} {
			n.wantBlocked("", false)
		}
	})
}

func TestRunsThatWaitByDesignAreNotReportedAsBlocked(t *testing.T) {
	const busy = `
thread_pools: {default: {size: 1}}
jobs:
  - {name: long, command: x, every: 1s, overlap: wait}
  - {name: waits, command: x, every: 1s}
`
	for name, test := range map[string]struct {
		jobs     string
		plugins  []string
		commands []model.Command
	}{
		"pause":                   {fetching, []string{"exec"}, []model.Command{{Verb: model.DoPause, Job: "fetch"}}},
		"standby":                 {fetching, []string{"exec"}, []model.Command{{Verb: model.DoStandby}}},
		"wait_for":                {fetching, []string{}, nil},
		"overlap and a full pool": {busy, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *testCluster) {
				c.plugins["a"] = test.plugins
				c.takes["long"] = time.Hour
				a := c.joinReporting("a", test.jobs)
				a.do(test.commands...)
				c.advance(time.Minute)
				a.wantBlocked("", false)
			})
		})
	}
}

func TestAFailoverAndARollingRestartStayReady(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		a, b := c.joinReporting("a", fetching), c.joinReporting("b", fetching)
		staysReady := func(n *reportingNode) {
			for range 150 {
				c.advance(200 * time.Millisecond)
				n.wantBlocked("", false)
			}
		}
		a.kill()
		staysReady(b)
		next := c.joinReporting("c", fetching)
		b.Stop()
		staysReady(next)
	})
}

func TestOffersThatKeepExpiringAreReported(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.plugins["a"] = []string{"exec"}
		a, b := c.joinReporting("a", fetching), c.joinReporting("b", fetching)
		b.claimsNothing.Store(true)
		c.advance(time.Minute)
		if got := a.Health().Readiness; got.Blocked == "" || got.OthersRun {
			t.Errorf("the leader has %+v", got)
		}
		b.claimsNothing.Store(false)
		c.advance(time.Minute)
		a.wantBlocked("", false)
	})
}

func TestAClusterWithNoLeaderIsReported(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		a, b := c.joinReporting("a", fetching), c.joinReporting("b", fetching)
		b.losesElections.Store(true)
		a.kill()
		c.advance(25 * time.Second)
		b.wantBlocked("no leader", false)
		b.losesElections.Store(false)
		c.advance(3 * time.Second)
		b.wantBlocked("", false)
	})
}

func TestABrokenPluginGetsRunsOnlyIfItWorksNowhere(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.plugins["a"] = []string{"exec", "http"}
		a, b := c.joinReporting("a", fetching), c.joinReporting("b", fetching)
		a.SetBrokenPlugins([]string{"http"})
		nodesOfRuns := func() (nodes string) {
			c.advance(time.Second)
			c.mu.Lock()
			c.started = nil
			c.mu.Unlock()
			c.advance(3 * time.Second)
			c.mu.Lock()
			defer c.mu.Unlock()
			for i := range c.started {
				nodes += c.started[i].Node
			}
			return nodes
		}
		if got := nodesOfRuns(); got != "bbb" {
			t.Errorf("the runs went to %q", got)
		}
		b.Stop()
		if got := nodesOfRuns(); got != "aaa" {
			t.Errorf("with no working copy, the runs went to %q", got)
		}
	})
}
