package pluginhost

import (
	"context"
	"io"
	"strconv"
	"strings"
)

// childRunner implements go-plugin's runner.Runner for a child. It gives go-plugin the validated
// handshake and no other output, because go-plugin's own readers are unreliable. They stop at a long
// line, panic on some JSON, and wait for pipes that a grandchild may never close.
type childRunner struct {
	child     *child
	socket    *socket
	env       []string
	handshake string
	closed    chan struct{} // Closed when the connection is closed.
}

func (r *childRunner) Start(ctx context.Context) (err error) {
	if err := r.child.start(r.env); err != nil {
		return err
	}
	r.handshake, err = r.child.waitForHandshake(ctx)
	return err
}

func (r *childRunner) Stdout() io.ReadCloser { return io.NopCloser(strings.NewReader(r.handshake)) }
func (r *childRunner) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

func (r *childRunner) Wait(context.Context) error {
	<-r.closed
	return nil
}

func (r *childRunner) Kill(context.Context) error {
	r.child.kill()
	return nil
}

func (r *childRunner) PluginToHost(network, address string) (string, string, error) {
	r.socket.path = address
	return network, address, nil
}

func (r *childRunner) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

func (r *childRunner) Name() string                    { return r.child.program.path }
func (r *childRunner) ID() string                      { return strconv.Itoa(r.child.pid) }
func (r *childRunner) Diagnose(context.Context) string { return "" }
