package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// These bound the work of one Chain.
const (
	maxChainJobs    = 30
	maxChainRecords = 1000
)

// chainMember is a job of a chain, with the scheduled times that belong to the chain's time.
type chainMember struct {
	def       *config.Job
	partition string
	// first and last are inclusive. They differ only across a join that has within. Reading the outcome narrows
	// them to the time of the job's record.
	first, last time.Time
	// isFollower means that the job was reached from one of its parents.
	isFollower bool
	outcome    client.ChainJob
}

// chainSearch finds a chain's jobs by a breadth-first search.
type chainSearch struct {
	cfg     *config.Config
	caller  *Caller
	members []*chainMember
	more    bool
}

// Chain returns the jobs that are connected to a job by after triggers, with their outcomes for one scheduled time.
// It leaves out the jobs that the caller may not use, and those that are connected only through them.
func (s *Service) Chain(ctx context.Context, q client.ChainQuery) (client.Chain, error) {
	chain := client.Chain{Jobs: []client.ChainJob{}}
	if err := s.checkDefined(ctx, q.Job, ""); err != nil || s.config == nil {
		return chain, err
	}
	search := &chainSearch{cfg: s.config(), caller: CallerFrom(ctx)}
	def := search.cfg.Job(q.Job)
	if def == nil || len(def.After)+len(search.cfg.Followers(q.Job)) == 0 {
		return chain, nil
	}
	at := q.At.Truncate(time.Millisecond)
	if at.IsZero() {
		var err error
		at, err = s.latestChainTime(ctx, def, q.Partition)
		if err != nil {
			return chain, err
		}
	}
	search.add(&chainMember{def: def, partition: q.Partition, first: at, last: at})
	for i := 0; i < len(search.members); i++ { //nolint:intrange // The list grows during the loop.
		member := search.members[i]
		if !at.IsZero() {
			if err := member.readOutcome(ctx, s.store); err != nil {
				return chain, err
			}
		}
		search.addParents(member)
		search.addFollowers(member)
	}
	if len(search.members) == 1 {
		return chain, nil
	}
	return client.Chain{At: convert.Time(at), Jobs: search.parentsFirst(), More: search.more}, nil
}

// latestChainTime returns the latest past scheduled time in the newest records of the job and its parents.
// The parents count because a join that is still waiting has no record.
func (s *Service) latestChainTime(ctx context.Context, def *config.Job, partition string) (latest time.Time, err error) {
	filters := []store.RunFilter{{Job: def.Key, Partition: onlyPartition(partition)}}
	for _, parent := range def.Parents() {
		if CallerFrom(ctx).MayUse(parent.Job) && len(filters) < maxChainJobs {
			filters = append(filters, store.RunFilter{Job: parent.Job, Partition: onlyPartition(sharedPartition(parent, partition))})
		}
	}
	for _, filter := range filters {
		const newest = 20 // The newest record alone could be a rerun of an old time, or a timer.
		filter.Limit = newest
		records, err := s.store.Runs(ctx, filter)
		if err != nil {
			return latest, err
		}
		for i := range records {
			if at := lastScheduledTime(&records[i]); records[i].Status != model.Queued && at.After(latest) {
				latest = at
			}
		}
	}
	return latest, nil
}

func lastScheduledTime(record *model.Run) time.Time {
	if record.LastAt.After(record.ScheduledAt) {
		return record.LastAt
	}
	return record.ScheduledAt
}

// sharedPartition returns the partition if the parent and its follower are partitioned the same way, and otherwise "".
func sharedPartition(parent config.Parent, partition string) string {
	if parent.SamePartition {
		return partition
	}
	return ""
}

func (c *chainSearch) find(key string) *chainMember {
	if i := slices.IndexFunc(c.members, func(m *chainMember) bool { return m.def.Key == key }); i >= 0 {
		return c.members[i]
	}
	return nil
}

func (c *chainSearch) add(member *chainMember) {
	switch key := member.def.Key; {
	case !c.caller.MayUse(key) || c.find(key) != nil:
	case len(c.members) == maxChainJobs:
		c.more = true
	default:
		member.outcome = client.ChainJob{Job: key, Partition: member.partition}
		c.members = append(c.members, member)
	}
}

