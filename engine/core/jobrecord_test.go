package core

import (
	"fmt"
	"os"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// TestMain checks that no test has made the core write through an accessor that is only for reading.
func TestMain(m *testing.M) {
	status := m.Run()
	for _, shared := range []any{&noHealth, &noExtra, &noRows, new(trigger).Extra()} {
		if !reflect.ValueOf(shared).Elem().IsZero() {
			fmt.Printf("the shared empty %T was modified: %+[1]v\n", shared)
			status = 1
		}
	}
	os.Exit(status)
}

// This test fails if a field is added to a stored type, but not to its form in memory.
func TestEveryStoredFieldIsKeptInMemory(t *testing.T) {
	eachWithOneField(t, func(record *model.JobRecord) model.JobRecord {
		var j job
		j.setRecord(record)
		return j.record()
	})
	eachWithOneField(t, func(position *model.Position) model.Position {
		var tr trigger
		tr.Init(position, nil, nil)
		return tr.Position()
	})
}

// eachWithOneField checks that roundTrip preserves each value of T in which one field is set.
func eachWithOneField[T any](t *testing.T, roundTrip func(*T) T) {
	for i := range reflect.TypeFor[T]().NumField() {
		var want T
		setNonZero(t, reflect.ValueOf(&want).Elem().Field(i))
		if got := roundTrip(&want); !reflect.DeepEqual(got, want) {
			t.Errorf("the field %s of %T is not kept", reflect.TypeFor[T]().Field(i).Name, want)
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAJobThatHasRunTakesLittleMemory(t *testing.T) {
	const jobs, maxBytesPerJob = 10_000, 1900
	yaml := "jobs:\n" + numbered(jobs, "- {name: job%06d, command: 'report %[1]d', cron: 'H H * * *', timeout: 1h}")
	before := liveHeap()
	r := newRig(t, yaml)
	for range 24 * 60 {
		for batch := r.advance(time.Minute); len(batch.Starts) > 0; {
			batch = r.end(batch.Starts, model.Succeeded)
		}
	}
	if each := (liveHeap() - before) / jobs; each > maxBytesPerJob {
		t.Errorf("a job and its definition take %d bytes, want at most %d", each, maxBytesPerJob)
	}
	runtime.KeepAlive(r)
}

func TestUnchangedJobsDropTheDefinitionsOfAnEarlierConfig(t *testing.T) {
	const jobs = 2*maxDefinitionChecksPerStep + 1
	r := newRig(t, hourlyJobs(jobs))
	cfg := r.parse("# A new line.\n" + hourlyJobs(jobs))
	usesDefinition := func(def *config.Job) bool {
		j := r.jobs.byKey[def.Key]
		return j.def == def && j.triggers.first.Def == def.Triggers[0]
	}

	r.give(Inputs{Config: cfg})
	if usesDefinition(cfg.Jobs[maxDefinitionChecksPerStep]) {
		t.Error("one step visited too many jobs")
	}
	for wake, _ := r.NextWake(); !wake.After(r.now); wake, _ = r.NextWake() {
		if r.give(Inputs{}).NeedsCommit {
			t.Fatal("a step changed the store")
		}
	}
	for _, def := range cfg.Jobs {
		if !usesDefinition(def) {
			t.Fatalf("%s still has its old definition", def.Key)
		}
	}
}
