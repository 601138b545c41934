// Package simtest checks the scheduler under seeded faults.
package simtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
)

// mishaps is how many things happen to the engine in one seed's story.
const mishaps = 60

const retryAfter = time.Second

// Faults plays one seed's story of random configs, reloads, crashes, failed and
// doubtful commits and clock steps, and returns how the promise was broken, if it was.
func Faults(ctx context.Context, seed uint64) (Tally, error) {
	s := newStory(seed)
	if err := s.play(ctx); err != nil {
		return s.judge.tally, fmt.Errorf("seed %d: %w\nwith this config:\n%s", seed, err, s.files.current.yaml())
	}
	return s.judge.tally, nil
}

type story struct {
	random *rand.Rand
	node   *virtual.Node
	store  *faultyStore
	files  *editor
	judge  *judge
	// largeInputs draws the inputs of timers. It is nil in the stories whose timers have none.
	largeInputs *rand.Rand
	// calm ends the faults, so that everything owed can be settled.
	calm bool
	// ahead is how far a jump has put the clock ahead.
	ahead time.Duration
}

func newStory(seed uint64) *story {
	random := rand.New(rand.NewPCG(seed, 0))
	// The night before Berlin's clocks go forward.
	start := time.Date(2027, 3, 27, 20, 0, 0, 0, time.UTC).Add(time.Duration(random.IntN(7200)) * time.Second)
	s := &story{random: random, files: newEditor(random, start)}
	if seed%4 == 0 {
		s.largeInputs = rand.New(rand.NewPCG(seed, 1))
	}
	s.node = &virtual.Node{Name: "sim", Now: start, Work: s.work}
	s.judge = newJudge(s.node)
	s.store = &faultyStore{Store: memory.New(), random: random, landed: s.judge.committed}
	s.node.Store, s.node.Acted = s.store, s.judge.acted
	return s
}

func (s *story) play(ctx context.Context) error {
	if err := s.restart(ctx); err != nil {
		return err
	}
	for range mishaps {
		if err := errors.Join(s.pass(ctx, s.upTo(15*time.Minute)), s.mishap(ctx)); err != nil {
			return err
		}
	}
	s.calm, s.store.failures = true, 0
	s.stepClock(-s.ahead)
	s.node.Do(model.Command{Verb: model.DoStart})
	s.node.Do(model.Command{Verb: model.DoResume, Job: "*"})
	if err := s.pass(ctx, 5*time.Hour); err != nil {
		return err
	}
	return s.judge.settle(ctx, s.store)
}

func (s *story) pass(ctx context.Context, d time.Duration) error {
	return errors.Join(s.node.RunUntil(ctx, s.node.Now.Add(d)), s.judge.verdict)
}

// upTo returns a random wait. Most are whole seconds, so that things coincide.
func (s *story) upTo(limit time.Duration) time.Duration {
	d := time.Duration(s.random.Int64N(int64(limit))) >> s.random.IntN(4)
	if s.random.IntN(4) == 0 {
		return d.Truncate(time.Millisecond)
	}
	return d.Truncate(time.Second)
}

func (s *story) mishap(ctx context.Context) error {
	switch roll := s.random.IntN(125); {
	case roll >= 100:
		s.operate()
	case roll < 25:
		s.files.edit()
		return s.reload()
	case roll < 45:
		return s.editAndRevert(ctx)
	case roll < 60:
		return s.crash(ctx)
	case roll < 75:
		s.store.failures = 1 + s.random.IntN(6)
	case roll < 80:
		s.store.failures = 1 + s.random.IntN(3)
		return errors.Join(s.pass(ctx, s.upTo(2*time.Minute)), s.crash(ctx))
	case roll < 86:
		s.node.Stall(s.upTo(20 * time.Minute))
	case roll < 97:
		s.stepClock(s.upTo(20*time.Minute) * time.Duration(1-2*s.random.IntN(2)))
	case s.ahead == 0:
		s.ahead = 2*24*time.Hour + s.upTo(24*time.Hour)
		s.stepClock(s.ahead)
	default:
		s.stepClock(-s.ahead)
		s.ahead = 0
	}
	return nil
}

