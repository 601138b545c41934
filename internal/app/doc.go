// Package app assembles a running scheduler from its parts: the state folder, the
// store, the plugin host, the worker, the engine and the API. It keeps them up to
// date as the config and the plugin folder change. It holds no scheduling rule.
//
// # Start-up
//
// [Run] locks the state folder, chooses a config, opens the store, and then runs
// the engine with the API and the watchers beside it. If the config file has
// errors, Run uses the last good config, of which the state folder has a copy.
//
// # Configs
//
// A node has two configs:
//
//   - The local config is the last valid content of its own file. It supplies the
//     settings of this process, such as the API's address and tokens.
//   - The active config is the one whose jobs the node runs.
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
// A config and the plugins must stay compatible, and a deployment may change both,
// in either order. So a new plugin version stays a candidate until it accepts the
// data of the active config or of a new one. A new config is activated together
// with the candidates that accept it. A rejected file is validated again when the
// plugins change, and a rejected candidate when the config changes.
//
// # The state folder
//
// The state folder holds the lock, the SQLite store, the API's socket, the plugins'
// copies and the last good config. Other programs may delete or replace it while
// the engine runs. stateGuard restores it, and allows no commit without the lock.
//
// # Other commands
//
// [Check], [OpenHistory], [BackUp], [MarkRestored], [CopyStore] and [Migrate] work
// on a config or its store without a running engine.
package app