// addParents adds the member's parents. A join takes its latest parent's time, so a parent's time may be earlier.
func (c *chainSearch) addParents(member *chainMember) {
	for _, after := range member.def.After {
		for _, parent := range after.Parents {
			c.add(&chainMember{
				def: c.cfg.Job(parent.Job), partition: sharedPartition(parent, member.partition),
				first: member.first.Add(-after.Within), last: member.last,
			})
		}
	}
}

func (c *chainSearch) addFollowers(member *chainMember) {
	for _, follower := range c.cfg.Followers(member.def.Key) {
		for _, after := range follower.After {
			if i := slices.IndexFunc(after.Parents, func(p config.Parent) bool { return p.Job == member.def.Key }); i >= 0 {
				c.add(&chainMember{
					def: follower, partition: sharedPartition(after.Parents[i], member.partition),
					first: member.first, last: member.last.Add(after.Within), isFollower: true,
				})
			}
		}
	}
}

// statusesByUrgency orders the statuses by how much they need attention.
var statusesByUrgency = []model.Status{
	model.Failed, model.Interrupted, model.Missed, model.Cancelled, model.Retrying, model.Running, model.Queued, model.Skipped, model.Succeeded,
}

// readOutcome reads the member's records, and narrows its range of times to the time that they are for.
func (m *chainMember) readOutcome(ctx context.Context, history store.History) error {
	records, err := history.Runs(ctx, store.RunFilter{
		Job: m.def.Key, Partition: onlyPartition(m.partition), From: m.first, Until: m.last.Add(time.Millisecond), Limit: maxChainRecords, Paged: true,
	})
	if err != nil || len(records) == 0 {
		return err
	}
	m.outcome.Incomplete = model.PageIsFull(records, maxChainRecords)
	at := m.nearestTime(records)
	m.first = at
	m.last = at

	var chosen *model.Run
	seen := map[string]bool{}
	statuses := map[string]int{}
	for i := range records { // The newest comes first, so a rerun replaces the run that it repeats.
		record := &records[i]
		if seen[record.Partition] || record.ScheduledAt.After(at) || lastScheduledTime(record).Before(at) {
			continue
		}
		seen[record.Partition] = true
		statuses[string(record.Status)]++
		if chosen == nil || slices.Index(statusesByUrgency, record.Status) < slices.Index(statusesByUrgency, chosen.Status) {
			chosen = record
		}
	}
	if len(seen) > 1 {
		m.outcome.Statuses = statuses
	}
	if chosen != nil {
		record := convert.Run(chosen)
		record.Inputs = nil
		record.Results = nil
		m.outcome.Record = &record
	}
	return nil
}

// nearestTime returns the recorded time in the member's range that is nearest to the job from which it was reached.
// That is the earliest time for a follower, and the latest for a parent.
func (m *chainMember) nearestTime(records []model.Run) time.Time {
	var times []time.Time
	for i := range records {
		times = append(times, records[i].ScheduledAt, lastScheduledTime(&records[i]))
	}
	// A record of several times can reach beyond the range.
	if m.isFollower {
		return slices.MaxFunc([]time.Time{slices.MinFunc(times, time.Time.Compare), m.first}, time.Time.Compare)
	}
	return slices.MinFunc([]time.Time{slices.MaxFunc(times, time.Time.Compare), m.last}, time.Time.Compare)
}

// parentsFirst returns the members' outcomes with their after triggers, in topological order.
func (c *chainSearch) parentsFirst() (jobs []client.ChainJob) {
	visited := map[*chainMember]bool{}
	var visit func(*chainMember)
	visit = func(member *chainMember) {
		if visited[member] {
			return
		}
		visited[member] = true
		for _, after := range member.def.After {
			listed := slices.DeleteFunc(after.ParentKeys(), func(key string) bool { return c.find(key) == nil })
			for _, key := range listed {
				visit(c.find(key))
			}
			if len(listed) > 0 {
				member.outcome.After = append(member.outcome.After, convert.After(listed, after.All, after.Statuses, after.Within))
			}
		}
		jobs = append(jobs, member.outcome)
	}
	// Visiting by key gives the same order whichever job of the chain was asked for.
	for _, member := range slices.SortedFunc(slices.Values(c.members), func(a, b *chainMember) int { return strings.Compare(a.def.Key, b.def.Key) }) {
		visit(member)
	}
	return jobs
}
