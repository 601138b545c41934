package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/why"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

// History reads records and their output. Runs, Run and Output behave like the same methods of client.Client.
type History struct {
	store      store.History
	rows       callerRows
	liveOutput func(event.RunID) ([]byte, bool)
	// checkDefined returns an error unless the job exists, and so does its trigger, if one is given.
	checkDefined func(ctx context.Context, job, trigger string) error
	// checkPartitionDefined returns an error unless the job has the partition.
	checkPartitionDefined func(ctx context.Context, job, partition string) error
}

// OfflineHistory returns a History for when no scheduler is running. It checks names against the config at configPath.
func OfflineHistory(history store.Reader, configPath string) *History {
	return &History{
		store: history, rows: callerRows{history},
		checkDefined: func(_ context.Context, job, trigger string) error {
			return checkInConfig(configPath, job, trigger)
		},
		checkPartitionDefined: func(_ context.Context, job, partition string) error {
			return checkPartitionInConfig(configPath, job, partition)
		},
	}
}

// checkInConfig cannot see what was added at run time, so its errors say where it looked.
func checkInConfig(path, key, trigger string) error {
	cfg, _, _ := config.Load(path) // A config with errors still has names.
	if cfg == nil {
		return model.Refuse(model.NotFound, "history has no records of %q; `sidereal runs` lists what it has", why.Subject(key, trigger))
	}
	job := cfg.Job(key)
	if job == nil && trigger == "" {
		return model.Refuse(model.NotFound, "no job named %q, in history or in %s; %s", key, path, SuggestJob(cfg, key))
	}
	if job == nil {
		return model.Refuse(model.NotFound, "%q is not in history or in %s; %s", why.Subject(key, trigger), path, SuggestJob(cfg, key))
	}
	var labels []string
	for _, t := range job.Triggers {
		labels = append(labels, t.Label())
	}
	for _, t := range job.RequestTriggers() {
		labels = append(labels, t.Label)
	}
	if trigger == "" || slices.Contains(labels, trigger) {
		return nil
	}
	return fmt.Errorf("%w (according to history and %s)", model.UnknownTrigger(key, trigger, labels), path)
}

// checkDefined implements History.checkDefined by asking the scheduler.
func (s *Service) checkDefined(ctx context.Context, job, trigger string) error {
	answer, err := s.askJob(ctx, model.Query{Job: job, Trigger: trigger, NoTriggers: trigger == ""})
	if err != nil || trigger == "" {
		return err
	}
	return why.CheckTrigger(&answer.Jobs[0], trigger)
}

// checkKnown returns an error if a job or trigger has no records and is not defined, as after a typo.
func (h *History) checkKnown(ctx context.Context, job, trigger string) error {
	records, err := h.store.Runs(ctx, store.RunFilter{Job: job, Trigger: trigger, Limit: 1})
	if err != nil || len(records) > 0 {
		return err
	}
	if trigger != "" {
		if added, err := h.rows.Triggers(ctx, job, trigger); err != nil || len(added) > 0 {
			return err
		}
	}
	return h.checkDefined(ctx, job, trigger)
}

// ParseRunID parses a run's id. Empty text gives 0.
func ParseRunID(text string) (event.RunID, error) {
	id, ok := event.ParseRunID(text)
	if !ok && text != "" {
		return 0, Invalidf("%q is not a run id; a run id has 13 letters and digits", text)
	}
	return id, nil
}

