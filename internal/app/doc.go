// Package app assembles a running scheduler from its parts: the state folder, the
// store, the plugin host, the worker, the engine and the API. It keeps them up to
// date as the config and the plugin folder change. It contains no scheduling rules.
//
// # Start-up
//
// [Run] locks the state folder, chooses a config, opens the store, and then runs
// the engine with the API and the watchers beside it. If the config file has
// errors, Run uses the last good config, which is saved in the state folder.
//
// # Configs
//
// A node has two configs:
//
//   - The local config is the last valid content of its own file. It supplies the
//     settings of this process, such as the API's address and tokens.
//   - The active config defines the jobs that the node runs.
//
// On a single node they are the same. In a cluster, a node publishes its local
// config to the store as a revision. Every node then validates the latest
// revision, whichever node it came from, and makes it the active config.
//
// # Reloads
//
// A reload first validates the new file: its syntax, its jobs' data against the
// plugins' schemas, and its effect on the jobs, triggers and queued requests that
// were added at run time. If there is any problem, the whole file is rejected and
// nothing changes. Validation holds no lock that a run needs.
//
// A config and the plugins must stay compatible, and a deployment may change both, in either order.
// So a new plugin version is not used at once. It stays a candidate until its schema accepts the job
// data of the active config or of a new config. A new config is activated together with the
// candidates that accept its data. A rejected file is validated again when the plugins change. A
// rejected candidate is validated again when the config changes.
//
// # The state folder
//
// The state folder holds the lock, the SQLite store, the API's socket, the plugins' copies and the
// last good config. Other programs may delete or replace the folder while the engine runs.
// stateGuard then creates the folder and its files again, and allows no commit until the folder is
// locked again.
//
// # Other commands
//
// [Check], [OpenHistory], [BackUp], [MarkRestored], [CopyStore] and [Migrate] work
// on a config or its store without a running engine.
package app
