// Remind is a drop-in plugin that prints a line for each of a list of plans.
// The jobs.yaml beside it says how to build and run it.
package main

import (
	"context"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func main() { sdk.Serve[Remind]() }

// Remind is the job. Each run gets a fresh value, filled from its data map.
type Remind struct {
	Plans []Plan `json:"plans"`
}

// Plan is something to be reminded of.
type Plan struct {
	Date string `json:"date" jsonschema:"required"`
	Task string `json:"task" jsonschema:"required"`
}

// Run prints the plans.
func (r Remind) Run(_ context.Context, run *sdk.Run) error {
	for _, plan := range r.Plans {
		if _, err := fmt.Fprintf(run.Stdout, "%s: %s\n", plan.Date, plan.Task); err != nil {
			return err
		}
	}
	return nil
}
