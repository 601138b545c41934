package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// defineJoins updates the job's JoinRecords from its definition. An edited trigger keeps its record, and so its rows.
func (e *editor) defineJoins(j *job) {
	var triggers []*config.AfterTrigger
	for _, after := range j.def.After {
		if after.IsJoin() {
			triggers = append(triggers, after)
		}
	}
	if len(triggers)+len(j.extra().Joins) == 0 {
		return
	}
	unmatched := slices.Clone(j.extra().Joins)
	for i := range unmatched {
		unmatched[i].Parents = slices.Clone(unmatched[i].Parents)
		for k, key := range unmatched[i].Parents {
			unmatched[i].Parents[k] = e.jobs.currentKey(key)
		}
	}
	// The triggers that have kept their labels take their records first.
	var records []model.JoinRecord
	var relabelled []*config.AfterTrigger
	for _, after := range triggers {
		i := slices.IndexFunc(unmatched, func(r model.JoinRecord) bool { return r.Label == after.Label })
		if i < 0 {
			relabelled = append(relabelled, after)
			continue
		}
		records = append(records, updatedJoinRecord(unmatched[i], after))
		unmatched = slices.Delete(unmatched, i, i+1)
	}
	for _, after := range relabelled {
		records = append(records, updatedJoinRecord(e.takeSimilarJoin(j, &unmatched, after), after))
	}
	for _, record := range unmatched {
		record.RemovedAt = cmp.Or(record.RemovedAt, e.Now)
		if !record.RemovedAt.Before(e.Horizon()) {
			records = append(records, record)
		}
	}
	j.editExtra().Joins = records
	e.saveJob(j)
}

// takeSimilarJoin removes and returns the record that shares the most parents with the trigger. A pause of the former
// label moves to the trigger. If no record shares a parent, it returns a new record.
func (e *editor) takeSimilarJoin(j *job, records *[]model.JoinRecord, after *config.AfterTrigger) model.JoinRecord {
	best, mostShared := -1, 0
	for i, record := range *records {
		shared := 0
		for _, key := range record.Parents {
			if after.Parent(key) != nil {
				shared++
			}
		}
		if shared > mostShared {
			best = i
			mostShared = shared
		}
	}
	if best < 0 {
		e.Ledger.LastJoin++
		return model.JoinRecord{ID: model.JoinID(e.Ledger.LastJoin)}
	}
	record := (*records)[best]
	*records = slices.Delete(*records, best, best+1)
	if j.extra().pausedTriggers[record.Label] && j.requestTrigger(record.Label) == nil {
		e.jobs.movePauses(j, record.Label, j, after.Label)
	}
	return record
}

func updatedJoinRecord(record model.JoinRecord, after *config.AfterTrigger) model.JoinRecord {
	record.Label = after.Label
	record.RemovedAt = time.Time{}
	for _, parent := range after.Parents {
		if !slices.Contains(record.Parents, parent.Job) {
			record.Parents = append(record.Parents, parent.Job)
		}
	}
	return record
}
