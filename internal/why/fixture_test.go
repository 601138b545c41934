package why_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// fixture is a real core on a virtual clock, first loaded on Monday 1 March 2027 at 00:30 UTC.
type fixture struct {
	virtual.Node
	t        *testing.T
	cfg      *config.Config
	rejected *why.RejectedConfig
	// takes is how long each job's runs take, if not 2s.
	takes map[string]time.Duration
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// march reads a time such as "2 03:00" or "2 03:00:05".
func march(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse("2006-01 2 15:04:05", "2027-03 "+text+strings.Repeat(":00", 2-strings.Count(text, ":")))
	must(t, err)
	return at
}

func (r *fixture) parse(text string) (*config.Config, error) {
	if !strings.Contains(text, "scheduler:") {
		text += "\nscheduler: {timezone: UTC}"
	}
	return config.Parse(&config.Source{
		Path: "jobs.yaml", Abs: "/site/jobs.yaml", ReadAt: r.Now, Files: []config.File{{Name: "jobs.yaml", Content: []byte(text)}},
	})
}

func start(t *testing.T, text string) *fixture {
	t.Helper()
	r := &fixture{t: t, takes: map[string]time.Duration{}}
	r.Node = virtual.Node{Name: "one", Store: memory.New(), Now: march(t, "1 00:30"), Work: r.work, Acted: func(*core.Batch) {}}
	cfg, err := r.parse(text)
	must(t, err)
	r.cfg = cfg
	r.boot()
	return r
}

func (r *fixture) boot() {
	must(r.t, r.Start(r.t.Context(), r.cfg))
	r.runDueSteps()
}

func (r *fixture) runDueSteps() { must(r.t, r.RunUntil(r.t.Context(), r.Now)) }

func (r *fixture) until(at string) { must(r.t, r.RunUntil(r.t.Context(), march(r.t, at))) }

// work fails the job named broken, and makes every veto listener veto.
func (r *fixture) work(s *model.Start) (time.Duration, model.Result) {
	switch takes, slow := r.takes[s.Job.Key]; {
	case len(s.Vetoes) > 0:
		return 0, model.Result{Status: model.Skipped, Reason: event.ReasonVetoed, Error: "vetoed by " + s.Vetoes[0].Key}
	case s.Job.Key == "broken":
		return time.Second, model.Result{Status: model.Failed, Reason: event.ReasonError, Error: "exit status 3\nand more"}
	case slow:
		return takes, model.Result{Status: model.Succeeded}
	}
	return 2 * time.Second, model.Result{Status: model.Succeeded}
}

// edit saves the file, which is then applied or rejected.
func (r *fixture) edit(text string) {
	cfg, err := r.parse(text)
	if problems, bad := errors.AsType[config.Problems](err); bad {
		r.rejected = &why.RejectedConfig{Since: r.Now, Problems: problems, Config: cfg}
		return
	}
	r.cfg, r.rejected = cfg, nil
	r.Load(cfg)
	r.runDueSteps()
}

func (r *fixture) do(c model.Command) {
	r.Do(c)
	r.runDueSteps()
}

func (r *fixture) prune() {
	must(r.t, r.Store.Prune(r.t.Context(), store.Retention{MaxRuns: r.cfg.History.MaxRuns, Before: r.Horizon(), Newest: 1}))
}

func (r *fixture) askJob(_ context.Context, q model.Query) (model.Answer, error) {
	answer := r.Answer(q)
	if answer.Refusal != nil {
		return answer, answer.Refusal
	}
	return answer, nil
}

func (r *fixture) explain(q client.WhyQuery) (client.Why, error) {
	r.runDueSteps()
	return why.Explain(r.t.Context(), why.Sources{AskJob: r.askJob, History: r.Store, Rejected: r.rejected}, q)
}

// expect asks about a time, or about now if at is empty.
func (r *fixture) expect(job, at string, cause client.Cause, phrases ...string) client.Why {
	r.t.Helper()
	q := client.WhyQuery{Job: job}
	if at != "" {
		q.At = march(r.t, at)
	}
	got, err := r.explain(q)
	must(r.t, err)
	if got.Cause != cause {
		r.t.Errorf("why %s %s: the cause is %s, want %s: %s", job, at, got.Cause, cause, got.Summary)
	}
	for _, phrase := range phrases {
		if !strings.Contains(got.Summary, phrase) {
			r.t.Errorf("why %s %s: %q lacks %q", job, at, got.Summary, phrase)
		}
	}
	return got
}
