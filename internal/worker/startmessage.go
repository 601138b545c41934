package worker

import (
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// startMessage holds a Start and the messages that it points to. It is reused, because it is the
// largest allocation of a short run.
type startMessage struct {
	start                                          proto.Start
	scheduledAt, previousAt, nextAt, lastSuccessAt timestamppb.Timestamp
	timeout, cancelGrace                           durationpb.Duration
}

var startMessages = sync.Pool{New: func() any { return new(startMessage) }}

func (m *startMessage) release() {
	*m = startMessage{}
	startMessages.Put(m)
}

// fill sets the fields of the Start for a call, and returns it. It is valid until m is released. A veto listener gets the
// description of the run that it is asked about.
func (m *startMessage) fill(c *call, dataJSON []byte) *proto.Start {
	m.start = proto.Start{
		Run:           c.Run.String(),
		Job:           c.Job.Key,
		Partition:     protoString(c.Partition),
		JobType:       c.jobType(),
		Trigger:       c.Trigger,
		Dir:           c.configState.dirBytes,
		StateDir:      c.worker.stateDirBytes,
		Data:          dataJSON,
		ScheduledAt:   setTime(&m.scheduledAt, c.ScheduledAt),
		PreviousAt:    setTime(&m.previousAt, c.PreviousAt),
		NextAt:        setTime(&m.nextAt, c.NextAt),
		LastSuccessAt: setTime(&m.lastSuccessAt, c.LastSuccessAt),
		Attempt:       int32(c.Attempt),
		AttemptId:     c.attemptID().String(),
		Recovering:    c.Recovering,
		LastAttempt:   c.LastAttempt,
		Timeout:       setDuration(&m.timeout, c.definition.Timeout),
		MaxMemory:     int64(c.definition.MaxMemory),
		CancelGrace:   setDuration(&m.cancelGrace, c.definition.KillGrace),
		WatchFile:     c.File,
		Event:         c.event,
		Veto:          c.veto,
		TraceParent:   protoString(c.traceParent),
	}
	start := &m.start
	if c.veto {
		start.Listener = protoString(c.definition.Key)
	} else {
		start.State = c.State
	}
	if len(c.Job.Inputs) > 0 {
		// The plugin gets every declared input, including those that were not given.
		start.Inputs = make(map[string][]byte, len(c.Job.Inputs))
		start.InputIsJson = make(map[string]bool, len(c.inputs))
		for _, name := range c.Job.Inputs {
			value, given := c.inputs[name]
			start.Inputs[name] = []byte(input.Text(value))
			if given {
				start.InputIsJson[name] = input.IsJSON(value)
			}
		}
	}
	return start
}

// setTime stores t in message, and returns message. It returns nil for the zero time.
func setTime(message *timestamppb.Timestamp, t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	message.Seconds = t.Unix()
	message.Nanos = int32(t.Nanosecond())
	return message
}

// setDuration stores d in message, and returns message. It returns nil for zero.
func setDuration(message *durationpb.Duration, d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	message.Seconds = int64(d / time.Second)
	message.Nanos = int32(d % time.Second)
	return message
}

// protoString replaces invalid UTF-8, which a protobuf string must not contain.
func protoString(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
