package pluginhost_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// TestMain lets the test binary act as a plugin, or as an engine to kill.
func TestMain(m *testing.M) {
	switch args := strings.Join(os.Args[1:], " "); {
	case args == "serve-plugin probe", strings.HasPrefix(filepath.Base(os.Args[0]), "sidereal-plugin-"):
		sdk.Serve[probe]()
	case args == "serve-plugin bare":
		panic(serveWithoutSDK(bare{}))
	case args == "serve-plugin scripted":
		panic(serveWithoutSDK(new(scripted)))
	case strings.HasPrefix(args, "serve-plugin "):
		panic(builtin.Serve(os.Args[2]))
	case strings.HasPrefix(args, "play-engine "):
		playEngine(os.Args[2], os.Args[3], os.Args[4])
	default:
		os.Setenv("GORACE", "atexit_sleep_ms=0") // Otherwise each plugin takes a second to exit.
		os.Exit(m.Run())
	}
}

// playEngine does one run, and prints its result.
func playEngine(dir, name, data string) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT)
	h, err := pluginhost.New(pluginhost.Options{
		CopyDir:       filepath.Join(dir, "copies"),
		Builtins:      []string{"exec", "probe", "bare"},
		StartTimeout:  testTimeout,
		HealthTimeout: testTimeout,
		OnCrashed:     func(_ string, err error) { fmt.Println("crashed:", err) },
		OnOutput: func(name string, _ bool, chunk []byte) {
			if name != "bare" {
				os.Stdout.Write(chunk)
			}
		},
	})
	if err != nil {
		panic(err)
	}
	defer h.Close()
	leased := os.Getenv("LEASED") != ""
	if leased {
		keepLease(h)
	}
	p, err := h.Describe(context.Background(), dir, name)
	if err == nil {
		_, err = p.Run(context.Background(), &proto.Start{Dir: []byte(dir), Data: []byte(data)}, pluginhost.RunOptions{
			Leased:   leased,
			OnOutput: func(_ proto.Output_Stream, chunk []byte) { os.Stdout.Write(chunk) },
		})
	}
	fmt.Println("result:", err)
}

// buildMarker comes before the name that is appended to a copy of the test binary.
const buildMarker = "\x00edition:"

// probe is a job that does as its data says.
type probe struct {
	Do   string `json:"do"`
	File string `json:"file"`
}

func (p probe) Run(ctx context.Context, run *sdk.Run) error {
	switch p.Do {
	case "pid":
		fmt.Fprint(run.Stdout, os.Getpid())
	case "edition":
		return printBuildName(run)
	case "context":
		fmt.Fprintln(run.Stdout, run.ID, run.Job, run.Trigger, run.Attempt, run.Dir)
		fmt.Fprintln(run.Stderr, run.ScheduledAt, run.PreviousAt.IsZero(), run.NextAt)
		run.Log.Warn("low", "left", 3)
	case "fail":
		return errors.New("out of \xff paper")
	case "panic":
		panic("no paper")
	case "crash":
		appendLine(p.File, run.ID)
		fmt.Fprintln(os.Stderr, "last words")
		os.Exit(7)
	case "note":
		appendLine(p.File, run.ID)
	case "wait":
		fmt.Fprintln(run.Stdout, os.Getpid())
		return waitForFile(ctx, p.File)
	case "ignore":
		fmt.Fprintln(run.Stdout, os.Getpid())
		select {}
	case "flood":
		for ctx.Err() == nil {
			_, _ = run.Stdout.Write(make([]byte, 5<<20))
		}
		return ctx.Err()
	case "stray":
		fmt.Println(strings.Repeat("x", 1<<20))
		fmt.Fprintln(os.Stderr, `{"@message":1}`)
	case "daemon": // It has the run's pipes, and prints when the file appears.
		cmd := exec.Command("sh", "-ec", `(until [ -e "$0" ]; do sleep 0.01; done; seq 100000; seq 100000 >&2; rm "$0") & echo $PPID $!`, p.File)
		cmd.WaitDelay = 10 * time.Millisecond
		return run.Exec(ctx, cmd)
	case "late":
		go func() {
			_ = waitForFile(context.Background(), p.File)
			_, err := fmt.Fprint(run.Stdout, "too late")
			fmt.Println(err)
		}()
	default:
		return p.useRunAPI(ctx, run)
	}
	return nil
}

