package service_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// noSuchJob rejects every command for its unknown job, and counts how often its jobs are listed.
type noSuchJob struct {
	keys     []string
	listings int
}

func newNoSuchJob(jobs int) *noSuchJob {
	s := &noSuchJob{keys: []string{"billing/invoices"}}
	for i := range jobs {
		s.keys = append(s.keys, fmt.Sprintf("report-%05d", i))
	}
	return s
}

func (s *noSuchJob) Ask(context.Context, model.Query) (model.Answer, error) {
	s.listings++
	return model.Answer{Keys: s.keys}, nil
}

func (s *noSuchJob) Do(_ context.Context, commands ...model.Command) ([]model.Reply, error) {
	replies := make([]model.Reply, len(commands))
	for i, command := range commands {
		replies[i].Refusal = &model.Refusal{Kind: model.NotFound, Message: "not found", UnknownJob: command.Job}
	}
	return replies, nil
}

func TestSuggestions(t *testing.T) {
	for name, want := range map[string]string{
		"reprot-00003": `no job named "reprot-00003"; did you mean "report-00003"?`,
		"invoices":     `no job named "invoices"; did you mean "billing/invoices"?`,
		"zebra":        "not found",
	} {
		replies, err := service.WithSuggestions(newNoSuchJob(10)).Do(t.Context(), model.Command{Job: name})
		must(t, err)
		if got := replies[0].Refusal.Message; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestABatchSearchesOncePerDistinctName(t *testing.T) {
	jobs := newNoSuchJob(5000)
	commands := make([]model.Command, 1000)
	for i := range commands {
		commands[i].Job = fmt.Sprintf("reprot-%05d", i%2)
	}
	allocations := func(commands []model.Command) float64 {
		return testing.AllocsPerRun(1, func() {
			jobs.listings = 0
			replies, err := service.WithSuggestions(jobs).Do(t.Context(), commands...)
			must(t, err)
			last := replies[len(replies)-1].Refusal.Message
			if jobs.listings != 1 || !strings.HasSuffix(last, `did you mean "report-00001"?`) {
				t.Errorf("after %d listings, the last reply is %s", jobs.listings, last)
			}
		})
	}
	const perReply = 10
	two, all := allocations(commands[:2]), allocations(commands)
	if all > two+perReply*float64(len(commands)) {
		t.Errorf("2 commands make %.0f allocations, and 1,000 with the same names make %.0f", two, all)
	}
}

func TestTheSearchesOfOneBatchAreLimited(t *testing.T) {
	commands := make([]model.Command, 1000)
	for i := range commands {
		commands[i].Job = fmt.Sprintf("reprot-%05d", i)
	}
	replies, err := service.WithSuggestions(newNoSuchJob(100_000)).Do(t.Context(), commands...)
	must(t, err)
	if first, later := replies[0].Refusal.Message, replies[10].Refusal.Message; !strings.Contains(first, "did you mean") || later != "not found" {
		t.Errorf("the first reply is %q, and the eleventh is %q", first, later)
	}
}
