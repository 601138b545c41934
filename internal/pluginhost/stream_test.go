package pluginhost_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	protobuf "google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// onBothTransports runs a test once with Work streams, and once with a BatchedWork stream.
func onBothTransports(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Run("Work", func(t *testing.T) {
		t.Parallel()
		test(t, newFixture(t, pluginhost.UseOnlyWork))
	})
	t.Run("BatchedWork", func(t *testing.T) {
		t.Parallel()
		test(t, newFixture(t))
	})
}

const (
	numberedLines    = 4000
	numberedLineSize = 1000
)

func numberedLine(n int) string { return fmt.Sprintf("%0*d\n", numberedLineSize-1, n) }

// linesWritten counts the numbered lines that the probe's process has written.
var linesWritten atomic.Int64

// useStream has the probe's actions that test flow control.
func (p probe) useStream(ctx context.Context, run *sdk.Run) error {
	switch p.Do {
	case "numbered lines":
		for n := range numberedLines {
			fmt.Fprint(run.Stdout, numberedLine(n))
			linesWritten.Add(1)
		}
	case "lines written":
		fmt.Fprint(run.Stdout, linesWritten.Load())
	case "large state":
		return run.State.Save(map[string]string{"a": strings.Repeat("x", 1<<20-8)})
	case "command":
		return run.Exec(ctx, exec.Command("sh", "-c", "echo $$; exec sleep 600"))
	}
	return nil
}

// stalledRun is a run whose output the host does not read until resume is called.
type stalledRun struct {
	activeRun
	resume func()
	output strings.Builder // Complete when the run has ended.
}

// beginStalled returns when the run's first output has arrived.
func beginStalled(t *testing.T, p *pluginhost.Plugin, d data) *stalledRun {
	ctx, cancel := context.WithCancel(t.Context())
	resumed, resume := context.WithCancel(t.Context())
	g := &stalledRun{activeRun: activeRun{cancel: cancel, result: make(chan error, 1)}, resume: resume}
	var printed atomic.Bool
	go func() {
		g.result <- errorOf(request(d).send(ctx, p, func(_ proto.Output_Stream, chunk []byte) {
			printed.Store(true)
			<-resumed.Done()
			g.output.Write(chunk)
		}))
	}()
	eventually(t, "the run's first output", printed.Load)
	return g
}

func TestUnreadOutputIsBoundedAndNotLost(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, f *fixture) {
		p := f.plugin("probe")
		stalled := beginStalled(t, p, data{"do": "numbered lines"})
		for range 200 {
			lines, err := strconv.Atoi(mustRun(t, p, data{"do": "lines written"}))
			must(t, err)
			if lines*numberedLineSize > 2*proto.RunWindow {
				t.Fatalf("the run wrote %d bytes that the host had not read", lines*numberedLineSize)
			}
		}
		stalled.resume()
		must(t, stalled.wait(t))
		var want strings.Builder
		for n := range numberedLines {
			want.WriteString(numberedLine(n))
		}
		if stalled.output.String() != want.String() {
			t.Errorf("got %d bytes of output, which differ from the %d that were written", stalled.output.Len(), want.Len())
		}
	})
}

// keepBusy repeats a run until the returned function is called. The host discards the run's output.
func keepBusy(t *testing.T, p *pluginhost.Plugin, d data) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	req := request(d)
	var done sync.WaitGroup
	done.Go(func() {
		for ctx.Err() == nil {
			_, err := req.send(ctx, p, func(proto.Output_Stream, []byte) {})
			if err != nil && ctx.Err() == nil {
				t.Error(err)
				return
			}
		}
	})
	return func() {
		cancel()
		done.Wait()
	}
}

func TestOtherRunsDoNotBlockACancelAResultOrALease(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = time.Hour })
	p := f.plugin("probe")
	for range 20 {
		beginStalled(t, p, data{"do": "flood"})
	}
	stopLease := keepLease(f.Host)
	leasedRun := beginRequest(t, p, leased(data{"do": "wait"}))
	for _, d := range []data{{"do": "flood"}, {"do": "large state"}, {"file": strings.Repeat("x", 3<<20)}} {
		defer keepBusy(t, p, d)()
	}

	for range 5 {
		mustRun(t, p, data{"do": "pid"})
		// The command's output follows the report of its process group.
		command := begin(t, p, data{"do": "command"})
		command.cancel()
		wantError(t, command.wait(t), false, "SIGTERM")
		wantGone(t, command.pids...)
	}
	stopLease()
	wantExpired(t, leasedRun.wait(t))
	f.wantCount("crashed", 0)
}

