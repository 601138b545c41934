package storetest

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	seeds        = 4
	stepsPerSeed = 200
)

// Compare applies the same random commits, prunes and restarts to two types of store, and checks after
// each step that they return the same results.
func Compare(t *testing.T, a, b Factory) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			got := newSubject(t, a)
			want := newSubject(t, b)
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), keep: store.Retention{MaxRuns: 8, Newest: 2}}
			g.partitioned = seed%2 == 1
			for step := range stepsPerSeed {
				act := g.action()
				act(got)
				act(want)
				g.compare(fmt.Sprintf("after step %d, ", step), got, want)
			}
		})
	}
}

// generator draws from few jobs, ids and times, so that they collide often.
type generator struct {
	*rand.Rand
	now, lastRun int
	keep         store.Retention
	// partitioned is true if most records and rows have a partition.
	partitioned bool
	// keys are all the keys that records have been given, oldest first.
	keys []model.RequestKey
}

func (g *generator) job() string { return string(rune('a' + g.IntN(3))) }

func (g *generator) trigger() string { return pick(g, "", "x", "y", "every 1h") }

func (g *generator) recentRun() int { return max(0, g.lastRun+1-g.IntN(20)) }

func (g *generator) action() func(*subject) {
	g.now += g.IntN(3)
	n := g.IntN(100)
	switch {
	case n < 2:
		return (*subject).restart
	case n < 10:
		g.keep.MaxRuns = sometimes(g, 2, g.IntN(12))
		g.keep.Newest = g.IntN(4)
		g.keep.MaxSize = sometimes(g, 2, g.Int64N(6000)+sometimes(g, 2, g.largeSize(40_000)))
		fallthrough
	case n < 40:
		g.keep.Before = at(g.now - 25 + g.IntN(20))
		return func(s *subject) { s.prune(g.keep) }
	default:
		changes := g.changes()
		return func(s *subject) { s.commit(changes) }
	}
}

func (g *generator) changes() model.Changes {
	c := model.Changes{Ledger: model.Ledger{Commit: g.Int64(), LastRun: id(g.lastRun)}}
	for range g.IntN(12) {
		n := g.IntN(28)
		switch {
		case n >= 23:
			g.changeKey(&c)
		case n >= 20:
			g.changeStateOrFiles(&c)
		case n < 7:
			g.lastRun++
			c.Runs = append(c.Runs, g.run(g.lastRun))
		case n < 11:
			c.Runs = append(c.Runs, g.run(g.recentRun()))
		case n < 13:
			c.Outputs = append(c.Outputs, model.Output{Run: id(g.recentRun()), Data: bytes.Repeat([]byte("output"), g.IntN(4)*g.IntN(40)+int(sometimes(g, 3, g.largeSize(2000))))})
		case n < 14:
			c.Withdrawn = append(c.Withdrawn, id(g.recentRun()))
		case n < 17:
			c.Jobs = append(c.Jobs, g.jobRecord())
		case n < 18:
			c.Positions = append(c.Positions, g.position(), g.position())
		case g.IntN(3) == 0:
			c.ForgottenJobs = append(c.ForgottenJobs, g.key())
		default:
			c.ForgottenPositions = append(c.ForgottenPositions, g.triggerID())
		}
	}
	return c
}

func (g *generator) status() model.Status {
	statuses := []model.Status{model.Queued, model.Running, model.Retrying, model.Succeeded, model.Succeeded, model.Failed, model.Missed, model.Skipped}
	return statuses[g.IntN(len(statuses))]
}

// sometimes returns the value with a probability of 1/oneIn, and otherwise the zero value.
func sometimes[T any](g *generator, oneIn int, value T) (zero T) {
	if g.IntN(oneIn) == 0 {
		return value
	}
	return zero
}

func (g *generator) recently() time.Time { return at(g.now - g.IntN(40)) }

