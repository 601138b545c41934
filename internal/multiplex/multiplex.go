// Package multiplex implements both ends of the plugin protocol's BatchedWork stream, which carries
// the messages of many runs. The host uses [Client], and the SDK uses [Serve].
//
// Sending a gRPC message costs more than a short run does. So each end has a queue, and sends
// whatever is queued as one batch. A batch waits briefly for the runs whose goroutines are runnable; see
// [RunnableGoroutines]. So runs that start together share a batch, and no timer is needed. A batch
// that has a Cancel or a group_started does not wait.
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

// maxReusedBuffer is the capacity of the largest buffer that is kept for later frames.
const maxReusedBuffer = 2 * queueCapacity

// reuse empties a buffer. It returns nil for one that a large message has grown.
func reuse(buffer []byte) []byte {
	if cap(buffer) > maxReusedBuffer {
		return nil
	}
	return buffer[:0]
}

// notify wakes the goroutine that waits on a channel with a buffer of one. It never blocks.
func notify(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
