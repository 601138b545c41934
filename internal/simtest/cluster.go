package simtest

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memcluster"
)

// The cluster's settings are shorter than the defaults, so that a story holds more.
const (
	leaderLease = 3 * time.Second
	nodeTimeout = 9 * time.Second

	machines = 3
	// sleeper is the machine that is suspended. Its clock is not set too: then nothing would show that time had passed.
	sleeper        = 1
	clusterMishaps = 20
	// calmFor is long enough for all that is owed to be settled.
	calmFor = 3 * nodeTimeout
)

// ClusterFaults plays one seed's story of three nodes that are killed, frozen,
// cut off, slowed down, restarted with other configs and given wrong clocks. It returns how
// the promise was broken, if it was.
func ClusterFaults(ctx context.Context, seed uint64) (ClusterTally, error) {
	w := newWorld(ctx, seed)
	defer w.end()
	w.play()
	if w.verdict != nil {
		return w.tally, fmt.Errorf("seed %d: %w", seed, w.verdict)
	}
	return w.tally, nil
}

// world is a cluster on a virtual clock, which is also the store's.
type world struct {
	ctx       context.Context
	random    *rand.Rand
	now       time.Time
	store     *memcluster.Store
	processes [machines]*process
	// agenda is what will happen at a set time, the soonest last.
	agenda []appointment
	// hints says that the store's hints arrive. Otherwise nodes only poll.
	hints, calm bool
	// edition is the file that a node gets when it starts.
	edition  int
	editions map[int]*config.Config
	witness
	failovers
	slowness
}

type appointment struct {
	at time.Time
	do func()
}

func newWorld(ctx context.Context, seed uint64) *world {
	w := &world{
		ctx: ctx, random: rand.New(rand.NewPCG(seed, 1)), now: time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC),
		hints: seed%2 == 0, editions: map[int]*config.Config{}, witness: newWitness(), failovers: failovers{forgotten: map[int]bool{}},
	}
	w.store = memcluster.New(func() time.Time { return w.now.Add(-w.callAge) })
	return w
}

func (w *world) play() {
	for i := range w.processes {
		w.boot(i)
	}
	if w.oneIn(4) {
		w.playSlowPhase()
	}
	for range clusterMishaps {
		w.pass(w.upTo(8 * time.Second))
		w.mishap()
	}
	w.pass(maxLag + 2*nodeTimeout) // The last fault may be a failover, and a restart that comes with it.
	w.calm = true
	w.processes[0].node.Do(model.Command{Verb: model.DoResume, Job: "*"})
	w.checkLiveness()
	w.settle()
}

func (w *world) end() {
	for _, p := range w.processes {
		p.kill()
	}
}

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(limit)))
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) after(d time.Duration, do func()) {
	at := w.now.Add(d)
	i, _ := slices.BinarySearchFunc(w.agenda, at, func(a appointment, at time.Time) int { return at.Compare(a.at) })
	w.agenda = slices.Insert(w.agenda, i, appointment{at, do})
}

