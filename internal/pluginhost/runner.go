package pluginhost

import (
	"context"
	"io"
	"strconv"
	"strings"
)

// childRunner presents a child to go-plugin, which gets to see nothing of its
// output but a checked handshake. Its own readers stop at a long line, panic at
// some JSON, and wait for pipes that a grandchild may hold for ever.
type childRunner struct {
	child     *child
	socket    *socket
	env       []string
	handshake string
	released  chan struct{} // Closed when the link is.
}

func (r *childRunner) Start(ctx context.Context) (err error) {
	if err := r.child.start(r.env); err != nil {
		return err
	}
	r.handshake, err = r.child.awaitHandshake(ctx)
	return err
}

func (r *childRunner) Stdout() io.ReadCloser { return io.NopCloser(strings.NewReader(r.handshake)) }
func (r *childRunner) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

func (r *childRunner) Wait(context.Context) error {
	<-r.released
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
