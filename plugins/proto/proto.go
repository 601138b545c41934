// Package proto is the wire protocol between Sidereal and its plugins, as
// docs/protocol.md describes it. Plugins written in Go use package sdk instead.
package proto

//go:generate sh ../../tools/protoc/generate.sh plugin.proto
//go:generate protoc --python_out=../python/sidereal_plugin --pyi_out=../python/sidereal_plugin plugin.proto

const (
	// Version is the protocol's version in the handshake. Compatible additions do not change it.
	Version = 1

	// CookieVar is set to CookieValue for a plugin, so that it can tell being
	// started by Sidereal from being started by hand. It is not a security measure.
	CookieVar = "SIDEREAL_PLUGIN"
	// CookieValue is the value of CookieVar.
	CookieValue = "job"

	// LifelineVar holds the number of the descriptor that reads end-of-file
	// when the plugin is to exit.
	LifelineVar = "SIDEREAL_LIFELINE_FD"

	// LeaseLine is the format of a renewal on the lifeline, without its newline.
	// The numbers are the fields of a Lease.
	LeaseLine = "lease %d %d"

	// DirVar holds the folder that a drop-in was found in. It runs from a copy.
	DirVar = "SIDEREAL_PLUGIN_DIR"

	// TempVar holds a path prefix. Every file or folder with that prefix is
	// removed when the process has ended.
	TempVar = "SIDEREAL_TEMP_PREFIX"

	// CommandVar marks a command's processes. Its value starts with Start's command_id.
	CommandVar = "SIDEREAL_COMMAND_ID"

	// MaxMessage is the size limit of a message in either direction.
	MaxMessage = 4 << 20

	// MaxBatch is the size limit of a Batch. It has room for a message of the largest size.
	MaxBatch = MaxMessage + FrameOverhead

	// RunWindow is the initial flow-control window of each run on a BatchedWork stream, in bytes.
	RunWindow = 128 << 10

	// FrameOverhead is what a Frame takes from its run's window, in addition to the length of its message.
	FrameOverhead = 64
)

// StartupVars lists the variables that belong to one plugin's start, and that
// no other process should inherit.
func StartupVars() []string {
	return []string{
		CookieVar, LifelineVar, DirVar, TempVar,
		"PLUGIN_MIN_PORT", "PLUGIN_MAX_PORT", "PLUGIN_PROTOCOL_VERSIONS",
		"PLUGIN_UNIX_SOCKET_DIR", "PLUGIN_UNIX_SOCKET_GROUP",
		"PLUGIN_CLIENT_CERT", "PLUGIN_MULTIPLEX_GRPC",
	}
}
