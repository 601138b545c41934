package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// The flow-control windows have fixed sizes, so that gRPC sends no pings to estimate the bandwidth.
// If a run on a Work stream prints faster than the host reads, up to streamWindow bytes are buffered.
const (
	streamWindow = 64 << 10
	connWindow   = 16 << 20
)

// connection is the gRPC connection to a child. go-plugin sets it up.
type connection struct {
	client *goplugin.Client
	runner *childRunner
	socket *socket
	grpc   *grpc.ClientConn
	// socketDir is the socket's folder, or the link to it in Options.CopyDir.
	socketDir string
}

func newConnection(child *child, opts *Options) *connection {
	c := &connection{socket: newSocket()}
	c.runner = &childRunner{child: child, socket: c.socket, closed: make(chan struct{})}
	c.client = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: goplugin.HandshakeConfig{
			ProtocolVersion:  proto.Version,
			MagicCookieKey:   proto.CookieVar,
			MagicCookieValue: proto.CookieValue,
		},
		Plugins:          goplugin.PluginSet{},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		RunnerFunc: func(_ hclog.Logger, cmd *exec.Cmd, socketDir string) (runner.Runner, error) {
			c.runner.env = cmd.Env
			c.socketDir = linkSocketDir(socketDir, opts.CopyDir)
			return c.runner, nil
		},
		SkipHostEnv:         true,
		StartTimeout:        2 * opts.StartTimeout, // Our own timeout has a better message, so it must expire first.
		UnixSocketConfig:    &goplugin.UnixSocketConfig{TempDir: socketParent(opts.CopyDir)},
		Logger:              hclog.New(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard}),
		PluginLogBufferSize: 16, // The buffer is unused, because childRunner gives go-plugin no standard error.
		// A Go plugin without the SDK sends its output through go-plugin's stdio service.
		SyncStdout: writerFunc(child.stdout.forward),
		SyncStderr: child.stderr,
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithContextDialer(c.socket.dial),
			grpc.WithIdleTimeout(0), // An idle connection must stay open, because it cannot be dialled again.
			grpc.WithDisableRetry(),
			grpc.WithStaticStreamWindowSize(streamWindow),
			grpc.WithStaticConnWindowSize(connWindow),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(proto.MaxMessage), grpc.MaxCallSendMsgSize(proto.MaxMessage)),
		},
	})
	return c
}

// connect starts the child and connects to it.
func (c *connection) connect() error {
	client, err := c.client.Client()
	// The socket's folder is not needed any more. Removing it now means that kill -9 cannot leave it behind.
	removeLeftover(c.socketDir)
	if err != nil && c.socketDir == "" {
		return transientError{fmt.Errorf("create a folder for its socket: %w", err)}
	}
	if err != nil {
		return err
	}
	c.grpc = client.(*goplugin.GRPCClient).Conn // AllowedProtocols has only gRPC.
	return nil
}

func (c *connection) describe(ctx context.Context) (*proto.Description, error) {
	description, err := proto.NewPluginClient(c.grpc).Describe(ctx, &proto.DescribeRequest{})
	switch {
	case err == nil:
		return description, nil
	case isClosed(c.socket.lost):
		return nil, errDied
	}
	return nil, fmt.Errorf("its Describe call failed (%s); %s", status.Convert(err).Message(), notAPluginHint)
}

// isResponsive reports whether a health check returns within the timeout. An error reply counts as a response.
func (c *connection) isResponsive(ctx context.Context, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := health.NewHealthClient(c.grpc).Check(ctx, &health.HealthCheckRequest{Service: goplugin.GRPCServiceName})
	return status.Code(err) != codes.DeadlineExceeded
}

// isLost reports whether a stream's error means that the whole connection has ended.
func (c *connection) isLost(streamErr error) bool {
	if errors.Is(streamErr, io.EOF) || status.Code(streamErr) == codes.Unavailable {
		return waitClosed(c.socket.lost, exitTimeout) // gRPC may notice before the socket does.
	}
	return isClosed(c.socket.lost)
}

// close closes the socket and the go-plugin client. Call it only after the child has died, or
// go-plugin's Kill could hang.
func (c *connection) close() {
	c.socket.drainAndClose()
	close(c.runner.closed)
	callWithTimeout(exitTimeout, c.client.Kill)
}

type writerFunc func(chunk []byte)

func (f writerFunc) Write(chunk []byte) (int, error) {
	f(chunk)
	return len(chunk), nil
}
