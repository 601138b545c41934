package pluginhost

import (
	"context"
	"fmt"
	"path/filepath"

	"google.golang.org/grpc"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
)

// Raw is a plugin's process, started as any drop-in is and then left
// unsupervised, for a caller that speaks the protocol itself.
type Raw struct {
	// Conn is its one connection.
	Conn grpc.ClientConnInterface

	process *process
}

// Launch starts the executable at path, whatever its name, and takes its
// handshake. Close the Raw before the Host.
func (h *Host) Launch(ctx context.Context, path string) (*Raw, error) {
	file, err := stampAt(path)
	if err != nil {
		return nil, err
	}
	p := &Plugin{Name: filepath.Base(path), Withheld: h.withheldNames(), host: h}
	p.program, err = file.program(h.opts.CopyDir, h.seed)
	if err != nil {
		return nil, err
	}
	pr := &process{plugin: p, opts: &h.opts, ctx: ctx}
	if err := pr.start(func(context.Context) error { return nil }); err != nil {
		return nil, pr.autopsy(err, false)
	}
	return &Raw{Conn: pr.link.conn, process: pr}, nil
}

// CutLifeline asks the process to exit.
func (r *Raw) CutLifeline() { r.process.child.cutLifeline() }

// Exited is closed once the process has exited.
func (r *Raw) Exited() <-chan struct{} { return r.process.child.exited }

// Explain replaces the error of a call with how the process ended, if it has.
func (r *Raw) Explain(err error) error {
	if !isClosed(r.process.link.socket.lost) || !await(r.Exited(), exitWait) {
		return err
	}
	return r.process.withLastLines(fmt.Errorf("it died (%s)", r.process.child.ending))
}

// EndGroup kills a process group that the plugin has reported.
func (r *Raw) EndGroup(id int32) {
	if group := proc.Group(id); r.process.child.mayHaveStarted(group) {
		group.End()
	}
}

// Close leaves nothing of the process.
func (r *Raw) Close() { r.process.end(false) }