// Runs returns a page of history. The query must have a Limit.
func (h *History) Runs(ctx context.Context, q client.RunsQuery) (client.RunPage, error) {
	before, err := ParseRunID(q.Before)
	switch {
	case err != nil:
		return client.RunPage{}, err
	case !q.Until.IsZero() && !q.Until.After(q.From):
		return client.RunPage{}, Invalidf("until must come after from")
	case q.Trigger != "" && q.Job == "":
		return client.RunPage{}, Invalidf("trigger requires job")
	case q.Key != "" && q.Job == "":
		return client.RunPage{}, Invalidf("key requires job")
	case q.Partition != "" && q.Job == "":
		return client.RunPage{}, Invalidf("partition requires job")
	}
	// The extra record shows whether there is another page.
	filter := store.RunFilter{
		Job: q.Job, Partition: onlyPartition(q.Partition), Trigger: q.Trigger, Status: model.Status(q.Status), Started: q.Started,
		From: q.From, Until: q.Until, Before: before, Limit: q.Limit + 1, Paged: true,
	}
	var records []model.Run
	if q.Key != "" {
		records, err = h.keyedRuns(ctx, &q, filter)
	} else {
		records, err = h.store.Runs(ctx, filter)
	}
	if err == nil && len(records) == 0 && q.Job != "" && before == 0 {
		err = cmp.Or(h.checkKnown(ctx, q.Job, q.Trigger), h.checkPartitionKnown(ctx, q.Job, q.Partition))
	}
	if err != nil {
		return client.RunPage{}, err
	}
	page := client.RunPage{Runs: convert.Runs(records[:min(len(records), q.Limit)])}
	if model.PageIsFull(records, filter.Limit) {
		page.Next = page.Runs[len(page.Runs)-1].Run
	}
	return page, nil
}

// Run returns one record.
func (h *History) Run(ctx context.Context, run string) (client.Run, error) {
	record, err := h.record(ctx, run)
	reply := convert.Run(&record)
	if record.Detail != nil {
		reply.ParentResults = CallerFrom(ctx).visibleResults(record.Detail.ParentResults)
	}
	return reply, err
}

func (h *History) record(ctx context.Context, run string) (model.Run, error) {
	if id, ok := event.ParseRunID(run); ok {
		record, err := h.store.Run(ctx, id)
		if !errors.Is(err, store.ErrNoRun) {
			return record, err
		}
	}
	return model.Run{}, model.Refuse(model.NotFound, "history has no run %q; it may have been pruned; `sidereal runs` lists the recorded runs", run)
}

// Output returns a run's output. from is 0, or the Next of an earlier result.
func (h *History) Output(ctx context.Context, run string, from int64) (client.Output, error) {
	raw, err := h.RawOutput(ctx, run)
	return raw.Decode(from), err
}

// RawOutput is a run's record with its output in stored form. Decoding can take far more memory than Data does.
type RawOutput struct {
	Record model.Run
	Data   []byte
}

// RawOutput reads the record before the output, so the output is complete if the record is final.
func (h *History) RawOutput(ctx context.Context, run string) (RawOutput, error) {
	record, err := h.record(ctx, run)
	if err != nil {
		return RawOutput{}, err
	}
	if h.liveOutput != nil && !record.Status.Final() {
		if live, ok := h.liveOutput(record.ID); ok {
			return RawOutput{record, live}, nil
		}
	}
	stored, err := h.store.Output(ctx, record.ID)
	return RawOutput{record, stored}, err
}

// Decode returns the lines from a position on.
func (o *RawOutput) Decode(from int64) client.Output {
	done := o.Record.Status.Final()
	part := output.Read(o.Data, from, done)
	lines := convert.Lines(part.Lines)
	if part.Omitted > 0 {
		lines[part.GapIndex].Omitted = part.Omitted
	}
	return client.Output{Run: convert.Run(&o.Record), Lines: lines, Open: convert.Lines(part.Open), Next: part.Next, Done: done}
}

// boundedStore returns a store for one request that reads many records and does not need their inputs.
func (h *History) boundedStore() store.History { return &store.BoundedHistory{History: h.store} }

// eachPage passes all the records that match the filter to visit, until it returns false.
func (h *History) eachPage(ctx context.Context, filter store.RunFilter, visit func([]model.Run) (more bool, err error)) error {
	filter.Limit = 1000
	return store.EachPage(ctx, h.store, filter, visit)
}
