// Package service implements the operations that users call: listings, history,
// explanations, backfill and the other changes. The HTTP server, the CLI and the
// metrics all use it, so that they give the same answers. It takes and returns the
// types of package client.
//
// It has two sources. The scheduler knows the current state, and applies commands.
// In a cluster it forwards both to the leader. The store has the history. A
// [Service] needs both, and a [History] can also work from the store alone.
//
// The scheduler answers queries inside its scheduling loop, where slow work would
// delay every job. So all slow work happens here, on the caller's goroutine: reading
// history, planning a backfill, wording an explanation, and suggesting a spelling.
//
// A Service has no state of its own. Anything that must hold across the nodes of a
// cluster is checked by the leader.
//
// A request's context may have a [Caller]. The Service reaches both sources only through
// wrappers that name the caller in each command and limit it to the jobs in its scope.
//
// [APIError] gives each error of this package its HTTP status.
package service
