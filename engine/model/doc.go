// Package model holds the types that the core, the stores, the workers and the API share.
//
//   - Stored data: [Run] is a history record, [Position] a trigger's place on its schedule, [JobRecord] what is
//     remembered of a job, and [Ledger] the scheduler's own state. [Snapshot] loads them, and [Changes] commits them.
//   - Work: the core sends a [Start] or a [Cancel] to a node, which answers with a [Result].
//   - Changes at run time: a [Command] gets a [Reply].
//   - Reads: a [Query] gets an [Answer], which holds views.
//
// JSON tags on stored types are a storage format, and must not change. Times are in
// UTC and in whole milliseconds. The scheduling rules are in package core, not here.
package model

import "time"

// FromMillis returns the time for a count of Unix milliseconds, in UTC.
func FromMillis(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
