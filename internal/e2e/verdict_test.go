//go:build linux

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
)

// jobHistory has the records, witness entries and state of a job or of one of its partitions.
// They are collected after the cluster has stopped.
type jobHistory struct {
	kind    jobKind
	records []model.Run
	entries []witnessEntry
	// state is the job's stored state, if the job keeps a counter.
	state string
	// lostRuns has the ids of runs whose records may be missing or outdated, because a failover lost commits and their node died.
	lostRuns map[string]bool
}

// covers reports whether a scheduled time is within the job's records, which must be sorted.
func (d *jobHistory) covers(at time.Time) bool {
	if len(d.records) == 0 {
		return false
	}
	last := &d.records[len(d.records)-1]
	return !at.Before(d.records[0].ScheduledAt) && at.Before(last.ScheduledAt.Add(time.Duration(last.Count)*d.kind.period()))
}

// violations compares the job's witness entries with its history, and describes each violated guarantee.
func (d *jobHistory) violations() (found []string) {
	report := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	slices.SortFunc(d.records, func(a, b model.Run) int { return a.ScheduledAt.Compare(b.ScheduledAt) })
	byID := map[string]*model.Run{}
	for i := range d.records {
		r := &d.records[i]
		byID[r.ID.String()] = r
		if i > 0 && !d.follows(&d.records[i-1], r) {
			report("not one record for each time: got %+v after %+v", *r, d.records[i-1])
		}
		// A run that was only offered to a node when the cluster stopped has no outcome yet. The next leader would take it back.
		if r.Status == model.Running && (r.Detail == nil || r.Detail.Phase != model.PhaseOffered) {
			report("no outcome: %+v, with %+v", *r, r.Detail)
		}
	}
	last := map[string]witnessEntry{}
	runAt := map[int64]string{}
	for _, said := range d.entries {
		before, again := last[said.Run]
		other, timeRan := runAt[said.At.Unix()]
		switch {
		case said.Step == "overlap":
			report("overlapped: %+v", said)
		case timeRan && other != said.Run:
			report("ran twice: %+v after run %s", said, other)
		case !d.isRecorded(&said, byID[said.Run]):
			report("ran with no record: %+v; its id has %+v", said, byID[said.Run])
		case said.Time.Before(said.At):
			report("ran early: %+v", said)
		case said.Step == "begin" && again && (!d.kind.recovers || !said.Recovering) && (!d.kind.retries || said.Attempt <= before.Attempt):
			report("ran twice: %+v after %+v", said, before)
		}
		last[said.Run] = said
		runAt[said.At.Unix()] = said.Run
	}
	var counts []int
	for i := range d.records {
		if r := &d.records[i]; r.Status == model.Succeeded {
			said := last[r.ID.String()]
			counts = append(counts, said.N)
			if said.Step != "end" {
				report("a success with no end entry from the job, for %v", r.ScheduledAt)
			}
		}
	}
	slices.Sort(counts)
	if d.kind.counts && !countsUp(counts, d.lostCounts(byID), d.state) {
		report("lost an update: %d successes read the counter values %v, and the final state is %s", len(counts), counts, d.state)
	}
	return found
}

// follows reports whether r begins with the scheduled time after the last one of before.
func (d *jobHistory) follows(before, r *model.Run) bool {
	next := before.ScheduledAt.Add(time.Duration(before.Count) * d.kind.period())
	switch {
	case d.kind.addedTriggers && before.TriggerID != r.TriggerID:
		return true
	case d.kind.eachNode: // verifyEachNode checks the gaps.
		return !r.ScheduledAt.Before(next)
	}
	return r.ScheduledAt.Equal(next)
}

// isRecorded reports whether the history accounts for a run. r is the record with its id, or nil.
func (d *jobHistory) isRecorded(said *witnessEntry, r *model.Run) bool {
	switch {
	case r == nil:
		return d.lostRuns[said.Run] && (d.covers(said.At) || d.kind.eachNode || d.kind.addedTriggers)
	case r.Reason == "restored":
		return r.ScheduledAt.Equal(said.At) // A restore skipped its retry or its recovery.
	}
	return r.ScheduledAt.Equal(said.At) && r.Status != model.Missed && r.Status != model.Skipped
}

// lostCounts returns the counter values read by the runs in lostRuns that succeeded, but are not recorded as succeeded.
func (d *jobHistory) lostCounts(byID map[string]*model.Run) (counts []int) {
	for _, said := range d.entries {
		r := byID[said.Run]
		if d.lostRuns[said.Run] && said.Step == "end" && (r == nil || r.Status != model.Succeeded) {
			counts = append(counts, said.N)
		}
	}
	return counts
}

