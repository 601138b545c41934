package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Cancel cancels runs or queued requests.
func (s *Service) Cancel(ctx context.Context, r client.CancelRequest) (client.Result, error) {
	id, runErr := ParseRunID(r.Run)
	through, throughErr := ParseRunID(r.Through)
	switch err := cmp.Or(runErr, throughErr); {
	case err != nil:
		return client.Result{}, err
	case through != 0 && !r.Queued:
		return client.Result{}, Invalidf("through requires queued")
	case countTrue(r.Run != "", r.Job != "") != 1, countTrue(r.Run != "", r.Key != "", r.Queued, r.Orphaned) > 1:
		return client.Result{}, Invalidf("give either run or job; job may have one of key, queued and orphaned")
	case r.Partition != "" && (r.Run != "" || r.Orphaned):
		return client.Result{}, Invalidf("partition cannot be combined with run or orphaned")
	case r.Run != "":
		return s.change(ctx, model.Command{Verb: model.DoCancel, Run: id})
	case r.Key != "":
		return s.cancelByKey(ctx, r.Job, r.Partition, r.Key)
	case r.Queued:
		return s.cancelQueued(ctx, r.Job, r.Partition, through)
	case r.Orphaned:
		return s.cancelOrphaned(ctx, r.Job)
	}
	return s.cancelInProgress(ctx, r.Job, r.Partition)
}

func countTrue(conditions ...bool) (n int) {
	for _, condition := range conditions {
		if condition {
			n++
		}
	}
	return n
}

func (s *Service) cancelByKey(ctx context.Context, job, partition, key string) (client.Result, error) {
	result, err := s.change(ctx, model.Command{Verb: model.DoCancel, Job: job, Partition: partition, Key: key})
	if !IsNotFound(err) {
		return result, err
	}
	// Cancelling frees the key. A caller that lost the reply and tries again should not get an error.
	const maxSearched = 1000
	cancelled, _ := s.boundedStore().Runs(ctx, store.RunFilter{Job: job, Partition: onlyPartition(partition), Status: model.Cancelled, Limit: maxSearched})
	if slices.ContainsFunc(cancelled, func(r model.Run) bool { return r.CallerKey() == key }) {
		return client.Result{}, nil
	}
	return result, err
}

// cancelInProgress cancels a job's running and retrying runs. Each record is rewritten with
// its inputs, so retries that are too large for one commit are cancelled first, a page at a time.
// So are the retries of partitions, which may not be in the leader's memory.
func (s *Service) cancelInProgress(ctx context.Context, job, partition string) (client.Result, error) {
	var result client.Result
	if err := s.checkPartitionKnown(ctx, job, partition); err != nil {
		return result, err
	}
	err := s.eachPage(ctx, store.RunFilter{Job: job, Partition: onlyPartition(partition), Status: model.Retrying}, func(page []model.Run) (bool, error) {
		hasPartitions := slices.ContainsFunc(page, func(r model.Run) bool { return r.Partition != "" })
		if model.SizeOf(page) < model.PageBytes && !hasPartitions {
			return true, nil
		}
		return true, s.cancelRecords(ctx, page, &result)
	})
	if err != nil {
		return result, err
	}
	reply, err := s.do(ctx, model.Command{Verb: model.DoCancel, Job: job, Partition: partition})
	addReply(&result, &reply)
	return result, err
}

// cancelQueued cancels a job's queued requests a page at a time, because there may be a
// million. A request that starts after its page was read is cancelled too.
// If through is not 0, the requests with a greater id are kept.
func (s *Service) cancelQueued(ctx context.Context, job, partition string, through event.RunID) (client.Result, error) {
	var result client.Result
	var before event.RunID
	if through != 0 {
		before = through + 1
	}
	answer, err := s.askJob(ctx, model.Query{Job: job, NoTriggers: true})
	if err == nil {
		err = s.checkPartitionKnown(ctx, job, partition)
	}
	if err != nil {
		return result, err
	}
	// After a rename, requests move from the former keys to the current one, so that is read last.
	for _, key := range slices.Concat(answer.Jobs[0].MovingFrom, []string{job}) {
		err = s.eachPage(ctx, store.RunFilter{Job: key, Partition: onlyPartition(partition), Status: model.Queued, Before: before}, func(page []model.Run) (bool, error) {
			return true, s.cancelRecords(ctx, page, &result)
		})
		if err != nil {
			break
		}
	}
	s.audit(ctx, event.Event{Job: job, Partition: partition, Count: int64(result.Count), Note: "cancel the queued requests of " + event.Subject(job, partition)})
	if err != nil {
		cause := APIError(err)
		return result, Errorf(cause.Status, "%s; %d requests are cancelled so far; repeat the request to cancel the rest", cause, result.Count)
	}
	return result, nil
}

// cancelOrphaned deletes the added triggers that cannot run, and the queued requests of a removed job or partition.
func (s *Service) cancelOrphaned(ctx context.Context, job string) (client.Result, error) {
	var result client.Result
	answer, err := s.askJob(ctx, model.Query{Job: job, NoTriggers: true})
	if err != nil {
		return result, err
	}
	switch view := &answer.Jobs[0]; {
	case view.Partitioning.FansOut():
		err = s.cancelInRemovedPartitions(ctx, view, &result)
	case view.Orphans != nil && view.Orphans.Requests > 0:
		result, err = s.cancelQueued(ctx, job, "", 0)
	}
	if err != nil {
		return result, err
	}
	reply, err := s.do(ctx, model.Command{Verb: model.DoRemoveOrphans, Job: job})
	addReply(&result, &reply)
	return result, err
}

// cancelInRemovedPartitions cancels the queued requests of the job's removed partitions, and adds them to result.
func (s *Service) cancelInRemovedPartitions(ctx context.Context, job *model.JobView, result *client.Result) error {
	var removed []string
	err := s.eachPartition(ctx, job, store.PartitionFilter{Limit: partitionPageSize}, func(record *model.JobRecord) bool {
		if !record.RemovedAt.IsZero() && record.Queued > 0 {
			removed = append(removed, partitionName(record))
		}
		return true
	})
	for i := 0; err == nil && i < len(removed); i++ {
		err = s.eachPage(ctx, store.RunFilter{Job: job.Key, Partition: &removed[i], Status: model.Queued}, func(page []model.Run) (bool, error) {
			return true, s.cancelRecords(ctx, page, result)
		})
	}
	return err
}

// cancelRecords cancels the records in one commit, and adds them to result.
func (s *Service) cancelRecords(ctx context.Context, records []model.Run, result *client.Result) error {
	commands := make([]model.Command, len(records))
	for i := range records {
		commands[i] = model.Command{Verb: model.DoCancel, Run: records[i].ID}
	}
	replies, err := s.commit(ctx, commands...)
	for i := range replies {
		addReply(result, &replies[i])
	}
	return err
}
