package conform_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost/conform"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// TestMain lets the test binary be a plugin with one fault.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "fault" {
		panic((&faulty{fault: os.Args[2]}).serve())
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Exit(m.Run())
}

type faulty struct {
	proto.UnimplementedPluginServer
	fault string
	turn  sync.Mutex
}

func (f *faulty) serve() error {
	path := filepath.Join(os.Getenv("PLUGIN_UNIX_SOCKET_DIR"), "socket")
	listener, err := net.Listen("unix", path)
	if err != nil || f.fault == "no handshake" {
		return errors.Join(err, errors.New("no licence"))
	}
	var opts []grpc.ServerOption
	if f.fault == "few streams" {
		opts = append(opts, grpc.MaxConcurrentStreams(10))
	}
	server := grpc.NewServer(opts...)
	proto.RegisterPluginServer(server, f)
	if f.fault == "unhealthy" {
		checks := health.NewServer()
		checks.SetServingStatus("plugin", healthpb.HealthCheckResponse_NOT_SERVING)
		healthpb.RegisterHealthServer(server, checks)
	}
	if f.fault != "no lifeline" {
		go func() {
			_, _ = io.Copy(io.Discard, os.NewFile(3, "lifeline"))
			os.Exit(0)
		}()
	}
	fmt.Printf("1|1|unix|%s|grpc\n", path)
	return server.Serve(listener)
}

func (f *faulty) Describe(context.Context, *proto.DescribeRequest) (*proto.Description, error) {
	if f.fault == "no description" {
		return nil, errors.New("an exception")
	}
	return &proto.Description{Schema: strconv.Quote(f.fault), ServesBatchedWork: f.fault == "no batched work"}, nil
}

func (f *faulty) Work(stream proto.Plugin_WorkServer) error {
	var cancelled chan struct{}
	for runs := 0; ; {
		message, err := stream.Recv()
		switch {
		case err != nil:
			return err
		case message.GetStart() != nil:
			runs++
			if f.fault == "one run a stream" && runs > 1 {
				return nil
			}
			cancelled = make(chan struct{}, 2)
			go f.run(stream, cancelled)
		case message.GetCancel() != nil && f.fault == "answers any cancel":
			_ = stream.Send(result(new(proto.Result)))
		case message.GetCancel() != nil:
			cancelled <- struct{}{}
		case f.fault == "strict":
			return errors.New("unknown message")
		}
	}
}

func (f *faulty) run(stream proto.Plugin_WorkServer, cancelled <-chan struct{}) {
	end := new(proto.Result)
	switch f.fault {
	case "one at a time":
		f.turn.Lock()
		defer f.turn.Unlock()
		fallthrough
	case "slow":
		<-cancelled
		end.Failure = &proto.Failure{Message: "cancelled"}
	case "deaf":
		select {}
	case "crash":
		panic("out of paper")
	case "two results":
		_ = stream.Send(result(end))
	case "bad results":
		end.Results = map[string]string{"a b": "c"}
	case "bad state":
		end.State = []byte("[]")
	}
	_ = stream.Send(result(end))
}

func result(r *proto.Result) *proto.PluginMessage {
	return &proto.PluginMessage{Kind: &proto.PluginMessage_Result{Result: r}}
}

func check(t *testing.T, fault string, patience time.Duration) (findings []conform.Finding) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "plugin")
	if err := os.WriteFile(path, fmt.Appendf(nil, "#!/bin/sh\nexec '%s' fault '%s'\n", self, fault), 0o700); err != nil {
		t.Fatal(err)
	}
	h, err := pluginhost.New(pluginhost.Options{CopyDir: t.TempDir(), StartTimeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	refuse := func(schema string) func([]byte) error {
		return func(got []byte) error {
			if string(got) == strconv.Quote(schema) {
				return errors.New("refused")
			}
			return nil
		}
	}
	opts := conform.Options{
		Data: []byte("{}"), CheckSchema: refuse("bad schema"), CheckData: refuse("wants other data"),
		Timeout: patience, RunTime: time.Minute,
	}
	if fault == "slow" || fault == "deaf" || fault == "one at a time" { // Their runs never end unasked.
		opts.RunTime = time.Millisecond
	}
	conform.Check(t.Context(), h, path, opts, func(f conform.Finding) { findings = append(findings, f) })
	return findings
}

func TestCorrectPluginsPass(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"quick", "slow"} {
		findings := check(t, kind, time.Minute)
		if len(findings) != 12 {
			t.Errorf("%s: got %v", kind, findings)
		}
		for _, f := range findings {
			if f.Status != conform.Passed || kind == "slow" && f.Check == "cancel" && !strings.Contains(f.Detail, "ends a cancelled run") {
				t.Errorf("%s: %v", kind, f)
			}
		}
	}
}

func TestEachFaultFailsItsCheck(t *testing.T) {
	t.Parallel()
	const atOnce, byWaiting = time.Minute, 2 * time.Second
	var all sync.WaitGroup // They mostly wait, so more go at once than -parallel allows.
	defer all.Wait()
	for _, c := range []struct {
		fault, check, detail string
		patience             time.Duration
	}{
		{"no handshake", "handshake", "no licence", atOnce},
		{"unhealthy", "health", "NOT_SERVING", atOnce},
		{"no description", "describe", "an exception", atOnce},
		{"bad schema", "schema", "refused", atOnce},
		{"wants other data", "data", "refused", atOnce},
		{"crash", "run", "it died (exit status 2)", atOnce},
		{"two results", "", "exactly one", atOnce}, // A late one is seen by a later check.
		{"bad results", "run", "must have only letters", atOnce},
		{"bad state", "run", "not a JSON object", atOnce},
		{"deaf", "run", "no Result within", byWaiting},
		{"one run a stream", "stream reuse", "keep it open", atOnce},
		{"few streams", "concurrency", "no new stream", byWaiting},
		{"one at a time", "concurrency", "no Result within", byWaiting},
		{"answers any cancel", "cancel", "no run in progress", atOnce},
		{"strict", "unknown fields", "unknown message", atOnce},
		{"no batched work", "batched work", "BatchedWork failed with Unimplemented", atOnce},
		{"no lifeline", "lifeline", "still running", byWaiting},
	} {
		all.Go(func() {
			t.Run(c.fault, func(t *testing.T) {
				findings := check(t, c.fault, c.patience)
				for _, f := range findings {
					if strings.HasPrefix(f.Check, c.check) && f.Status == conform.Failed && strings.Contains(f.Detail, c.detail) {
						return
					}
				}
				t.Errorf("got %v, want %s to fail with %q", findings, c.check, c.detail)
			})
		})
	}
}