// countsUp reports whether each successful run read the counter value that the previous one saved,
// and state has the final value. found has the values read by recorded runs, sorted.
// lost has the values read by runs whose records were lost in a failover.
func countsUp(found, lost []int, state string) bool {
	next := 0
	for _, n := range found {
		for next < n && slices.Contains(lost, next) {
			next++
		}
		if n != next {
			return false
		}
		next++
	}
	return state == "" && next == 0 || state == fmt.Sprintf(`{"N":%d}`, next)
}

// verifyHistories checks every job's history, and fails the test if a guarantee was violated.
// It returns the number of scheduled times with each outcome.
func (f *testCluster) verifyHistories() (outcomes map[string]int64) {
	f.t.Helper()
	ctx := f.t.Context()
	db, err := postgres.Open(ctx, postgres.Options{URL: f.db.URL(), Scheduler: "fleet", Timeout: waitTimeout})
	must(f.t, err)
	defer db.Close()
	snapshot, err := db.Load(ctx)
	must(f.t, err)
	histories := map[string]*jobHistory{}
	historyOf := func(key string) *jobHistory {
		if histories[key] == nil {
			histories[key] = &jobHistory{kind: kindOf(key), lostRuns: f.lostRuns}
		}
		return histories[key]
	}
	records, err := db.Runs(ctx, store.RunFilter{})
	must(f.t, err)
	for i := range records {
		d := historyOf(records[i].PartitionKey())
		d.records = append(d.records, records[i])
	}
	for _, said := range f.readWitnessLog() {
		d := historyOf(model.PartitionKey(said.Job, said.Partition))
		d.entries = append(d.entries, said)
	}
	for _, data := range snapshot.UserStates {
		historyOf(data.Job).state = string(data.JSON)
	}
	partitions, err := db.Partitions(ctx, slices.Collect(maps.Keys(histories))...) // The snapshot leaves out paged partitions.
	must(f.t, err)
	for i := range partitions {
		historyOf(partitions[i].Record.Key).state = string(partitions[i].State)
	}
	outcomes = map[string]int64{}
	for job, d := range histories {
		if found := d.violations(); len(found) > 0 {
			f.t.Errorf("%s has %d violations; the first is: %.1000s", job, len(found), found[0])
		}
		for i := range d.records {
			outcomes[strings.TrimSpace(string(d.records[i].Status)+" "+string(d.records[i].Reason))] += d.records[i].Count
		}
	}
	if f.t.Failed() {
		f.t.Log(f.diagnostics())
	}
	return outcomes
}

func TestHistoryCheckFindsEachViolation(t *testing.T) {
	t.Parallel()
	for want, tamper := range map[string]func(*jobHistory){
		"":                             func(*jobHistory) {},
		"not one record for each time": func(d *jobHistory) { d.records[0].Count = 2 },
		"no outcome":                   func(d *jobHistory) { d.records[1].Status = model.Running },
		"overlapped":                   func(d *jobHistory) { d.entries[2].Step = "overlap" },
		"ran with no record":           func(d *jobHistory) { d.records = d.records[:1] },
		"ran early":                    func(d *jobHistory) { d.entries[0].Time = time.Time{} },
		"ran twice":                    func(d *jobHistory) { d.entries = append(d.entries[:2:2], d.entries...) },
		"ran twice: {Step:begin Job: Run:other": func(d *jobHistory) {
			d.lostRuns = map[string]bool{"other": true}
			d.entries = append(d.entries, witnessEntry{Step: "begin", Run: "other", At: d.entries[0].At, Time: d.entries[0].At})
		},
		"a success":      func(d *jobHistory) { d.entries = d.entries[:3] },
		"lost an update": func(d *jobHistory) { d.entries[3].N = 0 },
	} {
		d := &jobHistory{kind: jobKind{counts: true}, state: `{"N":2}`}
		for n, r := range []model.Run{{ID: 1}, {ID: 2}} {
			r.ScheduledAt, r.Count, r.Status = time.Unix(int64(n), 0), 1, model.Succeeded
			d.records = append(d.records, r)
			for _, step := range []string{"begin", "end"} {
				d.entries = append(d.entries, witnessEntry{Step: step, Run: r.ID.String(), At: r.ScheduledAt, Time: r.ScheduledAt, N: n})
			}
		}
		tamper(d)
		if got := strings.Join(d.violations(), "\n"); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("the check found %q, want %q", got, want)
		}
	}
}
