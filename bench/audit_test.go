package main

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
)

func TestAuditCountsWhatThePluginWrote(t *testing.T) {
	want := plan{jobs: 2, times: 2, every: time.Second}.slots(time.Unix(1e9, 0))
	a, b, c, d := want[0], want[1], want[2], want[3]
	for name, test := range map[string]struct {
		ran  []runlog.Slot
		want error
	}{
		"each once":              {[]runlog.Slot{d, a, c, b}, nil},
		"none":                   {nil, auditError{lost: 4}},
		"one lost":               {[]runlog.Slot{a, b, d}, auditError{lost: 1}},
		"one repeated":           {[]runlog.Slot{a, b, c, d, b}, auditError{repeated: 1}},
		"a repeat hiding a loss": {[]runlog.Slot{a, a, c, d}, auditError{lost: 1, repeated: 1}},
		"one at the wrong time":  {[]runlog.Slot{a, b, c, {Job: d.Job, Due: d.Due + 1}}, auditError{lost: 1, unexpected: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "runlog")
			reader, err := runlog.Create(path, len(want)+1)
			if err != nil {
				t.Fatal(err)
			}
			defer reader.Close()
			writer, err := runlog.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer writer.Close()
			for _, slot := range test.ran {
				writer.Add(runlog.Entry{Slot: slot})
			}
			if err := audit(want, reader.Entries()); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
		})
	}
}