func (g *generator) run(n int) model.Run {
	run := record(n, g.job(), g.status(), g.now-g.IntN(25))
	run.Trigger = g.trigger()
	run.Partition = g.partition()
	run.Error = strings.Repeat("e", int(sometimes(g, 6, g.largeSize(9000))))
	if run.Status == model.Skipped {
		run.Reason = sometimes(g, 2, event.ReasonNothingToDo)
	}
	run.Detail = sometimes(g, 4, &model.Detail{Inputs: map[string]string{"job": g.job()}, Backfill: g.IntN(2) == 0, Rerun: sometimes(g, 3, &model.Rerun{})})
	run.TriggerID = model.TriggerID(g.IntN(2))
	run.ScheduledAt = run.ScheduledAt.Add(sometimes(g, 3, -5*time.Millisecond))
	run.LastAt = run.LastAt.Add(sometimes(g, 3, 5*time.Millisecond))
	if run.Status.Final() {
		run.FinishedAt = run.FinishedAt.Add(sometimes(g, 12, 10*time.Second) - sometimes(g, 8, 3*time.Millisecond))
	}
	run.StartedAt = cmp.Or(sometimes(g, 8, at(0)), run.StartedAt)
	return run
}

// changeStateOrFiles adds a change to a job's state or files.
func (g *generator) changeStateOrFiles(c *model.Changes) {
	if g.IntN(2) == 0 {
		c.UserStates = append(c.UserStates, model.UserState{Job: g.key(), JSON: sometimes(g, 2, fmt.Append(nil, g.now))})
	} else {
		c.Files = append(c.Files, model.SeenFile{Job: g.job(), Path: model.Path(g.job()), Stamp: sometimes(g, 2, fmt.Sprint(g.now))})
	}
}

// changeKey frees a recent key, or gives a key to a new or an existing record.
func (g *generator) changeKey(c *model.Changes) {
	if len(g.keys) > 0 && g.IntN(3) == 0 {
		recent := g.keys[max(0, len(g.keys)-8):]
		c.FreedKeys = append(c.FreedKeys, recent[g.IntN(len(recent))])
		return
	}
	n := g.recentRun()
	if g.IntN(2) == 0 {
		g.lastRun++
		n = g.lastRun
	}
	run := withKey(g.run(n), g.job())
	c.Runs = append(c.Runs, run)
	g.keys = append(g.keys, keyOf(run))
}

func (g *generator) compare(when string, got, want *subject) {
	got.equal(when+"the ids", numbers(got.runs(store.RunFilter{})), numbers(want.runs(store.RunFilter{})))
	got.equal(when+"the snapshot", got.load(), want.load())

	filter := store.RunFilter{
		Job: sometimes(g, 2, g.job()), Before: sometimes(g, 3, id(g.recentRun())), Started: g.IntN(4) == 0,
		Status: sometimes(g, 2, g.status()), Since: sometimes(g, 3, g.recently()), Limit: g.IntN(10),
	}
	if filter.Job != "" {
		filter.Trigger = sometimes(g, 2, g.trigger())
		filter.Partition = sometimes(g, 2, new(g.partition()))
	}
	if g.IntN(2) == 0 {
		filter.From = at(g.now - 10 - g.IntN(30))
	}
	if g.IntN(2) == 0 {
		filter.Until = at(g.now - g.IntN(20))
	}
	got.equal(fmt.Sprintf("%sthe records for %+v", when, filter), got.runs(filter), want.runs(filter))

	g.compareRows(when, got, want)

	job := g.job()
	key := g.key()
	cursor := model.QueueCursor{DueAt: g.recently(), Run: id(g.recentRun())}
	limit := g.IntN(10)
	got.equal(fmt.Sprintf("%sthe queue from %+v", when, cursor), got.queued(key, cursor, limit), want.queued(key, cursor, limit))
	got.equal(when+"the files", got.files(job), want.files(job))

	got.equal(when+"the pruned times", got.pruned(key), want.pruned(key))

	keys := []store.JobKey{{Job: job, Key: g.job()}, {Job: g.job(), Key: g.job()}}
	got.equal(when+"the keys", got.allKeyed(keys...), want.allKeyed(keys...))

	n := g.recentRun()
	got.equal(fmt.Sprintf("%sthe output of %d", when, n), got.output(n), want.output(n))
}