func TestCancelEndsARunThatWaitsToBeSent(t *testing.T) {
	t.Parallel()
	p := newFixture(t).plugin("probe")
	pid := pidsIn(t, mustRun(t, p, data{"do": "pid"}))[0]
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	// A stopped process cannot take all of these, so at least one stays in the host.
	const runs = 8
	req := request(data{"do": "wait", "padding": strings.Repeat("x", 1<<20)})
	req.CancelGrace = durationpb.New(time.Hour)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	results := activeRun{result: make(chan error, runs)}
	for range runs {
		go func() { results.result <- errorOf(req.send(ctx, p, func(proto.Output_Stream, []byte) {})) }()
	}
	if err := results.wait(t); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	must(t, syscall.Kill(pid, syscall.SIGCONT))
	for range runs - 1 {
		wantError(t, results.wait(t), false, "context")
	}
	mustRun(t, p, data{})
}

// startOfSize returns a request whose Start message has exactly this size once Plugin.Run has completed it.
func startOfSize(size int) testRun {
	req := request(data{})
	req.State = []byte("{}")
	req.CancelGrace = durationpb.New(time.Second)
	req.CommandId = strings.Repeat("x", 26)
	req.Event = make([]byte, size)
	excess := protobuf.Size(&proto.HostMessage{Kind: &proto.HostMessage_Start{Start: req.Start}}) - size
	req.Event = req.Event[excess:]
	return req
}

func TestMessagesOfTheLargestSize(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, f *fixture) {
		other := begin(t, f.plugin("probe"), data{"do": "wait"})
		_, _, err := do(t, f.plugin("probe"), startOfSize(proto.MaxMessage))
		must(t, err)
		_, _, err = do(t, f.plugin("probe"), startOfSize(proto.MaxMessage+1))
		wantError(t, err, false, "cannot send the run")
		other.cancel()
		wantError(t, other.wait(t), false, "context canceled")

		out := mustRun(t, f.plugin("scripted"), data{"do": "largest output"})
		if want := len(largestOutput().GetOutput().GetChunk()); len(out) != want {
			t.Errorf("got %d bytes of output, want %d", len(out), want)
		}
	})
}

func TestBrokenStreamFailsItsRunButNotTheProcess(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, f *fixture) {
		p := f.plugin("scripted")
		for i, c := range []struct{ do, want string }{
			{"fail the stream", "the run's stream failed: an exception"},
			{"close the stream", "it closed the run's stream without a result"},
		} {
			out, err := run(t.Context(), p, data{"do": c.do})
			wantError(t, err, true, c.want)
			wantText(t, out, "last words")
			// The count shows that the process is the same, and that it got no Start twice.
			if got, want := mustRun(t, p, data{"do": "count starts"}), strconv.Itoa(2*i+2); got != want {
				t.Errorf("%s: the plugin got %s runs, want %s", c.do, got, want)
			}
		}
		f.wantCount("crashed", 0)
	})
}

func TestBrokenBatchedStreamFailsEveryRunWithoutAResult(t *testing.T) {
	t.Parallel()
	for do, want := range map[string]string{
		"fail the stream":         "an exception",
		"send an invalid message": "the plugin sent an invalid message",
	} {
		p := newFixture(t).plugin("scripted")
		finished := beginStalled(t, p, data{"do": "count starts"})
		unfinished := beginStalled(t, p, data{"do": "never finish"})
		_, err := run(t.Context(), p, data{"do": do})
		wantError(t, err, true, want)
		finished.resume()
		unfinished.resume()
		must(t, finished.wait(t))
		wantError(t, unfinished.wait(t), true, want)
		if got := mustRun(t, p, data{"do": "count starts"}); got != "4" {
			t.Errorf("%s: the plugin got %s runs, want 4", do, got)
		}
	}
}

func TestPluginThatIgnoresTheWindowLosesItsStream(t *testing.T) {
	t.Parallel()
	p := newFixture(t).plugin("scripted")
	other := beginStalled(t, p, data{"do": "never finish"})
	other.resume()
	beginStalled(t, p, data{"do": "ignore the window"})
	wantError(t, other.wait(t), true, "flow-control window")
	mustRun(t, p, data{})
}

