// Package model holds the types that the core, the stores, the workers and the API share.
//
//   - Stored data: [Run] is a history record. [Position] is a trigger's place on its schedule. [JobRecord] is a
//     job's stored data. [Ledger] is the scheduler's own state. They are loaded as a [Snapshot] and committed as [Changes].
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
