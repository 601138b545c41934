//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

// unpagedTriggers is how many of a job's added triggers stay in memory.
const unpagedTriggers = 100

// triggerEditor creates, changes and removes added triggers through the API of random nodes, during the faults.
// Each customer has at most one trigger, which is named after the customer.
type triggerEditor struct {
	t     testing.TB
	nodes []*client.Client
	// edits has each customer's edits, in order. Read it only after stop has returned.
	edits    map[string][]triggerEdit
	versions int
	stop     func()
}

type triggerEdit struct {
	// version is an input that no other edit has. It is empty for a removal.
	version string
	// call is from the request until its reply.
	call period
	// acknowledged is false if the call failed. The edit may then be applied at any later time, or never.
	acknowledged bool
}

// isDurable reports whether the edit was acknowledged, and no failover has lost it.
func (e triggerEdit) isDurable(lostCommits []period) bool {
	return e.acknowledged && !slices.ContainsFunc(lostCommits, e.call.overlaps)
}

// startTriggerEditor first adds triggers that do not fire, so that the customers' triggers are paged.
func (c *faultCluster) startTriggerEditor(customers int) *triggerEditor {
	e := &triggerEditor{t: c.t, edits: map[string][]triggerEdit{}}
	for _, n := range c.nodes {
		e.nodes = append(e.nodes, n.api())
	}
	var unpaged client.TriggerBatch
	for i := range unpagedTriggers {
		unpaged.Put = append(unpaged.Put, client.NewTrigger{Job: customersJob, TriggerSpec: client.TriggerSpec{Name: fmt.Sprint("idle", i), At: "+24h"}})
	}
	c.until("the first triggers are added", func() bool {
		_, err := e.nodes[0].EditTriggers(c.t.Context(), unpaged)
		return err == nil
	})
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		// On average, a customer's trigger is edited every 4 seconds.
		for ticks := time.Tick(4 * time.Second / time.Duration(customers)); ctx.Err() == nil; <-ticks {
			e.edit(fmt.Sprint("customer", rand.N(customers)))
		}
	})
	e.stop = func() {
		cancel()
		running.Wait()
	}
	c.t.Cleanup(e.stop)
	return e
}

// edit removes the customer's trigger, or puts a new version. Half of the versions keep the schedule.
func (e *triggerEditor) edit(customer string) {
	ctx, cancel := context.WithTimeout(e.t.Context(), time.Second)
	defer cancel()
	api := e.nodes[rand.N(len(e.nodes))]
	edit := triggerEdit{call: period{from: time.Now()}}
	e.versions++
	put := client.NewTrigger{Job: customersJob, TriggerSpec: client.TriggerSpec{
		Name: customer, Cron: fmt.Sprintf("%d/2 * * * * ?", rand.N(2)), Misfire: "fire-all",
		Inputs: map[string]string{"customer": customer, "version": strconv.Itoa(e.versions)},
	}}
	var err error
	switch rand.N(6) {
	case 0:
		_, err = api.RemoveTrigger(ctx, customersJob, customer)
	case 1:
		_, err = api.EditTriggers(ctx, client.TriggerBatch{Remove: []client.TriggerQuery{{Job: customersJob, Trigger: customer}}})
	case 2, 3:
		edit.version = strconv.Itoa(e.versions)
		_, err = api.AddTrigger(ctx, put)
	default:
		edit.version = strconv.Itoa(e.versions)
		_, err = api.EditTriggers(ctx, client.TriggerBatch{Put: []client.NewTrigger{put}})
	}
	edit.call.until = time.Now()
	refusal, refused := errors.AsType[*client.Error](err)
	edit.acknowledged = err == nil || refused && refusal.Status == http.StatusNotFound
	e.edits[customer] = append(e.edits[customer], edit)
}

// activeVersions returns the versions of the triggers that are certain to exist.
func (e *triggerEditor) activeVersions(lostCommits []period) map[string]bool {
	versions := map[string]bool{}
	for _, edits := range e.edits {
		last := edits[len(edits)-1]
		mayBeUndone := slices.ContainsFunc(edits, func(edit triggerEdit) bool { return !edit.acknowledged })
		if last.version != "" && last.isDurable(lostCommits) && !mayBeUndone {
			versions[last.version] = true
		}
	}
	return versions
}

// endTimes returns when the removal or replacement of each version was acknowledged.
func (e *triggerEditor) endTimes(lostCommits []period) map[string]time.Time {
	endedAt := map[string]time.Time{}
	for _, edits := range e.edits {
		for i, put := range edits {
			later := edits[i+1:]
			end := slices.IndexFunc(later, func(edit triggerEdit) bool { return edit.isDurable(lostCommits) })
			if put.version != "" && put.acknowledged && end >= 0 {
				endedAt[put.version] = later[end].call.until
			}
		}
	}
	return endedAt
}

// verify checks that no version started a run after its removal or replacement was acknowledged.
//
// A frozen node can begin a run long after the leader started it, so the time of the run's entry proves nothing.
// But run ids ascend. A run was started after the acknowledgement if its id is not less than that of a run
// whose scheduled time is after the acknowledgement.
func (e *triggerEditor) verify(entries []witnessEntry, lostCommits []period) {
	e.t.Helper()
	endedAt := e.endTimes(lostCommits)
	entries = slices.Clone(entries)
	slices.SortFunc(entries, func(a, b witnessEntry) int { return strings.Compare(a.Run, b.Run) })
	var latest time.Time
	checked := 0
	for _, said := range entries {
		if said.At.After(latest) {
			latest = said.At
		}
		end, ended := endedAt[said.Version]
		if !ended || said.Step != "begin" {
			continue
		}
		checked++
		if latest.After(end) {
			e.t.Errorf("a trigger started a run after its removal was acknowledged at %s: %+v", end, said)
		}
	}
	if checked == 0 {
		e.t.Error("no added trigger ran and was then removed")
	}
	e.t.Logf("%d edits of added triggers ended %d versions, which had started %d runs", e.versions, len(endedAt), checked)
}
