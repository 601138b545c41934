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

	"github.com/sidereal-scheduler/sidereal/internal/multiplex"
	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// With fixed flow-control windows, gRPC sends no pings to estimate the bandwidth.
const (
	streamWindow = 256 << 10
	connWindow   = 16 << 20
)

// serve returns only if the plugin cannot start or its server stops. A plugin
// without job types has one JobType, whose name is empty.
func serve(types []JobType) error {
	fd, err := strconv.Atoi(os.Getenv(proto.LifelineVar))
	if err != nil || os.Getenv(proto.CookieVar) != proto.CookieValue {
		return errors.New("this is a Sidereal plugin, which the scheduler starts: " +
			"put it in the plugin folder as sidereal-plugin-NAME, and give a job \"plugin: NAME\"")
	}
	served, err := describeTypes(types)
	if err != nil {
		return err
	}
	// Catch these signals instead of ignoring them. Commands then get the default
	// handling, even if the engine was started with the signals ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP,
		syscall.SIGPIPE, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)

	proc.ReserveThreads()
	stdout, stderr := os.Stdout, os.Stderr
	s := &server{types: served, children: &children{temp: proc.TempPrefix(os.Getenv(proto.TempVar))}}
	s.lease = &lease{kill: s.children.exit}
	s.watchLifeline(fd)
	s.restoreProcess = sync.OnceFunc(func() {
		// go-plugin has replaced these with pipes that it forwards, which lose the last output of a crash.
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
				multiplex.ServerOption(),
				grpc.MaxRecvMsgSize(proto.MaxBatch),
				grpc.MaxSendMsgSize(proto.MaxBatch),
				grpc.StaticStreamWindowSize(streamWindow),
				grpc.StaticConnWindowSize(connWindow),
			)...)
		},
	})
	return errors.New("the plugin's server has stopped")
}

// servedType is a job type with the description of its data.
type servedType struct {
	JobType
	data *dataType
}

func describeTypes(types []JobType) ([]servedType, error) {
	var served []servedType
	for _, t := range types {
		data, err := dataTypeOf(t.newJob())
		switch {
		case err == nil:
			served = append(served, servedType{t, data})
		case t.name == "":
			return nil, fmt.Errorf("cannot describe the job's data: %w", err)
		default:
			return nil, fmt.Errorf("cannot describe the data of the job type %q: %w", t.name, err)
		}
	}
	return served, nil
}

// server is the plugin's side of the protocol.
type server struct {
	proto.UnimplementedPluginServer
	goplugin.NetRPCUnsupportedPlugin

	types    []servedType
	children *children
	lease    *lease
	// restoreProcess restores the standard streams and removes the start-up variables, before any job runs.
	restoreProcess func()
}

func (s *server) GRPCServer(_ *goplugin.GRPCBroker, to *grpc.Server) error {
	proto.RegisterPluginServer(to, s)
	return nil
}

func (*server) GRPCClient(context.Context, *goplugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.ErrUnsupported
}

func (s *server) Describe(context.Context, *proto.DescribeRequest) (*proto.Description, error) {
	s.restoreProcess()
	description := &proto.Description{WatchesLifeline: isSessionLeader(), HoldsLease: true, ServesBatchedWork: true}
	for _, t := range s.types {
		if t.name == "" {
			description.Schema = t.data.schema
		} else {
			description.JobTypes = append(description.JobTypes, &proto.JobType{Name: t.name, Schema: t.data.schema})
		}
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		description.Version = build.Main.Version
	}
	return description, nil
}

func (s *server) Work(work proto.Plugin_WorkServer) error {
	out := &sender{stream: workStream{work}}
	var current *runConn
	for {
		message, err := work.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if start := message.GetStart(); start != nil {
			current = s.startRun(start, out)
		} else if current != nil {
			current.Handle(message)
		}
	}
}

func (s *server) BatchedWork(work proto.Plugin_BatchedWorkServer) error {
	return multiplex.Serve(work, func(start *proto.Start, run *multiplex.ServerRun) multiplex.Handler {
		return s.startRun(start, &sender{stream: run})
	})
}
