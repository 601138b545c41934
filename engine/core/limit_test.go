package core

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func TestSteadyStartsBelowARateNeverWait(t *testing.T) {
	t.Parallel()
	r := newRig(t, "limits: {api: {rate: 20/s}}\njobs: [{name: job, command: x, every: 1h, limits: [api]}]")
	var running []model.Start
	for i := range 100 {
		r.now = r.now.Add(100 * time.Millisecond)
		in := Inputs{Commands: []model.Command{{Verb: model.DoTrigger, Job: "job"}}}
		for _, start := range running {
			in.Results = append(in.Results, model.Result{Ticket: start.Ticket, Status: model.Succeeded, FinishedAt: r.now})
		}
		running = slices.Clone(r.give(in).Starts)
		if len(running) != 1 {
			t.Fatalf("run %d waits, although only 10 start in a second", i)
		}
	}
}

func TestALimitListsAllItsWaitersInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, `limits: {lock: 1}
thread_pools: {other: {size: 1}}
defaults: {limits: [lock]}
jobs:
- {name: holder, command: x, at: now}
- {name: a, command: x, at: +1s}
- {name: b, command: x, at: +2s, pool: other}
- {name: c, command: x, at: +3s}
- {name: d, command: x, at: +4s, pool: other}`)
	r.advance(time.Minute)
	limit := r.Answer(model.Query{Overview: true}).Overview.Limits[0]
	if got := fmt.Sprint(limit.Holders, limit.Waiting, limit.Waiters); got != "[holder] 4 [a b c d]" {
		t.Errorf("the limit has %s", got)
	}
}

func TestAJobThatNoNodeMatchesDoesNotWaitForASlot(t *testing.T) {
	t.Parallel()
	r := newRig(t, "jobs: [{name: job, command: x, at: now, run_on: {role: web}}]")
	if pool := r.Answer(model.Query{Overview: true}).Overview.Pools[0]; pool.Waiting != 0 {
		t.Errorf("the pool is %+v", pool)
	}
}

// overloadedConfig returns jobs that are always due, with random needs and equal priorities.
func overloadedConfig(random *rand.Rand, jobs int) string {
	var yaml strings.Builder
	fmt.Fprintf(&yaml, "thread_pools: {p0: {size: %d}, p1: {size: %d}}\n", 1+random.IntN(2), 1+random.IntN(4))
	fmt.Fprintf(&yaml, "limits: {a: 1, b: 1, c: %d, d: {rate: %d/5s}, e: {max: 2, rate: 2/3s}}\njobs:\n", 1+random.IntN(3), 1+random.IntN(3))
	for i := range jobs {
		limits := slices.DeleteFunc([]string{"a", "b", "c", "d", "e"}, func(string) bool { return random.IntN(3) > 0 })
		fmt.Fprintf(&yaml, "- {name: job%d, command: x, every: 1s, pool: p%d, limits: [%s], overlap: %s, misfire: %s, run_on: %s, retry: {attempts: 2, delay: 1s}}\n",
			i, random.IntN(2), strings.Join(limits, ", "), []string{"wait", "skip", "allow"}[random.IntN(3)],
			[]string{"fire-once", "fire-all"}[random.IntN(2)], []string{"{}", "{}", "{role: web}"}[random.IntN(3)])
	}
	// This job is the oldest waiter, and can never start.
	return yaml.String() + "- {name: unplaced, command: x, at: now, pool: p0, limits: [a, b, d], run_on: {role: db}}\n"
}

// loadRig runs jobs for random durations on two nodes, and checks the limits' max at each start.
type loadRig struct {
	*rig
	random *rand.Rand
	second int
	// endingAt has the runs in progress, by the second in which they end.
	endingAt           map[int][]model.Start
	lastStart, holders map[string]int
}

const longestLoadRun = 5

// stepUntilIdle makes a step with those inputs, and then the steps that are due at once.
func (r *loadRig) stepUntilIdle(in Inputs) {
	for range 10 {
		starts := r.give(in).Starts
		in = Inputs{}
		for _, start := range starts {
			in.Claims = append(in.Claims, model.Claim{Ticket: start.Ticket, Confirmed: true})
			r.lastStart[start.Job.Key] = r.second
			end := r.second + 1 + r.random.IntN(longestLoadRun)
			r.endingAt[end] = append(r.endingAt[end], start)
			for _, name := range start.Job.Limits {
				r.holders[name]++
				if most := start.Config.Limits[name].Max; most > 0 && r.holders[name] > most {
					r.Fatalf("%s has %d holders", name, r.holders[name])
				}
			}
		}
		if wake, ok := r.NextWake(); (!ok || wake.After(r.now)) && len(starts) == 0 {
			return
		}
	}
	r.Fatalf("the steps at %d s do not end", r.second)
}

// nextSecond ends each run in a step of its own, so that two limits never become free together by chance.
func (r *loadRig) nextSecond() {
	r.second++
	r.now = r.now.Add(time.Second)
	r.stepUntilIdle(Inputs{Elapsed: time.Second})
	for _, start := range r.endingAt[r.second] {
		for _, name := range start.Job.Limits {
			r.holders[name]--
		}
		status := []model.Status{model.Succeeded, model.Succeeded, model.Failed}[r.random.IntN(3)]
		r.stepUntilIdle(Inputs{Results: []model.Result{{Ticket: start.Ticket, Status: status, FinishedAt: r.now}}})
	}
}

// disturb applies a random command or edit. A waiter that is lost by it would starve afterwards.
func (r *loadRig) disturb(jobs int) {
	job := fmt.Sprint("job", r.random.IntN(jobs))
	apply := func(c model.Command) { r.stepUntilIdle(Inputs{Commands: []model.Command{c}}) }
	switch r.random.IntN(4) {
	case 0:
		apply(model.Command{Verb: model.DoPause, Job: job})
		r.nextSecond()
		apply(model.Command{Verb: model.DoResume, Job: job})
	case 1:
		apply(model.Command{Verb: model.DoStandby})
		r.nextSecond()
		apply(model.Command{Verb: model.DoStart})
	case 2:
		apply(model.Command{Verb: model.DoTrigger, Job: job})
	default:
		r.stepUntilIdle(Inputs{Config: r.parse(overloadedConfig(r.random, jobs))})
	}
	r.nextSecond()
}

func TestNoJobStarvesUnderSustainedLoad(t *testing.T) {
	t.Parallel()
	const seeds, jobs, seconds = 40, 8, 600
	// A trigger with `misfire: fire-all` goes to the back of the queue only once it is a minute late, which is the misfire
	// threshold. After that, each job may run and retry before another job's turn, and each start may wait for a rate.
	const longestWait = 60 + jobs*2*2*longestLoadRun
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			r := &loadRig{
				rig: newRig(t, overloadedConfig(random, jobs)), random: random,
				endingAt: map[int][]model.Start{}, lastStart: map[string]int{}, holders: map[string]int{},
			}
			r.stepUntilIdle(Inputs{Members: []model.Member{
				{Session: 1, Node: "test", Ready: true}, {Session: 2, Node: "web", Ready: true, Labels: []string{"role=web"}},
			}})
			for range 12 {
				r.disturb(jobs)
			}
			for range seconds {
				r.nextSecond()
				for i := range jobs {
					if key := fmt.Sprint("job", i); r.second-r.lastStart[key] > longestWait {
						t.Fatalf("%s has not started between %d s and %d s", key, r.lastStart[key], r.second)
					}
				}
			}
		})
	}
}
