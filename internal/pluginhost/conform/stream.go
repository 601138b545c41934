package conform

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/jobresult"
	"github.com/sidereal-scheduler/sidereal/internal/jobstate"
	"github.com/sidereal-scheduler/sidereal/internal/multiplex"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// quietPeriod is how long to wait before concluding that no message is coming.
const quietPeriod = 100 * time.Millisecond

var errTimeout = errors.New("no result yet")

// stream is a Work stream, or one run of a BatchedWork stream, with non-blocking sends, and timeouts on receives.
type stream struct {
	suite  *suite
	method string
	close  context.CancelFunc
	// outgoing is large enough for every message of a check.
	outgoing chan *proto.HostMessage
	incoming chan *proto.PluginMessage // Closed when the stream ends; err then says why.
	err      error
}

// runResult is a run's Result, and whether the run had to be cancelled.
type runResult struct {
	*proto.Result
	cancelled bool
}

func cancelMessage() *proto.HostMessage {
	return &proto.HostMessage{Kind: &proto.HostMessage_Cancel{Cancel: &proto.Cancel{}}}
}

// endpoint sends and receives the messages of a stream. send may be called from any goroutine. It
// returns no error, because receive sees any.
type endpoint struct {
	send    func(*proto.HostMessage)
	receive func() (*proto.PluginMessage, error)
}

// open opens a Work stream.
func (s *suite) open(ctx context.Context) (*stream, error) {
	return s.openStream(ctx, "Work", func(ctx context.Context) (endpoint, error) {
		work, err := proto.NewPluginClient(s.plugin.Conn).Work(ctx)
		if err != nil {
			return endpoint{}, err
		}
		var sendMu sync.Mutex
		send := func(message *proto.HostMessage) {
			sendMu.Lock()
			defer sendMu.Unlock()
			_ = work.Send(message)
		}
		return endpoint{send, work.Recv}, nil
	})
}

// openBatched opens a BatchedWork stream for one run.
func (s *suite) openBatched(ctx context.Context) (*stream, error) {
	return s.openStream(ctx, "BatchedWork", func(ctx context.Context) (endpoint, error) {
		client, err := multiplex.Open(ctx, s.plugin.Conn, new(multiplex.RunnableGoroutines))
		if err != nil {
			return endpoint{}, err
		}
		run := client.NewRun()
		send := func(message *proto.HostMessage) { _ = run.Send(ctx, message) }
		return endpoint{send, run.Recv}, nil
	})
}

// openStream calls connect with a time limit, and starts the stream's goroutines.
func (s *suite) openStream(ctx context.Context, method string, connect func(context.Context) (endpoint, error)) (*stream, error) {
	ctx, cancel := context.WithCancel(ctx)
	// A server may limit its streams, and gRPC would wait for one to end.
	limit := time.AfterFunc(s.Timeout, cancel)
	end, err := connect(ctx)
	if !limit.Stop() {
		return nil, fmt.Errorf("it accepted no new stream within %v", s.Timeout)
	} else if err != nil {
		cancel()
		return nil, s.callError(method, err)
	}
	st := &stream{
		suite: s, method: method, close: cancel,
		outgoing: make(chan *proto.HostMessage, 16), incoming: make(chan *proto.PluginMessage),
	}
	s.tasks.Go(func() { st.write(ctx, end.send) })
	s.tasks.Go(func() { st.read(ctx, end.send, end.receive) })
	return st, nil
}

func (st *stream) write(ctx context.Context, send func(*proto.HostMessage)) {
	for {
		select {
		case message := <-st.outgoing:
			send(message)
		case <-ctx.Done():
			return
		}
	}
}

// read receives the plugin's messages and passes them to st.incoming. It answers the scheduler
// calls. Like the real host, it kills the process groups that remain after a run.
func (st *stream) read(ctx context.Context, send func(*proto.HostMessage), receive func() (*proto.PluginMessage, error)) {
	groups := map[int32]bool{}
	killGroups := func() {
		for id := range groups {
			st.suite.plugin.KillGroup(id)
		}
		clear(groups)
	}
	defer close(st.incoming)
	defer killGroups()
	for {
		var message *proto.PluginMessage
		message, st.err = receive()
		if st.err != nil {
			return
		}
		switch kind := message.GetKind().(type) {
		case *proto.PluginMessage_Call:
			send(&proto.HostMessage{Kind: &proto.HostMessage_Reply{Reply: replyTo(kind.Call)}})
		case *proto.PluginMessage_GroupStarted:
			groups[kind.GroupStarted] = true
		case *proto.PluginMessage_GroupEnded:
			delete(groups, kind.GroupEnded)
		case *proto.PluginMessage_Result:
			killGroups()
		}
		select {
		case st.incoming <- message:
		case <-ctx.Done():
		}
	}
}

// replyTo accepts every call, except a checkpoint whose state is invalid.
func replyTo(call *proto.Call) *proto.Reply {
	reply := &proto.Reply{Id: call.GetId()}
	if checkpoint := call.GetCheckpoint(); checkpoint != nil {
		if _, err := jobstate.Compact(checkpoint.GetState()); err != nil {
			reply.Error = err.Error()
		}
	}
	return reply
}

func (st *stream) send(message *proto.HostMessage) { st.outgoing <- message }

// finish waits for a run's result, and cancels the run if it takes longer than limit.
func (st *stream) finish(ctx context.Context, limit time.Duration) (end runResult, err error) {
	end.Result, err = st.result(ctx, limit)
	if errors.Is(err, errTimeout) {
		end.cancelled = true
		st.send(cancelMessage())
		end.Result, err = st.result(ctx, st.suite.Timeout)
	}
	if errors.Is(err, errTimeout) {
		return end, fmt.Errorf("it sent no Result within %v of a Cancel; keep reading the stream during a run, and end the run when a Cancel arrives", st.suite.Timeout)
	} else if err != nil {
		return end, err
	}
	if err := jobresult.Check(end.GetResults()); err != nil && end.GetFailure() == nil {
		return end, fmt.Errorf("the results in its Result are invalid: %w", err)
	}
	if len(end.GetState()) > 0 && end.GetFailure() == nil {
		if _, err := jobstate.Compact(end.GetState()); err != nil {
			return end, fmt.Errorf("the state in its Result is invalid: %w", err)
		}
	}
	return end, st.expectNoMessage(ctx)
}

func (st *stream) result(ctx context.Context, limit time.Duration) (*proto.Result, error) {
	timeout := time.After(limit)
	for {
		message, err := st.next(ctx, timeout)
		if err != nil || message.GetResult() != nil {
			return message.GetResult(), err
		}
	}
}

func (st *stream) expectNoMessage(ctx context.Context) error {
	message, err := st.next(ctx, time.After(quietPeriod))
	switch {
	case errors.Is(err, errTimeout):
		return nil
	case err != nil:
		return err
	case message.GetResult() != nil:
		return errors.New("it sent a Result with no run in progress; send exactly one for each Start")
	}
	return errors.New("it sent a message with no run in progress; send nothing after a run's Result")
}

func (st *stream) next(ctx context.Context, timeout <-chan time.Time) (*proto.PluginMessage, error) {
	select {
	case message, open := <-st.incoming:
		switch {
		case open:
			return message, nil
		case errors.Is(st.err, io.EOF):
			return nil, errors.New("it ended the stream; keep it open for the next Start")
		}
		return nil, st.suite.callError(st.method, st.err)
	case <-timeout:
		return nil, errTimeout
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
