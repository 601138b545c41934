// Package store defines the contracts between the engine and its storage.
//
// A [Store] saves what the core decides, and makes no scheduling decisions. An engine uses it in three steps:
//
//  1. Lead starts a new [Epoch]. From then on, a commit from an earlier epoch
//     fails with [ErrFenced], so only one engine can write.
//  2. Load returns the state that the core keeps in memory. Queued requests and
//     history stay in the store, and are read in pages.
//  3. Commit writes one batch of changes in one durable transaction. The engine
//     acts on a decision only after its commit has returned.
//
// A [Cluster] is a store that several nodes share. It adds sessions, the leader's
// lease, messages between nodes, and config revisions.
//
// The implementations are in the packages memory, sqlite and postgres, and package
// backend opens the one that a config selects. Every Store must pass the suite in
// storetest, and every Cluster also the one in clustertest.
package store
