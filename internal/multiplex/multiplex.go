// Package multiplex implements both ends of the plugin protocol's BatchedWork stream, which carries
// the messages of many runs. The host uses [Client], and the SDK uses [Serve].
//
// Sending a gRPC message costs more than a short run does. So each end has a queue, and sends
// whatever is queued as one batch. No message waits for a batch to fill.
//
// Three rules keep the runs independent:
//
//   - The goroutine that reads the stream never waits for a run.
//   - Each run has a flow-control window for its messages to the host. A run whose messages the host
//     reads slowly uses up its own window, and then waits.
//   - Output and large messages wait for room in the queue. Other messages do not, so they are never
//     behind much data.
//
// docs/protocol.md describes the stream from the plugin's side.
package multiplex

import (
	"fmt"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// newFrame encodes a message. The sender does this, so an invalid message fails only that send.
func newFrame(id uint64, message protobuf.Message) (*proto.Frame, error) {
	encoded, err := protobuf.Marshal(message)
	if err != nil {
		return nil, err
	}
	if len(encoded) > proto.MaxMessage {
		return nil, fmt.Errorf("the message has %d bytes, and the limit is %d", len(encoded), proto.MaxMessage)
	}
	return &proto.Frame{Id: id, Message: encoded}, nil
}

// frameSize is the number of bytes that a frame counts for in a window, a queue or a batch.
func frameSize(frame *proto.Frame) int { return len(frame.GetMessage()) + proto.FrameOverhead }

// notify wakes the goroutine that waits on a channel with a buffer of one. It never blocks.
func notify(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
