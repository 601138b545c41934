package sdk_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// Purge is a job. In a jobs file, its data might be {table: sessions, keep: 48h}.
type Purge struct {
	Table string       `json:"table" jsonschema:"required"`
	Keep  sdk.Duration `json:"keep"`
}

func (p Purge) Run(_ context.Context, run *sdk.Run) error {
	// Counting from the scheduled time makes a late run do what a punctual one would have.
	cutoff := run.ScheduledAt.Add(-time.Duration(p.Keep))
	_, err := fmt.Fprintf(run.Stdout, "purging %s before %s\n", p.Table, cutoff.Format(time.DateOnly))
	return err
}

// This is the whole main function of a plugin.
func ExampleServe() {
	sdk.Serve[Purge]()
}

// A job is an ordinary value, so a test can run it with no scheduler.
func ExampleRun() {
	job := Purge{Table: "sessions", Keep: sdk.Duration(48 * time.Hour)}
	run := &sdk.Run{ScheduledAt: time.Date(2027, 3, 10, 3, 0, 0, 0, time.UTC), Stdout: os.Stdout}
	fmt.Println(job.Run(context.Background(), run))
	// Output:
	// purging sessions before 2027-03-08
	// <nil>
}

// The background child neither holds the run up nor outlives it.
func ExampleRun_Exec() {
	run := &sdk.Run{Stdout: os.Stdout}
	err := run.Exec(context.Background(), exec.Command("sh", "-c", "sleep 600 & echo started; exit 3"))
	fmt.Println(err)
	// Output:
	// started
	// exit status 3
}
