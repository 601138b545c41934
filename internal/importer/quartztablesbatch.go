package importer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/importer/quartzdb"
)

const lateTimesNote = "its next time has passed, and times before the first load do not run; use sidereal backfill for them"

// QuartzDBBatches converts a scheduler's triggers to bodies for POST /triggers/batch, and writes one
// on each line. It holds one body in memory at a time.
func QuartzDBBatches(ctx context.Context, opts QuartzDBOptions, out io.Writer) error {
	defaults, err := config.Parse(&config.Source{Files: []config.File{{Name: "jobs.yaml", Content: []byte("jobs: []")}}, ReadAt: opts.Now})
	if err != nil {
		return err
	}
	return readQuartzDB(ctx, opts, func(r *quartzDBReader) error {
		for _, note := range r.schedulerNotes() {
			r.Warn(note)
		}
		batches := &batchWriter{out: out}
		err := r.snapshot.EachTrigger(ctx, func(stored *quartzdb.Trigger) error {
			item, err := r.batchItem(stored, defaults)
			if err != nil {
				r.warnLeftOut(stored.Key, err)
				return nil
			}
			return batches.add(item)
		})
		if err != nil {
			return err
		}
		return batches.flush()
	})
}

// convertNamedTrigger is like convertTrigger, and also converts the trigger's name.
func (r *quartzDBReader) convertNamedTrigger(stored *quartzdb.Trigger) (*quartzRow, error) {
	t, err := r.convertTrigger(stored)
	if err != nil {
		return nil, err
	}
	group, name, renamed := convertKey(stored.Key)
	t.spec.Name = joinKey(group, name)
	if renamed {
		t.note(renamedNote)
	}
	return t, checkKeyLength(group, name)
}

// batchItem returns a trigger as POST /triggers takes it. It returns an error for a trigger that a scheduler
// with the given config would refuse, because one such trigger makes the scheduler refuse the whole batch.
func (r *quartzDBReader) batchItem(stored *quartzdb.Trigger, cfg *config.Config) ([]byte, error) {
	// The inputs get their names first, so that the names are the same as in the jobs file.
	entries, readable := parseJobData(stored.Data)
	inputs := r.inputsOf(stored.Job).convert(entries)
	t, err := r.convertNamedTrigger(stored)
	if err != nil {
		return nil, err
	}
	group, name, _ := convertKey(stored.Job)
	if checkKeyLength(group, name) != nil {
		return nil, fmt.Errorf("the name or group of its job is longer than %d bytes", config.MaxNameLength)
	}
	job := config.NewJob(joinKey(group, name))
	for input := range inputs {
		job.Inputs = append(job.Inputs, input)
	}
	if err := job.CheckInputs(inputs); err != nil {
		return nil, err
	}
	if t.isLate() && !t.hasTimesAfter(r.Now.Add(-cfg.History.Keep)) {
		return nil, fmt.Errorf("its last time is older than the default history.keep of %.0f days; use sidereal trigger to run it", cfg.History.Keep.Hours()/24)
	}
	if t.isLate() && t.spec.Misfire != "skip" && t.hasTimesAfter(r.Now) {
		t.note(lateTimesNote)
	} else if t.isLate() && t.spec.Paused && !t.hasTimesAfter(r.Now) {
		t.note("it is paused and its last time has passed, so it will not run when it is resumed; use sidereal trigger to run it")
	}
	if !readable {
		t.spec.Paused = true
		t.note(serialisedDataNote + "; the trigger is imported as paused, so that it does not run without its data")
	}
	if t.Description != "" {
		t.note("its description is left out")
	}
	for _, note := range t.notes {
		r.warnAbout(stored.Key, note)
	}
	return json.Marshal(struct {
		Job string `json:"job"`
		config.TriggerSpec
		Inputs map[string]string `json:"inputs,omitempty"`
	}{job.Key, t.spec, inputs})
}

// inputNames chooses the input name for each data key of a job's triggers.
type inputNames struct {
	bySource map[string]string
	// used holds the names in upper case, because two inputs must differ in more than case.
	used nameSet
}

func (r *quartzDBReader) inputsOf(job quartzdb.Key) *inputNames {
	if r.inputs[job] == nil {
		r.inputs[job] = &inputNames{bySource: map[string]string{}, used: nameSet{}}
	}
	return r.inputs[job]
}

// convert returns a trigger's data as inputs.
func (n *inputNames) convert(entries []*element) map[string]string {
	inputs := make(map[string]string, len(entries))
	for _, entry := range entries {
		inputs[n.name(entry.name)] = entry.text
	}
	return inputs
}

func (n *inputNames) name(key string) string {
	if name, known := n.bySource[key]; known {
		return name
	}
	name := nonWord().ReplaceAllString(key, "_")
	if name == "" || '0' <= name[0] && name[0] <= '9' {
		name = "_" + name
	}
	upper := strings.ToUpper(name)
	name += strings.TrimPrefix(n.used.addUnique("", upper, "_"), upper)
	n.bySource[key] = name
	return name
}

// batchWriter groups items into bodies that are within the limits of the batch route.
type batchWriter struct {
	out   io.Writer
	body  bytes.Buffer
	items int
}

const batchStart, batchEnd = `{"put":[`, "]}\n"

func (w *batchWriter) add(item []byte) error {
	if w.items == client.MaxBatchTriggers || w.body.Len()+len(",")+len(item)+len(batchEnd) > client.MaxBatchBytes {
		if err := w.flush(); err != nil {
			return err
		}
	}
	if w.items == 0 {
		w.body.WriteString(batchStart)
	} else {
		w.body.WriteByte(',')
	}
	w.body.Write(item)
	w.items++
	return nil
}

func (w *batchWriter) flush() error {
	if w.items == 0 {
		return nil
	}
	w.items = 0
	w.body.WriteString(batchEnd)
	_, err := w.body.WriteTo(w.out)
	return err
}
