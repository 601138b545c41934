package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Request describes a run to queue. The zero Request runs the job at once, with no inputs.
type Request struct {
	// Inputs are given to the run. The job must declare them.
	Inputs Inputs
	// At is when the run is due. Zero means at once.
	At time.Time
	// Key makes the request safe to repeat. A queued run of the job with the same key is
	// replaced. If a run with that key has started, nothing is queued.
	Key string
	// Trigger names the trigger whose data the run gets. It is needed only if each of
	// the job's triggers has its own data.
	Trigger string
}

func (s scheduler) Enqueue(ctx context.Context, job string, request Request) error {
	for name, value := range request.Inputs {
		if !utf8.ValidString(value) { // JSON would change it.
			return fmt.Errorf("the input %q is not UTF-8", name)
		}
	}
	inputs, err := json.Marshal(request.Inputs)
	if err != nil {
		return err
	}
	enqueue := &proto.Enqueue{Job: job, Key: request.Key, Trigger: request.Trigger}
	if len(request.Inputs) > 0 {
		enqueue.Inputs = inputs
	}
	if !request.At.IsZero() {
		enqueue.At = timestamppb.New(request.At)
	}
	text := job + " " + request.Key + " " + request.Trigger + string(inputs)
	return s.change(ctx, text, &proto.Call{Kind: &proto.Call_Enqueue{Enqueue: enqueue}})
}