// pass lets time go by. One thing happens at a time, so a seed always tells the same story.
func (w *world) pass(d time.Duration) {
	for until := w.now.Add(d); w.verdict == nil; {
		var first *process
		next := until
		for _, p := range w.processes {
			if at := latest(p.wakeAt, p.frozenUntil); !p.dead && at.Before(next) {
				first, next = p, at
			}
		}
		last := len(w.agenda) - 1
		switch {
		case last >= 0 && !w.agenda[last].at.After(next):
			a := w.agenda[last]
			w.now, w.agenda = a.at, w.agenda[:last]
			a.do()
		case first != nil:
			w.now = latest(w.now, next)
			first.next()
		default:
			w.now = until
			return
		}
	}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// victim is the leader about half of the time.
func (w *world) victim() *process {
	if i := slices.IndexFunc(w.processes[:], func(p *process) bool { return p.node.Leading() }); i >= 0 && w.oneIn(3) {
		return w.processes[i]
	}
	return w.processes[w.random.IntN(machines)]
}

func (w *world) mishap() {
	p, outage := w.victim(), w.upTo(2*nodeTimeout)
	// A fault strikes at once, or just before or after the victim's next commit or heartbeat.
	strike := func(fault func()) {
		p.trap, p.trapAt = fault, moment(w.random.IntN(int(moments)))
		if p.trapAt == atOnce {
			p.spring(atOnce)
		}
	}
	switch w.random.IntN(16) {
	case 15:
		w.slowLinkUntil[p.machine] = w.now.Add(outage)
	case 14:
		w.slowCommits(outage)
	case 13:
		w.failOver(outage >> w.random.IntN(8))
	case 0, 1:
		strike(func() { p.restart(outage) })
	case 2, 3, 4:
		strike(func() { p.freeze(outage, p.machine == sleeper) })
	case 5:
		strike(func() { p.cutUntil = w.now.Add(outage) })
	case 6, 7:
		p.flakyUntil = w.now.Add(outage)
	case 8:
		for _, p := range w.processes {
			p.cutUntil = w.now.Add(outage)
		}
	case 9:
		w.edition = w.random.IntN(editions)
		for i := range machines {
			w.after(time.Duration(i)*outage/machines, func() { w.processes[i].stop() })
		}
	case 10:
		if p.machine != sleeper {
			p.skew, w.disturbed[p.name] = w.skew(), true
		}
	case 11:
		w.edition = w.random.IntN(editions)
		p.node.Propose(fileOf(w.edition), store.PublishMode(1+w.random.IntN(2)))
	default:
		p.stop()
	}
	w.operate(w.processes[w.random.IntN(machines)])
}

func (w *world) skew() time.Duration { return time.Duration(w.random.IntN(3)-1) * 5 * time.Minute }

// operate does what an operator or an application might.
func (w *world) operate(p *process) {
	ask := model.Command{Verb: model.DoTrigger, Job: "asked", Inputs: map[string]string{"n": strconv.Itoa(len(w.requests))}}
	switch roll := w.random.IntN(8); {
	case roll < 3:
		w.requests = append(w.requests, p.node.Do(ask))
	case roll < 5:
		ask.At = w.now // As sidereal.schedule sets it.
		body, _ := json.Marshal(ask)
		w.store.Submit(body)
		w.requests = append(w.requests, nil)
	default:
		p.node.Do(model.Command{Verb: []model.Verb{model.DoCancel, model.DoPause, model.DoResume}[roll-5], Job: "skips"})
	}
	p.nudge()
}

// editions is how many files there are. The last machine cannot parse the last.
const editions = 4

func fileOf(edition int) store.ConfigFile {
	return store.ConfigFile{Digest: strconv.Itoa(edition), Source: []byte{byte(edition)}}
}

// periods are the seconds between the times of the jobs that every edition has.
func periods() map[string]int64 {
	return map[string]int64{"waits": 3, "recovers": 5, "skips": 6, "replaces": 10, "overlaps": 6, "guarded": 10, "fetches": 12}
}

func (w *world) config(edition int) *config.Config {
	if cfg := w.editions[edition]; cfg != nil {
		return cfg
	}
	text := fmt.Sprintf(`scheduler: {timezone: UTC, misfire_threshold: 5s}
thread_pools: {default: {size: %d}, burst: {size: 4}}
listeners:
  - {name: alert, events: [run.interrupted], command: work, retry: {attempts: 2, delay: 1s}}
  - {name: guard, veto: true, match: {job: guarded}, command: work}
jobs:
  - {name: waits, cron: "*/3 * * * * ?", command: work%d}
  - {name: recovers, cron: "*/5 * * * * ?", command: work, recover: true, misfire: fire-all}
  - {name: skips, cron: "*/6 * * * * ?", command: work, overlap: skip, retry: {attempts: 2, delay: 1s}}
  - {name: replaces, cron: "*/10 * * * * ?", command: work, overlap: replace, misfire: skip}
  - {name: overlaps, cron: "*/6 * * * * ?", command: work, overlap: allow, recover: true}
  - {name: guarded, cron: "*/10 * * * * ?", command: work}
  - {name: fetches, cron: "*/12 * * * * ?", plugin: http, data: {url: "http://localhost"}}
  - {name: burst, inputs: [n], pool: burst, overlap: allow, plugin: http, data: {url: "http://localhost"}}
  - {name: asked, inputs: [n], command: work}
`, 1+edition, edition)
	if edition%2 == 1 {
		text += `  - {name: extra, cron: "*/4 * * * * ?", command: work}`
	}
	cfg, err := parse(text)
	if err != nil {
		panic(err) // The text is this file's own.
	}
	w.editions[edition] = cfg
	return cfg
}
