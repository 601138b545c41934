// Exceptions is a drop-in plugin with two job types, which handle an error in the two ways that
// Quartz's example on job exceptions shows. The jobs.yaml beside it says how to build and run it.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func main() { sdk.ServeAll(sdk.Type[Repair]("repair"), sdk.Type[GiveUp]("give-up")) }

var errZero = errors.New("the denominator is zero")

// Repair corrects its own bad value, and runs again at once.
type Repair struct {
	Denominator int `json:"denominator"`
}

// Run divides by the denominator. A denominator in the state overrides the one in the data.
func (r Repair) Run(_ context.Context, run *sdk.Run) error {
	if err := run.State.Load(&r); err != nil {
		return err
	}
	if r.Denominator != 0 {
		return printQuotient(run, r.Denominator)
	}
	// State.Save would be discarded, because this attempt fails.
	r.Denominator = 1
	if err := run.Checkpoint(r); err != nil {
		return err
	}
	return sdk.RetryAfter(0, errZero)
}

// GiveUp cannot correct a bad value, so it stops all its triggers.
type GiveUp struct {
	Denominator int `json:"denominator"`
}

// Run divides by the denominator.
func (g GiveUp) Run(_ context.Context, run *sdk.Run) error {
	if g.Denominator == 0 {
		return sdk.UnscheduleAll(errZero)
	}
	return printQuotient(run, g.Denominator)
}

func printQuotient(run *sdk.Run, denominator int) error {
	_, err := fmt.Fprintf(run.Stdout, "1200 / %d = %d\n", denominator, 1200/denominator)
	return err
}
