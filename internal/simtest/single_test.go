package simtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
)

// faultsPerSingleScenario counts edits and commands too.
const faultsPerSingleScenario = 60

// catchUpPeriod is longer than any timer, pause or step of the clock, plus the hour for which the checks allow delays.
const catchUpPeriod = 3 * time.Hour

// runSingle runs one seed's scenario for a single engine. The error says which check failed.
func runSingle(seed uint64) (singleCounts, error) {
	s := newSingleScenario(seed)
	defer s.close()
	if seed%20 == 7 {
		s.runContention()
	} else {
		s.run()
	}
	if s.failure != nil {
		return s.checker.counts, fmt.Errorf("seed %d: %w\nwith this config:\n%s", seed, s.failure, s.editor.current.yaml())
	}
	return s.checker.counts, nil
}

type singleScenario struct {
	simulation
	store    *faultyStore
	editor   *editor
	checker  *checker
	triggers *triggerClient
	// configs has the files that have been parsed, by their text.
	configs map[string]*config.Config
	// startsOf counts the starts of each partition. It is nil except in a contention scenario.
	startsOf map[string]int
	// node is the latest process, which may have ended.
	node *singleNode
	// largeInputs generates the inputs of requests. It is nil in a scenario with no inputs.
	largeInputs *rand.Rand
	// faultsEnded makes runs succeed at once, so that the engine can catch up.
	faultsEnded bool
	// jump is how far a large step has put the clock ahead, or zero.
	jump time.Duration
}

func newSingleScenario(seed uint64) *singleScenario {
	random := rand.New(rand.NewPCG(seed, 0))
	// The night before Berlin's clocks go forward.
	start := time.Date(2027, 3, 27, 20, 0, 0, 0, time.UTC).Add(time.Duration(random.IntN(7200)) * time.Second)
	s := &singleScenario{simulation: simulation{random: random, start: start}, editor: newEditor(random, start)}
	if seed%200 == 48 { // Such a scenario takes as long as 40 others.
		s.largeInputs = rand.New(rand.NewPCG(seed, 1))
	}
	s.node = &singleNode{process: s.newProcess()}
	s.checker = newChecker(s.wallClock, s.fail)
	s.configs = map[string]*config.Config{}
	s.triggers = newTriggerClient(&s.simulation, addedSpecs(), 3+random.IntN(8))
	s.triggers.inOrder = true
	s.store = &faultyStore{Store: memory.New(), scenario: s}
	if seed%3 == 0 {
		s.store.latency = time.Millisecond
	}
	return s
}

func (s *singleScenario) wallClock() time.Time { return s.node.wallClock() }

func (s *singleScenario) counts() *singleCounts { return &s.checker.counts }

func (s *singleScenario) run() {
	s.startEngine()
	for i := 0; i < faultsPerSingleScenario && s.failure == nil; i++ {
		s.runFor(s.randomWait(15 * time.Minute))
		if s.oneIn(4) {
			s.useRows()
		}
		s.injectFault()
		if s.oneIn(8) {
			s.checkTotals(readRows(s.store))
		}
	}
	s.catchUp()
}

// catchUp ends the faults and pauses, waits for the engine to catch up, and checks the store.
func (s *singleScenario) catchUp() {
	s.faultsEnded = true
	s.store.failures = 0
	s.stepClock(-s.jump)
	if s.node.engine.Labels == nil {
		s.crashAndRestart()
	}
	s.editor.current.ratePeriod = 0 // The jobs could not catch up at a low rate.
	s.reload()
	s.runFor(time.Minute)
	s.resumeAll()
	s.runFor(catchUpPeriod)
	if s.failure != nil {
		return
	}
	records, _ := s.store.Runs(context.Background(), store.RunFilter{})
	s.checker.checkHistory(records)
	s.checkRows(readRows(s.store), records, s.wallClock().Add(-time.Minute))
	s.triggers.checkStored(s.store, s.checker.mayExpire())
}

