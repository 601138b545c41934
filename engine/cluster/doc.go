// Package cluster lets several engines share one store. One node, the leader,
// decides what runs. Every node, including the leader, executes runs.
//
// Nodes never connect to each other. They exchange everything through
// [store.Cluster], in the format of package wire, and they schedule by the
// store's clock.
//
// # Sessions
//
// A node joins by creating a session, and renews it with a heartbeat five times
// a second. The leader deletes a session that has been silent for the node
// timeout, and records that session's runs as interrupted. Another node may then
// start those runs again. A run that must not overlap such a later attempt is
// called a leased run. A node that cannot reach the store cancels its leased runs
// after two thirds of the node timeout. This is called self-fencing.
//
// # Election
//
// The leader holds a lease, which its heartbeats renew. Any eligible node may
// take an expired lease. That starts a new epoch, and the store refuses the
// commits of earlier epochs. A term is the period in which one node leads.
//
// # Runs and requests
//
// The leader gives a run to another node with an offer, which it commits together
// with the run's record. The node claims the offer in a heartbeat. The store
// ensures that an offer is either claimed or expires, so an expired offer can
// safely go to another node. If the run counts towards a rate, the node also
// tells the leader when it has started the run.
//
// A follower sends its results and its callers' requests to the leader's inbox.
// The leader deletes an inbox entry in the commit that records the entry's effect.
// Each result has a ticket, which identifies one assignment of a run to a node.
// The leader uses the ticket to ignore a repeated result.
//
// # Config revisions
//
// A node publishes its config file as a numbered revision. Every node parses the
// active revision, and only nodes that use the leader's revision get offers.
//
// # Database failovers
//
// A failover to an asynchronous replica can lose the last commits, including their
// messages, claims and heartbeats. The nodes recover as follows:
//
//  1. Every commit names the commit before it and the server that it is meant for.
//     The store refuses the commit if either differs, so a leader cannot miss a failover.
//  2. A node that finds a different server steps down if it leads. It reports the runs that
//     the store may lack, and then reports the latest commit that it knows.
//  3. Each leader keeps its recent commits in memory, in a journal. A node whose
//     journal has the lost commits replays them.
//  4. A leader is elected once the other nodes have reported or have had time to.
//     If commits may still be missing, the leader treats the store as restored from a backup.
//  5. The leader audits the running records: it asks each node whether it has those runs.
//
// # Use
//
// A [Node] has no goroutine of its own. The engine's loop gives it inputs and calls [Node.Tick].
package cluster
