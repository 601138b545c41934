package storetest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
)

const seeds, stepsPerSeed = 8, 200

// Compare puts two kinds of store through the same seeded commits, prunes and
// restarts, and checks after each that they answer alike.
func Compare(t *testing.T, a, b Kind) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			got, want := newSubject(t, a), newSubject(t, b)
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), keep: engine.Retention{MaxRuns: 8, Newest: 2}}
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
	keep         engine.Retention
}

func (g *generator) job() string { return string(rune('a' + g.IntN(3))) }

func (g *generator) recentRun() int { return max(0, g.lastRun+1-g.IntN(20)) }

func (g *generator) action() func(*subject) {
	g.now += g.IntN(3)
	switch n := g.IntN(100); {
	case n < 2:
		return (*subject).restart
	case n < 6:
		g.keep.MaxRuns, g.keep.Newest = g.IntN(12), g.IntN(4)
		fallthrough
	case n < 40:
		g.keep.Before = at(g.now - 25 + g.IntN(20))
		return func(s *subject) { s.prune(g.keep) }
	default:
		changes := g.changes()
		return func(s *subject) { s.commit(changes) }
	}
}

func (g *generator) changes() core.Changes {
	c := core.Changes{Ledger: core.Ledger{Commit: g.Int64(), LastRun: id(g.lastRun)}}
	for range g.IntN(12) {
		switch n := g.IntN(20); {
		case n < 7:
			g.lastRun++
			c.Runs = append(c.Runs, g.run(g.lastRun))
		case n < 11:
			c.Runs = append(c.Runs, g.run(g.recentRun()))
		case n < 13:
			c.Outputs = append(c.Outputs, core.Output{Run: id(g.recentRun()), Data: []byte("output")[:g.IntN(4)]})
		case n < 14:
			c.Withdrawn = append(c.Withdrawn, id(g.recentRun()))
		case n < 17:
			c.Jobs = append(c.Jobs, core.JobState{Key: g.job(), Digest: g.Uint64()})
		case n < 18:
			c.Positions = append(c.Positions, core.Position{ID: core.TriggerID(g.IntN(5)), After: at(g.now)})
		case g.IntN(3) == 0:
			c.ForgottenJobs = append(c.ForgottenJobs, g.job())
		default:
			c.ForgottenPositions = append(c.ForgottenPositions, core.TriggerID(g.IntN(5)))
		}
	}
	return c
}

func (g *generator) run(n int) core.Run {
	statuses := []core.Status{core.Queued, core.Running, core.Succeeded, core.Succeeded, core.Failed, core.Missed, core.Skipped}
	run := record(n, g.job(), statuses[g.IntN(len(statuses))], g.now-g.IntN(25))
	if g.IntN(4) == 0 {
		run.Inputs = map[string]string{"job": g.job()}
	}
	return run
}

func (g *generator) compare(when string, got, want *subject) {
	got.equal(when+"the ids", numbers(got.runs(engine.RunFilter{})), numbers(want.runs(engine.RunFilter{})))
	got.equal(when+"the snapshot", got.load(), want.load())

	filter := engine.RunFilter{Started: g.IntN(2) == 0, Limit: g.IntN(10)}
	if g.IntN(3) > 0 {
		filter.Job = g.job()
	}
	if g.IntN(2) == 0 {
		filter.Before = id(g.recentRun())
	}
	got.equal(fmt.Sprintf("%sthe records for %+v", when, filter), got.runs(filter), want.runs(filter))

	cursor, limit := engine.Cursor{DueAt: at(g.now - g.IntN(50)), Run: id(g.recentRun())}, g.IntN(10)
	got.equal(fmt.Sprintf("%sthe queue from %+v", when, cursor), got.queued(cursor, limit), want.queued(cursor, limit))

	n := g.recentRun()
	got.equal(fmt.Sprintf("%sthe output of %d", when, n), got.output(n), want.output(n))
}
