// Noop is the benchmark's plugin. A run does nothing but write itself down.
package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/witness"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func main() { sdk.Serve[Noop]() }

var (
	process  = int64(os.Getpid())
	openBook = sync.OnceValues(func() (*witness.Book, error) { return witness.Open(os.Getenv(witness.Variable)) })
)

// Noop is a job whose name is a number.
type Noop struct {
	// Say is a line to print.
	Say string `json:"say"`
}

// Run implements sdk.Job.
func (n Noop) Run(_ context.Context, run *sdk.Run) error {
	now := time.Now()
	book, err := openBook()
	if err != nil {
		return err
	}
	job, err := strconv.ParseInt(run.Job, 10, 64)
	if err != nil {
		return err
	}
	book.Add(witness.Entry{Slot: witness.Slot{Job: job, Due: run.ScheduledAt.UnixMilli()}, At: now.UnixMicro(), Process: process})
	if n.Say != "" {
		_, err = fmt.Fprintln(run.Stdout, n.Say)
	}
	return err
}
