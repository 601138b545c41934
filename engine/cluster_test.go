package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memcluster"
)

const (
	tick = `jobs: [{name: tick, command: x, cron: "* * * * * ?", overlap: allow}, {name: boot, command: x, at: startup}]`
	// pair fills the leader's one slot, so the second job runs on another node.
	pair = `{thread_pools: {default: {size: 1}}, jobs: [{name: first, command: x, at: +5s}, {name: second, command: x, at: +6s, recover: true}]}`
	idle = `jobs: [{name: a, command: x, inputs: [n]}]`
)

func TestAKilledLeaderIsReplacedWithinItsLease(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		a, _ := c.join("a", tick), c.join("b", tick)
		c.advance(2500 * time.Millisecond)
		a.kill()
		c.advance(11 * time.Second)
		c.wantLog(event.SchedulerLeading, "a", "b")
		c.wantStarts("boot a 0s", "tick a 1s", "tick a 2s", "tick b 12.8s", "tick b 13s")
		if missed := c.records(model.Missed); len(missed) != 1 || missed[0].Count != 9 || missed[0].Reason != event.ReasonDown {
			c.Errorf("missed = %+v", missed)
		}
	})
}

func TestAStoppingLeaderHandsOverAndFinishesItsRuns(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.takes["first"] = 20 * time.Second
		a, b := c.join("a", pair), c.join("b", pair)
		c.advance(5500 * time.Millisecond)
		a.Stop()
		c.advance(time.Second)
		if a.Health().Leading || a.leads.Load() || !b.Health().Leading || !b.leads.Load() {
			c.Error("the lead was not handed over")
		}
		c.must(a.wait())
		c.advance(time.Second)
		c.wantStarts("first a 5s", "second b 6s")
		c.wantLog(event.RunSucceeded, "b", "a")
		if peers := b.Health().Roster.Peers; len(peers) != 1 {
			c.Errorf("peers = %+v", peers)
		}
	})
}

func TestNodesThatStopTogetherLeaveNothingUnrecorded(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.takes["first"], c.takes["second"] = 10*time.Second, 20*time.Second
		a, b := c.join("a", pair), c.join("b", pair)
		c.advance(7 * time.Second)
		a.Stop()
		b.Stop()
		c.must(errors.Join(a.wait(), b.wait()))
		c.wantLog(event.RunSucceeded, "a", "b")
	})
}

func TestStartupAndStandbyBelongToTheCluster(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		const file = `jobs: [{name: boot, command: x, at: startup}]`
		a := c.join("a", file)
		a.do(model.Command{Verb: model.DoStandby})
		b := c.join("b", file)
		a.Stop()
		c.must(a.wait())
		if !b.ask(model.Query{}).Standby {
			c.Error("the standby ended at a takeover")
		}
		b.do(model.Command{Verb: model.DoStart})
		c.advance(time.Second)
		c.wantRuns("boot", 1)

		b.kill()
		c.initialCommands = []model.Command{{Verb: model.DoStandby}}
		next := c.join("c", file)
		c.advance(11 * time.Second)
		c.wantRuns("boot", 1)
		next.do(model.Command{Verb: model.DoStart})
		c.wantRuns("boot", 2)
	})
}

func TestADisconnectedNodeCancelsItsRunsInTime(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.takes["first"], c.takes["second"] = time.Hour, time.Hour
		c.join("a", pair)
		b := c.join("b", pair)
		c.advance(10 * time.Second)
		b.hang(true)
		c.join("c", pair)
		c.advance(41 * time.Second)
		if b.running.Load() != 0 || time.Duration(b.sessionLeft.Load()) != time.Minute {
			c.Errorf("b has %d runs, and its session was last renewed for %d", b.running.Load(), b.sessionLeft.Load())
		}
		c.wantRuns("second", 1)
		c.advance(20 * time.Second)
		c.wantRuns("second", 2)
		b.hang(false)
		c.advance(10 * time.Second)
		if roster := b.Health().Roster; len(roster.Peers) != 3 {
			c.Errorf("b did not come back: %+v", roster)
		}
	})
}

func TestResultsSurviveAStoreOutage(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.takes["first"], c.takes["second"] = 10*time.Second, 10*time.Second
		a, b := c.join("a", pair), c.join("b", pair)
		c.advance(7 * time.Second)
		a.down.Store(true)
		b.down.Store(true)
		c.advance(5 * time.Minute)
		a.down.Store(false)
		c.advance(time.Second)
		b.down.Store(false)
		c.advance(5 * time.Second)
		c.wantLog(event.RunSucceeded, "a", "b")
	})
}

