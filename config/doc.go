// Package config turns a jobs file, or a folder of them, into a validated and immutable [Config].
//
// # Loading
//
// [Load] reads the files into a [Source] and parses it. [Parse] needs only the Source, so the last
// good config can be stored, and one node can parse the config of another. The config never
// contains the value of a reference such as ${env:NAME}. References are resolved when they are
// used; see package [data].
//
// # Key tables
//
// Each kind of YAML map has a key table, such as jobKeys. A row gives the key's name, its
// documentation, and a setting: a value that parses the key and remembers its position. The
// parser fills a table from the YAML, and then builds a part of the Config from it. The JSON
// Schema and the reference tables in the manual are generated from the same rows.
//
// Most job keys only set a field of [Job]. They are rows of jobOptions in job.go, which explains
// how to add one.
//
// # Errors, refusals and warnings
//
// Each finding is a [Problem], with a position, a cause and a remedy. There are three levels:
//
//   - An error makes the whole config invalid. Parsing continues, so that users see all errors at once.
//   - A refusal is an error that can appear without an edit, for example after an upgrade or on
//     another machine. The scheduler still starts, and only the affected jobs fail. A reload
//     that adds a refusal is rejected. See [Config.Refusals].
//   - A warning is about something valid that is probably a mistake. See [Config.Warnings].
//
// # Reloading
//
// Each job has a digest of its meaning. [Compare] uses the digests to find the jobs that an edit
// changes. Stores keep them, so the digest of an unchanged job must be the same in every version.
//
// A [Loader] makes a reload of many jobs fast. It divides each list of jobs into parts, and parses
// only the parts whose text has changed. The configs that it returns share the other jobs.
//
// # Jobs and triggers added at run time
//
// [Config.CompileJob] and [Config.CompileTrigger] validate the specs that arrive through the API,
// with the same key tables as the file. The result stays valid across reloads for as long as
// [Config.IsJobCurrent] or [Config.IsTriggerCurrent] returns true.
package config
