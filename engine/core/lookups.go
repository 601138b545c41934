package core

import (
	"cmp"
	"iter"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// This file tells the caller which stored data a step needs for its inputs. The caller asks in this order, and adds each
// result to the Inputs before it asks again: NeededRuns and NeededKeys, NeededTriggers, NeededPartitions.

// commands yields all the commands that a step may apply or check.
func (in *Inputs) commands() iter.Seq[*model.Command] {
	return func(yield func(*model.Command) bool) {
		ok := yieldCommands(in.Commands, yield)
		for i := 0; ok && i < len(in.Results); i++ {
			ok = yieldCommands(in.Results[i].Commands, yield)
		}
		for i := 0; ok && i < len(in.ReportedRuns); i++ {
			if result := in.ReportedRuns[i].Result; result != nil {
				ok = yieldCommands(result.Commands, yield)
			}
		}
		for i := 0; ok && i < len(in.Queries); i++ {
			ok = yield(commandOf(in.Queries[i]))
		}
	}
}

func yieldCommands(commands []model.Command, yield func(*model.Command) bool) bool {
	for i := range commands {
		if !yield(&commands[i]) || !yieldCommands(commands[i].Edits, yield) {
			return false
		}
	}
	return true
}

// commandOf returns a command that names the same rows as the query.
func commandOf(q *model.Query) *model.Command {
	if q.Check != nil {
		return q.Check
	}
	return &model.Command{Job: q.Job, Partition: q.Partition, Trigger: q.Trigger}
}

// triggerNameOf returns the label of the trigger that a command is about, or "".
func triggerNameOf(c *model.Command) string {
	if c.NewTrigger != nil {
		return c.NewTrigger.Name
	}
	return c.Trigger
}

// lookup collects the names of what a step needs.
type lookup struct {
	*State
	// next is the config that the step will apply, or nil.
	next *config.Config

	triggers   []model.TriggerName
	partitions []string
}

func (s *State) newLookup(in *Inputs) *lookup {
	return &lookup{State: s, next: cmp.Or(in.Config, s.reloader.pending)}
}

// keysOf lists the keys under which a job's data may be stored, most likely key first. A renamed job has several.
func (l *lookup) keysOf(job string) []string {
	j := l.jobs.byKey[job]
	if l.next == nil && (j == nil || j.extra().RenamedTo == "" && len(j.extra().formerKeys) == 0) {
		return []string{job}
	}
	var keys []string
	add := func(key string) {
		if key != "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	add(l.jobs.currentKey(job))
	for _, key := range growing(&keys) {
		for _, related := range l.relatedKeys(key) {
			add(related)
		}
	}
	return keys
}

// relatedKeys returns the keys that a past rename, or a rename in the next config, connects with the given key.
func (l *lookup) relatedKeys(key string) (related []string) {
	if j := l.jobs.byKey[key]; j != nil {
		related = append(slices.Clone(j.extra().formerKeys), j.extra().RenamedTo)
	}
	if l.next == nil {
		return related
	}
	if def := l.next.Job(key); def != nil {
		related = append(related, def.RenamedFrom...)
	}
	if def := l.next.Renamed(key); def != nil {
		related = append(related, def.Key)
	}
	return related
}

// definitionOf returns the definition that a job will have in the step, or nil.
func (l *lookup) definitionOf(job string) *config.Job {
	job = l.jobs.currentKey(job)
	if l.next != nil && l.next.Job(job) != nil {
		return l.next.Job(job)
	}
	if j := l.jobs.byKey[job]; j != nil {
		return j.def
	}
	return nil
}

// NeededRuns lists the records that the step needs by id, for Inputs.Found.
func (s *State) NeededRuns(in *Inputs) []event.RunID {
	ids := slices.Clone(s.rows.wantedRuns)
	for i := range in.ReportedRuns {
		ids = append(ids, in.ReportedRuns[i].Run)
	}
	for i := range in.Commands {
		if id := in.Commands[i].Run; id != 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// NeededKeys lists the request keys whose records the step needs, for Inputs.Found.
func (s *State) NeededKeys(in *Inputs) (keys []model.RequestKey) {
	l := s.newLookup(in)
	for c := range in.commands() {
		if c.Key == "" {
			continue
		}
		partitions := l.keyedPartitions(c, in.Members)
		for _, job := range l.keysOf(c.Job) {
			keys = append(keys, model.RequestKey{Job: job, Key: c.Key})
			for _, name := range partitions {
				keys = append(keys, model.RequestKey{Job: job, Key: model.FanOutKey(c.Key, name)})
			}
		}
	}
	return keys
}

// keyedPartitions returns the partitions for which a command's key may be stored, if its job fans out.
func (l *lookup) keyedPartitions(c *model.Command, members []model.Member) (names []string) {
	def := l.definitionOf(c.Job)
	switch {
	case def == nil || !def.FansOut():
		return nil
	case c.Partition != "":
		return []string{c.Partition}
	case !def.EachNode:
		return def.ForEach.Values
	}
	for _, m := range slices.Concat(members, l.pools.members) {
		names = append(names, m.Node)
	}
	return names
}

// NeededTriggers lists the paged triggers that the step needs, for Inputs.Triggers.
func (s *State) NeededTriggers(in *Inputs) []model.TriggerName {
	if s.rows.owners.Len() == 0 {
		return nil
	}
	l := s.newLookup(in)
	for c := range in.commands() {
		l.addTrigger(c.Job, triggerNameOf(c), "")
	}
	for i := range in.Results {
		if r := s.runs.byID[in.Results[i].Run]; r != nil && in.Results[i].Unschedule == model.UnscheduleTrigger {
			l.addTrigger(r.record.Job, r.record.Trigger, "")
		}
	}
	for i := range in.WithdrawalPage {
		l.addTrigger(in.WithdrawalPage[i].Job, in.WithdrawalPage[i].Trigger, "")
	}
	for i := range in.ReportedRuns {
		l.addTrigger(in.ReportedRuns[i].Job, in.ReportedRuns[i].Trigger, "")
	}
	// A trigger of a renamed job may have a namesake under another of the job's keys.
	for i := range in.RowPages {
		if page := &in.RowPages[i]; len(l.keysOf(page.Job)) > 1 {
			for k := range page.Triggers {
				l.addTrigger(page.Job, page.Triggers[k].Name, page.Job)
			}
		}
	}
	for _, j := range l.jobsToRename() {
		for t := range j.allTriggers() {
			l.addTrigger(j.Key, t.Name(), j.Key)
		}
	}
	return l.triggers
}

// jobsToRename returns the jobs that the step may merge with a job that has rows.
func (l *lookup) jobsToRename() (jobs []*job) {
	if l.next == nil {
		return nil
	}
	for owner := range l.rows.owners.all() {
		keys := l.keysOf(owner.Key)
		for _, key := range keys {
			if j := l.jobs.byKey[key]; j != nil && len(keys) > 1 {
				jobs = append(jobs, j)
			}
		}
	}
	return jobs
}

// addTrigger asks for a trigger under each of its job's keys, except for the given one.
func (l *lookup) addTrigger(job, name, exceptKey string) {
	if name == "" {
		return
	}
	for _, key := range l.keysOf(job) {
		if j := l.jobs.byKey[key]; key != exceptKey && j != nil && j.rowsOrEmpty().Triggers.Stored > 0 && j.addedTrigger(name) == nil {
			l.triggers = append(l.triggers, model.TriggerName{Job: key, Name: name})
		}
	}
}

// NeededPartitions lists the keys of the partitions that the step needs, for Inputs.PartitionKeys.
func (s *State) NeededPartitions(in *Inputs) []string {
	if s.rows.owners.Len() == 0 {
		return nil
	}
	l := s.newLookup(in)
	for _, key := range s.rows.wanted {
		l.addWantedPartition(key)
	}
	if in.Joins != nil {
		for _, key := range in.Joins.Partitions {
			l.addPartition(model.SplitPartitionKey(key))
		}
	}
	l.addPartitionsOfPages(in.RowPages)
	l.addPartitionsOfCommands(in)
	l.addPartitionsOfFollowers(in.Results)
	for i := range in.Found {
		l.addPartition(in.Found[i].Job, in.Found[i].Partition)
	}
	for i := range in.ReportedRuns {
		l.addPartition(in.ReportedRuns[i].Job, in.ReportedRuns[i].Partition)
	}
	for i := range in.Moves {
		l.addPartition(model.SplitPartitionKey(in.Moves[i].To))
	}
	for _, j := range l.jobsToRename() {
		for p := range j.partitionsInMemory() {
			l.addPartition(j.Key, p.partition.name)
		}
	}
	slices.Sort(l.partitions)
	return slices.Compact(l.partitions)
}

func (l *lookup) addPartitionsOfPages(pages []RowPage) {
	for i := range pages {
		page := &pages[i]
		for k := range page.countDue() {
			switch {
			case page.Kind == model.PartitionRows:
				l.addPartition(page.Job, page.Partitions[k].Name)
			case !page.IsScan:
				l.addPartition(page.Job, page.Triggers[k].Partition)
			}
		}
	}
}

func (l *lookup) addPartitionsOfCommands(in *Inputs) {
	var read map[string][]*model.Position
	for c := range in.commands() {
		l.addPartition(c.Job, c.Partition)
		def := l.definitionOf(c.Job)
		if def != nil {
			l.addPartition(c.Job, def.PartitionOf(c.Inputs))
			if c.Work != nil {
				l.addPartition(c.Job, def.PartitionOf(c.Work.Inputs))
			}
		}
		j := l.jobs.byKey[l.jobs.currentKey(c.Job)]
		if c.Trigger == "" || j == nil {
			continue
		}
		if t := j.addedTrigger(c.Trigger); t != nil {
			l.addPartition(c.Job, t.Extra().Partition)
		}
		if read == nil {
			read = positionsByName(in.Triggers)
		}
		for _, position := range read[c.Trigger] {
			l.addPartition(position.Job, position.Partition)
		}
	}
}

func positionsByName(positions []model.Position) map[string][]*model.Position {
	byName := make(map[string][]*model.Position, len(positions))
	for i := range positions {
		byName[positions[i].Name] = append(byName[positions[i].Name], &positions[i])
	}
	return byName
}

// addPartitionsOfFollowers asks for the partitions in which the results may queue requests for following jobs.
// If such a partition were not in memory, its request would have to wait in the job's own queue until it was read.
func (l *lookup) addPartitionsOfFollowers(results []model.Result) {
	for i := range results {
		r := l.runs.byID[results[i].Run]
		if r == nil || l.step.Config == nil {
			continue
		}
		for _, follower := range l.step.Config.Followers(r.record.Job) {
			l.addPartition(follower.Key, follower.PartitionOf(r.detail.Inputs))
		}
	}
}

// addWantedPartition asks for a partition even if its job no longer has paged partitions, so that the step creates it.
func (l *lookup) addWantedPartition(key string) {
	job, name := model.SplitPartitionKey(key)
	l.addPartition(job, name)
	if l.jobs.byKey[job] != nil && l.jobs.byKey[key] == nil {
		l.partitions = append(l.partitions, key)
	}
}

// addPartition asks for a partition under each of its job's keys, unless the job has no paged partitions.
func (l *lookup) addPartition(job, name string) {
	if name == "" {
		return
	}
	keys := l.keysOf(job)
	hasPaged := func(key string) bool {
		j := l.jobs.byKey[key]
		return j != nil && j.rowsOrEmpty().Partitions.Paged > 0
	}
	if !slices.ContainsFunc(keys, hasPaged) {
		return
	}
	for _, key := range keys {
		j, partition := l.jobs.byKey[key], model.PartitionKey(key, name)
		if j != nil && l.jobs.byKey[partition] == nil && (j.extra().RenamedTo == "" || hasPaged(key)) {
			l.partitions = append(l.partitions, partition)
		}
	}
}

// LacksRows reports whether a query names a row that is not in memory. Such a query must be passed to a step in
// Inputs.Queries, and answered after that step.
func (s *State) LacksRows(q *model.Query) bool {
	in := &Inputs{Queries: []*model.Query{q}}
	return len(s.NeededTriggers(in))+len(s.NeededPartitions(in)) > 0
}

// holdForQueries keeps the rows that the queries name in memory until the next step.
func (t *rowTable) holdForQueries(queries []*model.Query) {
	for _, q := range queries {
		c := commandOf(q)
		if j := t.jobs.byKey[t.jobs.currentKey(c.Job)]; j != nil {
			t.hold(t.jobs.byKey[model.PartitionKey(j.Key, c.Partition)])
			t.holdTrigger(j.pagedTrigger(triggerNameOf(c)))
		}
	}
}
