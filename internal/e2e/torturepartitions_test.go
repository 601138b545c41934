//go:build linux

package e2e

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	eachNodeJob  = "nodes-0"
	customersJob = "customers-0"
	// tenants is the number of values in the for_each of the job "tenants-0".
	tenants = 2
)

// partitionedKinds are the torture run's jobs that have partitions. It has one job of each kind.
func partitionedKinds() []jobKind {
	const counter = "alone: true, count: true, lasts: 100ms"
	return []jobKind{
		{name: "tenants", keys: "every: 1s, for_each: {tenant: [acme, globex]}", data: counter, counts: true},
		{name: "nodes", keys: "every: 1s, each_node: true, misfire: fire-all", data: "alone: true", eachNode: true},
		{name: "customers", keys: "inputs: [customer, version], partition_by: customer", data: counter, counts: true, addedTriggers: true},
	}
}

// noteDowntime is called when the fault that began at from is over.
func (c *faultCluster) noteDowntime(from time.Time) {
	for _, n := range c.affected {
		c.downtime[n.name] = append(c.downtime[n.name], period{from, time.Now()})
	}
	c.affected = nil
}

// awaitEveryPartition waits until each job, tenant and node has run again, and so have the given versions of added triggers.
func (c *faultCluster) awaitEveryPartition(versions map[string]bool) {
	c.t.Helper()
	c.awaitDistinct("no job, partition or trigger is stuck", c.jobs+tenants+len(c.nodes)+len(versions), func(said witnessEntry) string {
		if said.Job == customersJob && !versions[said.Version] {
			return ""
		}
		return model.PartitionKey(said.Job, said.Partition)
	})
}

// verifyEachNode checks that each node ran its own partition, at every scheduled time at which no fault affected that node.
// verifyHistories checks that no time ran twice.
func (c *faultCluster) verifyEachNode() {
	c.t.Helper()
	begun := map[string][]witnessEntry{}
	for _, said := range c.readWitnessLog() {
		if said.Job != eachNodeJob || said.Step != "begin" {
			continue
		}
		if said.Partition != said.Node {
			c.t.Errorf("a run of one node's partition began on another node: %+v", said)
		}
		begun[said.Node] = append(begun[said.Node], said)
	}
	for _, n := range c.nodes {
		entries := begun[n.name]
		slices.SortFunc(entries, func(a, b witnessEntry) int { return a.At.Compare(b.At) })
		notRun := 0
		for i := 1; i < len(entries); i++ {
			before, after := entries[i-1], entries[i]
			skipped := int(after.At.Sub(before.At)/time.Second) - 1
			notRun += skipped
			if skipped > 0 && !slices.ContainsFunc(c.downtime[n.name], period{before.At, after.Time}.overlaps) {
				c.t.Errorf("the node %s was live, and did not run %s between %s and %s", n.name, eachNodeJob, before.At, after.At)
			}
		}
		c.t.Logf("the node %s ran %s at %d scheduled times, and was down for %d", n.name, eachNodeJob, len(entries), notRun)
	}
}
