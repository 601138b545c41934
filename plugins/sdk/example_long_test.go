package sdk_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

// Import reads pages, and continues after the last page that it has finished.
type Import struct {
	Pages int64 `json:"pages"`
}

func (i Import) Run(ctx context.Context, run *sdk.Run) error {
	var state struct {
		Done int64 `json:"done"`
	}
	if err := run.State.Load(&state); err != nil {
		return err
	}
	for state.Done < i.Pages {
		if state.Done == 2 && run.Attempt == 1 {
			return errors.New("the connection was lost")
		}
		state.Done++
		if err := run.Checkpoint(state); err != nil {
			return err
		}
		run.Progress(state.Done, i.Pages, "pages")
	}
	return run.Scheduler.Enqueue(ctx, "reindex", sdk.Request{Key: run.ID})
}

// The first attempt fails, but its checkpoints are kept.
func ExampleRun_Checkpoint() {
	first := sdktest.Run(context.Background(), Import{Pages: 3}, sdktest.Given{})
	fmt.Println(first.Err, first.State, first.Progress, len(first.Enqueued))
	second := sdktest.Run(context.Background(), Import{Pages: 3}, sdktest.Given{State: first.State, Run: sdk.Run{Attempt: 2}})
	fmt.Println(second.Err, second.Checkpoints, second.Enqueued[0].Job)
	// Output:
	// the connection was lost {"done":2} {2 3 pages} 0
	// <nil> [{"done":3}] reindex
}

// Built as sidereal-plugin-data, this serves "plugin: data/import" and "plugin: data/purge".
func ExampleServeAll() {
	sdk.ServeAll(sdk.Type[Import]("import"), sdk.Type[Purge]("purge"))
}
