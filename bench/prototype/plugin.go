package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// socketVariable is set for the child process. It has the path of the socket to serve.
const socketVariable = "PROTOTYPE_SOCKET"

// window is a fixed flow-control window, so that gRPC sends no pings.
const window = 1 << 20

// plugin is the parent's end of the stream.
type plugin struct {
	process *exec.Cmd
	stream  proto.Plugin_BatchedWorkClient
	// results is closed when the stream ends.
	results chan *proto.Batch
}

func startPlugin(ctx context.Context, socket string) (*plugin, error) {
	const maxWaitingBatches = 1024
	p := &plugin{results: make(chan *proto.Batch, maxWaitingBatches)}
	p.process = exec.Command(os.Args[0], os.Args[1:]...)
	p.process.Env = append(os.Environ(), socketVariable+"="+socket)
	p.process.Stderr = os.Stderr
	ready, err := p.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.process.Start(); err != nil {
		return nil, err
	}
	_, err = ready.Read(make([]byte, 1))
	if err == nil {
		err = p.connect(ctx, socket)
	}
	if err != nil {
		p.stop()
		return nil, err
	}
	go p.receive()
	return p, nil
}

func (p *plugin) connect(ctx context.Context, socket string) error {
	conn, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window))
	if err != nil {
		return err
	}
	p.stream, err = proto.NewPluginClient(conn).BatchedWork(ctx)
	return err
}

func (p *plugin) receive() {
	defer close(p.results)
	for {
		batch, err := p.stream.Recv()
		if err != nil {
			return
		}
		p.results <- batch
	}
}

func (p *plugin) stop() {
	_ = p.process.Process.Kill() // It may have exited.
	_ = p.process.Wait()         // It reports the signal.
}

func (p *plugin) start(runs []int64) error {
	batch := &proto.Batch{Frames: make([]*proto.Frame, len(runs))}
	for i, run := range runs {
		batch.Frames[i] = &proto.Frame{Id: uint64(run)}
	}
	return p.stream.Send(batch)
}

// awaitResults waits for count runs to end, and returns all that have ended.
func (p *plugin) awaitResults(count int) (runs []int64, _ error) {
	for len(runs) < count || len(p.results) > 0 {
		batch, ok := <-p.results
		if !ok {
			return nil, errors.New("the child process has closed the stream")
		}
		for _, frame := range batch.GetFrames() {
			runs = append(runs, int64(frame.GetId()))
		}
	}
	return runs, nil
}

// pluginServer is the child's end of the stream.
type pluginServer struct {
	proto.UnimplementedPluginServer
	command string
	sendMu  sync.Mutex
}

func servePlugin(socket, command string) error {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	server := grpc.NewServer(grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window))
	proto.RegisterPluginServer(server, &pluginServer{command: command})
	fmt.Println() // This tells the parent to connect.
	return server.Serve(listener)
}

func (s *pluginServer) BatchedWork(stream proto.Plugin_BatchedWorkServer) error {
	for {
		batch, err := stream.Recv()
		if err != nil {
			os.Exit(0) // The parent has exited.
		}
		if s.command != "" {
			for _, frame := range batch.GetFrames() {
				go s.runCommand(stream, frame)
			}
			continue
		}
		// Each run needs a goroutine, because a real one may block. The results of a batch return together.
		var runs sync.WaitGroup
		for range batch.GetFrames() {
			runs.Go(func() {})
		}
		runs.Wait()
		s.send(stream, batch)
	}
}

func (s *pluginServer) runCommand(stream proto.Plugin_BatchedWorkServer, frame *proto.Frame) {
	if err := exec.Command("/bin/sh", "-c", s.command).Run(); err != nil {
		log.Fatal(err)
	}
	s.send(stream, &proto.Batch{Frames: []*proto.Frame{frame}})
}

func (s *pluginServer) send(stream proto.Plugin_BatchedWorkServer, results *proto.Batch) {
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	_ = stream.Send(results) // Recv gets any error.
}
