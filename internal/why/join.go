package why

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// explainOpenJoin says which parents a join is waiting for. The result has no Cause if no join is open for the time in
// question.
func (e *explainer) explainOpenJoin(ctx context.Context) (client.Why, error) {
	for i := range e.job.Triggers {
		t := &e.job.Triggers[i]
		if t.AfterTrigger == nil || !t.AfterTrigger.IsJoin {
			continue
		}
		row, err := e.openRow(ctx, t)
		if err != nil {
			return client.Why{}, err
		}
		if row != nil {
			return e.explainOpenRow(ctx, t.AfterTrigger, row)
		}
	}
	return client.Why{}, nil
}

// explainNewPartition explains a partition that the job does not have yet, because its first run waits for a join.
func (e *explainer) explainNewPartition(ctx context.Context, key string) (why client.Why, found bool) {
	if e.partition == "" {
		return why, false
	}
	answer, err := e.AskJob(ctx, model.Query{Job: key})
	if err != nil || answer.Jobs[0].Partitioning.PartitionBy == "" {
		return why, false
	}
	e.scheduler = answer
	e.job = &answer.Jobs[0]
	e.chooseZone()
	why, err = e.explainOpenJoin(ctx)
	return why, err == nil && why.Cause != ""
}

// openRow returns the trigger's latest open row that could start a run in the range, or nil.
func (e *explainer) openRow(ctx context.Context, t *model.TriggerView) (*model.JoinRow, error) {
	i := slices.IndexFunc(e.job.Joins, func(r model.JoinRecord) bool { return r.Label == t.Label })
	if i < 0 {
		return nil, nil
	}
	partition := ""
	if t.AfterTrigger.PerPartition {
		partition = e.partition
	}
	until := cmp.Or(e.until, e.scheduler.Now.Add(time.Millisecond))
	record := &e.job.Joins[i]
	var keys []model.JoinKey
	for parent := range record.Parents {
		keys = append(keys, record.Key(parent, partition, until.Add(-time.Millisecond)))
	}
	rows, err := e.History.NearestJoins(ctx, keys...)
	rows = slices.DeleteFunc(rows, func(row model.JoinRow) bool {
		return row.Parent.WaitingFor == "" || !row.At.Before(until) || row.At.Add(t.AfterTrigger.Within).Before(e.from)
	})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return new(slices.MaxFunc(rows, func(a, b model.JoinRow) int {
		return cmp.Or(a.At.Compare(b.At), a.Parent.CheckedAt.Compare(b.Parent.CheckedAt))
	})), nil
}

// explainOpenRow names the missing parents, and adds the explanation of the first.
func (e *explainer) explainOpenRow(ctx context.Context, after *model.AfterView, row *model.JoinRow) (client.Why, error) {
	missing := row.Parent.WaitingFor
	why := e.answer(client.CauseUpstream, row.At, "is waiting for %s to succeed for %s", missing, e.format(row.At))
	parentQuery := client.WhyQuery{At: row.At, Until: row.At.Add(time.Millisecond)}
	if after.Within > 0 {
		why = e.answer(client.CauseUpstream, row.At, "is waiting for %s to succeed for a time within %s of %s", missing, formatDuration(after.Within), e.format(row.At))
		parentQuery = client.WhyQuery{}
	}
	i := slices.IndexFunc(after.Jobs, func(job string) bool { return strings.HasPrefix(missing+" ", job+" ") })
	if i < 0 || !e.follow(after.Jobs[i]) {
		return why, nil
	}
	parentQuery.Job = after.Jobs[i]
	if after.PerPartition {
		parentQuery.Partition = e.partition
	}
	upstream, err := Explain(ctx, e.Sources, parentQuery)
	if _, refused := errors.AsType[*model.Refusal](err); refused {
		return why, nil
	}
	why.Run = upstream.Run
	why.Summary += " " + upstream.Summary
	return why, err
}