func printBuildName(run *sdk.Run) error {
	self, err := os.Open(os.Args[0])
	if err != nil {
		return err
	}
	defer self.Close()
	end := make([]byte, 32)
	if _, err := self.Seek(-int64(len(end)), io.SeekEnd); err != nil {
		return err
	}
	if _, err := self.Read(end); err != nil {
		return err
	}
	_, edition, _ := bytes.Cut(end, []byte(buildMarker))
	_, err = run.Stdout.Write(edition)
	return err
}

func waitForFile(ctx context.Context, path string) error {
	for ctx.Err() == nil {
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		time.Sleep(5 * time.Millisecond)
	}
	return ctx.Err()
}

func appendLine(path, line string) {
	if file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(file, line)
		file.Close()
	}
}

// bare is a minimal plugin with neither the SDK nor go-plugin. It does not
// watch the lifeline, and leaves the group that it starts to the host.
type bare struct {
	proto.UnimplementedPluginServer
}

func serveWithoutSDK(plugin proto.PluginServer) error {
	path := filepath.Join(os.Getenv("PLUGIN_UNIX_SOCKET_DIR"), "socket")
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(answerUnlessBusy))
	proto.RegisterPluginServer(server, plugin)
	fmt.Printf("starting\nalmost there...1|1|unix|%s|grpc\n", path)
	return server.Serve(listener)
}

// While bareIsBusy is set, bare leaves health checks unanswered, and counts them.
var (
	bareIsBusy       atomic.Bool
	unansweredChecks atomic.Int32
)

func answerUnlessBusy(_ any, stream grpc.ServerStream) error {
	if !bareIsBusy.Load() {
		return status.Error(codes.Unimplemented, "unknown service")
	}
	<-stream.Context().Done()
	unansweredChecks.Add(1)
	return status.Error(codes.DeadlineExceeded, "busy")
}

// printWhileBusy prints until more health checks have failed than it takes to find a hung plugin.
func printWhileBusy(stream proto.Plugin_WorkServer) {
	bareIsBusy.Store(true)
	defer bareIsBusy.Store(false)
	for unansweredChecks.Load() < 3 {
		_ = stream.Send(&proto.PluginMessage{Kind: &proto.PluginMessage_Output{Output: &proto.Output{Chunk: []byte(".")}}})
		time.Sleep(20 * time.Millisecond)
	}
}

func (bare) Describe(context.Context, *proto.DescribeRequest) (*proto.Description, error) {
	return &proto.Description{Version: "0.1"}, nil
}

func (bare) Work(stream proto.Plugin_WorkServer) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		data := string(message.GetStart().GetData())
		if strings.Contains(data, "break") {
			return errors.New("an exception")
		}
		if strings.Contains(data, "busy") {
			printWhileBusy(stream)
		}
		sleep := exec.Command("sleep", "600")
		sleep.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		sleep.Env = []string{proto.CommandVar + "=" + message.GetStart().GetCommandId()}
		if err := sleep.Start(); err != nil {
			return err
		}
		pids := fmt.Appendln(nil, os.Getpid(), sleep.Process.Pid)
		_ = stream.Send(&proto.PluginMessage{}) // As a kind from a later version would look.
		if !strings.Contains(data, "unreported") {
			_ = stream.Send(&proto.PluginMessage{Kind: &proto.PluginMessage_GroupStarted{GroupStarted: int32(sleep.Process.Pid)}})
		}
		_ = stream.Send(&proto.PluginMessage{Kind: &proto.PluginMessage_Output{Output: &proto.Output{Chunk: pids}}})
		if !strings.Contains(data, "wait") {
			_ = stream.Send(&proto.PluginMessage{Kind: &proto.PluginMessage_Result{Result: &proto.Result{}}})
		}
	}
}
