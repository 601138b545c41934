package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

// Export goes on from where its last successful run stopped.
type Export struct{}

func (Export) Run(_ context.Context, run *sdk.Run) error {
	state := struct {
		Next int `json:"next"`
	}{Next: 1} // The first run finds nothing to load, and keeps this.
	if err := run.State.Load(&state); err != nil {
		return err
	}
	fmt.Fprintf(run.Stdout, "rows %d to %d\n", state.Next, state.Next+99)
	state.Next += 100
	return run.State.Save(state)
}

func ExampleState() {
	first := sdktest.Run(context.Background(), Export{}, sdktest.Given{})
	second := sdktest.Run(context.Background(), Export{}, sdktest.Given{State: first.State})
	fmt.Print(first.Stdout, second.Stdout, second.State)
	// Output:
	// rows 1 to 100
	// rows 101 to 200
	// {"next":201}
}

// Welcome has another job follow up in three days.
type Welcome struct{}

func (Welcome) Run(ctx context.Context, run *sdk.Run) error {
	return run.Scheduler.AddTrigger(ctx, "follow-up", sdk.Trigger{
		Name:   "customer-" + run.Inputs["customer"],
		At:     run.ScheduledAt.AddDate(0, 0, 3),
		Inputs: run.Inputs,
	})
}

func ExampleScheduler() {
	got := sdktest.Run(context.Background(), Welcome{}, sdktest.Given{Run: sdk.Run{
		ScheduledAt: time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC),
		Inputs:      map[string]string{"customer": "42"},
	}})
	for _, added := range got.Added {
		fmt.Println(added.Job, added.Trigger.Name, added.Trigger.At)
	}
	// Output: follow-up customer-42 2027-03-04 09:00:00 +0000 UTC
}

// Freeze is a listener that lets nothing start on a Friday.
type Freeze struct{}

func (Freeze) Run(_ context.Context, run *sdk.Run) error {
	if run.ScheduledAt.Weekday() == time.Friday {
		return sdk.Veto("no deployments on Fridays")
	}
	return nil
}

func ExampleVeto() {
	friday := time.Date(2027, 3, 5, 9, 0, 0, 0, time.UTC)
	got := sdktest.Run(context.Background(), Freeze{}, sdktest.Given{Run: sdk.Run{Veto: true, ScheduledAt: friday}})
	if failure, ok := errors.AsType[*sdk.Failure](got.Err); ok {
		fmt.Println(failure.Veto, failure)
	}
	// Output: true no deployments on Fridays
}

// The outermost wrapper is used, and a nil error stays nil.
func ExampleFailure() {
	err := fmt.Errorf("upload: %w", sdk.RetryAfter(time.Minute, errors.New("too many requests")))
	for _, err := range []error{err, sdk.Permanent(err)} {
		failure, _ := errors.AsType[*sdk.Failure](err)
		fmt.Println(err, failure.RetryAfter, failure.Permanent)
	}
	fmt.Println(sdk.Permanent(nil), sdk.RetryAfter(time.Minute, nil))
	// Output:
	// upload: too many requests 1m0s false
	// upload: too many requests 0s true
	// <nil> <nil>
}
