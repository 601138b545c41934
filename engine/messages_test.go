package engine_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func TestTheLeaderKeepsItsLeaseDuringABurstOfRequests(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		const requests = 1500
		c.lookUpTakes = 20 * time.Millisecond
		c.join("a", idle)
		c.join("b", idle)
		for i := range requests {
			c.store.Submit(fmt.Appendf(nil, `{"verb": "trigger", "job": "a", "key": "%d", "at": "2001-01-01T00:00:00Z"}`, i))
		}
		c.advance(time.Minute)
		c.wantLog(event.SchedulerLeading, "a")
		if got := len(c.records(model.Queued)); got != requests {
			c.Errorf("%d requests are queued, want %d", got, requests)
		}
	})
}

// deepest is an object that encoding/json reads, but not inside another.
func deepest() json.RawMessage {
	return json.RawMessage(`{"a<b":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + "}")
}

func TestACommandThatTheLeaderCouldNotReadIsRefused(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		_, b := c.join("a", idle), c.join("b", idle)
		replies := b.Post(model.Command{Verb: model.DoAddJob, NewJob: &config.JobSpec{Data: deepest()}})
		c.advance(time.Second)
		if len(replies) != 1 || (<-replies)[0].Refusal == nil {
			c.Error("it was not refused")
		}
		c.wantLog(event.SchedulerError)
	})
}

func TestAnyStatePassesBetweenNodes(t *testing.T) {
	inCluster(t, func(c *testCluster) {
		c.state = deepest()
		c.takes["first"] = time.Hour
		a, _ := c.join("a", pair), c.join("b", pair)
		c.advance(7 * time.Second)
		a.do(model.Command{Verb: model.DoTrigger, Job: "second"})
		c.advance(time.Second)
		c.wantLog(event.RunSucceeded, "b", "b")
		if last := c.started[len(c.started)-1]; string(last.State) != string(c.state) {
			c.Errorf("the next run was given %.20s", last.State)
		}
	})
}
