package service

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxComparisons limits the work of one call, which compares each misspelled name with
// every job key. The first name always gets a suggestion, and names past the limit get none.
const maxComparisons = 500_000

// WithSuggestions returns a scheduler that suggests the closest key when a job is not found.
func WithSuggestions(scheduler engine.Scheduler) engine.Scheduler { return suggester{scheduler} }

type suggester struct{ scheduler engine.Scheduler }

func (s suggester) Ask(ctx context.Context, query model.Query) (model.Answer, error) {
	answer, err := s.scheduler.Ask(ctx, query)
	s.suggest(ctx, answer.Refusal)
	return answer, err
}

func (s suggester) Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	replies, err := s.scheduler.Do(ctx, commands...)
	var refusals []*model.Refusal
	for i := range replies {
		if replies[i].Refusal != nil {
			refusals = append(refusals, replies[i].Refusal)
		}
	}
	s.suggest(ctx, refusals...)
	return replies, err
}

// suggest rewrites the refusals that are about an unknown job. It lists the
// jobs once, and searches that list once for each distinct name.
func (s suggester) suggest(ctx context.Context, refusals ...*model.Refusal) {
	refusals = slices.DeleteFunc(refusals, func(r *model.Refusal) bool { return r == nil || r.UnknownJob == "" })
	if len(refusals) == 0 {
		return
	}
	jobs, err := s.scheduler.Ask(ctx, model.Query{List: true, KeysOnly: true})
	if err != nil {
		return // The refusals are still correct without a suggestion.
	}
	nearest := map[string]string{}
	for _, refusal := range refusals {
		name := refusal.UnknownJob
		_, searched := nearest[name]
		if !searched && len(nearest)*len(jobs.Keys) < maxComparisons {
			nearest[name] = nearestKey(name, jobs.Keys)
		}
		if nearest[name] != "" {
			refusal.Message = fmt.Sprintf("no job named %q; did you mean %q?", name, nearest[name])
		}
	}
}

// SuggestJob returns the advice for a job key that cfg does not have.
func SuggestJob(cfg *config.Config, typed string) string {
	keys := make([]string, len(cfg.Jobs))
	for i, job := range cfg.Jobs {
		keys[i] = job.Key
	}
	slices.Sort(keys) // The scheduler's order, so that a tie gives the same suggestion.
	if key := nearestKey(typed, keys); key != "" {
		return fmt.Sprintf("did you mean %q?", key)
	}
	return "`sidereal next` lists the jobs"
}

// nearestKey returns the key that was probably meant, or "". The group may have been left out.
func nearestKey(typed string, keys []string) string {
	if key, ok := data.Nearest(typed, keys); ok {
		return key
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = path.Base(key)
	}
	if name, ok := data.Nearest(typed, names); ok {
		return keys[slices.Index(names, name)]
	}
	return ""
}
