package config

import (
	"runtime"
	"testing"
	"weak"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

func TestPackedJobKeepsOnlyItsBatchInMemory(t *testing.T) {
	p := newPacker()
	var kept *Job
	var values []weak.Pointer[data.Value]
	for i := range 4 * jobsPerBatch {
		list := &data.Value{Items: []*data.Value{{Text: "a"}, {Text: "b"}}}
		job := newDefaultJob()
		job.Data = &data.Value{Fields: []data.Field{{Key: "args", Value: list}}}
		p.job(job)
		values = append(values, weak.Make(job.Data))
		if i == 2*jobsPerBatch {
			kept = job
		}
	}
	runtime.GC()
	inMemory := 0
	for _, value := range values {
		if value.Value() != nil {
			inMemory++
		}
	}
	if inMemory == 0 || inMemory > jobsPerBatch {
		t.Errorf("one job keeps the data of %d jobs in memory, want 1 to %d", inMemory, jobsPerBatch)
	}
	runtime.KeepAlive(kept)
}