// operate does what an operator or an application might.
func (s *story) operate() {
	c := model.Command{Job: fmt.Sprint("job", s.random.IntN(8))}
	if s.random.IntN(4) == 0 {
		c.Job += renamedSuffix
	}
	key := func() string { return fmt.Sprint("key", s.random.IntN(30)) }
	switch roll := s.random.IntN(12); {
	case roll < 4:
		// Enough timers that the core cannot hold them all.
		for range s.random.IntN(40) {
			timer := model.Command{Verb: model.DoTrigger, Job: c.Job, Key: key(), At: s.node.Now.Add(s.upTo(time.Hour) - s.ahead)}
			if s.largeInputs != nil {
				timer.Inputs = randomInputs(s.largeInputs)
			}
			s.node.Do(timer)
		}
		s.queueLargeRequests()
		c.Verb = model.DoTrigger
	case roll < 6:
		c.Verb, c.Key = model.DoCancel, key()
	default:
		c.Verb = []model.Verb{model.DoCancel, model.DoPause, model.DoResume, model.DoStandby, model.DoStart, model.DoStart}[roll-6]
	}
	s.node.Do(c)
}

// queueLargeRequests sometimes asks for more bytes of runs at once than the core keeps in memory.
func (s *story) queueLargeRequests() {
	if s.largeInputs == nil || s.largeInputs.IntN(3) > 0 {
		return
	}
	jobs := s.files.current.jobs
	for i := range jobs[:min(len(jobs), 2)] {
		for range 20 + s.largeInputs.IntN(30) {
			s.node.Do(model.Command{Verb: model.DoTrigger, Job: jobs[i].key(), Inputs: randomInputs(s.largeInputs)})
		}
	}
}

func (s *story) stepClock(d time.Duration) { s.node.Now = s.node.Now.Add(d) }

func (s *story) editAndRevert(ctx context.Context) error {
	before := s.files.current
	s.files.edit()
	if err := errors.Join(s.reload(), s.pass(ctx, s.upTo(6*time.Minute))); err != nil {
		return err
	}
	s.files.current = before
	return s.reload()
}

func (s *story) crash(ctx context.Context) error {
	s.node.Crash()
	s.judge.crashed()
	s.node.Stall(time.Millisecond + s.upTo(40*time.Minute))
	if s.random.IntN(3) == 0 {
		s.files.edit()
	}
	return s.restart(ctx)
}

func (s *story) restart(ctx context.Context) error {
	cfg, err := s.load()
	if err != nil {
		return err
	}
	for s.node.Start(ctx, cfg) != nil {
		s.node.Stall(retryAfter)
	}
	return nil
}

func (s *story) reload() error {
	cfg, err := s.load()
	if err == nil {
		s.node.Load(cfg)
	}
	return err
}

func (s *story) load() (*config.Config, error) {
	cfg, err := parse(s.files.current.yaml())
	s.judge.offered = cfg
	return cfg, err
}

func (s *story) work(start *model.Start) (time.Duration, model.Result) {
	done, asked := model.Result{Status: model.Succeeded}, len(start.Vetoes) > 0
	if !asked {
		done.State, _ = json.Marshal(counter{countOf(start.State) + 1})
	}
	switch roll := s.random.IntN(20); {
	case s.calm:
		return 0, done
	case len(start.Inputs) > 0 && !asked && roll < 10:
		return 0, model.Result{Status: model.Failed, Reason: event.ReasonError}
	case roll == 0:
		return s.upTo(20 * time.Minute), model.Result{Status: model.Failed, Reason: event.ReasonError}
	case roll < 8 && asked:
		return s.upTo(time.Second), model.Result{Status: model.Skipped, Error: "vetoed by guard"}
	default:
		return s.upTo(time.Minute), done
	}
}
