package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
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

const (
	// Fixed flow-control windows spare each run the pings that would size them.
	// Each run that floods its output has up to streamWindow of it waiting in memory.
	streamWindow = 64 << 10
	connWindow   = 16 << 20
)

// link is the gRPC connection to a child, made by go-plugin.
type link struct {
	client *goplugin.Client
	runner *childRunner
	socket *socket
	conn   *grpc.ClientConn
	// socketDir is the socket's folder, or a link to it, in the private folder.
	socketDir string

	mu   sync.Mutex
	idle []*stream
}

// stream carries one run at a time.
type stream struct {
	proto.Plugin_WorkClient
	close   context.CancelFunc
	sending sync.Mutex // A Cancel comes from another goroutine than a Reply.
}

func (s *stream) send(message *proto.HostMessage) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.Send(message)
}

func newLink(c *child, opts *Options) *link {
	l := &link{socket: newSocket()}
	l.runner = &childRunner{child: c, socket: l.socket, released: make(chan struct{})}
	l.client = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: goplugin.HandshakeConfig{
			ProtocolVersion:  proto.Version,
			MagicCookieKey:   proto.CookieVar,
			MagicCookieValue: proto.CookieValue,
		},
		Plugins:          goplugin.PluginSet{},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		RunnerFunc: func(_ hclog.Logger, cmd *exec.Cmd, socketDir string) (runner.Runner, error) {
			l.runner.env, l.socketDir = cmd.Env, noteSocketDir(socketDir, opts.CopyDir)
			return l.runner, nil
		},
		SkipHostEnv:         true,
		StartTimeout:        2 * opts.StartTimeout, // Ours, which explains itself, comes first.
		UnixSocketConfig:    &goplugin.UnixSocketConfig{TempDir: socketBase(opts.CopyDir)},
		Logger:              hclog.New(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard}),
		PluginLogBufferSize: 16, // It reads no standard error: the child does.
		// A Go plugin without the SDK sends its prints by go-plugin's stdio service.
		SyncStdout: writerFunc(c.stdout.pass),
		SyncStderr: c.stderr,
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithContextDialer(l.socket.dial),
			grpc.WithIdleTimeout(0), // There is no second connection.
			grpc.WithDisableRetry(),
			grpc.WithStaticStreamWindowSize(streamWindow),
			grpc.WithStaticConnWindowSize(connWindow),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(proto.MaxMessage), grpc.MaxCallSendMsgSize(proto.MaxMessage)),
		},
	})
	return l
}

// connect starts the child and connects to it.
func (l *link) connect() error {
	// Once connected the socket's folder is not needed, so not even kill -9 leaves it behind.
	defer func() { removeLeftover(l.socketDir) }()
	client, err := l.client.Client()
	if err != nil {
		if l.socketDir == "" {
			return passing{fmt.Errorf("make a folder for its socket: %w", err)}
		}
		return err
	}
	grpcClient, ok := client.(*goplugin.GRPCClient)
	if !ok {
		return errors.New("it does not speak gRPC")
	}
	l.conn = grpcClient.Conn
	return nil
}

func (l *link) describe(ctx context.Context) (*proto.Description, error) {
	description, err := proto.NewPluginClient(l.conn).Describe(ctx, &proto.DescribeRequest{})
	switch {
	case err == nil:
		return description, nil
	case isClosed(l.socket.lost):
		return nil, errDied
	}
	return nil, fmt.Errorf("its Describe call failed (%s); %s", status.Convert(err).Message(), notAPlugin)
}

// answers reports whether a health check ends, in any way, before its deadline.
func (l *link) answers(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, err := health.NewHealthClient(l.conn).Check(ctx, &health.HealthCheckRequest{Service: goplugin.GRPCServiceName})
	return status.Code(err) != codes.DeadlineExceeded
}

// take returns an idle stream, or a new one.
func (l *link) take() (*stream, error) {
	l.mu.Lock()
	if last := len(l.idle) - 1; last >= 0 {
		s := l.idle[last]
		l.idle = l.idle[:last]
		l.mu.Unlock()
		return s, nil
	}
	l.mu.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	work, err := proto.NewPluginClient(l.conn).Work(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	return &stream{Plugin_WorkClient: work, close: cancel}, nil
}

func (l *link) put(s *stream) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = append(l.idle, s)
}

// close needs the child to be dead, or go-plugin's Kill could hang.
func (l *link) close() {
	l.socket.finish()
	close(l.runner.released)
	within(exitWait, l.client.Kill)
}

type writerFunc func(chunk []byte)

func (f writerFunc) Write(chunk []byte) (int, error) {
	f(chunk)
	return len(chunk), nil
}
