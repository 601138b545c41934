// Package pluginhost finds, starts, supervises and replaces plugin processes.
//
// # Plugins and versions
//
// A plugin is either a built-in, which this program serves when it is started
// with "serve-plugin NAME", or a drop-in: an executable named
// sidereal-plugin-NAME in the plugin folder. A drop-in runs from a private
// copy, so its file can be overwritten or deleted at any time.
//
// To load a plugin is to copy its file, start it, and ask it for its version and
// schema. The result is a [Plugin], which stands for one version. A [Host] has
// at most one active version for each name, and sends new runs to that version.
//
// A plugin may have several job types, each with its own schema. A job selects one
// as NAME/TYPE. The types of a plugin share its version and its process.
//
// The first version of a plugin becomes active as soon as it is loaded. A later
// version is a candidate. The caller gets it from [Host.Candidates], validates
// the jobs' data against its schema, and then calls [Host.Activate] or
// [Host.Reject]. Runs that are in progress finish on the old version.
// [Host.Watch] loads files as they appear or change.
//
// # Processes
//
// A Plugin has one current process, which serves all of its new runs. The process is started on
// demand. After a crash, a new process starts after a backoff. Three types represent a plugin process:
//
//   - process is the supervisor. It handles start, health checks and stop.
//   - child is the operating system's process, with its pipes.
//   - connection is the gRPC connection, which go-plugin sets up.
//
// # Runs
//
// [Plugin.Run] sends a Start message and handles the plugin's messages until the result arrives. It
// sends the Start again only if it is certain that no part of the first Start reached a process, so
// no run is started twice.
//
// A run uses one of two transports. If the plugin serves BatchedWork, all runs share one gRPC stream;
// see package multiplex. Otherwise each run in progress has its own Work stream.
//
// # Cleanup
//
// No process may outlive its run or the engine, even after kill -9:
//
//   - The lifeline is a pipe that the plugin reads. The plugin exits when the pipe closes.
//   - A plugin reports each process group that a run starts. The host kills the
//     groups that remain when the run ends.
//   - On Linux, the kernel signals those groups if the host dies. See package proc.
//   - In a cluster, a lease ends runs on a node that is frozen or cannot reach the
//     store. See [Host.Lease].
//
// docs/protocol.md describes the protocol from the plugin's side.
package pluginhost