func TestAWrongClockChangesNothing(t *testing.T) {
	for _, skew := range []time.Duration{5 * time.Minute, -5 * time.Minute} {
		inCluster(t, func(c *testCluster) {
			c.skew, c.takes["first"], c.takes["second"] = skew, 3*time.Second, 3*time.Second
			c.join("a", pair)
			c.join("b", pair)
			c.advance(10 * time.Second)
			c.wantStarts("first a 5s", "second b 6s")
			c.wantLog(event.RunSucceeded, "a", "b")
			for _, r := range c.records(model.Succeeded) {
				if !r.StartedAt.Equal(r.ScheduledAt) || r.FinishedAt.Sub(r.StartedAt) != 3*time.Second {
					c.Errorf("record = %+v", r)
				}
			}
		})
	}
}

// suspendingLink suspends the machine for 100 ms during the first commit that has a run.
type suspendingLink struct {
	store.Cluster
	c *testCluster
}

func (l suspendingLink) Decide(ctx context.Context, epoch store.Epoch, d *store.Decision) error {
	if len(memcluster.ChangesOf(d).Runs) > 0 {
		l.c.suspended.Store(int64(100 * time.Millisecond))
	}
	return l.Cluster.Decide(ctx, epoch, d)
}

func TestARateHoldsAfterAShortSuspendOfTheLeader(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.noHints = true
		c.slowLink = func(db store.Cluster) store.Cluster { return suspendingLink{db, c} }
		a := c.join("a", "limits: {api: 1/s}\njobs: [{name: first, command: x, limits: [api]}, {name: second, command: x, limits: [api]}]")
		a.do(model.Command{Verb: model.DoTrigger, Job: "first"}, model.Command{Verb: model.DoTrigger, Job: "second"})
		c.advance(2 * time.Second)
		c.wantStarts("first a 0s", "second a 1s")
	})
}

func TestAFollowerRespondsAsTheLeaderDoes(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		a, b := c.join("a", tick), c.join("b", tick)
		began := time.Now()
		if reply := b.do(model.Command{Verb: model.DoPause, Job: "tock"}); reply.Refusal == nil || reply.Refusal.Kind != model.NotFound {
			c.Errorf("reply = %+v", reply)
		}
		if reply := b.do(model.Command{Verb: model.DoTrigger, Job: "tick", At: began.AddDate(9000, 0, 0)}); reply.Refusal == nil {
			c.Errorf("reply = %+v", reply)
		}
		for _, query := range []model.Query{{Job: "tick"}, {Overview: true}, {}} {
			theirs, own := b.ask(query), a.ask(query)
			got, _ := json.Marshal(theirs)
			want, _ := json.Marshal(own)
			if string(got) != string(want) || query.Job != "" && theirs.Jobs[0].State != nil {
				c.Errorf("answer = %s\nwant %s", got, want)
			}
		}
		if took := time.Since(began); took > 0 {
			c.Errorf("the responses waited %s for a poll", took)
		}

		a.kill()
		if _, err := b.Ask(c.Context(), model.Query{}); !errors.Is(err, engine.ErrNoLeader) {
			c.Errorf("with no leader: %v", err)
		}
		if replies := <-b.Post(model.Command{Verb: model.DoPause, Job: "tick"}); len(replies) != 1 || !replies[0].Changed {
			c.Errorf("a posted command got %+v", replies)
		}
	})
}

func TestAnApplicationsCommandStartsWithinASecondByPollingAlone(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.noHints, c.plugins["a"] = true, []string{}
		c.join("a", idle)
		c.join("b", idle)
		c.advance(time.Second)
		for _, body := range []string{`{"verb": "trigger", "job": "gone"}`, `[`, `{"verb": "trigger", "job": "a", "inputs": {"n": "1"}}`} {
			c.store.Submit([]byte(body))
		}
		c.advance(time.Second)
		c.wantRuns("a", 1)
		c.wantLog(event.RunSucceeded, "b")
		c.wantLog(event.SchedulerWarning, "a")
		c.wantLog(event.SchedulerError, "a")
	})
}

func TestAResultInALongInboxIsRecordedAfterItsNodeLeaves(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.takes["first"], c.takes["second"] = time.Hour, 3*time.Second
		a, b := c.join("a", pair), c.join("b", pair)
		c.advance(7 * time.Second)
		a.down.Store(true)
		for range 2500 {
			c.store.Submit([]byte(`{"verb": "start"}`))
		}
		b.Stop()
		c.must(b.wait())
		a.down.Store(false)
		c.advance(2 * time.Second)
		c.wantLog(event.RunSucceeded, "b")
	})
}