func TestResultThatArrivedBeforeACrashIsKept(t *testing.T) {
	t.Parallel()
	p := newFixture(t).plugin("scripted")
	finished := beginStalled(t, p, data{"do": "count starts"})
	unfinished := begin(t, p, data{"do": "never finish"})
	must(t, syscall.Kill(unfinished.pids[0], syscall.SIGKILL))
	wantError(t, unfinished.wait(t), true, "killed by signal SIGKILL")
	finished.resume()
	must(t, finished.wait(t))
}

// scripted is a plugin without the SDK that serves both transports. It handles one Start at a time.
type scripted struct {
	proto.UnimplementedPluginServer
	starts atomic.Int64
}

var errCloseStream = errors.New("close the stream")

func (*scripted) Describe(context.Context, *proto.DescribeRequest) (*proto.Description, error) {
	return &proto.Description{ServesBatchedWork: true}, nil
}

func (s *scripted) Work(stream proto.Plugin_WorkServer) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		replies, err := s.answer(message)
		for _, reply := range replies {
			_ = stream.Send(reply) // Recv returns any error.
		}
		if err != nil {
			return streamStatus(err)
		}
	}
}

func (s *scripted) BatchedWork(stream proto.Plugin_BatchedWorkServer) error {
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		for _, frame := range batch.GetFrames() {
			if err := s.answerFrame(stream, frame); err != nil {
				return streamStatus(err)
			}
		}
	}
}

func (s *scripted) answerFrame(stream proto.Plugin_BatchedWorkServer, frame *proto.Frame) error {
	message := new(proto.HostMessage)
	if err := protobuf.Unmarshal(frame.GetMessage(), message); err != nil {
		return err
	}
	send := func(reply *proto.PluginMessage) {
		encoded, _ := protobuf.Marshal(reply)
		_ = stream.Send(&proto.Batch{Frames: []*proto.Frame{{Id: frame.GetId(), Message: encoded}}}) // Recv returns any error.
	}
	if frame.GetCredit() > 0 { // Only the run with the largest output gets a credit.
		send(emptyResult())
		return nil
	}
	replies, err := s.answer(message)
	for _, reply := range replies {
		send(reply)
		if protobuf.Size(reply) == proto.MaxMessage {
			break // The window is used up, so the result has to wait for a credit.
		}
	}
	return err
}

func streamStatus(err error) error {
	if errors.Is(err, errCloseStream) {
		return nil
	}
	return err
}

// answer returns the messages to send, and an error if the stream is to end after them.
func (s *scripted) answer(message *proto.HostMessage) ([]*proto.PluginMessage, error) {
	if message.GetStart() == nil {
		return nil, nil
	}
	starts := s.starts.Add(1)
	var job probe
	if err := json.Unmarshal(message.GetStart().GetData(), &job); err != nil {
		return nil, err
	}
	switch job.Do {
	case "count starts":
		return []*proto.PluginMessage{outputOf(strconv.FormatInt(starts, 10)), emptyResult()}, nil
	case "never finish":
		return []*proto.PluginMessage{outputOf(strconv.Itoa(syscall.Getpid()))}, nil
	case "largest output":
		return []*proto.PluginMessage{largestOutput(), emptyResult()}, nil
	case "ignore the window":
		chunk := outputOf(strings.Repeat("x", proto.RunWindow/4))
		return []*proto.PluginMessage{chunk, chunk, chunk, chunk, chunk, chunk}, nil
	case "send an invalid message":
		invalid := new(proto.PluginMessage)
		invalid.ProtoReflect().SetUnknown([]byte{0xff})
		return []*proto.PluginMessage{invalid}, nil
	case "fail the stream":
		return []*proto.PluginMessage{outputOf("last words")}, errors.New("an exception")
	case "close the stream":
		return []*proto.PluginMessage{outputOf("last words")}, errCloseStream
	}
	return []*proto.PluginMessage{emptyResult()}, nil
}

func outputOf(text string) *proto.PluginMessage {
	return &proto.PluginMessage{Kind: &proto.PluginMessage_Output{Output: &proto.Output{Chunk: []byte(text)}}}
}

func emptyResult() *proto.PluginMessage {
	return &proto.PluginMessage{Kind: &proto.PluginMessage_Result{Result: new(proto.Result)}}
}

// largestOutput returns a message of exactly proto.MaxMessage bytes.
func largestOutput() *proto.PluginMessage {
	message := outputOf(strings.Repeat("x", proto.MaxMessage))
	excess := protobuf.Size(message) - proto.MaxMessage
	message.GetOutput().Chunk = message.GetOutput().GetChunk()[excess:]
	return message
}