func (s *singleScenario) resumeAll() {
	commands := []model.Command{{Verb: model.DoStart}, {Verb: model.DoResume, Job: "*"}}
	for _, job := range readRows(s.store) {
		for _, p := range job.partitions {
			if key, partition := model.SplitPartitionKey(p.Key); p.PausedByHand {
				commands = append(commands, model.Command{Verb: model.DoResume, Job: key, Partition: partition})
			}
		}
	}
	s.node.engine.Post(commands...)
}

// useRows sends commands about added triggers or partitions. Most are for the same few jobs, so that those have many rows.
func (s *singleScenario) useRows() {
	jobs := s.editor.current.jobs
	if len(jobs) == 0 {
		return
	}
	job := jobs[s.random.IntN(len(jobs))>>s.random.IntN(3)].key()
	c := model.Command{Job: job, Partition: s.randomTenant()}
	switch roll := s.random.IntN(16); {
	case roll < 8:
		s.triggers.send(s.node.engine, job)
		return
	case roll < 11:
		for range s.random.IntN(16) {
			s.node.engine.Post(model.Command{Verb: model.DoTrigger, Job: job, Inputs: map[string]string{tenantInput: s.randomTenant()}})
		}
		c.Verb = model.DoTrigger
	default:
		c.Verb = []model.Verb{model.DoPause, model.DoPause, model.DoResume, model.DoResume, model.DoCancel}[roll-11]
	}
	if c.Verb != model.DoCancel && s.oneIn(3) {
		c.Partition = ""
		c.Trigger = s.triggers.randomName()
	}
	if c.Verb == model.DoPause && s.oneIn(2) {
		c.For = time.Second + s.randomWait(time.Hour)
	}
	s.trace("command %s %s, partition %q, trigger %q, for %s", c.Verb, c.Job, c.Partition, c.Trigger, c.For)
	s.node.engine.Post(c)
}

// randomWait mostly returns whole seconds, so that things coincide.
func (s *singleScenario) randomWait(limit time.Duration) time.Duration {
	d := s.upTo(limit) >> s.random.IntN(4)
	if s.oneIn(4) {
		return d.Truncate(time.Millisecond)
	}
	return d.Truncate(time.Second)
}

func (s *singleScenario) injectFault() {
	roll := s.random.IntN(125)
	s.trace("fault %d, with the clock at %s", roll, s.wallClock())
	switch {
	case roll >= 100:
		s.sendCommands()
	case roll < 25:
		s.editor.edit()
		s.reload()
	case roll < 45:
		s.editAndRevert()
	case roll < 55:
		s.crashAndRestart()
	case roll < 60:
		s.shutDown()
		s.crashAndRestart()
	case roll < 75:
		s.store.failures = 1 + s.random.IntN(12)
	case roll < 80:
		s.store.failures = 1 + s.random.IntN(6)
		s.runFor(s.randomWait(2 * time.Minute))
		s.crashAndRestart()
	case roll < 86:
		pause := s.randomWait(20 * time.Minute)
		s.node.pausedUntil = s.elapsed + pause
		s.runFor(pause)
	case roll < 97:
		s.stepClock(s.randomWait(20*time.Minute) * time.Duration(1-2*s.random.IntN(2)))
	case s.jump == 0:
		s.jump = 2*24*time.Hour + s.randomWait(24*time.Hour)
		s.stepClock(s.jump)
	default:
		s.stepClock(-s.jump)
		s.jump = 0
	}
}

// sendCommands does what an operator or an application might.
func (s *singleScenario) sendCommands() {
	c := model.Command{Job: fmt.Sprint("job", s.random.IntN(8))}
	if s.oneIn(4) {
		c.Job += renamedSuffix
	}
	key := func() string { return fmt.Sprint("key", s.random.IntN(30)) }
	switch roll := s.random.IntN(12); {
	case roll < 4:
		// There can be more timers than the core keeps in memory.
		for range s.random.IntN(40) {
			timer := model.Command{Verb: model.DoTrigger, Job: c.Job, Key: key(), At: s.wallClock().Add(s.randomWait(time.Hour) - s.jump)}
			if s.largeInputs != nil {
				timer.Inputs = randomInputs(s.largeInputs)
			}
			if s.oneIn(4) {
				timer.Partition = s.randomTenant()
			}
			s.node.engine.Post(timer)
		}
		s.queueLargeRequests()
		c.Verb = model.DoTrigger
	case roll < 6:
		c.Verb = model.DoCancel
		c.Key = key()
	default:
		c.Verb = []model.Verb{model.DoCancel, model.DoPause, model.DoResume, model.DoStandby, model.DoStart, model.DoStart}[roll-6]
	}
	s.trace("command %s %s, key %q", c.Verb, c.Job, c.Key)
	s.node.engine.Post(c)
}

