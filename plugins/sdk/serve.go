package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Fixed flow-control windows spare each run the pings that would size them.
const (
	streamWindow = 256 << 10
	connWindow   = 16 << 20
)

func serve(newJob func() Job) error {
	fd, err := strconv.Atoi(os.Getenv(proto.LifelineVar))
	if err != nil || os.Getenv(proto.CookieVar) != proto.CookieValue {
		return errors.New("this is a Sidereal plugin, which the scheduler starts: " +
			"put it in the plugin folder as sidereal-plugin-NAME, and give a job \"plugin: NAME\"")
	}
	shape, err := shapeOf(newJob())
	if err != nil {
		return fmt.Errorf("cannot describe the job's data: %w", err)
	}
	// Catching these, unlike ignoring them, gives commands the default handling,
	// whatever the engine was started with.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP,
		syscall.SIGPIPE, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)

	proc.ReserveThreads()
	stdout, stderr := os.Stdout, os.Stderr
	s := &server{newJob: newJob, shape: shape, children: &children{temp: proc.Temp(os.Getenv(proto.TempVar))}}
	s.lease = &lease{kill: s.children.exit}
	s.watchLifeline(fd)
	s.settle = sync.OnceFunc(func() {
		// go-plugin has swapped these for a relay, which loses the last words of a process.
		os.Stdout, os.Stderr = stdout, stderr
		for _, name := range proto.StartupVars() {
			os.Unsetenv(name)
		}
	})
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: goplugin.HandshakeConfig{
			ProtocolVersion:  proto.Version,
			MagicCookieKey:   proto.CookieVar,
			MagicCookieValue: proto.CookieValue,
		},
		Plugins: goplugin.PluginSet{"job": s},
		Logger:  hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: stderr, DisableTime: true}),
		GRPCServer: func(opts []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(opts,
				grpc.MaxRecvMsgSize(proto.MaxMessage),
				grpc.MaxSendMsgSize(proto.MaxMessage),
				grpc.StaticStreamWindowSize(streamWindow),
				grpc.StaticConnWindowSize(connWindow),
			)...)
		},
	})
	return errors.New("the plugin's server has stopped")
}

// server is the plugin's side of the protocol.
type server struct {
	proto.UnimplementedPluginServer
	goplugin.NetRPCUnsupportedPlugin

	newJob   func() Job
	shape    *shape
	children *children
	lease    *lease
	// settle undoes what the start did to the process, before any job sees it.
	settle func()
}

func (s *server) GRPCServer(_ *goplugin.GRPCBroker, to *grpc.Server) error {
	proto.RegisterPluginServer(to, s)
	return nil
}

func (*server) GRPCClient(context.Context, *goplugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.ErrUnsupported
}

func (s *server) Describe(context.Context, *proto.DescribeRequest) (*proto.Description, error) {
	s.settle()
	description := &proto.Description{Schema: s.shape.schema, WatchesLifeline: leadsSession(), HoldsLease: true}
	if build, ok := debug.ReadBuildInfo(); ok {
		description.Version = build.Main.Version
	}
	return description, nil
}

func (s *server) Work(work proto.Plugin_WorkServer) error {
	out := &sender{stream: work}
	link, cancel := new(runLink), context.CancelFunc(func() {})
	for {
		message, err := work.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch kind := message.GetKind().(type) {
		case *proto.HostMessage_Start:
			link = &runLink{sender: out, children: s.children, grace: kind.Start.GetCancelGrace().AsDuration(), commandID: kind.Start.GetCommandId()}
			cancel = s.begin(work.Context(), kind.Start, link)
		case *proto.HostMessage_Reply:
			link.calls.deliver(kind.Reply)
		case *proto.HostMessage_Cancel:
			cancel()
		}
	}
}