func TestAnOfferedRunStartsWithTheSameDataAsALocalRun(t *testing.T) {
	const file = `{api: {plugins: [exec]}, listeners: [{name: hears, events: [plugin.crashed], command: x}],
  jobs: [{name: a, command: x, triggers: [{at: +5s, data: {dir: /own}}]}]}`
	inCluster(t, func(c *testCluster) {
		c.plugins["a"] = []string{}
		c.join("a", file)
		b := c.join("b", file)
		b.do(model.Command{Verb: model.DoAddJob, NewJob: &config.JobSpec{Name: "added", Plugin: "exec", Data: json.RawMessage(`{"command": "y"}`)}})
		b.do(model.Command{Verb: model.DoTrigger, Job: "added"})
		c.advance(time.Second)
		b.Publish(event.Event{Time: time.Now(), Kind: event.PluginCrashed, Plugin: "p"})
		c.advance(5 * time.Second)
		if len(c.started) != 3 {
			c.Fatalf("starts = %q", c.starts)
		}
		added, heard, timed := c.started[0], c.started[1], c.started[2]
		if added.Data.Fields[0].Value.Text != "y" || heard.Event.Plugin != "p" || timed.Data != timed.Job.Triggers[0].Data || !timed.Leased {
			c.Errorf("starts = %+v", c.started)
		}
	})
}

func TestTheSessionOfAFailedJoinIsNotUsed(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.loseJoin.Store(true)
		a := c.join("a", idle)
		if roster := a.Health().Roster; len(roster.Peers) != 2 || roster.Leader != roster.Self {
			c.Errorf("the session of a failed Join was used: %+v", roster)
		}
	})
}

func TestOnlyTheLeaderReportsFiles(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		const jobs = `jobs: [{name: w, command: x, watch: "in/*"}]`
		a, b := c.join("a", jobs), c.join("b", jobs)
		seen := model.Command{Verb: model.DoReportFiles, Job: "w", Trigger: parse(t, jobs).Jobs[0].Watches[0].Label, Files: []model.SeenFile{{Path: model.Path("f"), Stamp: "1"}}}
		if _, err := b.Do(c.Context(), seen); !errors.Is(err, engine.ErrNoLeader) {
			c.Errorf("a follower's files: %v", err)
		}
		if reply := a.do(seen); !reply.Changed {
			c.Errorf("the leader's files: %+v", reply)
		}
	})
}

func TestRevisions(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		const newer = `jobs: [{name: b, command: x}]`
		has := func(n *clusterNode, want string) {
			c.Helper()
			n.do()
			if got := n.ask(model.Query{}).Jobs; len(got) != 1 || got[0].Key != want {
				c.Errorf("jobs = %+v, want %s", got, want)
			}
		}
		c.join("a", idle)
		b := c.join("b", newer)
		has(b, "b")
		old := c.join("c", idle)
		has(old, "b")
		if roster := old.Health().Roster; roster.Digest != newer || !slices.ContainsFunc(roster.Peers, func(p store.Peer) bool { return p.Digest == idle }) {
			c.Errorf("roster = %+v", roster)
		}
		old.PublishConfig(fileOf(idle), store.Forced)
		has(old, "a")
	})
}

func TestARevisionThatANodeCannotParseGoesToOneThatCan(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.join("a", idle)
		b := c.join("b", idle)
		b.PublishConfig(fileOf(tick+" # not for a"), store.OnChange)
		c.advance(1500 * time.Millisecond)
		c.wantLog(event.ConfigRejected, "a")
		c.wantStarts("tick b 1s")

		b.PublishConfig(fileOf(idle+" # not for a, not for b"), store.OnChange)
		c.advance(time.Second)
		c.wantStarts("tick b 1s", "tick b 2s")
	})
}

func TestANodeDoesNotKeepARevisionThatAFailoverLost(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		a := c.join("a", idle)
		b := c.join("b", idle)
		replica := c.store.Replica()
		a.down.Store(true)
		b.PublishConfig(fileOf(idle), store.Forced)
		c.advance(time.Second)

		// The lost revision has the same digest as the one before it, and its number is used again.
		b.down.Store(true)
		c.store.FailOver(replica)
		b.PublishConfig(fileOf(tick), store.OnChange)
		b.down.Store(false)
		c.advance(10 * time.Second)
		a.down.Store(false)
		c.advance(10 * time.Second)

		a.Stop()
		c.advance(10 * time.Second)
		if got := b.ask(model.Query{}).Jobs; !slices.ContainsFunc(got, func(j model.JobView) bool { return j.Key == "tick" }) {
			c.Errorf("jobs = %+v, want tick", got)
		}
	})
}
