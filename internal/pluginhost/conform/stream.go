package conform

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/jobstate"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// silence is how long a stream is watched for what must not come.
const silence = 100 * time.Millisecond

var errNotYet = errors.New("no result yet")

// stream is a Work stream that never blocks its user for longer than is asked.
type stream struct {
	suite *suite
	close context.CancelFunc
	// outgoing has room for all that a check sends.
	outgoing chan *proto.HostMessage
	incoming chan *proto.PluginMessage // Closed when the stream ends; err then says why.
	err      error
}

// ending is how a run ended.
type ending struct {
	*proto.Result
	cancelled bool
}

func cancelMessage() *proto.HostMessage {
	return &proto.HostMessage{Kind: &proto.HostMessage_Cancel{Cancel: &proto.Cancel{}}}
}

func (s *suite) open(ctx context.Context) (*stream, error) {
	ctx, cancel := context.WithCancel(ctx)
	// A server may limit its streams, and gRPC would wait for one to end.
	limit := time.AfterFunc(s.Patience, cancel)
	work, err := proto.NewPluginClient(s.plugin.Conn).Work(ctx)
	if !limit.Stop() {
		return nil, fmt.Errorf("it took no new stream within %v", s.Patience)
	} else if err != nil {
		cancel()
		return nil, s.callError("Work", err)
	}
	st := &stream{suite: s, close: cancel, outgoing: make(chan *proto.HostMessage, 16), incoming: make(chan *proto.PluginMessage)}
	var sending sync.Mutex
	send := func(message *proto.HostMessage) {
		sending.Lock()
		defer sending.Unlock()
		_ = work.Send(message) // Recv sees any error.
	}
	s.tasks.Go(func() { st.write(ctx, send) })
	s.tasks.Go(func() { st.read(ctx, work, send) })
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

// read plays the host: it accepts every call, and ends the groups that a run leaves.
func (st *stream) read(ctx context.Context, work proto.Plugin_WorkClient, send func(*proto.HostMessage)) {
	groups := map[int32]bool{}
	endGroups := func() {
		for id := range groups {
			st.suite.plugin.EndGroup(id)
		}
		clear(groups)
	}
	defer close(st.incoming)
	defer endGroups()
	for {
		var message *proto.PluginMessage
		message, st.err = work.Recv()
		if st.err != nil {
			return
		}
		switch kind := message.GetKind().(type) {
		case *proto.PluginMessage_Call:
			send(&proto.HostMessage{Kind: &proto.HostMessage_Reply{Reply: &proto.Reply{Id: kind.Call.GetId()}}})
		case *proto.PluginMessage_GroupStarted:
			groups[kind.GroupStarted] = true
		case *proto.PluginMessage_GroupEnded:
			delete(groups, kind.GroupEnded)
		case *proto.PluginMessage_Result:
			endGroups()
		}
		select {
		case st.incoming <- message:
		case <-ctx.Done():
		}
	}
}

func (st *stream) send(message *proto.HostMessage) { st.outgoing <- message }

// finish waits for a run's result, and cancels the run if it takes longer than limit.
func (st *stream) finish(ctx context.Context, limit time.Duration) (end ending, err error) {
	end.Result, err = st.result(ctx, limit)
	if errors.Is(err, errNotYet) {
		end.cancelled = true
		st.send(cancelMessage())
		end.Result, err = st.result(ctx, st.suite.Patience)
	}
	if errors.Is(err, errNotYet) {
		return end, fmt.Errorf("it sent no Result within %v of a Cancel; keep reading the stream during a run, and end the run when told", st.suite.Patience)
	} else if err != nil {
		return end, err
	}
	if len(end.GetState()) > 0 && end.GetFailure() == nil {
		if _, err := jobstate.Compact(end.GetState()); err != nil {
			return end, fmt.Errorf("the state in its Result is bad: %w", err)
		}
	}
	return end, st.wantSilence(ctx)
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

func (st *stream) wantSilence(ctx context.Context) error {
	switch message, err := st.next(ctx, time.After(silence)); {
	case errors.Is(err, errNotYet):
		return nil
	case err != nil:
		return err
	case message.GetResult() != nil:
		return errors.New("it sent a Result with no run going; send exactly one for each Start")
	}
	return errors.New("it sent a message with no run going; send nothing after a run's Result")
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
		return nil, st.suite.callError("Work", st.err)
	case <-timeout:
		return nil, errNotYet
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
