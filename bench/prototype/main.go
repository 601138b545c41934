// Prototype is a minimal scheduler with Sidereal's commits and process boundary. The benchmark uses it to show
// whether a missed target can be reached on a machine. It prints the rate of a burst, in runs per second.
//
// A run is one row. One durable commit inserts the row before the run starts, and a later one records its result and
// refills its slot. Runs execute in a child process, and reach it in batches on one gRPC stream. The prototype has no
// schedules, history indexes, log, output, state or recovery.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"
)

type options struct {
	store       string
	runs, slots int
	// batch is how many runs share a message, and how many results the loop waits for before it commits.
	batch int
	// queued means that the runs' rows exist before the burst, as those of requests do.
	queued bool
	// command is the shell command of each run, or "" if a run does nothing.
	command string
}

func main() {
	var o options
	flag.StringVar(&o.store, "store", "", "a PostgreSQL URL or the path of a new SQLite file; by default, runs are not stored")
	flag.IntVar(&o.runs, "runs", 10_000, "the number of runs")
	flag.IntVar(&o.slots, "slots", 10, "the most runs at once")
	flag.IntVar(&o.batch, "batch", 10, "how many runs share a message and a commit")
	flag.BoolVar(&o.queued, "queued", false, "on PostgreSQL, insert the rows before the burst")
	flag.StringVar(&o.command, "command", "", "the shell command of each run")
	flag.Parse()
	if socket := os.Getenv(socketVariable); socket != "" {
		log.Fatal(servePlugin(socket, o.command))
	}
	rate, err := measure(context.Background(), o)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rate)
}

func measure(ctx context.Context, o options) (float64, error) {
	db, err := openStore(ctx, o)
	if err != nil {
		return 0, err
	}
	folder, err := os.MkdirTemp("", "")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	plugin, err := startPlugin(ctx, filepath.Join(folder, "socket"))
	if err != nil {
		return 0, err
	}
	defer plugin.stop()
	began := time.Now()
	var ended []int64
	for started, running := 0, 0; len(ended) > 0 || started < o.runs; {
		starts := make([]int64, min(o.slots-running, o.runs-started))
		for i := range starts {
			starts[i] = int64(started + i + 1)
		}
		if err := db.commit(ctx, starts, ended); err != nil {
			return 0, err
		}
		for batch := range slices.Chunk(starts, o.batch) {
			if err := plugin.start(batch); err != nil {
				return 0, err
			}
		}
		started += len(starts)
		running += len(starts)
		ended, err = plugin.awaitResults(min(o.batch, running))
		if err != nil {
			return 0, err
		}
		running -= len(ended)
	}
	return float64(o.runs) / time.Since(began).Seconds(), nil
}
