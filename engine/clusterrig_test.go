package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/cluster"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memcluster"
)

// testCluster is several real engines on one store, on synctest's virtual clock.
type testCluster struct {
	*testing.T
	store *memcluster.Store
	began time.Time
	// A test sets these before the nodes join.
	takes           map[string]time.Duration
	plugins         map[string][]string
	initialCommands []model.Command
	skew            time.Duration
	noHints         bool
	// state is the job state that every run returns.
	state       json.RawMessage
	lookUpTakes time.Duration
	// slowLink wraps each node's connection to the store. It may be nil.
	slowLink func(store.Cluster) store.Cluster
	// loseJoin loses the reply to the next Join.
	loseJoin atomic.Bool
	// suspended is a duration that has passed on the wall clocks and the store's clock, but not in the nodes' uptime.
	suspended atomic.Int64

	mu      sync.Mutex
	starts  []string
	started []model.Start
	log     map[event.Kind][]string // The nodes that events name.
}

func inCluster(t *testing.T, test func(*testCluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &testCluster{
			T: t, began: time.Now(),
			takes: map[string]time.Duration{}, plugins: map[string][]string{}, log: map[event.Kind][]string{},
		}
		c.store = memcluster.New(c.now)
		test(c)
	})
}

func (c *testCluster) now() time.Time { return time.Now().Add(time.Duration(c.suspended.Load())) }

// clusterNode is an engine, with its runner and its connection to the store.
type clusterNode struct {
	*engine.Engine
	c      *testCluster
	runner testRunner
	kill   func()
	wait   func() error

	// down makes its heartbeats fail. hangs makes them block first.
	down, hangs, leads   atomic.Bool
	running, sessionLeft atomic.Int64
}

func fileOf(yaml string) store.ConfigFile {
	return store.ConfigFile{Digest: yaml, Source: []byte(yaml)}
}

func (c *testCluster) join(name, yaml string) *clusterNode {
	n := &clusterNode{c: c, runner: testRunner{takes: c.takes, cancels: map[event.RunID]chan event.Reason{}}}
	n.Engine = engine.New(engine.Options{Node: name, Events: c, Clock: func() time.Time { return c.now().Add(c.skew) }})
	membership := cluster.Membership{
		File: fileOf(yaml), Config: parse(c.T, yaml), InitialCommands: c.initialCommands, LeaderLease: 10 * time.Second, NodeTimeout: time.Minute,
		Prepare: func(_ context.Context, revision store.Revision) (*config.Config, error) {
			if strings.Contains(revision.Digest, "not for "+name) {
				return nil, errors.New("unknown key")
			}
			return parse(c.T, string(revision.Source)), nil
		},
		Plugins: func() []string { return c.plugins[name] },
		Renewed: func(left time.Duration) { n.sessionLeft.Store(int64(left)) },
		Leading: n.leads.Store,
	}
	ctx, cancel := context.WithCancel(c.Context())
	done := make(chan error)
	var store store.Cluster = link{c.store, n}
	if c.slowLink != nil {
		store = c.slowLink(store)
	}
	go func() { done <- n.RunCluster(ctx, store, n, membership) }()
	n.wait = sync.OnceValue(func() error { return <-done })
	n.kill = func() { cancel(); _ = n.wait() }
	c.Cleanup(n.kill)
	synctest.Wait()
	if !n.Health().Leading {
		c.advance(200 * time.Millisecond) // Until the others' next heartbeat.
		c.advance(200 * time.Millisecond)
	}
	return n
}

func (n *clusterNode) hang(on bool) {
	n.down.Store(on)
	n.hangs.Store(on)
}

func (n *clusterNode) Start(start model.Start, to engine.Reporter) {
	c := n.c
	c.mu.Lock()
	defer c.mu.Unlock()
	c.starts, c.started = append(c.starts, fmt.Sprint(start.Job.Key, " ", n.Node, " ", time.Since(c.began))), append(c.started, start)
	n.running.Add(1)
	n.runner.Start(start, reporter{to, n})
}

func (n *clusterNode) Cancel(run event.RunID, reason event.Reason) { n.runner.Cancel(run, reason) }

type reporter struct {
	engine.Reporter
	n *clusterNode
}

func (r reporter) Done(result model.Result) {
	r.n.running.Add(-1)
	result.FinishedAt, result.State = r.n.Clock(), r.n.c.state
	r.Reporter.Done(result)
}

func (n *clusterNode) do(commands ...model.Command) (first model.Reply) {
	n.c.Helper()
	replies, err := n.Do(n.c.Context(), commands...)
	n.c.must(err)
	synctest.Wait()
	if len(commands) > 0 {
		first = replies[0]
	}
	return first
}

func (n *clusterNode) ask(query model.Query) model.Answer {
	n.c.Helper()
	answer, err := n.Ask(n.c.Context(), query)
	n.c.must(err)
	return answer
}

type link struct {
	store.Cluster
	n *clusterNode
}

func (l link) Sync(ctx context.Context, r *store.Heartbeat) (*store.ClusterView, error) {
	for l.n.hangs.Load() && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
	if l.n.down.Load() {
		return nil, errDown
	}
	view, err := l.Cluster.Sync(ctx, r)
	if r.Join && l.n.c.loseJoin.Swap(false) {
		return nil, errDown
	}
	return view, err
}

func (l link) Keyed(ctx context.Context, keys ...store.JobKey) ([]model.Run, error) {
	time.Sleep(l.n.c.lookUpTakes)
	return l.Cluster.Keyed(ctx, keys...)
}

func (l link) Listen(ctx context.Context, notify func(store.Hint)) {
	if !l.n.c.noHints {
		l.Cluster.Listen(ctx, notify)
	}
}

func (c *testCluster) Publish(events ...event.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range events {
		c.log[e.Kind] = append(c.log[e.Kind], e.Node)
	}
}

func (c *testCluster) advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (c *testCluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *testCluster) wantLog(kind event.Kind, nodes ...string) {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.log[kind], nodes) {
		c.Errorf("%s came for %q, want %q", kind, c.log[kind], nodes)
	}
}

func (c *testCluster) wantStarts(want ...string) {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.starts, want) {
		c.Errorf("starts = %q, want %q", c.starts, want)
	}
}

func (c *testCluster) wantRuns(job string, want int) {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if got := slices.DeleteFunc(slices.Clone(c.started), func(s model.Start) bool { return s.Job.Key != job }); len(got) != want {
		c.Errorf("starts = %q, want %d of %s", c.starts, want, job)
	}
}

func (c *testCluster) records(status model.Status) []model.Run {
	records, err := c.store.Runs(c.Context(), store.RunFilter{Status: status})
	c.must(err)
	return records
}
