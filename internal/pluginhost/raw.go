package pluginhost

import (
	"context"
	"fmt"
	"path/filepath"

	"google.golang.org/grpc"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
)

// Raw is an unsupervised plugin process, for a caller that uses the protocol directly.
type Raw struct {
	// Conn is the only connection to the process.
	Conn grpc.ClientConnInterface

	process *process
}

// Launch starts the executable at path in the same way as a drop-in, and reads its handshake. The
// file may have any name. Close the Raw before closing the Host.
func (h *Host) Launch(ctx context.Context, path string) (*Raw, error) {
	file, err := statFile(path)
	if err != nil {
		return nil, err
	}
	p, err := h.newPlugin(filepath.Base(path), file)
	if err != nil {
		return nil, err
	}
	pr := &process{plugin: p, opts: &h.opts, ctx: ctx}
	if err := pr.start(func(context.Context) error { return nil }); err != nil {
		return nil, pr.diagnoseExit(err, false)
	}
	return &Raw{Conn: pr.conn.grpc, process: pr}, nil
}

// CloseLifeline asks the process to exit.
func (r *Raw) CloseLifeline() { r.process.child.closeLifeline() }

// Exited is closed when the process has exited.
func (r *Raw) Exited() <-chan struct{} { return r.process.child.exited }

// Explain improves the error of a failed gRPC call. If the process has died, it returns an error
// that says how. Otherwise it returns err unchanged.
func (r *Raw) Explain(err error) error {
	if !isClosed(r.process.conn.socket.lost) || !waitClosed(r.Exited(), exitTimeout) {
		return err
	}
	return r.process.withStderr(fmt.Errorf("it died (%s)", r.process.child.exitStatus))
}

// KillGroup kills a process group that the plugin has reported.
func (r *Raw) KillGroup(id int32) {
	if group := proc.Group(id); r.process.child.isValidGroup(group) {
		proc.NewTree(group).KillOrGiveUp()
	}
}

// Close kills the process and its descendants.
func (r *Raw) Close() { r.process.cleanUp() }
