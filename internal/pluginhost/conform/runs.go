package conform

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	protobuf "google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	// openStreams is the number of streams that the concurrency check opens. It is high because the real
	// host keeps idle streams open. Their number can reach the host's peak number of concurrent runs.
	openStreams = 64
	runsAtOnce  = 3
	// startDelay is how long to let a job start before the next message is sent.
	startDelay = 100 * time.Millisecond
)

func (s *suite) startMessage() *proto.HostMessage {
	s.runs++
	return &proto.HostMessage{Kind: &proto.HostMessage_Start{Start: &proto.Start{
		Run:         "plugin-test-" + strconv.FormatInt(time.Now().UnixMilli(), 36) + "-" + strconv.Itoa(s.runs),
		Job:         "plugin-test",
		JobType:     s.JobType,
		Trigger:     "plugin-test",
		ScheduledAt: timestamppb.New(time.Now().Truncate(time.Second)),
		Attempt:     1,
		LastAttempt: true,
		Dir:         []byte(s.Dir),
		Data:        s.Data,
		State:       []byte("{}"),
		CancelGrace: durationpb.New(s.Timeout * 4 / 5),
	}}}
}

func (s *suite) run(ctx context.Context) (_ string, err error) {
	s.first, err = s.open(ctx)
	if err != nil {
		return "", err
	}
	s.first.send(s.startMessage())
	end, err := s.first.finish(ctx, s.RunTime)
	switch {
	case err != nil:
		return "", err
	case end.cancelled:
		return fmt.Sprintf("the job was still running after %v, and ended when it was cancelled", s.RunTime), nil
	case end.GetFailure() != nil:
		return "the job failed, and reported that correctly: " + end.GetFailure().GetMessage(), nil
	}
	s.firstSucceeded = true
	return "the job succeeded", nil
}

func (s *suite) reuse(ctx context.Context) (string, error) {
	defer s.first.close()
	s.first.send(s.startMessage())
	_, err := s.first.finish(ctx, s.RunTime)
	return "a second run follows on the same stream", err
}

// concurrency checks that the plugin serves several runs at once. It finishes the runs in reverse
// order, so the check fails if a run has to wait for the runs that started before it.
func (s *suite) concurrency(ctx context.Context) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	remedy := func(err error) error {
		return fmt.Errorf("with %d streams open, %w; serve each stream and run in a thread or task of its own", openStreams, err)
	}
	var streams []*stream
	for range openStreams {
		st, err := s.open(ctx)
		if err != nil {
			return "", remedy(err)
		}
		streams = append(streams, st)
	}
	busy := streams[openStreams-runsAtOnce:]
	for _, st := range busy {
		st.send(s.startMessage())
		time.Sleep(startDelay) // Let this run start before the next one.
	}
	if _, err := s.health(ctx); err != nil {
		return "", remedy(err)
	}
	deadline := time.Now().Add(s.RunTime)
	for _, st := range slices.Backward(busy) {
		if _, err := st.finish(ctx, time.Until(deadline)); err != nil {
			return "", remedy(err)
		}
	}
	return fmt.Sprintf("it does %d runs at once, and answers health checks, with %d streams open", runsAtOnce, openStreams), nil
}

func (s *suite) cancel(ctx context.Context) (string, error) {
	st, err := s.open(ctx)
	if err != nil {
		return "", err
	}
	defer st.close()
	st.send(s.startMessage())
	end, err := st.finish(ctx, startDelay)
	if err != nil {
		return "", err
	}
	st.send(cancelMessage())
	if err := s.checkIgnored(ctx, st, s.startMessage()); err != nil {
		return "", fmt.Errorf("after a Cancel between runs, which it should ignore, %w", err)
	}
	if !end.cancelled || end.GetFailure() == nil {
		return "it ignores a Cancel between runs; the job ended too soon to be cancelled, so try slower data too", nil
	}
	return "it ends a cancelled run in time, and ignores a Cancel between runs", nil
}

func (s *suite) unknownFields(ctx context.Context) (string, error) {
	st, err := s.open(ctx)
	if err != nil {
		return "", err
	}
	defer st.close()
	unknownMessage := new(proto.HostMessage)
	start := s.startMessage()
	addUnknownField(unknownMessage)
	addUnknownField(start.GetStart())
	st.send(unknownMessage)
	if err := s.checkIgnored(ctx, st, start); err != nil {
		return "", fmt.Errorf("after a message and a field from a later version, which it should ignore, %w", err)
	}
	return "it ignores a message and a field from a later version", nil
}

func (s *suite) batchedWork(ctx context.Context) (string, error) {
	if !s.description.GetServesBatchedWork() {
		return "it does not serve BatchedWork, which is optional", nil
	}
	st, err := s.openBatched(ctx)
	if err != nil {
		return "", err
	}
	defer st.close()
	st.send(s.startMessage())
	_, err = st.finish(ctx, s.RunTime)
	return "it does a run on a BatchedWork stream", err
}

func addUnknownField(message protobuf.Message) {
	message.ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, 1000, protowire.BytesType), "later"))
}

// checkIgnored checks that the plugin ignores the message that the caller has just sent. The plugin
// must not answer that message, and the next run must not be affected.
func (s *suite) checkIgnored(ctx context.Context, st *stream, start *proto.HostMessage) error {
	if err := st.expectNoMessage(ctx); err != nil {
		return err
	}
	st.send(start)
	end, err := st.finish(ctx, s.RunTime)
	if err == nil && s.firstSucceeded && !end.cancelled && end.GetFailure() != nil {
		return errors.New("a run failed, although the same run had succeeded before: " + end.GetFailure().GetMessage())
	}
	return err
}
