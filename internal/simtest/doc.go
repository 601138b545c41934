// Package simtest is the fault simulator. It runs the engine that ships, with its
// loop, pacing and shutdown, on a virtual clock, and checks that every scheduled
// time is accounted for and that none runs twice.
//
// A seed determines everything that happens in a scenario, so a failure can be
// repeated. Add -timeline to see each fault, start and committed record:
//
//	go test ./internal/simtest -run InACluster -seed 117 -seeds 1 -v -timeline
//
// There are two kinds of scenario:
//
//   - A single engine gets random config edits, crashes, shutdowns, failed commits
//     and clock steps. Its checker sees every commit.
//   - Three nodes of a cluster are killed, paused, disconnected and restarted, and
//     their store has slow commits, slow links and failovers that lose commits.
//     Its checker compares the history with what the simulated jobs did.
//
// Both have partitions, joins and added triggers, with paging limits so low that a few rows
// are paged. One in 20 of the single engine's scenarios has no faults and more work than
// slots, and checks that no job or partition starves.
//
// Neither checker looks inside the engine. To show that they can fail, a test
// plants bugs in the real source and expects each to be caught.
package simtest
