// River prints the rate at which River starts queued no-op jobs, on the empty database at DATABASE_URL. It
// is a separate module, so that Sidereal does not depend on River.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

type args struct{ N int }

func (args) Kind() string { return "noop" }

// worker sends the time at which the last job starts.
type worker struct {
	river.WorkerDefaults[args]
	seen     []atomic.Bool
	distinct atomic.Int64
	last     chan time.Time
}

func (w *worker) Work(_ context.Context, job *river.Job[args]) error {
	if !w.seen[job.Args.N].Swap(true) && w.distinct.Add(1) == int64(len(w.seen)) {
		w.last <- time.Now()
	}
	return nil
}

func main() {
	jobs := flag.Int("jobs", 20_000, "how many jobs to queue")
	concurrency := flag.Int("workers", 10, "how many run at once")
	poll := flag.Duration("poll", time.Second, "River's FetchPollInterval")
	flag.Parse()
	rate, err := measure(*jobs, *concurrency, *poll)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rate)
}

func measure(jobs, concurrency int, poll time.Duration) (float64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL")+"?pool_max_conns=20")
	if err != nil {
		return 0, err
	}
	defer pool.Close()
	w := &worker{seen: make([]atomic.Bool, jobs), last: make(chan time.Time, 1)}
	workers := river.NewWorkers()
	river.AddWorker(workers, w)
	config := &river.Config{
		FetchCooldown:     time.Millisecond,
		FetchPollInterval: poll,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: concurrency}},
		Workers:           workers,
		Logger:            slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	}
	if err := queue(ctx, pool, jobs); err != nil {
		return 0, err
	}
	client, err := river.NewClient(riverpgxv5.New(pool), config)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := client.Start(ctx); err != nil {
		return 0, err
	}
	select {
	case last := <-w.last:
		return float64(jobs) / last.Sub(began).Seconds(), client.Stop(ctx)
	case <-ctx.Done():
		return 0, fmt.Errorf("only %d of %d jobs ran", w.distinct.Load(), jobs)
	}
}

// queue creates River's tables and fills them. It also updates their statistics, for a good query plan.
func queue(ctx context.Context, pool *pgxpool.Pool, jobs int) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{})
	if err != nil {
		return err
	}
	batch := make([]river.InsertManyParams, jobs)
	for i := range batch {
		batch[i].Args = args{i}
	}
	if _, err := client.InsertMany(ctx, batch); err != nil {
		return err
	}
	_, err = pool.Exec(ctx, "ANALYZE river_job")
	return err
}