// queueLargeRequests sometimes queues more bytes of inputs at once than the core keeps in memory.
func (s *singleScenario) queueLargeRequests() {
	if s.largeInputs == nil || s.largeInputs.IntN(3) > 0 {
		return
	}
	jobs := s.editor.current.jobs
	for i := range jobs[:min(len(jobs), 2)] {
		for range 20 + s.largeInputs.IntN(30) {
			s.node.engine.Post(model.Command{Verb: model.DoTrigger, Job: jobs[i].key(), Inputs: randomInputs(s.largeInputs)})
		}
	}
}

func (s *singleScenario) stepClock(d time.Duration) {
	s.node.setSkew(s.node.skew + d)
	clear(s.checker.limitStarts) // A rate is measured on the wall clock.
}

func (s *singleScenario) editAndRevert() {
	before := s.editor.current
	s.editor.edit()
	s.reload()
	s.runFor(s.randomWait(6 * time.Minute))
	s.editor.current = before
	s.reload()
}

func (s *singleScenario) reload() { s.node.engine.Apply(s.loadConfig()) }

func (s *singleScenario) loadConfig() *config.Config {
	text := s.editor.current.yaml()
	s.trace("config:\n%s", text)
	if s.configs[text] == nil {
		s.configs[text] = mustParse(text)
	}
	s.checker.loaded = s.configs[text]
	return s.checker.loaded
}

// shutDown checks that the engine stops in time, and that it records the outcome of every run that it started.
func (s *singleScenario) shutDown() {
	n := s.node
	n.engine.Stop()
	if !s.runUntil(s.checker.loaded.Scheduler.ShutdownTimeout+time.Minute, func() bool { return n.returned }) {
		s.fail("the engine did not stop")
	}
	if n.err != nil {
		return // The store was down.
	}
	s.checker.counts.Shutdowns++
	for id := range n.running {
		s.fail("the engine stopped while %s was running", s.checker.records[id].Job)
	}
	for _, run := range s.checker.running {
		s.fail("the engine stopped with no outcome for a run of %s", run.job)
	}
}

func (s *singleScenario) crashAndRestart() {
	s.node.kill()
	s.checker.noteCrash()
	s.runFor(time.Millisecond + s.randomWait(40*time.Minute))
	if s.oneIn(3) {
		s.editor.edit()
	}
	s.startEngine()
}

// startEngine tries again if the engine cannot load the store.
func (s *singleScenario) startEngine() {
	cfg := s.loadConfig()
	options := engine.Options{Node: "sim", Labels: webLabels, NoPruning: true, Paging: s.randomPaging()}
	if !s.faultsEnded && s.startsOf == nil && s.oneIn(8) {
		options.Labels = nil
	}
	if s.startsOf == nil && s.oneIn(5) {
		options.Node = "other"
	}
	s.trace("the engine starts as %s with %v and %+v", options.Node, options.Labels, options.Paging)
	s.checker.noteNewEngine(options)
	for s.failure == nil {
		n := &singleNode{process: s.newProcess(), scenario: s, running: map[event.RunID]*singleRun{}}
		n.skew = s.node.skew
		options.Events = n
		options.Runtime = n.process
		options.Clock = n.wallClock
		n.engine = engine.New(options)
		s.node = n
		n.Go(func() {
			n.err = n.engine.Run(n.ctx, storeConnection{s.store, n.process}, n, cfg)
			n.returned = true
			if n.err != nil && !n.dead() && !errors.Is(n.err, errInjected) {
				s.fail("the engine failed: %v", n.err)
			}
		})
		s.runFor(0)
		if !n.returned {
			return
		}
		s.runFor(time.Second)
	}
}
